"""The workspace's own mlflow.db and mlruns/."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tabchameleon.files import replacing

if TYPE_CHECKING:
    from mlflow import MlflowClient


@contextmanager
def one_writer(home: Path) -> Iterator[None]:
    """Queued experiments end side by side, and each would create the runs that they share."""
    (home / ".cells").mkdir(exist_ok=True)
    with (home / ".cells/mlflow.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def sqlite_uri(path: Path) -> str:
    """With `%` and `?` escaped, in the way that the installed SQLAlchemy reads."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()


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

        if not self.path.exists():
            with replacing(self.path) as scratch:  # MLflow cannot open a database that it half created
                MlflowClient(sqlite_uri(scratch)).search_experiments()
        self._follow_a_move(experiment)
        return MlflowClient(sqlite_uri(self.path))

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
