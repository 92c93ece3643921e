"""MLflow while a study runs, and with others on the same server."""

import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tabchameleon.pipeline.stages import run_tracked
from tabchameleon.study.runner import StudyError, here
from tabchameleon.study.tracking import TrackingError, follower, links, mirror, ownership, tracker
from tabchameleon.study.tracking.database import LocalDatabase, sqlite_uri
from tabchameleon.study.tracking.runs import allowed
from tabchameleon.study.workspace import Workspace
from tests.study.test_tracking import Runs
from tests.support.manual import documented
from tests.support.processes import free_port, wait_until
from tests.support.studies import blobs, downloaded, run_study

STUDY = {"methods": ["chameleon", "logistic"], "modes": ["split"]}
FLAKY = """
from pathlib import Path
from tabchameleon.methods.logistic import Logistic

class Flaky(Logistic):
    def predictor(self, context, trained):
        if context.seed == 1 and not Path("mended").exists():
            raise KeyError("<b>no such column</b>")
        return super().predictor(context, trained)
"""


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    """Making its tables takes seconds."""
    (database := LocalDatabase(tmp_path_factory.mktemp("mlflow"))).open("none")
    return database.path


@pytest.fixture
def folder(folder, empty_database, monkeypatch):
    monkeypatch.setattr(follower, "SECONDS_BETWEEN_LOOKS", 0.05)
    shutil.copy(empty_database, folder)
    return folder


def statuses(folder):
    """By name, as MLflow's page would show them now."""
    with closing(sqlite3.connect(folder / "mlflow.db", timeout=60)) as database:
        found = database.execute("select name, status from runs").fetchall()
    assert len(dict(found)) == len(found), "a run is there twice"
    return dict(found)


def of_rows(folder):
    return {name: status for name, status in statuses(folder).items() if "seed=" not in name}


def test_a_cell_shows_while_others_are_still_to_be_trained(folder, monkeypatch):
    workspace, told = downloaded(folder, methods=["chameleon"], modes=["split"], meta={"steps": 8}), []
    for stage in ("task_bank", "pretrain"):
        workspace.run(stage, here(workspace.store))

    def interrupted_after_one_cell(batches):
        for batch in batches:
            yield from here(workspace.store)([batch])
            if batch.units[-1].kind == "cell":
                wait_until(lambda: told and "FINISHED" in statuses(folder).values(), seconds=60)
                wait_until(lambda: any("(1 of 2 cells)" in name for name in of_rows(folder)), seconds=60)
                assert list(of_rows(folder).values()) == ["RUNNING"]
                assert len(list(folder.glob(".cells/trained-*"))) == 1
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_tracked(workspace, "meta_train", interrupted_after_one_cell, 0.01, tell=told.append)
    assert sorted(statuses(folder).values()) == ["FINISHED", "KILLED"]
    assert "/#/experiments/1/runs?" in told[0]

    run_tracked(workspace, "meta_train", here(workspace.store))
    assert list(statuses(folder).values()) == ["FINISHED"] * 3
    (name,) = of_rows(folder)
    assert name.startswith("#1 chameleon (split) 0.")

    # All that is left for the last stage is the report, which takes no MLflow.
    workspace.report.mkdir(parents=True)
    (workspace.report / "index.html").write_text("the report")
    monkeypatch.delattr(tracker, "Tracker")
    assert mirror(workspace) == 0
    runs = Runs(folder)
    page = runs.client.download_artifacts(runs.one("tags.level = 'method'").info.run_id, "index.html")
    assert Path(page).read_text() == "the report"


def test_a_failed_cell_shows_its_error_until_it_is_computed(folder):
    (folder / "mine.py").write_text(FLAKY)
    workspace = downloaded(
        folder, methods=["logistic", {"name": "flaky", "method": "mine.Flaky"}], modes=["split"]
    )
    with pytest.raises(StudyError, match=r"^blobs split flaky seed=1: KeyError"):
        run_tracked(workspace, "meta_train", here(workspace.store))
    runs = Runs(folder)
    failed = runs.one("tags.level = 'cell' and attributes.status = 'FAILED'")
    assert failed.info.run_name == "blobs split flaky seed=1"
    assert failed.data.tags["error"].startswith("KeyError: '<b>no such column</b>'")
    assert all(line.startswith("    ") for line in failed.data.tags["mlflow.note.content"].splitlines())
    row = runs.one("tags.method = 'flaky'")
    assert (row.info.status, row.data.tags["place"]) == ("FAILED", "")
    assert row.info.run_name.endswith("(1 of 2 cells, 1 failed)")
    assert runs.one("tags.method = 'logistic'").info.run_name.startswith("#1 ")

    (folder / "mended").touch()
    run_tracked(workspace, "meta_train", here(workspace.store))
    assert list(statuses(folder).values()) == ["FINISHED"] * 6
    mended = runs.client.get_run(failed.info.run_id).data
    assert "accuracy" in mended.metrics
    assert mended.params["engine"] == "own code"
    assert mended.tags.keys().isdisjoint({"error", "mlflow.note.content"})


def test_the_cells_of_an_aligner_that_fails_are_failed(folder):
    workspace = downloaded(folder, **STUDY)
    workspace.run("split", here(workspace.store))

    def executor(batches):
        return [(batch, batch.failed("It diverged.")) for batch in batches]

    with pytest.raises(StudyError):
        run_tracked(workspace, "pretrain", executor)
    assert list(statuses(folder).values()) == ["FAILED"] * 3
    assert {run.data.tags["error"] for run in Runs(folder).search("tags.level = 'cell'")} == {"It diverged."}


