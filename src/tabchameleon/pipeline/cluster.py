"""Batches on a Dask cluster. Inputs and results travel with them, so workers need no shared files."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect_dask import DaskTaskRunner

from tabchameleon.errors import InputError
from tabchameleon.pipeline.placement import BatchFailed, Patience, named_for, tag, tell_outcome
from tabchameleon.study.devices import best_device
from tabchameleon.study.parcel import Parcel, Reply
from tabchameleon.study.provenance import library_fingerprint
from tabchameleon.study.runner import BATCH_SECONDS, Batch, Failures
from tabchameleon.study.store import Store


@task(cache_policy=NO_CACHE, persist_result=False)
def compute_parcel(parcel: Parcel) -> Reply:
    """Dask itself runs it again elsewhere if its worker dies."""
    reply = parcel.compute()
    tell_outcome(parcel.batch, reply.failures, kept=reply)
    return reply


@contextmanager
def connect(address: str, store: Store) -> Iterator["Cluster"]:
    with DaskTaskRunner(address=address) as runner:
        try:
            client = runner.client
        except OSError as error:
            raise InputError(f"No Dask scheduler answers at {address} (CHAMELEON_DASK_SCHEDULER).") from error
        cluster = Cluster(runner, store)
        patience = _patience("cpu")
        while not cluster.workers("cpu"):
            patience.check(worker_present=False)
            time.sleep(0.5)
        for worker, fingerprint in client.run(library_fingerprint).items():
            if fingerprint != library_fingerprint():
                raise InputError(
                    f"The Dask worker {worker} has another version of tabchameleon. Install this one."
                )
        yield cluster


def _patience(kind: str) -> Patience:
    resource = " --resources gpu=1" if kind == "gpu" else ""
    return Patience(
        f"The Dask cluster has had no {kind} worker", f"Start one with `dask worker ADDRESS{resource}`."
    )


class Cluster:
    """Work tagged `gpu` asks for the resource `gpu`, if any worker has it."""

    batch_seconds = BATCH_SECONDS

    def __init__(self, runner: DaskTaskRunner, store: Store) -> None:
        self.runner, self.store = runner, store

    def workers(self, kind: str) -> list[str]:
        workers = self.runner.client.scheduler_info(n_workers=-1)["workers"]
        return [
            address for address, worker in workers.items() if kind == "cpu" or worker["resources"].get("gpu")
        ]

    def device(self, wanted: str) -> str:
        """Asks the GPU workers. Without any, the work may land anywhere, and so runs on the CPU."""
        workers = self.workers("gpu")
        if not workers and wanted == "cuda":
            raise InputError("The device is set to cuda, but no Dask worker has the resource gpu.")
        devices = self.runner.client.run(best_device, wanted, workers=workers) if workers else {}
        return "cuda" if set(devices.values()) == {"cuda"} else "cpu"

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]:
        has_gpus = bool(self.workers("gpu"))
        kinds = {"cpu": "cpu", "gpu": "gpu" if has_gpus else "cpu"}
        queues = {kind: deque(batch for batch in batches if kinds[tag(batch)] == kind) for kind in kinds}
        patience = {kind: _patience(kind) for kind in kinds}
        flying: dict[str, list[tuple[Any, Batch]]] = {kind: [] for kind in kinds}
        while any(queues.values()) or any(flying.values()):
            for kind, queue in queues.items():
                workers = len(self.workers(kind))
                patience[kind].check(workers > 0 or not (queue or flying[kind]))
                # Parcels carry their data, so only a few are packed at a time.
                while queue and len(flying[kind]) < 2 * workers:
                    batch = queue.popleft()
                    flying[kind].append((self._submit(batch, kind), batch))
                for future, batch in [pair for pair in flying[kind] if pair[0].wrapped_future.done()]:
                    flying[kind].remove((future, batch))
                    yield batch, self._collect(future, batch)
            time.sleep(0.1)

    def _submit(self, batch: Batch, kind: str) -> Any:
        with dask.annotate(**({"resources": {"gpu": 1}} if kind == "gpu" else {})):
            return self.runner.submit(named_for(batch, compute_parcel), {"parcel": Parcel(batch, self.store)})

    def _collect(self, future: Any, batch: Batch) -> Failures:
        try:
            reply: Reply = future.result()
        except BatchFailed as error:
            reply = error.kept
        except Exception as error:  # whatever went wrong on the worker, the other batches go on
            return batch.failed(f"On the Dask cluster: {error!r}")
        return reply.unpack(self.store)
