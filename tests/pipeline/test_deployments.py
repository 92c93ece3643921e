"""A real Prefect server with two real workers."""

import re
import signal

import httpx
import pytest
from ruamel.yaml import YAML

from tests.pipeline.test_dvc import mlflow_runs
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
    workspace = Workspace.open(name="tiny")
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
    params = YAML(typ="safe").load(folder / "params.yaml")
    params["profiles"]["tiny"] |= {"engine": "torch"}  # which may use a GPU
    params["profiles"]["other"], params["profile"] = dict(params["profiles"]["tiny"]), "other"
    YAML(typ="safe").dump(params, folder / "params.yaml")
    as_found = (folder / "params.yaml").read_bytes()
    port = free_port()
    api = {"PREFECT_API_URL": (url := f"http://127.0.0.1:{port}/api")}
    start = ("prefect", "deployment", "run", "pipeline/cpu", "--param", "profile=tiny", "--watch")
    with module(folder, "flows.serve", port, CUDA_VISIBLE_DEVICES="") as serve:
        wait_until(
            lambda: "Prefect is at" in (folder / "background.log").read_text() or serve.poll() is not None
        )
        run(folder, *start, **api)
        assert (folder / "reports/tiny/results.csv").read_bytes() == local_results(
            **small | {"device": "cpu", "engine": "torch"}
        )
        assert (folder / "params.yaml").read_bytes() == as_found
        assert [asked["labels"]["prefect.worker.name"] for asked in flow_runs(url, "device")] == [
            "gpu-worker"
        ]
        assert not flow_runs(url, "cells")  # its answer was cpu, so no work takes a place in the gpu pool

        (whole,) = flow_runs(url, "pipeline")
        stages = listed(url, "flow_runs", flow_runs={"parent_flow_run_id": {"any_": [whole["id"]]}})
        names = ("download", "split", "task_bank", "pretrain", "meta_train", "analyse")
        assert {(s["name"], s["state_name"]) for s in stages} == {(f"{n} tiny", "Completed") for n in names}
        batches = [task["name"] for task in within(url, "task_runs", flow_runs(url, "meta-train")[0])]
        assert "chameleon: blobs, split, seeds 0-1" in batches
        assert "meta_train: done; 8 units of work were computed" in [
            line["message"] for line in within(url, "logs", whole)
        ]
        assert whole["name"] == "study tiny"
        (summary,) = within(url, "artifacts", whole)
        assert summary["data"].startswith("Split: logistic has the best mean accuracy")
        assert "| 1 | logistic" in summary["data"]
        assert (
            "Study: tiny" in httpx.get(re.match(r"\[The report\]\((.*?)\)", summary["description"])[1]).text
        )

        (folder / "send.py").write_text(SEND_A_GPU_BATCH)
        run(folder, "send", CHAMELEON_POOLS="gpu", **api)
        (sent,) = flow_runs(url, "cells")
        assert (sent["labels"]["prefect.worker.name"], sent["state_name"]) == ("gpu-worker", "Completed")

        huge = blobs()
        huge.iloc[:, :-1] *= 1e37
        huge.to_csv(folder / "blobs.csv", index=False)
        assert "diverged" in run(folder, *start, "--param", 'pools=["cpu"]', status=1, **api)
        message = flow_runs(url, "pipeline")[-1]["state"]["message"]
        assert "on the work pool 'cpu' ended Failed" in message
        assert "diverged" in message
        assert flow_runs(url, "pipeline")[-1]["name"].startswith("study tiny failed: blobs split chameleon")
        failed = [child for child in flow_runs(url, "cells") if child["state_name"] == "Failed"]
        tasks = [task for child in failed for task in within(url, "task_runs", child)]
        assert {(task["state_name"], task["run_count"]) for task in tasks} == {("Failed", 1)}
        assert len(list(folder.glob(".cells/cell-*"))) == 4 + 2  # logistic's are kept
        signal_and_see_all_end(serve, signal.SIGINT)
        assert serve.returncode == 0


STUCK = """
import time
from pathlib import Path
from tabchameleon.methods.logistic import Logistic

class Stuck(Logistic):
    def predictor(self, context, trained):
        if context.seed == 1 and not Path("stuck").exists():
            Path("stuck").touch()
            time.sleep(3600)
        return super().predictor(context, trained)
"""


def test_after_ctrl_c_the_finished_cell_is_in_mlflow_and_a_restart_runs_the_next_deployment(folder):
    new_workspace(folder, methods=["mine.Stuck"], modes=["split"])
    (folder / "mine.py").write_text(STUCK)
    port, log = free_port(), folder / "background.log"
    api = {"PREFECT_API_URL": (url := f"http://127.0.0.1:{port}/api")}
    start = ("prefect", "deployment", "run", "pipeline/cpu", "--param", "profile=tiny")
    with module(folder, "flows.serve", port) as serve:
        wait_until(lambda: "Prefect is at" in log.read_text() or serve.poll() is not None)
        run(folder, *start, **api)
        wait_until(lambda: (folder / "stuck").exists() and (folder / "mlflow.db").exists())
        wait_until(lambda: sorted(mlflow_runs(folder)) == ["FINISHED", "RUNNING"])
        signal_and_see_all_end(serve, signal.SIGINT)
    log.unlink()
    with module(folder, "flows.serve", port) as serve:
        wait_until(lambda: "Prefect is at" in log.read_text() or serve.poll() is not None)
        run(folder, *start, "--watch", "--watch-timeout", 600, **api)
        assert [one["state_name"] for one in flow_runs(url, "pipeline")] == ["Crashed", "Completed"]
    assert mlflow_runs(folder) == ["FINISHED"] * 3


def test_a_pool_without_a_worker_fails_the_parent(folder):
    new_workspace(folder, device="auto", engine="torch")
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
