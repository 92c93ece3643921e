"""A profile's experiment: a top-level run for each row of the leaderboard, with its cells beneath it.

Each update compares the runs with what they should be, and writes the difference. So it also completes an
interrupted update, replaces deleted runs, and brings the first release's runs into this layout.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from tabchameleon.progress import progress_bar
from tabchameleon.study import provenance
from tabchameleon.study.leaderboard import Entry, Row
from tabchameleon.study.tracking import contents, looks
from tabchameleon.study.tracking.looks import CURRENT, EXPERIMENT, EXPERIMENTS, OUTDATED, SCORE, TITLE
from tabchameleon.study.workspace import Workspace

IDENTITY = "tabchameleon.cell"
"""The tag by which a run is found again. Runs without it are the user's, and are left alone."""
REPORT = "tabchameleon.report"


class Experiment:
    def __init__(self, client: MlflowClient, workspace: Workspace, artifacts: str | None) -> None:
        self.client, self.workspace = client, workspace
        self.origin = provenance.origin(workspace.root)
        self.queued = workspace.home != workspace.root
        found = client.get_experiment_by_name(workspace.name)
        if found is None:
            # Without this tag MLflow's page opens on its views for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            self.id = client.create_experiment(workspace.name, artifacts, kind)
        else:
            self.id = found.experiment_id
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(self.id)
        self.unclaimed: dict[str, list[Run]] = defaultdict(list)
        for run in self._search():
            if IDENTITY in run.data.tags:
                self.unclaimed[run.data.tags[IDENTITY]].append(run)

    def update(self, rows: Sequence[Row]) -> int:
        """Returns how many cells were logged."""
        logged, now, cells = 0, round(1000 * time.time()), sum(len(row.cells) for row in rows)
        with progress_bar("track") as advance:
            for position, row in enumerate(rows):
                # MLflow's page lists the newest run first, so the best is made the newest.
                parent = self._top_level_run(row, start=now - position)
                for cell in row.cells:
                    logged += self._cell_run(cell, parent, latest=now - len(rows))
                    advance(1 / cells)
        if not self.queued:  # which says nothing of what the workspace holds
            self._mark_the_rest_outdated()
        top_level = list(self._search("tags.level = 'method'"))
        for run, name in zip(top_level, looks.run_names(top_level), strict=True):
            self._tag(run, {"mlflow.runName": name})
        for key, view in looks.saved_views(top_level, self.workspace.profile.ranking).items():
            self.client.set_experiment_tag(self.id, key, view)
        return logged

    def _search(self, condition: str = "") -> Iterator[Run]:
        page = self.client.search_runs([self.id], condition)
        yield from page
        while page.token:
            page = self.client.search_runs([self.id], condition, page_token=page.token)
            yield from page

    def _tag(self, run: Run, tags: Mapping[str, str]) -> None:
        if due := [RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value]:
            self.client.log_batch(run.info.run_id, tags=due)

    def _claim(self, run: Run) -> bool:
        """Notes that this study uses the run, and tells whether it may rewrite it."""
        if name := self.origin.get("experiment"):
            names = [*run.data.tags.get(EXPERIMENTS, "").split(), name]
            self._tag(
                run, {EXPERIMENTS: " ".join(list(dict.fromkeys(names))[-50:])}
            )  # a tag's length is limited
        return not (self.queued and run.data.tags.get("status") == CURRENT)

    @property
    def _status(self) -> dict[str, str]:
        return {"status": EXPERIMENT if self.queued else CURRENT}

    def _top_level_run(self, row: Row, start: int) -> str:
        identity = f"row {provenance.digest([row.labels, row.settings])[:24]}"
        if self.unclaimed[identity]:
            run = self.unclaimed[identity].pop(0)
        else:
            tags = {
                IDENTITY: identity,
                "level": "method",
                TITLE: row.title,
                **contents.source_tags(self.origin),
            }
            run = self.client.create_run(self.id, start, tags, row.title)
        if self._claim(run):
            self._fill_top_level_run(run, row)
        return str(run.info.run_id)

    def _fill_top_level_run(self, run: Run, row: Row) -> None:
        run_id, had, now = run.info.run_id, run.data.metrics, round(1000 * time.time())
        metrics = {**row.metrics, "cells": len(row.cells)}
        # MLflow cannot delete a metric, such as an interval that there are no longer the seeds for.
        lapsed = {name: math.nan for name in had.keys() - metrics.keys() if name.startswith("mean_")}
        changed = {
            name: value
            for name, value in (metrics | lapsed).items()
            if str(had.get(name)) != str(float(value))
        }
        params = contents.row_parameters(row)
        self.client.log_batch(
            run_id,
            metrics=[Metric(name, value, now, 0) for name, value in changed.items()],
            params=[Param(name, value) for name, value in params.items() if name not in run.data.params],
        )
        contents.log_data_sets(self.client, run, row.cells, self.workspace.profile.ranking)
        tags = {key: str(value) for key, value in row.labels.items()} | self._status
        tags |= {SCORE: row.score or "", "place": str(row.place or "")}
        if (page := self.workspace.report / "index.html").exists():
            tags[REPORT] = provenance.fingerprint(page)[:16]
            if run.data.tags.get(REPORT) != tags[REPORT]:
                self.client.log_artifact(run_id, str(page))
        self._tag(run, tags)
        end = run.info.start_time + round(1000 * sum(cell["seconds"] for cell in row.cells))
        if run.info.end_time != end:
            self.client.set_terminated(run_id, end_time=end)

    def _cell_run(self, cell: Entry, parent: str, latest: int) -> bool:
        """Returns whether the cell had to be logged."""
        name = provenance.title(cell["labels"])
        identity = f"{cell['key']} {name}"
        tags = {IDENTITY: identity, "level": "cell", "mlflow.parentRunId": parent, **self._status}
        run = next((run for run in self.unclaimed[identity] if self._holds(run, cell)), None)
        if run is not None:
            self.unclaimed[identity].remove(run)
        if due := run is None or run.info.status != "FINISHED":
            record = self.workspace.store.read(cell["key"])
            usage, duration = record.meta.get("usage", {}), round(1000 * cell["seconds"])
            if run is None:
                end = min(latest, round(1000 * usage.get("finished", latest)))
                run = self.client.create_run(
                    self.id, end - duration, tags | contents.source_tags(usage), name
                )
            contents.log_cell(self.client, run, cell, record)
            self.client.set_terminated(run.info.run_id, end_time=run.info.start_time + duration)
        assert run is not None
        contents.log_data_sets(self.client, run, [cell], self.workspace.profile.ranking)
        if self._claim(run):
            self._tag(run, tags | {"mlflow.runName": run.info.run_name.removeprefix(f"{OUTDATED}: ")})
        return due

    def _holds(self, run: Run, cell: Entry) -> bool:
        """A cell that was dropped and computed again keeps its key, but perhaps not its scores."""
        logged, scores = run.data.metrics, self.workspace.profile.ranking.scores
        shared = [name for name in scores if name in logged and name in cell["metrics"]]
        return all(str(logged[name]) == str(float(cell["metrics"][name])) for name in shared)

    def _mark_the_rest_outdated(self) -> None:
        for run in (run for runs in self.unclaimed.values() for run in runs):
            if run.data.tags.get("status", CURRENT) == CURRENT:
                self._tag(run, {"status": OUTDATED, "mlflow.runName": f"{OUTDATED}: {run.info.run_name}"})
