"""MLflow as a mirror of the result files: a parent run for each profile, and a child for each cell."""

import hashlib
import json
import logging
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from tabchameleon import telemetry
from tabchameleon.files import replacing, write_atomically
from tabchameleon.progress import progress_bar
from tabchameleon.records import Record
from tabchameleon.study.provenance import origin, title
from tabchameleon.study.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

IDENTITY = "tabchameleon.cell"
PARENT = "study"


class TrackingError(RuntimeError):
    """MLflow could not be written to. No result depends on it."""


def mirror(workspace: Workspace) -> int:
    """Logs the cells that MLflow lacks, and returns how many. If none is due, MLflow is not even imported."""
    index = workspace.index("meta_train")
    database = workspace.root / "mlflow.db"
    remote = os.environ.get("MLFLOW_TRACKING_URI")
    uri = remote or f"sqlite:///{database}"
    receipt = workspace.root / "work" / workspace.name / "mirrored"
    if receipt.exists() and receipt.read_text() == _state(uri, database, index):
        return 0
    telemetry.switch_off()
    os.environ.setdefault(
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2"
    )  # the default waits minutes for a dead server
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    try:
        if not remote and not database.exists():
            with replacing(database) as scratch:  # MLflow cannot open a database that it half created
                MlflowClient(f"sqlite:///{scratch}").search_experiments()
        logged = _log_study(
            MlflowClient(uri), workspace, index, None if remote else workspace.root / "mlruns"
        )
    except Exception as error:  # each of MLflow's stores has errors of its own
        raise TrackingError(f"MLflow is not up to date: {error}") from error
    write_atomically(receipt, _state(uri, database, index))
    return logged


def _state(uri: str, database: Path, index: Any) -> str:
    """Changes with the cells, with the server, and when the local database is deleted or replaced."""
    local = (database.stat().st_ino, database.stat().st_mtime_ns) if database.exists() else None
    return hashlib.sha256(json.dumps([uri, local, index["cells"]]).encode()).hexdigest()


def _log_study(client: "MlflowClient", workspace: Workspace, index: Any, artifacts: Path | None) -> int:
    found = client.get_experiment_by_name(workspace.name)
    if found is None:
        location = (artifacts / workspace.name).as_uri() if artifacts else None
        # Without this tag MLflow's page opens on its views for language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        experiment = client.create_experiment(workspace.name, location, kind)
    else:
        experiment = found.experiment_id
        if found.lifecycle_stage == "deleted":
            client.restore_experiment(experiment)
    runs = _runs(client, experiment)
    found_commit = origin(workspace.root).get("commit")
    commit = {"mlflow.source.git.commit": found_commit} if found_commit else {}
    parent = runs.get(PARENT) or client.create_run(
        experiment, tags={IDENTITY: PARENT}, run_name=workspace.name
    )
    cells = {f"{cell['key']} {title(cell['labels'])}": cell for cell in index["cells"]}
    due = [identity for identity in cells if identity not in runs or runs[identity].info.status != "FINISHED"]
    with progress_bar("track") as advance:
        for identity in due:
            cell = cells[identity]
            tags = {IDENTITY: identity, "mlflow.parentRunId": parent.info.run_id, **commit}
            run = runs.get(identity) or client.create_run(
                experiment, tags=tags, run_name=title(cell["labels"])
            )
            _log_cell(client, run, cell, workspace.store.read(cell["key"]))
            advance(1 / len(due))
    if (workspace.report / "index.html").exists():
        client.log_artifact(parent.info.run_id, str(workspace.report / "index.html"))
    client.set_terminated(parent.info.run_id)
    return len(due)


def _runs(client: "MlflowClient", experiment: str) -> dict[str, "Run"]:
    runs: dict[str, Run] = {}
    token = None
    while True:
        page = client.search_runs([experiment], page_token=token)
        runs |= {run.data.tags.get(IDENTITY, ""): run for run in page}
        if not (token := page.token):
            return runs


def _log_cell(client: "MlflowClient", run: "Run", cell: Any, record: Record) -> None:
    """Completes an interrupted run too: MLflow ignores a point that it has, if the time is the same."""
    from mlflow.entities import Metric, Param

    run_id, time = run.info.run_id, run.info.start_time
    series = {name: [(0, value)] for name, value in record.meta["metrics"].items()} | record.meta.get(
        "curves", {}
    )
    metrics = [
        Metric(name, value, time, int(step)) for name, points in series.items() for step, value in points
    ]
    ran_on = {key: record.meta[key] for key in ("engine", "device") if key in record.meta}
    params = [Param(name, str(value)) for name, value in (cell["params"] | cell["labels"] | ran_on).items()]
    client.log_batch(run_id, metrics=metrics, params=params)
    weights = {
        name.removeprefix("weights/"): a for name, a in record.arrays.items() if name.startswith("weights/")
    }
    if weights:
        with tempfile.TemporaryDirectory() as folder:
            safetensors.numpy.save_file(weights, path := f"{folder}/weights.safetensors")
            client.log_artifact(run_id, path)
    client.set_terminated(run_id)
