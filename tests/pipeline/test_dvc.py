import json
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import tabchameleon
from tests.support.processes import (
    environment,
    git,
    module,
    new_workspace,
    run,
    signal_and_see_all_end,
    stages_run,
    wait_until,
)
from tests.support.studies import TINY, blobs

SMALL = {"methods": ["pad", "chameleon", "logistic"], "modes": ["split"]}


def cells(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / ".cells").glob("cell-*")}


def mlflow_runs(folder):
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        return [status for (status,) in database.execute("select status from runs")]


def test_a_killed_run_resumes_and_a_finished_one_does_nothing(folder, local_results):
    new_workspace(folder, **SMALL)
    with module(folder, "flows.pipeline") as pipeline:
        wait_until(lambda: cells(folder) or pipeline.poll() is not None)
        signal_and_see_all_end(pipeline, signal.SIGKILL)
    finished = cells(folder)
    assert finished, (folder / "background.log").read_text()
    (folder / ".dvc/tmp/rwlock").write_text("")  # as if the kill had come while DVC wrote it

    assert "download" not in stages_run(run(folder, "flows.pipeline"))
    assert finished.items() <= cells(folder).items()
    assert (folder / "reports/tiny/results.csv").read_bytes() == local_results(**SMALL)
    assert stages_run(run(folder, "dvc", "repro")) == ["check", "track"]
    assert mlflow_runs(folder) == ["FINISHED"] * (3 + 6)
    assert "split.chameleon.accuracy" in run(folder, "dvc", "metrics", "show", "--md")
    assert "split/chameleon" in run(folder, "dvc", "plots", "show", "--json")
    assert str(folder) not in (folder / "dvc.lock").read_text()
    assert sys.prefix not in (folder / "dvc.lock").read_text()

    blobs(seed=1).to_csv(folder / "blobs.csv", index=False)
    run(folder, "dvc", "repro", "check")
    assert "download" in json.loads(run(folder, "dvc", "status", "--json"))


def test_a_misspelt_key_stops_the_pipeline_with_one_message(folder):
    new_workspace(folder, meta={"stpes": 3})
    message = "Error: params.yaml: profiles.tiny.meta.stpes: unknown key. Did you mean 'steps'?\n"
    assert run(folder, "flows.pipeline", status=2) == message
    assert message in run(folder, "dvc", "repro", status=255)


def test_init_overwrites_nothing(folder):
    (folder / "params.yaml").write_text("mine")
    assert "already has params.yaml" in run(folder, "tabchameleon.cli", "init", ".", status=2)
    assert [path.name for path in folder.iterdir()] == ["params.yaml"]


@pytest.mark.slow
def test_ten_kills_at_random_moments_lose_nothing(folder, local_results):
    """Each kill comes up to 6 s into a stage, so that the ten are spread over the whole pipeline."""
    longer = {"meta": {"steps": 3000}, "seeds": [0, 1, 2]}
    new_workspace(folder, **longer)
    rng, log, finished = random.Random(0), folder / "background.log", {}
    for stage in [
        "download",
        "split",
        "task_bank",
        "pretrain",
        *["meta_train"] * 3,
        "analyse",
        "track",
        "track",
    ]:
        log.unlink(missing_ok=True)
        with module(folder, "dvc", "repro") as dvc:
            wait_until(lambda: f"Running stage '{stage}'" in log.read_text() or dvc.poll() is not None)  # noqa: B023
            if stage == "meta_train":
                wait_until(
                    lambda finished=finished: len(cells(folder)) > len(finished) or dvc.poll() is not None
                )
            time.sleep(rng.uniform(0, 0.3 if stage == "meta_train" else 6))
            assert dvc.poll() in (None, 0), log.read_text()
            print(stage, "finished" if dvc.poll() == 0 else "killed", len(cells(folder)), "cells")
            signal_and_see_all_end(dvc, signal.SIGKILL)
        assert finished.items() <= cells(folder).items()
        finished = cells(folder)
    run(folder, "dvc", "repro")
    assert finished.items() <= cells(folder).items()
    assert (folder / "reports/tiny/results.csv").read_bytes() == local_results(**longer)
    assert mlflow_runs(folder) == ["FINISHED"] * (8 + 24)


@pytest.mark.slow
def test_an_experiment_overrides_a_setting(folder):
    new_workspace(folder, **SMALL)
    # The shipped profiles too: DVC must cope with their anchors and merged keys.
    yaml = YAML()
    params = yaml.load(Path(__file__).parents[2] / "params.yaml")
    params["profiles"]["tiny"] = TINY | SMALL
    yaml.dump(params, folder / "params.yaml")
    git(folder, "config user.name test", "config user.email test@example.org", "add -A", "commit -qm start")
    run(folder, "dvc", "exp", "run", "-S", "profile=tiny", "-S", "+profiles.tiny.meta.batch=4")
    assert "8 meta-steps of 4 episodes" in (folder / "reports/tiny/index.html").read_text()
    assert "split.chameleon.accuracy" in run(folder, "dvc", "exp", "show", "--csv")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_run_without_git_opens_no_connection_beyond_loopback(folder):
    new_workspace(folder, **SMALL)
    shutil.rmtree(folder / ".git")
    # The run must switch telemetry off by itself. MLflow would also do so on seeing pytest or CI.
    kept = ("PATH", "HOME", "PREFECT_HOME", "CHAMELEON_WORKERS", "OMP_NUM_THREADS")
    bare = {name: value for name, value in environment(folder).items() if name in kept}
    bare["PYTHONPATH"] = str(Path(tabchameleon.__file__).parents[1])  # without the suite's own guard
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", "trace.txt", "-e", "trace=connect,bind,sendto"]
    subprocess.run([*strace, sys.executable, "-m", "flows.pipeline"], cwd=folder, env=bare, check=True)
    addresses = re.findall(
        r'inet_addr\("(.*?)"\)|inet_pton\(AF_INET6, "(.*?)"', (folder / "trace.txt").read_text()
    )
    assert {"".join(address) for address in addresses} - {"::1"} == {"127.0.0.1"}
    assert (folder / "reports/tiny/index.html").exists()
