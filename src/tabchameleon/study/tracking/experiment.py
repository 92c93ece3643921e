"""A profile's experiment: a top-level run for each row of the leaderboard, with its cells beneath it.

Each update compares the runs with what they should be, and writes the difference. So one mechanism follows a
running study, completes an interrupted update, replaces deleted runs, and brings the runs of earlier releases
into this layout.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mlflow import MlflowClient

from tabchameleon.progress import Advance, silent
from tabchameleon.study import provenance
from tabchameleon.study.leaderboard import Entry, Row
from tabchameleon.study.tracking import contents, looks
from tabchameleon.study.tracking.looks import CURRENT, EXPERIMENT, EXPERIMENTS, OUTDATED, SCORE, TITLE
from tabchameleon.study.tracking.ownership import IDENTITY, search
from tabchameleon.study.tracking.runs import TrackedRun, now
from tabchameleon.study.workspace import Workspace

REPORT, CURVES = "tabchameleon.report", "curves"
ERROR, DESCRIPTION = "error", "mlflow.note.content"
LONGEST_ERROR = 4000


class Experiment:
    def __init__(self, client: MlflowClient, workspace: Workspace, experiment_id: str) -> None:
        self.client, self.workspace, self.id = client, workspace, experiment_id
        self.origin = provenance.origin(workspace.root)
        self.queued = workspace.home != workspace.root
        self.runs: dict[str, list[TrackedRun]] = defaultdict(list)
        for run in search(client, self.id):
            if IDENTITY in run.data.tags:
                self.runs[run.data.tags[IDENTITY]].append(TrackedRun(client, run))
        self.rows: list[TrackedRun] = []
        """The top-level runs that the last update filled."""
        self._settled: dict[str, TrackedRun] = {}  # by identity, the cells that need no second look
        self._views: dict[str, str] = {}

    def update(self, rows: Sequence[Row], running: bool = False, advance: Advance = silent) -> int:
        """Returns how many cells were logged. `running` says that the cells without a result may yet come."""
        logged, began, cells = 0, now(), sum(len(row.cells) for row in rows)
        used: set[TrackedRun] = set()
        self.rows = []
        for position, row in enumerate(rows):
            # Without a view, MLflow's page lists the newest run first.
            parent = self._top_level_run(row, start=began - position)
            for cell in row.cells:
                identity = f"{cell['key']} {provenance.title(cell['labels'])}"
                if parent is None or not ("metrics" in cell or "error" in cell):
                    used.update(self.runs[identity])
                elif identity not in self._settled:
                    run, is_new = self._cell_run(identity, cell, parent, latest=began - len(rows))
                    used.add(run)
                    logged += is_new
                advance(1 / cells)
            if parent is not None:
                used.add(parent)
                if self._claim(parent):
                    self._fill_top_level_run(parent, row, position, running)
                    self.rows.append(parent)
        if not self.queued:  # which says nothing of what the workspace holds
            self._mark_outdated(used | set(self._settled.values()))
        self._arrange()
        return logged

    def attach(self, page: Path) -> None:
        content = provenance.fingerprint(page)[:16]
        for run in self.rows:
            if run.tags.get(REPORT) != content:
                self.client.log_artifact(run.id, str(page))
                run.write(tags={REPORT: content})

    def _create(self, identity: str, start: int, tags: dict[str, str], name: str) -> TrackedRun:
        run = TrackedRun(
            self.client, self.client.create_run(self.id, start, {IDENTITY: identity} | tags, name)
        )
        self.runs[identity].append(run)
        return run

    def _claim(self, run: TrackedRun) -> bool:
        """Notes that this study uses the run, and tells whether it may rewrite it."""
        if name := self.origin.get("experiment"):
            names = dict.fromkeys([*run.tags.get(EXPERIMENTS, "").split(), name])
            run.write(tags={EXPERIMENTS: " ".join(list(names)[-50:])})  # a tag's length is limited
        return not (self.queued and run.tags.get("status") == CURRENT)

    @property
    def _status(self) -> dict[str, str]:
        return {"status": EXPERIMENT if self.queued else CURRENT}

    def _top_level_run(self, row: Row, start: int) -> TrackedRun | None:
        """A row gets its run when the first of its cells has ended."""
        identity = f"row {provenance.digest([row.labels, row.settings])[:24]}"
        if self.runs[identity]:
            return self.runs[identity][0]
        if not any("metrics" in cell or "error" in cell for cell in row.cells):
            return None
        tags = {"level": "method", TITLE: row.title, **contents.source_tags(self.origin)}
        return self._create(identity, start, tags, row.title)

    def _fill_top_level_run(self, run: TrackedRun, row: Row, position: int, running: bool) -> None:
        profile, done = self.workspace.profile, row.finished
        complete, failed = len(done) == len(row.cells), sum("error" in cell for cell in row.cells)
        metrics = contents.row_metrics(row, profile.ranking)
        # MLflow cannot delete a metric, such as an interval that there are no longer the seeds for.
        ours = ("mean_", *(f"{score}/" for score in profile.ranking.scores))
        lapsed = {name: math.nan for name in run.metrics.keys() - metrics.keys() if name.startswith(ours)}
        tags = {key: str(value) for key, value in row.labels.items()} | self._status
        tags |= {SCORE: row.score or "", "place": str(row.place or ""), looks.POSITION: f"{position:05}"}
        progress = f"{len(done)} of {len(row.cells)} cells" + (f", {failed} failed" if failed else "")
        tags[looks.PROGRESS] = "" if complete else progress
        if complete:
            suffix, curves = contents.row_curves(row)
            if curves and run.tags.get(CURVES) != suffix:
                run.draw(curves)
                tags[CURVES] = suffix
        run.write(tags=tags, params=contents.row_parameters(row, profile), metrics=metrics | lapsed)
        run.use(contents.data_sets(row.cells, profile.ranking))
        waiting = running and len(done) + failed < len(row.cells)
        status = "FINISHED" if complete else "RUNNING" if waiting else "FAILED" if failed else "KILLED"
        run.set_status(status, sum(cell["seconds"] for cell in done))

    def _cell_run(
        self, identity: str, cell: Entry, parent: TrackedRun, latest: int
    ) -> tuple[TrackedRun, bool]:
        """Also tells whether the cell's result had to be logged."""
        name, profile = provenance.title(cell["labels"]), self.workspace.profile
        tags = {"level": "cell", "mlflow.parentRunId": parent.id, **self._status}
        run = next((run for run in self.runs[identity] if self._holds(run, cell)), None)
        due = "metrics" in cell and (run is None or run.status != "FINISHED")
        record = self.workspace.store.read(cell["key"]) if due else None
        meta = record.meta if record else {}
        source = contents.source_tags(meta.get("usage", {}) if record else self.origin)
        if run is None:
            end = min(latest, round(1000 * meta.get("usage", {}).get("finished", latest)))
            run = self._create(identity, end - round(1000 * cell.get("seconds", 0)), tags | source, name)
        ran_on = {key: meta[key] for key in ("engine", "device") if key in meta}
        params = contents.parameters(cell["params"] | cell["labels"] | ran_on, profile)
        run.write(params=params, tags=source if record else {})
        run.use(contents.data_sets([cell], profile.ranking))
        if self._claim(run):
            run.write(
                tags=tags | {"mlflow.runName": run.tags["mlflow.runName"].removeprefix(f"{OUTDATED}: ")}
            )
        if record:
            contents.log_result(run, record)
            run.remove_tags(*([ERROR, DESCRIPTION] if ERROR in run.tags else []))
            run.set_status("FINISHED", cell["seconds"])
        if "metrics" in cell:
            self._settled[identity] = run
        else:
            error = cell["error"][-LONGEST_ERROR:]
            indented = "\n".join(
                f"    {line}" for line in error.splitlines()
            )  # so that Markdown leaves it be
            run.write(tags={ERROR: error, DESCRIPTION: indented[-LONGEST_ERROR - 900 :]})
            run.set_status("FAILED")
        return run, due

    def _holds(self, run: TrackedRun, cell: Entry) -> bool:
        """A cell that was dropped and computed again keeps its key, but perhaps not its scores."""
        if "metrics" not in cell:
            return bool(run.status != "FINISHED")
        scores = self.workspace.profile.ranking.scores
        shared = [name for name in scores if name in run.metrics and name in cell["metrics"]]
        return all(str(run.metrics[name]) == str(float(cell["metrics"][name])) for name in shared)

    def _mark_outdated(self, used: set[TrackedRun]) -> None:
        for run in (run for runs in self.runs.values() for run in runs if run not in used):
            if run.tags.get("status", CURRENT) == CURRENT:
                run.write(
                    tags={"status": OUTDATED, "mlflow.runName": f"{OUTDATED}: {run.tags['mlflow.runName']}"}
                )
                if run.status == "RUNNING":
                    run.set_status("KILLED")

    def _arrange(self) -> None:
        """The names of the top-level runs, and the saved views."""
        profile = self.workspace.profile
        top_level = [run for runs in self.runs.values() for run in runs if run.tags.get("level") == "method"]
        for run in top_level:  # those of an earlier release lack the names of params.yaml
            run.write(params=contents.parameters(run.params, profile))
        for run, name in zip(top_level, looks.run_names(top_level), strict=True):
            run.write(tags={"mlflow.runName": name})
        for key, view in looks.saved_views(top_level, profile.ranking).items():
            if self._views.get(key) != view:
                self.client.set_experiment_tag(self.id, key, view)
                self._views[key] = view
