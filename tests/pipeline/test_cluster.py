"""A real Dask scheduler, with two workers in folders of their own."""

import math
import signal
from contextlib import ExitStack, contextmanager

import pytest

from tabchameleon.study.parcel import Parcel
from tests.study.test_own_methods import write_package
from tests.support.processes import free_port, module, new_workspace, run, wait_for_port, wait_until
from tests.support.studies import TINY, downloaded, metrics, run_study

distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
pytestmark = pytest.mark.slow
LONGER = {"meta": {"steps": 6000}, "modes": ["split"]}
OWN_CLASSIFIER = "from sklearn.naive_bayes import GaussianNB\n\nclass Bayes(GaussianNB):\n    pass\n"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


# There is no GPU to plan for, so this flow marks batches by hand.
SEND_GPU_BATCHES = """
from prefect import flow
from tabchameleon.pipeline.dispatch import placement
from tabchameleon.pipeline.server import prefect_api
from tabchameleon.study.runner import Batch
from tabchameleon.study.units import Data
from tabchameleon.study.workspace import Workspace

@flow
def send():
    workspace, lost = Workspace.open(), Data("lost")
    batches = [Batch((lost, unit), gpu=True) for unit in set(workspace.plan().split)]
    with placement(workspace) as place:
        assert [list(failures) for _, failures in place.run(batches)] == [[lost.key]] * 4

with prefect_api():
    send()
"""


@contextmanager
def cluster(folder):
    """Yields its address, a client, and the workers' processes. Only the first has the resource gpu."""
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:
        stack.enter_context(module(folder, "dask", "scheduler", "--port", port, *LOOPBACK))
        wait_for_port(port)
        workers = {}
        for name in ("first", "second"):
            (folder / name).mkdir()
            options = ["--name", name, "--nthreads", 1, "--no-nanny", "--memory-limit", 0, *LOOPBACK]
            options += ["--resources", "gpu=1"] if name == "first" else []
            workers[name] = stack.enter_context(module(folder / name, "dask", "worker", address, *options))
        client = stack.enter_context(distributed.Client(address))
        client.wait_for_workers(2)
        yield address, client, workers
    assert not [path for name in workers for path in (folder / name).rglob("*.safetensors")]


def test_results_equal_a_local_runs_though_a_worker_is_killed(folder, local_results):
    def methods(classifier):
        return [*TINY["methods"], {"name": "bayes", "method": classifier}, "mine.guess.Guess"]

    driver = new_workspace(folder / "driver", **LONGER, methods=methods("mine.bayes.Bayes"))
    write_package(driver)  # which the workers do not have
    (driver / "mine/bayes.py").write_text(OWN_CLASSIFIER)

    def busy_workers(dask_scheduler):
        return {task.processing_on.name for task in dask_scheduler.tasks.values() if task.processing_on}

    with (
        cluster(folder) as (address, client, workers),
        module(driver, "flows.pipeline", CHAMELEON_DASK_SCHEDULER=address) as pipeline,
    ):

        def meta_training_or_over():
            pretrained = (driver / "work/tiny/pretrain/index.json").exists()
            return (pretrained and client.run_on_scheduler(busy_workers)) or pipeline.poll() is not None

        busy = wait_until(meta_training_or_over, seconds=1800)
        assert pipeline.poll() is None, (driver / "background.log").read_text()
        workers[min(busy)].send_signal(signal.SIGKILL)
        assert pipeline.wait(1800) == 0, (driver / "background.log").read_text()
    expected = local_results(driver / "mine", **LONGER, methods=methods("sklearn.naive_bayes.GaussianNB"))
    assert (driver / "reports/tiny/results.csv").read_bytes() == expected


def test_a_workspaces_method_reaches_workers_that_outlive_an_edit(folder, monkeypatch):
    (driver := folder / "driver").mkdir()
    monkeypatch.chdir(driver)
    losses = []
    with cluster(folder) as (_, client, _):

        def on_one_worker(batches):
            for batch in batches:
                sent = client.submit(Parcel.compute, Parcel(batch, workspace.store), workers=["first"])
                yield batch, sent.result().unpack(workspace.store)

        for first in (0.5, 0.6):
            write_package(driver, first)
            workspace = downloaded(driver, methods=["mine.guess.Guess"], modes=["split"], seeds=[0])
            run_study(workspace, on_one_worker)
            losses += [values["loss"] for values in metrics(workspace).values()]
    assert losses == pytest.approx([-math.log(first * 0.1 * (0.9 - first)) / 3 for first in (0.5, 0.6)])


def test_gpu_work_goes_to_the_gpu_worker_and_a_failed_batch_delivers_the_rest(folder):
    driver = new_workspace(folder / "driver")
    run(driver, "tabchameleon.pipeline", "download")
    (driver / "send.py").write_text(SEND_GPU_BATCHES)
    with cluster(folder) as (address, client, _):
        run(driver, "send", CHAMELEON_DASK_SCHEDULER=address)
        done = client.run(lambda dask_worker: (dask_worker.name, dask_worker.state.executed_count))
    assert dict(done.values()) == {"first": 4, "second": 0}
    assert len(list(driver.glob(".cells/split-*"))) == 4
