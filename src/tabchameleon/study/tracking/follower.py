"""A thread that takes cells to MLflow as they end. It watches the cell store, wherever the work is done."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tabchameleon.study.leaderboard import Row, details, ranked
from tabchameleon.study.profile import Plan
from tabchameleon.study.runner import Failures, with_needs
from tabchameleon.study.store import SUFFIX
from tabchameleon.study.tracking.links import invitation
from tabchameleon.study.tracking.tracker import Tracker
from tabchameleon.study.workspace import Workspace, finished_entry, planned_entry

SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_AFTER_AN_OUTAGE = 60.0
BUSY_SHARE = 0.2
"""Of a core. Every update ranks all the cells, so a large study is looked at less often."""


class Follower(threading.Thread):
    def __init__(
        self, workspace: Workspace, plan: Plan, failures: Failures, tell: Callable[[str], None]
    ) -> None:
        super().__init__(daemon=True)
        self.workspace, self.plan, self.failures, self.tell = workspace, plan, failures, tell
        self.tracker = Tracker(workspace)  # here, since two threads that import at once can trip each other
        self.entries: list[dict[str, Any]] = []
        self.metas: dict[str, Any] = {}
        self._failures_seen = 0
        self._closing = threading.Event()
        self._invited = self._warned = False

    def run(self) -> None:
        pause, due = 0.0, True
        while not self._closing.wait(pause):
            began = time.thread_time()
            try:
                if due := self._look() or due:
                    self._update(running=True)
                    due = False
                pause = max(SECONDS_BETWEEN_LOOKS, min((time.thread_time() - began) / BUSY_SHARE, 10))
            except Exception as error:  # tracking never stops a study
                self._warn(error)
                pause = SECONDS_AFTER_AN_OUTAGE

    def close(self, complete: bool) -> None:
        self._closing.set()
        if self.is_alive():
            self.join()
        if complete and self._warned:
            return  # the stage `track` tries again
        try:
            self._look()
            if complete:
                self.tracker.finish(self._rows())
            else:
                self._update(running=False)
        except Exception as error:
            self._warn(error)

    def _update(self, running: bool) -> None:
        experiment = self.tracker.update(self._rows(), running)
        if not self._invited:
            self._invited = True
            self.tell(invitation(experiment))

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            self.tell(
                f"Warning: {error}\nThe study goes on, and all results are kept. MLflow is caught up later."
            )

    def _rows(self) -> list[Row]:
        return ranked(self.entries, self.workspace.profile.ranking)

    def _look(self) -> bool:
        """Takes in the cells that have ended since the last look, and tells whether there are any."""
        store, ranking = self.workspace.store, self.workspace.profile.ranking
        first, news = not self.entries, False
        self.entries = self.entries or [planned_entry(cell) for cell in self.plan.cells]
        files: set[str] = set()
        with suppress(FileNotFoundError):
            files = set(os.listdir(store.folder))
        failures = dict(self.failures)  # another thread adds to them
        more_failures, self._failures_seen = len(failures) > self._failures_seen, len(failures)
        for cell, entry in zip(self.plan.cells, self.entries, strict=True):
            if "metrics" in entry:
                continue
            # At first a result may also be among the outputs that DVC has restored.
            if (first or entry["key"] + SUFFIX in files) and (record := store.find(entry["key"])):
                for unit in with_needs([cell.unit]):
                    if unit.key not in self.metas and (found := store.find(unit.key)):
                        self.metas[unit.key] = {"usage": found.meta.get("usage", {})}
                entry |= finished_entry(cell, record.meta, self.metas) | details(record, ranking)
                entry.pop("error", None)
                news = True
            elif more_failures and "error" not in entry:
                lost = next((unit.key for unit in with_needs([cell.unit]) if unit.key in failures), None)
                if lost:
                    entry["error"], news = failures[lost], True
        return news
