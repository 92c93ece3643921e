"""Where a unit runs: on which GPU, and on how many threads."""

import ctypes
import importlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import psutil
import pytest
import torch

from tabchameleon.errors import InputError
from tabchameleon.study import pool
from tabchameleon.study.devices import best_device, visible_gpus
from tabchameleon.study.lifetime import is_alive
from tabchameleon.study.runner import Batch, compute
from tabchameleon.study.store import Store
from tests.support.processes import wait_until

SUPPORT = Path(__file__).parents[1] / "support"


@pytest.fixture
def probe(monkeypatch):
    """By a name under which worker processes can import it too."""
    monkeypatch.syspath_prepend(SUPPORT)
    return importlib.import_module("probes").Probe


@pytest.mark.parametrize(("device", "tagged"), [("cpu", set()), ("cuda", {0, 1})])
def test_only_work_that_will_use_a_gpu_asks_for_one(folder, probe, device, tagged):
    batches = []

    def executor(due):
        batches.extend(due)
        return ((batch, {}) for batch in due)

    compute([probe(0, True), probe(1, True), probe(2, False)], Store(folder), executor, device=device)
    assert {unit.number for batch in batches if batch.gpu for unit in batch.units} == tagged


def test_each_gpu_runs_one_batch_at_a_time(folder, probe, monkeypatch):
    monkeypatch.setattr(pool, "visible_gpus", lambda: ["3", "5"])
    store, units = Store(folder), [probe(number, True) for number in range(6)]
    with pool.WorkerPool(store, workers=8) as workers:
        compute(units, store, workers, device="cuda")
    seen = [store.read(unit.key).meta for unit in units]
    assert {meta["gpu"] for meta in seen} == {"3", "5"}
    for one, other in combinations(seen, 2):
        if one["gpu"] == other["gpu"]:
            assert one["end"] <= other["start"] or other["end"] <= one["start"]

    monkeypatch.setenv("CHAMELEON_BATCHES_PER_GPU", "2")
    with pool.WorkerPool(store, workers=1) as workers:
        assert (workers.size(gpu=True), workers.size(gpu=False)) == (4, 1)


def test_a_batch_whose_worker_dies_is_tried_once_more(folder, probe):
    store, unit = Store(folder), probe(0, False, dies_unless=str(folder / "tried"))
    with pool.WorkerPool(store, workers=1) as workers:
        assert compute([unit], store, workers) == 1
    assert (folder / "tried").exists()
    assert store.find(unit.key)


def test_a_timeout_stops_the_batch_and_leaves_a_working_pool(folder, probe):
    """As Prefect times a task out: by an exception that it raises in the task's thread."""
    note, store = folder / "pid", Store(folder)
    endless = importlib.import_module("probes").Endless(str(note))
    with pool.WorkerPool(store, workers=1) as workers, ThreadPoolExecutor(1) as threads:
        thread = threads.submit(threading.get_ident).result()
        task = threads.submit(workers.run, Batch((endless,)))
        process = psutil.Process(int(wait_until(lambda: note.exists() and note.read_text())))
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(InterruptedError))
        assert isinstance(task.exception(timeout=60), InterruptedError)
        assert not is_alive(process)
        assert compute([probe(0, False)], store, workers) == 1


def test_workers_keep_to_a_containers_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # which joblib reads as it reads a quota
    assert pool.worker_count() == 1


def test_a_full_gpu_is_not_taken_for_an_unfit_build(monkeypatch):
    def full(*_, **__):
        raise RuntimeError("CUDA error: out of memory")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", full)
    with pytest.warns(UserWarning, match="full or busy.*dvc repro --force"):
        assert best_device("auto") == "cpu"


def test_workers_get_the_gpus_that_the_user_chose(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert visible_gpus() == ["0", "1"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4, 7")
    assert visible_gpus() == ["4", "7"]


def test_a_gpu_that_torch_has_no_kernels_for_is_not_chosen(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.warns(UserWarning, match="no kernel image"):
        assert best_device("auto") == "cpu"
    with pytest.raises(InputError, match=r"no kernel image is available\). Use auto or cpu"):
        best_device("cuda")


def test_a_unit_that_is_first_to_import_torch_gets_one_thread():
    script = (
        "import os; from tabchameleon.study.runner import run_unit; from probes import Threads;"
        "print(run_unit(Threads(), None).meta['threads'], os.environ['OMP_NUM_THREADS'])"
    )
    variables = os.environ | {"OMP_NUM_THREADS": "2"}
    told = subprocess.check_output([sys.executable, "-c", script], env=variables, cwd=SUPPORT, text=True)
    assert told.split() == ["1", "2"]
