"""The settings of a study on sites, and the work that follows from them."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from tabchameleon.errors import InputError
from tabchameleon.records import Record
from tabchameleon.study.profile import About, Cell, Labels, Plan, Profile, Ranking, Result
from tabchameleon.study.sites.descriptions import about
from tabchameleon.study.sites.layout import Layout
from tabchameleon.study.sites.loading import FamilyEntry
from tabchameleon.study.sites.units import Assessing, Drawing, truth_record
from tabchameleon.study.sites.variants import SiteMethodEntry, Variant
from tabchameleon.study.units import Data
from tabchameleon.validation.family import Task

USUAL_METHODS = ("chameleon_plus", "support_only", "logistic", "extra_trees", "pooled")


class SitesProfile(Profile):
    study: Literal["sites"] = "sites"
    families: tuple[FamilyEntry, ...] = Field(min_length=1)
    """Entries with the keys of a family. A bare name stands for `mirror: NAME`."""
    methods: tuple[SiteMethodEntry, ...] = Field(
        default=tuple(SiteMethodEntry(name=name) for name in USUAL_METHODS), min_length=1
    )
    """Built-in names, import paths, or entries with the keys of a method."""
    labels: tuple[NonNegativeInt, ...] = Field(default=(0, 20, 100), min_length=1)
    """The numbers of labelled rows."""
    seeds: tuple[NonNegativeInt, ...] = Field(default=(0, 1, 2, 3, 4), min_length=1)
    """Each seed has its own draws."""
    draws: PositiveInt = 3
    """The draws of labelled rows for each seed. With no labels there is one."""
    development: bool = False
    """Draws from another random stream. Choose settings with it, and report without it. The sites are the
    same, so it does not guard against tuning to them."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        variants = self.variants()
        lists: list[tuple[str, Sequence[str | int]]] = [
            ("families", [family.name for family in self.families]),
            *(("methods", [variant.title(task) for variant in variants]) for task in get_args(Task)),
            ("labels", self.labels),
            ("seeds", self.seeds),
        ]
        for key, values in lists:
            value, count = Counter(values).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{key} lists {value!r} {count} times.")
        if 1 in self.labels:
            raise ValueError("Nothing can be learned from one label. Give 0, or 2 and more.")
        return self

    def variants(self) -> list[Variant]:
        return [variant for entry in self.methods for variant in entry.variants()]

    @property
    def wanted_device(self) -> str:
        return "cpu"

    @property
    def ranking(self) -> Ranking:
        return Ranking(
            over=("family", "site"),
            within=("task", "labels"),
            scores=("auc", "spearman", "log_loss", "balanced_accuracy", "r2"),
            lower_is_better=("log_loss",),
        )

    def methods_in_brief(self) -> dict[str, About]:
        return {variant.title(task): about(variant) for variant in self.variants() for task in get_args(Task)}

    def fetch_settings(self) -> object:
        return [family.model_dump(mode="json", exclude={"name", "held_out"}) for family in self.families]

    def outline(self) -> Plan:
        """Only the data tell a family's task, so each stands in for both."""
        sites = {name: Data(name) for name in ("one", "other")}
        undescribed = {name: Data(f"{name}, undescribed") for name in sites}
        layouts = [
            Layout(task, sites, undescribed, {}, Data("true map"), Data("truth"), {})
            for task in get_args(Task)
        ]
        return self._plan([(family, layout) for family in self.families for layout in layouts])

    def files(self) -> list[Path]:
        return [path for family in self.families for path in family.files()]

    def fetch(self) -> dict[str, Record]:
        fetched = {}
        for number, entry in enumerate(self.families):
            family = entry.load()
            names = [site.name for site in family.sites]
            facts = {
                "task": family.task if family.sites else None,
                "sites": names,
                "groups": family.groups,
                "notes": list(family.notes),
            }
            fetched[f"{number}"] = Record(facts)
            for site in family.sites:
                fetched[f"{number}/site/{site.name}"] = site.to_record()
                if site.descriptions:
                    fetched[f"{number}/undescribed/{site.name}"] = replace(site, descriptions={}).to_record()
            if family.true_map:
                fetched[f"{number}/true_map"] = truth_record(family.true_map, {})
            if family.true_values:
                fetched[f"{number}/truth"] = truth_record(family.true_map, family.true_values)
        if not any(fetched[f"{number}"].meta["sites"] for number in range(len(self.families))):
            raise InputError(" ".join(["No family could be fetched.", *self.notes(fetched)]))
        return fetched

    def notes(self, fetched: Mapping[str, Record]) -> list[str]:
        return [note for number in range(len(self.families)) for note in fetched[f"{number}"].meta["notes"]]

    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        families = []
        for number, family in enumerate(self.families):
            facts = fetched[f"{number}"].meta
            sites = {name: data[f"{number}/site/{name}"] for name in facts["sites"]}
            true_map = data.get(f"{number}/true_map")
            concepts = fetched[f"{number}/true_map"].meta["concepts"] if true_map else {}
            undescribed = {name: data.get(f"{number}/undescribed/{name}", sites[name]) for name in sites}
            truth = data.get(f"{number}/truth", true_map)
            layout = Layout(facts["task"], sites, undescribed, facts["groups"], true_map, truth, concepts)
            families.append((family, layout))
        return self._plan(families)

    def _plan(self, families: Sequence[tuple[FamilyEntry, Layout]]) -> Plan:
        variants = self.variants()
        work = [
            pair
            for family, layout in families
            for site, variant in itertools.product(layout.sites, variants)
            for pair in self._cells(family, layout, site, variant)
        ]
        if not work:
            raise InputError("None of the profile's methods can do its tasks with its numbers of labels.")
        return Plan(
            split=[],
            task_bank=[unit.drawing for _, unit in work],
            pretrain=[unit.prior for _, unit in work if unit.prior],
            cells=[cell for cell, _ in work],
        )

    def _cells(
        self, family: FamilyEntry, layout: Layout, site: str, variant: Variant
    ) -> Iterator[tuple[Cell, Assessing]]:
        task, method = layout.task, variant.method.without(family.unseen)
        labels: Labels = {"task": task, "family": family.name, "site": site, "method": variant.title(task)}
        counts = [count for count in sorted(self.labels) if not method.cannot(task, count)]
        for count, seed in itertools.product(counts, self.seeds):
            drawing = Drawing(layout.sites[site], count, seed, self.draws, self.development)
            unit = layout.cell(method, site, drawing, variant.entry.descriptions)
            cell = labels | {"labels": count, "seed": seed}
            yield Cell(cell, unit, variant.variant_of(task), variant.settings), unit

    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        from tabchameleon.study.sites.report.page import Study, write_study

        study = Study(
            self.families,
            self.variants(),
            self.labels,
            len(self.seeds),
            self.draws,
            self.development,
            self.focus,
            self.against,
        )
        write_study(folder, f"Study: {name}", study, [one.record.meta | one.labels for one in results], facts)
