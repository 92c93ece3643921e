import tarfile
from collections import Counter
from pathlib import Path

import pytest
import safetensors.numpy
from mlflow import MlflowClient

from tabchameleon.study.tracking import TrackingError, mirror, tracker
from tabchameleon.study.tracking.database import sqlite_uri
from tabchameleon.study.workspace import Workspace
from tests.support.processes import free_port, git, module, wait_for_port
from tests.support.studies import downloaded, metrics, run_study

STUDY = {"methods": ["chameleon", "logistic"], "modes": ["split"]}


def studied(folder, **changes):
    run_study(workspace := downloaded(folder, **STUDY | changes))
    return workspace


class Runs:
    def __init__(self, uri):
        self.client = MlflowClient(uri if isinstance(uri, str) else sqlite_uri(uri / "mlflow.db"))
        self.experiment = self.client.get_experiment_by_name("tiny")
        self.all = self.search("")

    def search(self, condition):
        return self.client.search_runs([self.experiment.experiment_id], condition)

    def one(self, condition):
        (run,) = self.search(condition)
        return run

    def children(self, parent):
        return self.search(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")


def test_each_cell_is_logged_once_through_interruptions_and_outages(folder, monkeypatch):
    workspace = studied(folder)
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(TrackingError, match=r"127\.0\.0\.1"):
            mirror(workspace)
    with monkeypatch.context() as patch:  # in the middle of the first cell
        patch.setattr(MlflowClient, "set_terminated", lambda *_: 1 / 0)
        with pytest.raises(TrackingError):
            mirror(workspace)
    assert mirror(workspace) == 4
    with monkeypatch.context() as patch:
        patch.delattr(tracker, "Tracker")  # with nothing due, MLflow is not asked
        assert mirror(workspace) == 0
    (folder / "work/tiny/mirrored").unlink()
    assert mirror(workspace) == 0

    runs = Runs(folder)
    assert [run.info.status for run in runs.all] == ["FINISHED"] * 6
    run = runs.one("params.method = 'chameleon' and params.mode = 'split' and params.seed = '0'")
    assert run.info.run_name == "blobs split chameleon seed=0"
    assert run.data.metrics["accuracy"] == metrics(workspace)["blobs", "split", "chameleon", 0]["accuracy"]
    expected = {"dataset": "blobs", "engine": "fused", "device": "cpu", "method.meta.steps": "8"}
    expected |= {"meta.steps": "8", "episodes": "20", "split.shots": "4", "network.base_widths": "[16, 16]"}
    assert expected.items() <= run.data.params.items()
    (data,) = (used.dataset for used in run.inputs.dataset_inputs)
    assert (data.name, data.digest) == ("blobs", run.data.params["data_hash"])
    cell = workspace.index("meta_train")["cells"][0]
    own = workspace.store.read(cell["key"]).meta["usage"]["wall_seconds"]
    assert run.info.end_time - run.info.start_time == round(1000 * cell["seconds"]) > 1000 * own
    curve = runs.client.get_metric_history(run.info.run_id, "curve_accuracy")
    assert [point.step for point in curve] == list(range(9))
    weights = runs.client.download_artifacts(run.info.run_id, "weights.safetensors")
    assert safetensors.numpy.load_file(weights)["head.weight"].shape == (16, 3)


def test_top_level_runs_are_a_leaderboard_that_marks_what_is_outdated(folder, monkeypatch):
    (folder := folder / "50%20off? #1").mkdir()
    monkeypatch.chdir(folder)
    git(folder, "init", "commit --allow-empty -m start")
    workspace = studied(folder)
    workspace.report.mkdir(parents=True)
    (workspace.report / "index.html").write_text("the report")
    mirror(workspace)
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]

    runs, scores = Runs(folder), metrics(workspace)
    best, second = runs.search("tags.level = 'method'")  # in the order of MLflow's page
    mean = sum(scores["blobs", "split", "logistic", seed]["accuracy"] for seed in (0, 1)) / 2
    assert best.info.run_name == f"#1 logistic (split) {mean:.3f}"
    one, other = (scores["blobs", "split", "chameleon", seed]["accuracy"] for seed in (0, 1))
    middle, margin = (one + other) / 2, 12.706 * abs(one - other) / 2  # Student's t, for two seeds
    interval = {"mean_accuracy_low": middle - margin, "mean_accuracy_high": middle + margin}
    expected = {"mean_accuracy": middle, **interval, "mean_rank": 2, "cells": 2, "accuracy/blobs": middle}
    assert {name: second.data.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert 0 < second.data.metrics["mean_alignment_accuracy"] < 1
    curves = [
        [point.value for point in runs.client.get_metric_history(run.info.run_id, name)]
        for run, name in [
            (second, f"curve_accuracy/{second.data.tags['curves']}"),
            *((cell, "curve_accuracy") for cell in runs.children(second)),
        ]
    ]
    assert len(curves[0]) == 9
    assert curves[0] == pytest.approx([(a + b) / 2 for a, b in zip(*curves[1:], strict=True)])
    assert margin > 0.01
    assert second.data.params["method.meta.steps"] == second.data.params["meta.steps"] == "8"
    assert {"method", "mode", "seed", "split.seed"}.isdisjoint(second.data.params)
    for run in (second, *runs.children(second)):
        assert run.data.tags["mlflow.source.git.commit"] == git(folder, "rev-parse HEAD")
        assert run.data.tags["mlflow.source.git.dirty"] == "true"
    assert Path(runs.client.download_artifacts(best.info.run_id, "index.html")).read_text() == "the report"
    assert "mean_accuracy" in runs.experiment.tags["mlflow.sharedViewState.leaderboard"]

    monkeypatch.setenv("DVC_EXP_NAME", "longer")
    assert mirror(studied(folder, meta={"steps": 9, "rate": 0.5}, seeds=[0, 1, 2])) == 4
    monkeypatch.delenv("DVC_EXP_NAME")
    top_level = {run.info.run_name.rpartition(" ")[0]: run for run in runs.search("tags.level = 'method'")}
    assert {
        name: (
            run.data.tags.get("dvc.experiment"),
            Counter(c.data.tags["status"] for c in runs.children(run)),
        )
        for name, run in top_level.items()
    } == {
        "#1 logistic (split)": ("longer", {"current": 3}),
        "#2 chameleon (split) meta.steps=9": ("longer", {"current": 3}),
        "outdated: chameleon (split) meta.steps=8": (None, {"outdated": 2}),
    }

    assert mirror(studied(folder)) == 0
    assert (
        runs.one("tags.level = 'method' and tags.status = 'outdated'").data.params["method.meta.steps"] == "9"
    )
    assert {run.info.run_name for run in runs.children(second)} == {
        f"blobs split chameleon seed={s}" for s in "01"
    }
    assert len(runs.search("")) == 3 + 8

    runs.client.delete_run(best.info.run_id)
    assert mirror(Workspace.open(folder)) == 0
    again = runs.one("tags.method = 'logistic'")
    assert len(runs.children(again)) == 2


def test_a_database_of_the_first_release_gains_the_leaderboard_without_duplicates(folder):
    with tarfile.open(Path(__file__).parents[1] / "releases/c92f025/workspace.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    before = {run.info.run_name: run for run in Runs(folder).all}
    workspace = Workspace.open(folder)
    workspace.download("cpu")
    run_study(workspace)
    new_cells = mirror(workspace)

    runs = Runs(folder)
    assert new_cells <= 2  # chameleon_plus has changed, and a classifier's key now has its version
    assert len(runs.all) == len(before) + 10 + new_cells
    assert runs.client.get_run(before["tiny"].info.run_id).data.tags["status"] == "outdated"
    assert len(runs.search("tags.status = 'outdated'")) == 1 + new_cells
    for parent in runs.search("tags.level = 'method'"):
        (cell,) = runs.children(parent)
        assert parent.data.metrics["mean_accuracy"] == cell.data.metrics["accuracy"]
        if parent.data.tags["method"] not in ("chameleon_plus", "sklearn.naive_bayes.GaussianNB"):
            assert cell.info.run_id == before[cell.info.run_name].info.run_id
        # The database was written in another folder.
        assert parent.info.artifact_uri.startswith(folder.as_uri())
    old = runs.one("params.method = 'chameleon' and params.mode = 'split'")
    assert [file.path for file in runs.client.list_artifacts(old.info.run_id)] == ["weights.safetensors"]


@pytest.mark.slow
def test_a_remote_server_gets_the_runs_and_gets_deleted_ones_again(folder, monkeypatch):
    workspace, port = studied(folder), free_port()
    (server := folder / "server").mkdir()
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with module(server, "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1):
        wait_for_port(port)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
        assert mirror(workspace) == 4
        runs = Runs(uri)
        runs.client.delete_run(runs.search("params.method = 'logistic'")[0].info.run_id)
        assert mirror(workspace) == 1
        assert len(runs.search("")) == 6
    assert len(list(server.rglob("weights.safetensors"))) == 2
    assert not (folder / "mlflow.db").exists()
