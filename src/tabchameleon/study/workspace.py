"""A study's folder: what each stage reads and writes there. Nothing here knows of Prefect or DVC."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.progress import Advance, progress_bar, silent
from tabchameleon.study import provenance
from tabchameleon.study.dependencies import stage_inputs
from tabchameleon.study.params import load_profile, profile_names
from tabchameleon.study.profile import COMPUTING, Cell, Plan, Profile, Result, Stage, stage_units
from tabchameleon.study.runner import BATCH_SECONDS, Executor, Failures, compute, with_needs
from tabchameleon.study.store import Store
from tabchameleon.study.units import Data, Unit

FORMAT = 1
CONCLUSION = "conclusion.json"


@dataclass(frozen=True)
class Workspace:
    root: Path
    name: str
    profile: Profile

    @classmethod
    def open(cls, root: Path = Path(), name: str | None = None) -> Self:
        return cls(root.resolve(), *load_profile(root / "params.yaml", name))

    def folder(self, stage: str) -> Path:
        """A stage's DVC output: the files of its units, and index.json."""
        return self.root / "work" / self.name / stage

    @property
    def report(self) -> Path:
        return self.root / "reports" / self.name

    @property
    def home(self) -> Path:
        """Where the cell store and MLflow's files are. DVC runs a queued experiment in a copy, below it."""
        original = Path(os.environ.get("DVC_ROOT", self.root)).resolve()
        return original if self.root.is_relative_to(original / ".dvc") else self.root

    @cached_property
    def store(self) -> Store:
        # What DVC restores from its cache counts as computed, even if the cell store is gone.
        return Store(self.home / ".cells", [self.folder(stage) for stage in ("download", *COMPUTING)])

    def index(self, stage: str) -> Any:
        path = self.folder(stage) / "index.json"
        if not path.exists():
            raise InputError(f"The stage {stage} has not run for the profile {self.name!r}. Run `dvc repro`.")
        return json.loads(path.read_bytes())

    def _write_index(self, stage: str, **content: Any) -> None:
        write_atomically(
            self.folder(stage) / "index.json", json.dumps({"format": FORMAT, **content}, indent=1)
        )

    def check(self) -> None:
        """Notes what each stage reads. Then refills the store from the outputs, before DVC deletes any."""
        for stage, reads in stage_inputs(self.profile, self.root, self.store.dropped()).items():
            write_atomically(self.folder("check") / f"{stage}.json", json.dumps(reads, indent=1))
        for name in profile_names(self.root / "params.yaml"):
            for stage in COMPUTING:
                self.store.take_from(self.root / "work" / name / stage)

    def download(self, device: str) -> None:
        """Fetches the data, and fixes the device that all later stages plan for."""
        fetched = self.profile.fetch()
        data = {name: Data(record.digest()) for name, record in fetched.items()}
        # So that what cannot be planned fails before any training.
        self.profile.check_focus(self.profile.plan(data, fetched, device).cells)
        for name, record in fetched.items():
            Store(self.folder("download")).write(data[name].key, record)
        notes = self.profile.notes(fetched)
        for note in notes:
            print(note, file=sys.stderr)
        digests = {name: unit.digest for name, unit in data.items()}
        self._write_index("download", data=digests, notes=notes, device=device)

    def plan(self) -> Plan:
        index = self.index("download")
        data = {name: Data(digest) for name, digest in index["data"].items()}
        fetched = {name: self.store.read(unit.key) for name, unit in data.items()}
        return self.profile.plan(data, fetched, index["device"])

    def compute(
        self,
        plan: Plan,
        units: Sequence[Unit],
        executor: Executor,
        advance: Advance,
        batch_seconds: float = BATCH_SECONDS,
        on_failure: Callable[[Failures], None] = lambda _: None,
    ) -> int:
        """Computes those of the plan's units that the store lacks, and returns how many that was."""
        labels = provenance.unit_labels(plan.cells)
        return compute(
            units,
            self.store,
            executor,
            advance,
            provenance.unit_names(plan.cells, labels),
            batch_seconds,
            device=self.index("download")["device"],
            origin=provenance.origin(self.root),
            labels=labels,
            on_failure=on_failure,
        )

    def run(
        self,
        stage: Stage,
        executor: Executor,
        batch_seconds: float = BATCH_SECONDS,
        watch: Advance = silent,
        *,
        plan: Plan | None = None,
        on_failure: Callable[[Failures], None] = lambda _: None,
    ) -> int:
        """Computes what the stage lacks, fills its folder, and returns how many units it computed."""
        plan = plan or self.plan()
        units = stage_units(plan, stage)
        with progress_bar(stage) as bar:

            def advance(share: float) -> None:
                bar(share)
                watch(share)

            computed = self.compute(plan, units, executor, advance, batch_seconds, on_failure)
        done = f"{computed} units of work were computed, and any others were reused"
        print(f"{stage}: {done if units else 'not needed for this study'}.", file=sys.stderr)
        metas = self._fill_folder(plan, stage)
        if stage == "meta_train":
            cells = [
                planned_entry(cell) | finished_entry(cell, metas[cell.unit.key], metas) for cell in plan.cells
            ]
            self._write_index(stage, cells=cells, facts=self._facts(list(metas.values())))
        else:
            self._write_index(stage, keys=[unit.key for unit in units])
        return computed

    def _fill_folder(self, plan: Plan, stage: Stage) -> dict[str, Any]:
        """Returns the `meta` of all that the stage needs, by key.

        The last stage also takes the work that no stage lists, such as trained weights, so that whoever
        pulls the outputs has everything.
        """
        own = stage_units(plan, stage)
        listed = {unit.key for earlier in COMPUTING[:-1] for unit in stage_units(plan, earlier)}
        last, metas = stage == COMPUTING[-1], {}
        for unit in with_needs(own) if last else own:
            if not isinstance(unit, Data) and (record := self.store.find(unit.key)):
                metas[unit.key] = record.meta
                if not (last and unit.key in listed):
                    Store(self.folder(stage)).write(unit.key, record)
        return metas

    def _facts(self, metas: Sequence[Mapping[str, Any]]) -> Mapping[str, str]:
        facts = provenance.usage(metas)
        notes = self.index("download")["notes"]
        return facts | ({"Data": " ".join(notes)} if notes else {})

    def analyse(self) -> None:
        from tabchameleon.analysis.page import Page, framed, write_json
        from tabchameleon.study.manifest import add_manifest, manifest
        from tabchameleon.study.opening import add_opening

        index = self.index("meta_train")
        results = [Result(cell["labels"], self.store.read(cell["key"])) for cell in index["cells"]]

        def complete(page: Page) -> None:
            add_opening(page, self.profile, results)
            write_json(self.report / CONCLUSION, page.conclusion)
            data = self.index("download")["data"]
            add_manifest(page, manifest(self.root, self.name, self.profile, data, results))

        with framed(complete):
            self.profile.report(self.name, results, index["facts"], self.report)
        print(f"The report is {(self.report / 'index.html').relative_to(self.root)}", file=sys.stderr)

    def conclusion(self) -> list[str]:
        """The sentences that the report opens with. An earlier release's report has none."""
        path = self.report / CONCLUSION
        return list(json.loads(path.read_bytes())) if path.exists() else []

    def publish(self) -> Path:
        if not (self.report / "index.html").exists():
            raise InputError(
                f"There is no report of {self.name!r} yet. Run `make study PROFILE={self.name}`."
            )
        target = self.root / "reports" / "published" / self.name
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(self.report, target)
        self.profile.install(target, self.root)
        return target


def planned_entry(cell: Cell) -> dict[str, Any]:
    """With `finished_entry`, what meta_train's index says of a cell."""
    params = provenance.parameters(cell.unit) | {"configures": cell.method or cell.labels["method"]}
    return {"key": cell.unit.key, "labels": cell.labels, "params": params}


def finished_entry(cell: Cell, meta: Mapping[str, Any], metas: Mapping[str, Any]) -> dict[str, Any]:
    """A cell's time includes all that it needs, shared or not. `metas` are of those units, by key."""
    used = [metas[unit.key].get("usage", {}) for unit in with_needs([cell.unit]) if unit.key in metas]
    seconds = sum(usage.get("wall_seconds", usage.get("cpu_seconds", 0.0)) for usage in used)
    return {"metrics": meta["metrics"], "seconds": seconds}
