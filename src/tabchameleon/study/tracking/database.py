"""The workspace's own mlflow.db and mlruns/."""

import fcntl
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tabchameleon.files import replacing

if TYPE_CHECKING:
    from mlflow import MlflowClient


@contextmanager
def one_writer(home: Path, token: str) -> Iterator[bool]:
    """Queued experiments end side by side, and each would create the runs that they share.

    Yields whether the last writer had this token too, so that what it has read still holds.
    """
    (home / ".cells").mkdir(exist_ok=True)
    with (home / ".cells/mlflow.lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0)
        last = lock.read()
        lock.truncate(0)
        lock.write(token)
        lock.flush()
        yield last == token


def sqlite_uri(path: Path) -> str:
    """With `%` and `?` escaped, in the way that the installed SQLAlchemy reads."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and so also safe while MLflow's page has either open."""
    with (
        closing(sqlite3.connect(source, timeout=60)) as old,
        closing(sqlite3.connect(target, timeout=60)) as new,
    ):
        old.backup(new)


class LocalDatabase:
    def __init__(self, home: Path) -> None:
        self.home, self.path = home, home / "mlflow.db"

    def stamp(self) -> object:
        """Changes when the database is written to, deleted, replaced or moved."""
        status = self.path.stat() if self.path.exists() else None
        return status and [str(self.path), status.st_ino, status.st_mtime_ns]

    def artifacts(self, experiment: str) -> str:
        return (self.home / "mlruns" / experiment).as_uri()

    def open(self, experiment: str) -> "MlflowClient":
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        if not self.path.exists():
            with replacing(self.path) as scratch:  # MLflow cannot open a database that it half created
                MlflowClient(sqlite_uri(scratch)).search_experiments()
        self._follow_a_move(experiment)
        try:
            return MlflowClient(sqlite_uri(self.path))
        except MlflowException as error:
            if "out-of-date database schema" not in str(error):
                raise
        self._upgrade()
        return MlflowClient(sqlite_uri(self.path))

    def _upgrade(self) -> None:
        """A newer MLflow refuses an older one's tables. Its migration can stop halfway, so it gets a copy."""
        backup = self.path.with_name("mlflow.db.before-upgrade")
        with tempfile.TemporaryDirectory() as folder:
            _copy(self.path, copy := Path(folder, "mlflow.db"))
            command = [sys.executable, "-m", "mlflow", "db", "upgrade", sqlite_uri(copy)]
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                cause = done.stderr.strip().rpartition("\n")[2]
                raise RuntimeError(
                    f"{self.path} is from another version of MLflow, and `mlflow db upgrade` failed on a "
                    f"copy ({cause}). Install the version that wrote it, or move it aside to start anew."
                )
            _copy(self.path, backup)
            _copy(copy, self.path)
        print(f"mlflow.db was upgraded for this version of MLflow. {backup.name} is a copy.", file=sys.stderr)

    def _follow_a_move(self, experiment: str) -> None:
        """MLflow keeps absolute paths, with no call to change them, and would write to the old folder."""
        new = self.artifacts(experiment)
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            query = "select experiment_id, artifact_location from experiments where name = ?"
            for number, old in database.execute(query, [experiment]).fetchall():
                if old != new and old.startswith("file:") and old.endswith("/".join(new.split("/")[-2:])):
                    names = {"id": number, "old": old, "new": new}
                    database.execute(
                        "update experiments set artifact_location = :new where experiment_id = :id", names
                    )
                    database.execute(
                        "update runs set artifact_uri = replace(artifact_uri, :old, :new) "
                        "where experiment_id = :id",
                        names,
                    )
