"""What the places that run batches have in common."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from prefect import Task, get_run_logger

from tabchameleon.errors import InputError
from tabchameleon.study.runner import Batch, Failures, StudyError, summarise


class Placement(Protocol):
    @property
    def batch_seconds(self) -> float:
        """How much work is worth one trip."""

    def device(self, wanted: str) -> str:
        """The device that work tagged `gpu` will really get."""

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]: ...


def tag(batch: Batch) -> str:
    return "gpu" if batch.gpu else "cpu"


def named_for(batch: Batch, task: Task[..., Any]) -> Any:
    template = batch.title.replace("{", "{{").replace("}", "}}")  # Prefect formats it with the parameters
    return task.with_options(task_run_name=template, tags=[*task.tags, tag(batch)])


class BatchFailed(StudyError):
    """Fails a batch's task run once all its units have been tried. `kept` is what it must still deliver."""

    def __init__(self, message: str, failures: Failures, kept: Any = None) -> None:
        super().__init__(message, failures, kept)  # all of them, so that it can be pickled
        self.message, self.failures, self.kept = message, failures, kept

    def __str__(self) -> str:
        return self.message


def tell_outcome(batch: Batch, failures: Failures, kept: Any = None) -> None:
    """Ends a batch's task run: logs what it computed, and fails it if anything is missing."""
    if done := [batch.name(unit) for unit in batch.units if unit.key not in failures]:
        get_run_logger().info("Computed %s", "; ".join(done))
    if failures:
        raise BatchFailed(summarise(batch.units, failures, batch.names), failures, kept)


class Patience:
    """Gives up when there has been no worker for CHAMELEON_WORKER_WAIT seconds on end."""

    def __init__(self, absent: str, advice: str) -> None:
        text = os.environ.get("CHAMELEON_WORKER_WAIT", "60")
        if not text.isdecimal():
            raise InputError(f"CHAMELEON_WORKER_WAIT must be a whole number of seconds, not {text!r}.")
        self.seconds, self.message = int(text), f"{absent} for {text} s. {advice}"
        self.last_seen = time.monotonic()

    def check(self, worker_present: bool) -> None:
        if worker_present:
            self.last_seen = time.monotonic()
        elif time.monotonic() - self.last_seen > self.seconds:
            raise StudyError(self.message)
