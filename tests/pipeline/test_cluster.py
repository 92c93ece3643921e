"""A real Dask scheduler, with two workers in folders of their own."""

import signal
from contextlib import ExitStack

import pytest

from tests.support.processes import free_port, module, new_workspace, wait_for_port, wait_until

distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
pytestmark = pytest.mark.slow
LONGER = {"meta": {"steps": 6000}}
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.mark.parametrize("kill", [False, True], ids=["gpu resource", "a worker is killed"])
def test_results_equal_a_local_runs(folder, local_results, kill):
    driver, port = new_workspace(folder / "driver", **LONGER), free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(module(folder, "dask", "scheduler", "--port", port, *LOOPBACK))
        wait_for_port(port)
        workers = {}
        for name in ("first", "second"):
            (folder / name).mkdir()
            options = ["--name", name, "--nthreads", 1, "--no-nanny", *LOOPBACK]
            options += ["--resources", "gpu=1"] if kill or name == "first" else []
            workers[name] = stack.enter_context(module(folder / name, "dask", "worker", address, *options))
        client = stack.enter_context(distributed.Client(address))
        client.wait_for_workers(2)

        def busy_with_gpu_work(dask_scheduler):
            tasks = [task for task in dask_scheduler.tasks.values() if task.processing_on]
            return {task.processing_on.name for task in tasks if task.resource_restrictions}

        seen = set()
        with module(driver, "flows.pipeline", CHAMELEON_DASK_SCHEDULER=address) as pipeline:

            def watch():
                seen.update(busy := client.run_on_scheduler(busy_with_gpu_work))
                if kill and "first" in busy and list(driver.glob(".cells/trained-*")):
                    workers["first"].send_signal(signal.SIGKILL)
                return pipeline.poll() is not None

            wait_until(watch, seconds=1800)
        assert pipeline.returncode == 0, (driver / "background.log").read_text()
        assert seen == ({"first", "second"} if kill else {"first"})
        assert workers["first"].poll() == (-signal.SIGKILL if kill else None)
    assert (driver / "reports/tiny/results.csv").read_bytes() == local_results(**LONGER)
    assert not [path for name in workers for path in (folder / name).rglob("*.safetensors")]