def test_an_outage_warns_once_and_loses_nothing(folder, monkeypatch):
    workspace, told = downloaded(folder, **STUDY), []
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        run_tracked(workspace, "meta_train", here(workspace.store), tell=told.append)
    assert [message[:34] for message in told] == ["Warning: MLflow is not up to date:"]
    assert mirror(workspace) == 4


def test_what_a_method_logs_reaches_its_runs(folder):
    (folder / "cooling.py").write_text(documented("python", "class Cooling"))
    run_study(workspace := downloaded(folder, methods=["cooling.Cooling"], modes=["split"], seeds=[0]))
    mirror(workspace)
    runs = Runs(folder)
    row, cell = (runs.one(f"tags.level = '{level}'") for level in ("method", "cell"))
    for run, name in ((cell, "own/temperature"), (row, f"own/temperature/{row.data.tags['curves']}")):
        assert [point.value for point in runs.client.get_metric_history(run.info.run_id, name)] == [2, 1, 0.5]
    assert row.data.metrics["mean_own/share of zeros"] == cell.data.metrics["own/share of zeros"]
    assert [file.path for file in runs.client.list_artifacts(cell.info.run_id)] == ["maps.safetensors"]


@pytest.mark.parametrize("name", ["../up", "a//b", "/", "a/./b", "λ (%)", "end/", 300 * "x"])
def test_any_name_can_be_logged(name):
    from mlflow.utils.validation import _validate_metric

    assert _validate_metric(allowed(f"own/{name}"), 1.0, 0, 0) is None


def snapshot(client, name):
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    return {run.info.run_id: (run.info.run_name, run.data.metrics, run.data.tags) for run in runs}


@pytest.mark.parametrize("owner_is_noted", [True, False], ids=["today's", "an earlier release's"])
def test_workspaces_that_share_a_server_never_touch_each_others_runs(folder, monkeypatch, owner_is_noted):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := sqlite_uri(folder / "mlflow.db"))
    monkeypatch.setattr(ownership, "CLOCK_SLACK_SECONDS", 0.005)
    client = MlflowClient(uri)

    def study(name, seeds):
        (folder / name).mkdir(exist_ok=True)
        monkeypatch.chdir(folder / name)
        run_study(workspace := downloaded(folder / name, methods=["logistic"], modes=["split"], seeds=seeds))
        return mirror(workspace)

    assert study("mine", [0, 1]) == 2
    if not owner_is_noted:
        client.delete_experiment_tag(client.get_experiment_by_name("tiny").experiment_id, ownership.OWNER)
        shutil.rmtree(folder / "mine/.chameleon")
    before = snapshot(client, "tiny")
    assert study("same data", [0]) == 1
    (folder / "other data").mkdir()
    blobs(seed=1).to_csv(folder / "other data/blobs.csv", index=False)
    assert study("other data", [0]) == 1
    assert study("other data", [0]) == 0
    assert snapshot(client, "tiny") == before

    assert study("mine", [0, 1]) == 0
    shutil.copytree(folder / "mine", folder / "copy")
    assert study("copy", [0]) == 1
    (folder / "mine").rename(folder / "moved")
    assert study("moved", [0, 1]) == 0
    assert snapshot(client, "tiny") == before
    assert sum(found.name.startswith("tiny") for found in client.search_experiments()) == 4


def test_a_database_of_the_second_release_gains_no_duplicates(folder):
    with tarfile.open(Path(__file__).parents[1] / "releases/86d27b8/workspace.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    workspace = Workspace.open(folder)
    client = MlflowClient(sqlite_uri(folder / "mlflow.db"))
    before = snapshot(client, workspace.name)
    assert mirror(workspace) == 0
    after = snapshot(client, workspace.name)
    assert {run: name for run, (name, *_) in after.items()} == {
        run: name for run, (name, *_) in before.items()
    }
    assert all("episodes" in client.get_run(run).data.params for run in after)


def set_revision(folder, revision):
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        database.execute("update alembic_version set version_num = ?", [revision])


@pytest.mark.slow
def test_the_database_of_an_older_mlflow_is_upgraded_and_an_unknown_one_is_left(folder):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    command.downgrade(_get_alembic_config(sqlite_uri(folder / "mlflow.db")), "-1")
    run_study(workspace := downloaded(folder, methods=["logistic"], modes=["split"]))
    assert mirror(workspace) == 2
    assert (folder / "mlflow.db.before-upgrade").exists()

    (other := folder / "other").mkdir()
    for name in ("mlflow.db", "params.yaml", "blobs.csv"):
        shutil.copy(folder / name, other)
    set_revision(other, "from_the_future")
    run_study(workspace := downloaded(other, methods=["logistic"], modes=["split"]))
    with pytest.raises(TrackingError, match="Install the version that wrote it"):
        mirror(workspace)
    assert statuses(other) == statuses(folder)


def test_a_link_has_no_password(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:secret@127.0.0.1:8443/mlflow/")
    assert links.invitation("7").startswith(
        "The leaderboard: https://127.0.0.1:8443/mlflow/#/experiments/7/runs?"
    )
