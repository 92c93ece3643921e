"""MLflow as a mirror of the result files, which nothing reads back."""

import logging
import os

from tabchameleon import telemetry
from tabchameleon.files import write_atomically
from tabchameleon.study import provenance
from tabchameleon.study.tracking.database import LocalDatabase, one_writer
from tabchameleon.study.workspace import Workspace


class TrackingError(RuntimeError):
    """MLflow could not be written to. No result depends on it."""


def mirror(workspace: Workspace) -> int:
    """Brings MLflow up to date, and returns how many cells it lacked."""
    remote, local = os.environ.get("MLFLOW_TRACKING_URI"), LocalDatabase(workspace.home)
    receipt = workspace.root / "work" / workspace.name / "mirrored"
    page = workspace.report / "index.html"
    results = [
        workspace.index("meta_train")["cells"],
        page.exists() and provenance.fingerprint(page),
        os.environ.get("DVC_EXP_NAME"),
    ]
    # Importing MLflow takes seconds. A server is always asked, since only it knows what was deleted there.
    if not remote and receipt.exists() and receipt.read_text() == provenance.digest([results, local.stamp()]):
        return 0
    with one_writer(workspace.home):
        logged = _update(workspace, remote or local)
        if not remote:
            write_atomically(receipt, provenance.digest([results, local.stamp()]))
    return logged


def _update(workspace: Workspace, place: str | LocalDatabase) -> int:
    telemetry.switch_off()
    os.environ.setdefault(
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2"
    )  # the default waits minutes for a dead server
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient

    from tabchameleon.study.leaderboard import leaderboard
    from tabchameleon.study.tracking.experiment import Experiment

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    rows = leaderboard(workspace)
    try:
        if isinstance(place, str):
            return Experiment(MlflowClient(place), workspace, artifacts=None).update(rows)
        return Experiment(place.open(workspace.name), workspace, place.artifacts(workspace.name)).update(rows)
    except Exception as error:  # each of MLflow's stores has errors of its own
        raise TrackingError(f"MLflow is not up to date: {error}") from error
