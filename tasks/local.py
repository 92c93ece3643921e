"""Batches on this machine's cores."""

from collections.abc import Iterator, Sequence
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from tabchameleon.study.devices import best_device
from tabchameleon.study.pool import WorkerPool
from tabchameleon.study.runner import BATCH_SECONDS, Batch, Failures
from tasks.placement import tag


@task(cache_policy=NO_CACHE, retries=1)
def compute_batch(pool: WorkerPool, batch: Batch) -> Failures:
    """The retry is for a worker process that died. A unit that fails is in the result, and not retried."""
    return pool.run(batch)


class Local:
    batch_seconds = BATCH_SECONDS

    def __init__(self, pool: WorkerPool) -> None:
        self.pool = pool

    def device(self, wanted: str) -> str:
        return best_device(wanted)

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]:
        runner: ThreadPoolTaskRunner[Any]
        with ThreadPoolTaskRunner(max_workers=self.pool.workers) as runner:
            futures: dict[PrefectFuture[Failures], Batch] = {}
            for batch in batches:
                tagged: Any = compute_batch.with_options(tags=[tag(batch)])
                futures[runner.submit(tagged, {"pool": self.pool, "batch": quote(batch)})] = batch
            for future in as_completed(list(futures)):
                batch, outcome = futures[future], future.result(raise_on_failure=False)
                yield batch, outcome if isinstance(outcome, dict) else batch.failed(str(outcome))
