"""Tags route nothing in Prefect. Here the tag `gpu` picks a work pool, a Dask resource, or this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tabchameleon.errors import InputError
from tabchameleon.pipeline.local import BatchTask, Local
from tabchameleon.pipeline.placement import Placement
from tabchameleon.pipeline.work_pools import WorkPools
from tabchameleon.study.pool import WorkerPool, worker_count
from tabchameleon.study.store import Store
from tabchameleon.study.workspace import Workspace


@contextmanager
def placement(workspace: Workspace, task: BatchTask | None = None) -> Iterator[Placement]:
    if address := os.environ.get("CHAMELEON_DASK_SCHEDULER"):
        try:
            from tabchameleon.pipeline.cluster import connect
        except ModuleNotFoundError as error:
            raise InputError(
                "A Dask cluster needs the extra `dask`: pip install 'prefect-dask<0.4'"
            ) from error
        with connect(address, workspace.store) as cluster:
            yield cluster
        return
    pools = {name.strip() for name in os.environ.get("CHAMELEON_POOLS", "").split(",")} - {""}
    if pools - {"cpu", "gpu"}:
        raise InputError(f"CHAMELEON_POOLS may list cpu and gpu, not {min(pools - {'cpu', 'gpu'})!r}.")
    with on_this_machine(workspace.store, task) as local:
        yield WorkPools(pools, workspace, local) if pools else local


@contextmanager
def on_this_machine(store: Store, task: BatchTask | None) -> Iterator[Local]:
    with WorkerPool(store, worker_count()) as pool:
        yield Local(pool, task)
