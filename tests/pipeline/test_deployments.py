"""A real Prefect server with two real workers."""

import signal

import httpx
import pytest

from tests.support.processes import (
    free_port,
    module,
    new_workspace,
    run,
    signal_and_see_all_end,
    wait_for_port,
    wait_until,
)
from tests.support.studies import blobs

pytestmark = pytest.mark.slow


def flow_runs(url, flow):
    query = {"flows": {"name": {"any_": [flow]}}, "sort": "EXPECTED_START_TIME_ASC"}
    return httpx.post(f"{url}/flow_runs/filter", json=query, timeout=60).json()


def test_a_deployment_sends_tagged_work_to_the_gpu_pool(folder, local_results):
    new_workspace(folder)
    port = free_port()
    api = {"PREFECT_API_URL": (url := f"http://127.0.0.1:{port}/api")}
    start = ("prefect", "deployment", "run", "pipeline/cpu", "--param", "profile=tiny", "--watch")
    with module(folder, "flows.serve", port) as serve:
        wait_until(
            lambda: "Prefect is at" in (folder / "background.log").read_text() or serve.poll() is not None
        )
        run(folder, *start, **api)
        assert (folder / "reports/tiny/results.csv").read_bytes() == local_results()
        children = flow_runs(url, "cells")
        assert {
            (c["work_pool_name"], c["labels"]["prefect.worker.name"], c["state_name"]) for c in children
        } == {("gpu", "gpu-worker", "Completed")}
        sent = [key.partition("-")[0] for child in children for key in child["parameters"]["keys"]]
        # All but logistic's four cells, the splits and the task banks, which a GPU cannot help with.
        assert {kind: sent.count(kind) for kind in sent} == {"aligner": 4, "trained": 8, "cell": 12}

        huge = blobs()
        huge.iloc[:, :-1] *= 1e37
        huge.to_csv(folder / "blobs.csv", index=False)
        run(folder, *start, status=1, **api)
        message = flow_runs(url, "pipeline")[-1]["state"]["message"]
        assert "on the work pool 'gpu' ended Failed" in message
        assert "diverged" in message
        signal_and_see_all_end(serve, signal.SIGINT)
        assert serve.returncode == 0


def test_a_pool_without_a_worker_fails_the_parent(folder):
    new_workspace(folder)
    port = free_port()
    api = {"PREFECT_API_URL": (url := f"http://127.0.0.1:{port}/api"), "CHAMELEON_WORKER_WAIT": "3"}
    with module(folder, "prefect", "server", "start", "--port", port, "--no-ui", **api):
        wait_for_port(port)
        for pool in ("cpu", "gpu"):
            run(folder, "prefect", "--no-prompt", "work-pool", "create", pool, "--type", "process", **api)
        run(folder, "prefect", "--no-prompt", "deploy", "--all", **api)
        with module(
            folder, "prefect", "worker", "start", "--pool", "cpu", PREFECT_WORKER_QUERY_SECONDS="2", **api
        ):
            run(
                folder,
                "prefect",
                "deployment",
                "run",
                "pipeline/cpu",
                "-p",
                "profile=tiny",
                "--watch",
                status=1,
                **api,
            )
        assert "The work pool 'gpu' has had no worker" in flow_runs(url, "pipeline")[0]["state"]["message"]
        assert flow_runs(url, "device")[0]["state_name"] == "Cancelled"
