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


# There is no GPU to plan for, so this flow marks a batch by hand.
SEND_A_GPU_BATCH = """
from prefect import flow
from tabchameleon.pipeline.dispatch import placement
from tabchameleon.study.runner import Batch
from tabchameleon.study.workspace import Workspace

@flow
def send():
    workspace = Workspace.open()
    unit = workspace.plan().cells[0].unit
    with placement(workspace) as place:
        assert [failures for _, failures in place.run([Batch((unit,), gpu=True)])] == [{}]

send()
"""


def listed(url, kind, **query):
    return httpx.post(f"{url}/{kind}/filter", json=query, timeout=60).json()


def flow_runs(url, flow):
    return listed(url, "flow_runs", flows={"name": {"any_": [flow]}}, sort="EXPECTED_START_TIME_ASC")


def within(url, kind, flow_run):
    if kind == "logs":
        return listed(url, kind, logs={"flow_run_id": {"any_": [flow_run["id"]]}})
    return listed(url, kind, flow_runs={"id": {"any_": [flow_run["id"]]}})


def test_a_deployment_shows_its_stages_and_sends_batches_to_the_pool_of_their_tag(folder, local_results):
    small = {"methods": ["chameleon", "logistic"], "modes": ["split"], "device": "auto"}
    new_workspace(folder, **small)
    port = free_port()
    api = {"PREFECT_API_URL": (url := f"http://127.0.0.1:{port}/api")}
    start = ("prefect", "deployment", "run", "pipeline/cpu", "--param", "profile=tiny", "--watch")
    with module(folder, "flows.serve", port, CUDA_VISIBLE_DEVICES="") as serve:
        wait_until(
            lambda: "Prefect is at" in (folder / "background.log").read_text() or serve.poll() is not None
        )
        run(folder, *start, **api)
        assert (folder / "reports/tiny/results.csv").read_bytes() == local_results(
            **small | {"device": "cpu"}
        )
        assert [asked["labels"]["prefect.worker.name"] for asked in flow_runs(url, "device")] == [
            "gpu-worker"
        ]
        assert not flow_runs(url, "cells")  # its answer was cpu, so no work takes a place in the gpu pool

        (whole,) = flow_runs(url, "pipeline")
        stages = listed(url, "flow_runs", flow_runs={"parent_flow_run_id": {"any_": [whole["id"]]}})
        names = ("download", "embed", "split", "task_bank", "pretrain", "meta_train", "analyse")
        assert {(s["name"], s["state_name"]) for s in stages} == {(f"{n} tiny", "Completed") for n in names}
        batches = [task["name"] for task in within(url, "task_runs", flow_runs(url, "meta-train")[0])]
        assert "blobs split chameleon seed=0 and 1 more" in batches
        assert "meta_train: done; 8 units of work were computed" in [
            line["message"] for line in within(url, "logs", whole)
        ]
        assert "| 1 | logistic" in within(url, "artifacts", whole)[0]["data"]

        (folder / "send.py").write_text(SEND_A_GPU_BATCH)
        run(folder, "send", CHAMELEON_POOLS="gpu", **api)
        (sent,) = flow_runs(url, "cells")
        assert (sent["labels"]["prefect.worker.name"], sent["state_name"]) == ("gpu-worker", "Completed")

        huge = blobs()
        huge.iloc[:, :-1] *= 1e37
        huge.to_csv(folder / "blobs.csv", index=False)
        run(folder, *start, "--param", 'pools=["cpu"]', status=1, **api)
        message = flow_runs(url, "pipeline")[-1]["state"]["message"]
        assert "on the work pool 'cpu' ended Failed" in message
        assert "diverged" in message
        failed = [child for child in flow_runs(url, "cells") if child["state_name"] == "Failed"]
        tasks = [task for child in failed for task in within(url, "task_runs", child)]
        assert {(task["state_name"], task["run_count"]) for task in tasks} == {("Failed", 1)}
        assert len(list(folder.glob(".cells/cell-*"))) == 4 + 2  # logistic's are kept
        signal_and_see_all_end(serve, signal.SIGINT)
        assert serve.returncode == 0


def test_a_pool_without_a_worker_fails_the_parent(folder):
    new_workspace(folder, device="auto")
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
