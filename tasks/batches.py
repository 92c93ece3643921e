"""A batch of work on this machine. Each run is named for its cells, and tagged `cpu` or `gpu`."""

from collections.abc import Callable

from prefect import task
from prefect.cache_policies import NO_CACHE

from tabchameleon.pipeline import api


@task(cache_policy=NO_CACHE, retries=1, retry_condition_fn=api.worker_died)
def compute_batch(work: Callable[[], None]) -> None:
    """It fails if any of its cells does, after the others are saved."""
    work()
