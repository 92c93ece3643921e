"""Writing a study to MLflow, and knowing without MLflow that there is nothing to write."""

import json
import logging
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tabchameleon import telemetry
from tabchameleon.files import write_atomically
from tabchameleon.progress import Advance, progress_bar, silent
from tabchameleon.study import provenance
from tabchameleon.study.tracking.database import LocalDatabase, one_writer
from tabchameleon.study.workspace import Workspace

if TYPE_CHECKING:
    from tabchameleon.study.leaderboard import Row
    from tabchameleon.study.tracking.experiment import Experiment


class TrackingError(RuntimeError):
    """MLflow could not be written to. No result depends on it."""


def mirror(workspace: Workspace) -> int:
    """Gives MLflow the finished study and its report, and returns how many cells it lacked."""
    receipt, page, logged = Receipt(workspace), workspace.report / "index.html", 0
    # Importing MLflow takes seconds. A server is always asked, since only it knows what was deleted there.
    if not receipt.holds():
        from tabchameleon.study.leaderboard import leaderboard

        with progress_bar("track") as advance:
            logged = Tracker(workspace).finish(leaderboard(workspace), page, advance)
    if page.exists():
        receipt.copy_report(page)
    return logged


class Receipt:
    """What the last complete update left: the experiment, and the state of the workspace's own database."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.path = workspace, workspace.root / "work" / workspace.name / "mirrored"

    def read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):  # an earlier release wrote no JSON
            return dict(json.loads(self.path.read_bytes()))
        return {}

    def write(self, experiment_id: str, artifacts: Sequence[str]) -> None:
        """`artifacts` are the addresses of the top-level runs' folders, if they are in the workspace."""
        content = {"experiment": experiment_id, "state": self._state(), "artifacts": list(artifacts)}
        write_atomically(self.path, json.dumps(content))

    def holds(self) -> bool:
        return not _remote() and self.read().get("state") == self._state()

    def copy_report(self, page: Path) -> None:
        """A local run's artifacts are the files in its folder, so this needs no MLflow."""
        content = page.read_bytes()
        for address in self.read().get("artifacts", ()):
            copy = Path(url2pathname(urlsplit(address).path), page.name)
            try:
                if not copy.exists() or copy.read_bytes() != content:
                    write_atomically(copy, content)
            except OSError as error:
                raise TrackingError(f"MLflow lacks the report: {error}") from error

    def _state(self) -> str:
        cells, database = self.workspace.index("meta_train")["cells"], LocalDatabase(self.workspace.home)
        return provenance.digest([cells, os.environ.get("DVC_EXP_NAME"), _remote(), database.stamp()])


def _remote() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


class Tracker:
    """Keeps what it has read of the experiment from one update to the next. Making one imports MLflow."""

    def __init__(self, workspace: Workspace) -> None:
        telemetry.switch_off()
        # The defaults wait for many minutes on a dead server.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        import tabchameleon.study.tracking.experiment  # noqa: F401

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        self.workspace, self._token = workspace, uuid.uuid4().hex
        self._experiment: Experiment | None = None

    def update(self, rows: Sequence["Row"], running: bool) -> str:
        """For a study that lacks cells. Returns the experiment's id."""
        with self._writing() as experiment:
            experiment.update(rows, running)
        return experiment.id

    def finish(self, rows: Sequence["Row"], page: Path | None = None, advance: Advance = silent) -> int:
        """For a study whose index has been written. Returns how many cells were logged."""
        with self._writing() as experiment:
            logged = experiment.update(rows, advance=advance)
            local = not _remote() and all(run.artifacts.startswith("file:") for run in experiment.rows)
            if page and page.exists() and not local:
                experiment.attach(page)
            Receipt(self.workspace).write(experiment.id, [run.artifacts for run in experiment.rows if local])
        return logged

    @contextmanager
    def _writing(self) -> Iterator["Experiment"]:
        try:
            with one_writer(self.workspace.home, self._token) as undisturbed:
                if self._experiment is None or not undisturbed:
                    self._experiment = self._open()
                yield self._experiment
        except Exception as error:  # each of MLflow's stores has errors of its own
            self._experiment = None  # what it holds may no longer be so
            raise TrackingError(f"MLflow is not up to date: {error}") from error

    def _open(self) -> "Experiment":
        from mlflow import MlflowClient

        from tabchameleon.study.tracking import ownership
        from tabchameleon.study.tracking.experiment import Experiment

        name, database = self.workspace.name, LocalDatabase(self.workspace.home)
        if remote := _remote():
            client = MlflowClient(remote)
            return Experiment(client, self.workspace, ownership.on_shared_server(client, self.workspace))
        client = database.open(name)
        return Experiment(
            client, self.workspace, ownership.in_own_database(client, name, database.artifacts(name))
        )
