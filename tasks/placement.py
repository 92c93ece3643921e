"""What the places that run batches have in common."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from tabchameleon.errors import InputError
from tabchameleon.study.runner import Batch, Failures, StudyError


class Placement(Protocol):
    batch_seconds: float
    """How much work is worth one trip."""

    def device(self, wanted: str) -> str:
        """The device that work tagged `gpu` will really get."""

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]: ...


def tag(batch: Batch) -> str:
    return "gpu" if batch.gpu else "cpu"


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
