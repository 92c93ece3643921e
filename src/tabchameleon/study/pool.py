"""Worker processes on this machine."""

import multiprocessing
import os
import queue
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Self

from tabchameleon.errors import InputError
from tabchameleon.study.processes import end_with_parent
from tabchameleon.study.runner import Batch, Failures, run_batch
from tabchameleon.study.store import Store


def worker_count() -> int:
    """CHAMELEON_WORKERS, or one for each core that this process may use."""
    text = os.environ.get("CHAMELEON_WORKERS")
    if not text:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"CHAMELEON_WORKERS must be a whole number from 1, not {text!r}.")
    return int(text)


def _start_worker(parent: int) -> None:
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    end_with_parent()
    if os.getppid() != parent:  # it died during the seconds that this worker took to start
        os._exit(1)


def run_into(store: Store, batch: Batch) -> Failures:
    """Skips what an earlier attempt finished."""
    due = tuple(unit for unit in batch.units if store.find(unit.key) is None)
    return run_batch(Batch(due), store.read, store.write)


class WorkerPool:
    """Each worker has an executor to itself, so that one that dies takes no other's batch with it."""

    def __init__(self, store: Store, workers: int) -> None:
        self.store, self.workers = store, workers
        self._idle: queue.LifoQueue[ProcessPoolExecutor] = queue.LifoQueue()
        for _ in range(workers):
            self._idle.put(self._worker())

    @staticmethod
    def _worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, (os.getpid(),))

    def run(self, batch: Batch) -> Failures:
        """Blocks until a worker has done the batch. Several threads may call it."""
        worker = self._idle.get()
        try:
            return worker.submit(run_into, self.store, batch).result()
        except BrokenProcessPool as error:
            worker = self._worker()
            raise ChildProcessError("A worker process died, perhaps for lack of memory.") from error
        finally:
            self._idle.put(worker)

    def __call__(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]:
        """An `Executor` that needs no Prefect."""
        with ThreadPoolExecutor(self.workers) as threads:
            futures = {threads.submit(self.run, batch): batch for batch in batches}
            for future in as_completed(futures):
                yield futures[future], future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while not self._idle.empty():
            self._idle.get().shutdown()
