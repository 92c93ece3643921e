"""Worker processes on this machine."""

import multiprocessing
import os
import queue
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Self, TypeVar

import psutil

from tabchameleon.errors import InputError
from tabchameleon.study.devices import visible_gpus
from tabchameleon.study.lifetime import end_with_parent, stop_tree
from tabchameleon.study.runner import ONE_THREAD, Batch, Failures, run_batch
from tabchameleon.study.store import Store

Outcome = TypeVar("Outcome")


def _count(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{variable} must be a whole number from 1, not {text!r}.")
    return int(text)


def worker_count() -> int:
    """CHAMELEON_WORKERS, or one for each core that this process may use, within a container's quota."""
    import joblib  # type: ignore[import-untyped,unused-ignore]

    return _count("CHAMELEON_WORKERS", joblib.cpu_count())


def _start_worker(parent: int, gpu: str | None = None) -> None:
    os.environ.update(ONE_THREAD)
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    end_with_parent()
    if os.getppid() != parent:  # it died during the seconds that this worker took to start
        os._exit(1)


def run_into(store: Store, batch: Batch) -> Failures:
    """Skips what an earlier attempt finished."""
    due = tuple(unit for unit in batch.units if store.find(unit.key) is None)
    return run_batch(replace(batch, units=due), store.read, store.write)


class _Worker:
    """A process, started on first use, with an executor to itself: if it dies, it takes no other's batch."""

    def __init__(self, gpu: str | None) -> None:
        self.gpu = gpu
        spawn = multiprocessing.get_context("spawn")
        self.executor = ProcessPoolExecutor(1, spawn, partial(_start_worker, os.getpid(), gpu))
        self.pid: int | None = None

    def run(self, store: Store, batch: Batch) -> Failures:
        self.pid = self.pid or _awaited(self.executor.submit(os.getpid))
        return _awaited(self.executor.submit(run_into, store, batch))

    def stop(self) -> None:
        if self.pid:
            with suppress(psutil.NoSuchProcess):
                stop_tree(psutil.Process(self.pid), patience=1)
        self.executor.shutdown(wait=False, cancel_futures=True)


def _awaited(future: Future[Outcome]) -> Outcome:
    """In short waits, since a task's timeout cannot interrupt a thread that is blocked."""
    while not wait([future], timeout=0.5).done:
        pass
    return future.result()


class WorkerPool:
    """`workers` processes for batches on the CPU, and one for each GPU, which sees that GPU alone."""

    def __init__(self, store: Store, workers: int) -> None:
        self.store, self.workers = store, workers
        self._idle: dict[bool, queue.LifoQueue[_Worker]] = {}
        self._sizes: dict[bool, int] = {}
        self._lock = threading.Lock()

    def size(self, gpu: bool) -> int:
        """How many batches of this kind run at once."""
        with self._lock:
            if gpu not in self._sizes:  # only now, since counting the GPUs takes seconds
                places = self._gpu_places() if gpu else [None] * self.workers
                self._sizes[gpu], self._idle[gpu] = len(places), queue.LifoQueue()
                for place in reversed(places):
                    self._idle[gpu].put(_Worker(place))
            return self._sizes[gpu]

    @staticmethod
    def _gpu_places() -> list[str]:
        gpus = visible_gpus()
        if not gpus:
            raise InputError("The study was planned for a GPU, but none is here. Run `dvc repro --force`.")
        return gpus * _count("CHAMELEON_BATCHES_PER_GPU", 1)

    def run(self, batch: Batch) -> Failures:
        """Blocks until a worker has done the batch. Several threads may call it."""
        self.size(batch.gpu)
        idle = self._idle[batch.gpu]
        worker = idle.get()
        try:
            return worker.run(self.store, batch)
        except BrokenProcessPool as error:
            worker = _Worker(worker.gpu)
            raise ChildProcessError("A worker process died, perhaps for lack of memory.") from error
        except BaseException:  # such as a timeout, after which the batch must not go on
            worker.stop()
            worker = _Worker(worker.gpu)
            raise
        finally:
            idle.put(worker)

    def _run_with_retry(self, batch: Batch) -> Failures:
        with suppress(ChildProcessError):
            return self.run(batch)
        try:
            return self.run(batch)
        except ChildProcessError as error:
            return batch.failed(str(error))

    def __call__(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]:
        """An `Executor` that needs no Prefect."""
        threads = {gpu: ThreadPoolExecutor(self.size(gpu)) for gpu in {batch.gpu for batch in batches}}
        try:
            futures = {threads[batch.gpu].submit(self._run_with_retry, batch): batch for batch in batches}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for executor in threads.values():
                executor.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for idle in self._idle.values():
            while not idle.empty():
                idle.get().executor.shutdown()
