"""Where a person finds the leaderboard."""

import os
from urllib.parse import urlsplit

UI_PORT = 5000


def server_page() -> str | None:
    """The web page of the tracking server, if there is one. It leaves out a password in the address."""
    address = urlsplit(os.environ.get("MLFLOW_TRACKING_URI", ""))
    if address.scheme not in ("http", "https"):
        return None
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"


def leaderboard_link(experiment_id: str, port: int = UI_PORT) -> str:
    """A browser that has never seen MLflow would otherwise open its pages for language models."""
    view = "workflowType=machine_learning&viewStateShareKey=leaderboard"
    return f"{server_page() or f'http://127.0.0.1:{port}'}/#/experiments/{experiment_id}/runs?{view}"


def invitation(experiment_id: str) -> str:
    first = "" if server_page() else f" (start MLflow with `{ui_command()}`)"
    return f"The leaderboard{first}: {leaderboard_link(experiment_id)}"


def ui_command() -> str:
    """A workspace that an earlier release made has no flows/ui.py."""
    return "python -m flows.ui" if os.path.exists("flows/ui.py") else "mlflow ui"
