"""Batches on this machine's cores and GPUs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from prefect import Task
from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from tabchameleon.pipeline.placement import BatchFailed, named_for, tell_outcome
from tabchameleon.study.devices import best_device
from tabchameleon.study.pool import WorkerPool
from tabchameleon.study.runner import BATCH_SECONDS, Batch, Failures

BatchTask = Task[[Callable[[], None]], None]
"""A Prefect task that calls its one argument, `work`."""


def _compute(pool: WorkerPool, batch: Batch) -> None:
    tell_outcome(batch, pool.run(batch))


class Local:
    batch_seconds = BATCH_SECONDS

    def __init__(self, pool: WorkerPool, task: BatchTask | None) -> None:
        """Without a `task`, its batches do not show in Prefect."""
        self.pool, self.task = pool, task

    def device(self, wanted: str) -> str:
        return best_device(wanted)

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]:
        if self.task is None:
            yield from self.pool(batches)
            return
        with ExitStack() as stack:
            # A runner for each kind of worker, so that batches which wait for a GPU keep no core idle.
            runners: dict[bool, ThreadPoolTaskRunner[Any]] = {
                gpu: stack.enter_context(ThreadPoolTaskRunner(max_workers=self.pool.size(gpu)))
                for gpu in {batch.gpu for batch in batches}
            }
            futures: dict[PrefectFuture[None], Batch] = {}
            for batch in batches:
                work = quote(partial(_compute, self.pool, batch))
                futures[runners[batch.gpu].submit(named_for(batch, self.task), {"work": work})] = batch
            for future in as_completed(list(futures)):
                batch = futures[future]
                yield batch, _failures(batch, future.result(raise_on_failure=False))


def _failures(batch: Batch, outcome: object) -> Failures:
    if isinstance(outcome, BatchFailed):
        return outcome.failures
    return batch.failed(str(outcome)) if isinstance(outcome, BaseException) else {}
