"""The settings of a training study, and the work that follows from them."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Record
from tabchameleon.study.profile import About, Cell, Plan, Profile, Ranking, Result
from tabchameleon.study.sites.loading import FamilyEntry
from tabchameleon.study.tabular.sources import Entry
from tabchameleon.study.training.ablations import VARIANTS, WHOLE
from tabchameleon.study.training.units import MatcherTraining, ModelTraining, Summarising
from tabchameleon.study.units import Data
from tabchameleon.transfer.constants import HELD_OUT, SHIPPED
from tabchameleon.validation.family import Site

ALL = "all families"
"""The fold that leaves none out."""
ABLATION_STEPS, ABLATION_RATE = 0.06, 0.15
"""An ablation goes on from the whole model's fit, with these shares of its steps and of its rate."""


class TrainingProfile(Profile):
    study: Literal["training"] = "training"
    families: tuple[FamilyEntry, ...] = Field(min_length=1)
    """As in a study on sites. The matcher learns from those that have a true map."""
    tables: tuple[Entry, ...] = ()
    """Data sets as in a tabular study, each of which is made into pairs of sites."""
    not_tables: tuple[str, ...] = ()
    """Those of `tables` that are left out, because they are also sites of a family."""
    folds: NonNegativeInt = 4
    """Of families. The constants are fitted again without each. 0 fits them only once."""
    together: tuple[tuple[str, ...], ...] = ()
    """Families that share rows, and so must share a fold."""
    encoder: str | None = None
    """A sentence encoder, for which the matcher is fitted as well."""
    ablations: tuple[str, ...] = ()
    """Variants of the model to score beside it, by their names in `study/training/ablations.py`."""
    steps: PositiveInt = 800
    """Of Adam, each on 16 episodes."""
    rate: PositiveFloat = 0.1
    """Adam's first rate, which falls in a straight line."""
    seed: NonNegativeInt = 0
    """Of the order of the episodes."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [family.name for family in self.families]
        if len(set(names)) < len(names):
            raise ValueError("Two families have one name.")
        lists = [
            ("together", [name for group in self.together for name in group], names),
            ("not_tables", self.not_tables, [table.name for table in self.tables]),
            ("ablations", self.ablations, [name for name in VARIANTS if name != WHOLE]),
        ]
        for key, given, known in lists:
            if unknown := [name for name in given if name not in known]:
                raise ValueError(
                    f"{key} lists {unknown[0]!r}, which is not known. {suggest(unknown[0], known)}"
                )
        groups = len(self._groups(names))
        if self.folds == 1 or self.folds > groups:
            raise ValueError(
                f"folds must be 0, or from 2 to the number of separate families, which is {groups}."
            )
        if self.ablations and not self.folds:
            raise ValueError("An ablation is scored on held-out families, so it needs folds.")
        return self

    @property
    def wanted_device(self) -> str:
        return "cpu"

    @property
    def ranking(self) -> Ranking:
        return Ranking(over=("fold",), within=(), scores=("auc_20", "spearman_20"))

    def methods_in_brief(self) -> dict[str, About]:
        return {name: About(VARIANTS[name].line) for name in (WHOLE, *self.ablations)}

    def fetch_settings(self) -> object:
        return self.model_dump(mode="json", include={"families", "tables", "not_tables"})

    def files(self) -> list[Path]:
        tables = [source.file for table in self.tables for source in table.source if source.file]
        return [*(path for family in self.families for path in family.files()), *tables]

    def fetch(self) -> dict[str, Record]:
        from tabchameleon.study.training.made_up import halves

        sites, facts = list[Site](), []
        for entry in self.families:
            family = entry.load()
            if len(family.sites) < 2:
                raise InputError(
                    " ".join([f"Family {entry.name!r} has fewer than two sites.", *family.notes])
                )
            sites += family.sites
            facts.append(
                {"name": entry.unseen, "task": family.task, "sites": len(family.sites)}
                | {"groups": family.groups, "true_map": family.true_map, "notes": list(family.notes)}
            )
        tables = [table for table in self.tables if table.name not in self.not_tables]
        made_up = [pair for table in tables for pair in halves(table.name, table.source[0].table())]
        if not (made_up or any(family["true_map"] for family in facts)):
            raise InputError(
                "The matcher is fitted to true maps. Give a family a `true_map`, or give `tables`."
            )
        fetched = {"layout": Record({"families": facts, "tables": len(made_up)})}
        fetched |= {
            f"site/{n}": site.to_record() for n, site in enumerate([*sites, *(h.rest for h in made_up)])
        }
        return fetched | {f"source/{n}": h.source.to_record() for n, h in enumerate(made_up, len(sites))}

    def notes(self, fetched: Mapping[str, Record]) -> list[str]:
        return [note for family in fetched["layout"].meta["families"] for note in family["notes"]]

    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        families = fetched["layout"].meta["families"]
        count = sum(family["sites"] for family in families) + fetched["layout"].meta["tables"]
        sites = tuple(data[f"site/{n}"] for n in range(count))
        parts = tuple(Summarising(data.get(f"source/{n}", site)) for n, site in enumerate(sites))
        corpus, matchers, cells = (data["layout"], sites, parts), [], []
        for fold, without in self._folds([family["task"] for family in families]).items():
            matchers.append(matcher := MatcherTraining(*corpus, without, self.encoder))
            whole = ModelTraining(*corpus, matcher, WHOLE, self.steps, self.rate, self.seed, None)
            units, steps = {WHOLE: whole}, max(1, round(ABLATION_STEPS * self.steps))
            rate = ABLATION_RATE * self.rate
            for name in self.ablations if without else ():
                units[name] = ModelTraining(*corpus, matcher, name, steps, rate, self.seed, whole)
            cells += [
                Cell({"method": name, "fold": fold, "seed": self.seed}, unit) for name, unit in units.items()
            ]
        return Plan(split=[], task_bank=list(parts), pretrain=matchers, cells=cells)

    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        from tabchameleon.study.training.report import write_report

        write_report(folder, f"Study: {name}", results, facts)

    def install(self, published: Path, root: Path) -> None:
        package = root / "src" / "tabchameleon" / "transfer"
        for name in (SHIPPED.name, HELD_OUT) if (package / SHIPPED.name).exists() else ():
            shutil.move(published / name, package / name)

    def _groups(self, names: Sequence[str]) -> list[list[str]]:
        """Of families, each of which stays in one fold."""
        groups = [[name] for name in names]
        for sharing in self.together:
            joined = [name for group in groups if set(group) & set(sharing) for name in group]
            groups = [joined, *(group for group in groups if not set(group) & set(sharing))]
        return groups

    def _folds(self, tasks: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """The families that each fold leaves out. They are dealt out by task, so that each fold has both."""
        task = {family.name: task for family, task in zip(self.families, tasks, strict=True)}
        known_as = {family.name: family.unseen for family in self.families}
        folds: list[list[str]] = [[] for _ in range(self.folds)]
        for group in sorted(self._groups(list(task)), key=lambda group: task[group[0]]) if folds else ():
            min(folds, key=len).extend(known_as[name] for name in group)
        return {ALL: ()} | {f"fold {number}": tuple(fold) for number, fold in enumerate(folds, 1)}
