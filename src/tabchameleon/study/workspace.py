"""A study's folder: what each stage reads and writes there. Nothing here knows of Prefect or DVC."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.progress import progress_bar
from tabchameleon.study import provenance
from tabchameleon.study.devices import device_clues
from tabchameleon.study.params import load_profile
from tabchameleon.study.profile import Plan, Profile, Result
from tabchameleon.study.runner import BATCH_SECONDS, Executor, compute, with_needs
from tabchameleon.study.store import Store
from tabchameleon.study.units import Data, Unit

Stage = Literal["embed", "split", "task_bank", "pretrain", "meta_train"]
"""The stages that compute units."""

FORMAT = 1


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

    @cached_property
    def store(self) -> Store:
        # What DVC restores from its cache counts as computed, even if the cell store is gone.
        return Store(self.root / ".cells", [self.folder(stage) for stage in ("download", *get_args(Stage))])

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
        """Fingerprints what DVC cannot list as dependencies: the library, users' files, and the GPUs."""
        files = {str(path): provenance.fingerprint(self.root / path) for path in self.profile.files()}
        self._write_index(
            "check", library=provenance.library_fingerprint(), files=files, devices=device_clues()
        )

    def download(self, device: str) -> None:
        """Fetches the data, and fixes the device that all later stages plan for."""
        fetched = self.profile.fetch()
        data = {name: Data(record.digest()) for name, record in fetched.items()}
        self.profile.plan(data, fetched, device)  # so that what cannot be planned fails before any training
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

    def run(self, stage: Stage, executor: Executor, batch_seconds: float = BATCH_SECONDS) -> int:
        """Computes what the stage lacks, fills its folder, and returns how many units it computed."""
        plan = self.plan()
        units = stage_units(plan, stage)
        names = {cell.unit.key: provenance.title(cell.labels) for cell in plan.cells}
        with progress_bar(stage) as advance:
            computed = compute(units, self.store, executor, advance, names, batch_seconds)
        print(f"{stage}: {len(units)} results; {computed} units of work were computed.", file=sys.stderr)
        for unit in units:
            Store(self.folder(stage)).write(unit.key, self.store.read(unit.key))
        if stage == "meta_train":
            cells = [
                {"key": cell.unit.key, "labels": cell.labels, "params": provenance.parameters(cell.unit)}
                for cell in plan.cells
            ]
            self._write_index(
                stage, cells=cells, facts=self._facts(units), commit=provenance.commit(self.root)
            )
        else:
            self._write_index(stage, keys=[unit.key for unit in units])
        return computed

    def _facts(self, units: Sequence[Unit]) -> Mapping[str, str]:
        found = (self.store.find(unit.key) for unit in with_needs(units))
        facts = provenance.usage([record.meta for record in found if record])
        notes = self.index("download")["notes"]
        return facts | ({"Data": " ".join(notes)} if notes else {})

    def analyse(self) -> None:
        index = self.index("meta_train")
        results = [Result(cell["labels"], self.store.read(cell["key"])) for cell in index["cells"]]
        self.profile.report(self.name, results, index["facts"], self.report)
        print(f"The report is {(self.report / 'index.html').relative_to(self.root)}", file=sys.stderr)

    def publish(self) -> Path:
        if not (self.report / "index.html").exists():
            raise InputError(
                f"There is no report of {self.name!r} yet. Run `make study PROFILE={self.name}`."
            )
        target = self.root / "reports" / "published" / self.name
        shutil.rmtree(target, ignore_errors=True)
        return Path(shutil.copytree(self.report, target))


def stage_units(plan: Plan, stage: Stage) -> list[Unit]:
    units = [cell.unit for cell in plan.cells] if stage == "meta_train" else getattr(plan, stage)
    return list({unit.key: unit for unit in units}.values())
