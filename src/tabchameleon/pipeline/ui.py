"""MLflow's page for this workspace: on loopback, without telemetry, and in a tenth of the usual memory."""

import os
import time
from pathlib import Path

from tabchameleon.pipeline.guarded import running
from tabchameleon.pipeline.server import answers, check_port
from tabchameleon.study.params import profile_names
from tabchameleon.study.runner import StudyError
from tabchameleon.study.tracking.database import sqlite_uri
from tabchameleon.study.tracking.links import leaderboard_link, server_page
from tabchameleon.study.tracking.tracker import Receipt
from tabchameleon.study.workspace import Workspace


def show_mlflow(port: int) -> None:
    """Until it is stopped. A tracking server has a page of its own, so then this only prints the links."""
    if server_page():
        _print_links(port)
        return
    check_port(port, "python -m flows.ui 5001")
    store = os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(Path("mlflow.db").resolve())
    # The address goes by a variable, since it may hold a password that a list of processes would show.
    settings = {"MLFLOW_BACKEND_STORE_URI": store, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with running("mlflow", "ui", *options, log=None, **settings) as server:
        while server.poll() is None and not answers(f"http://127.0.0.1:{port}"):
            time.sleep(0.2)
        if server.poll() is None:
            _print_links(port)
        if status := server.wait():
            raise StudyError(f"`mlflow ui` ended with status {status}.")


def _print_links(port: int) -> None:
    for name in profile_names(Path("params.yaml")):
        if Path("work", name).is_dir() and (found := Receipt(Workspace.open(name=name)).read()):
            print(f"The leaderboard of {name}: {leaderboard_link(found['experiment'], port)}", flush=True)
