"""The settings of a study on sites, and the work that follows from them."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt, ValidationError, model_validator

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Record
from tabchameleon.settings import Settings
from tabchameleon.study.params import explain
from tabchameleon.study.profile import Cell, Labels, Plan, Profile, Ranking, Result
from tabchameleon.study.sites.loading import FamilyEntry
from tabchameleon.study.sites.methods.networks import Chameleon, Frozen, Pad
from tabchameleon.study.sites.methods.sources import shared_columns
from tabchameleon.study.sites.units import Assessing, Drawing, prior_of
from tabchameleon.study.units import Data
from tabchameleon.validation.family import Task, TrueMap, source_names
from tabchameleon.validation.methods.baselines import ExtraTrees, Logistic, SumOfRanks
from tabchameleon.validation.methods.chameleon import ChameleonPlus, SupportOnly
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.methods.pooled import Pooled

METHODS: dict[str, type[Competitor]] = {
    method.kind: method
    for method in (
        ChameleonPlus,
        SupportOnly,
        Logistic,
        ExtraTrees,
        Pooled,
        SumOfRanks,
        Pad,
        Frozen,
        Chameleon,
    )
}
USUAL_METHODS = ("chameleon_plus", "support_only", "logistic", "extra_trees", "pooled")
PUBLISHED_FAMILY = "hdp28"


class MethodEntry(Settings):
    """A method's name, or a method with other settings under a name of the user's."""

    name: str = Field(min_length=1)
    method: str | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _buildable(self) -> Self:
        self.build()
        return self

    def build(self) -> Competitor:
        kind = self.method or self.name
        if kind not in METHODS:
            raise ValueError(f"A study on sites has no method called {kind!r}. {suggest(kind, METHODS)}")
        try:
            return METHODS[kind].model_validate(self.params)
        except ValidationError as error:
            raise ValueError(explain(error, METHODS[kind], "params.")) from None

    def title(self, task: Task) -> str:
        method = self.build()
        return method.title(task) if self.name == method.kind else self.name


@dataclass(frozen=True)
class _Layout:
    """What planning needs to know of a fetched family."""

    task: Task
    sites: Mapping[str, Data]
    groups: Mapping[str, str]
    true_map: Data | None
    concepts: TrueMap  # its content


class SitesProfile(Profile):
    study: Literal["sites"] = "sites"
    families: tuple[FamilyEntry, ...] = Field(min_length=1)
    methods: tuple[MethodEntry, ...] = Field(
        default=tuple(MethodEntry(name=name) for name in USUAL_METHODS), min_length=1
    )
    labels: tuple[NonNegativeInt, ...] = Field(default=(0, 20, 100), min_length=1)
    seeds: tuple[NonNegativeInt, ...] = Field(default=(0, 1, 2, 3, 4), min_length=1)
    draws: PositiveInt = 3
    development: bool = False
    """Draws from another random stream, so that nothing is chosen on the draws that are reported."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        lists: list[tuple[str, Sequence[str | int]]] = [
            ("families", [family.name for family in self.families]),
            ("methods", [method.name for method in self.methods]),
            ("methods", [method.title("regression") for method in self.methods]),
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

    def fetch_settings(self) -> object:
        return [family.model_dump(mode="json", exclude={"name", "held_out"}) for family in self.families]

    def outline(self) -> Plan:
        """Only the data tell a family's task, so each stands in for both."""
        sites = {name: Data(name) for name in ("one", "other")}
        layouts = [_Layout(task, sites, {}, Data("true map"), {}) for task in get_args(Task)]
        return self._plan([(family, layout) for family in self.families for layout in layouts])

    def files(self) -> list[Path]:
        return [path for family in self.families for path in family.files()]

    def fetch(self) -> dict[str, Record]:
        fetched = {}
        for number, entry in enumerate(self.families):
            family = entry.load()
            names = [site.name for site in family.sites]
            about = {
                "task": family.task,
                "sites": names,
                "groups": family.groups,
                "notes": list(family.notes),
            }
            fetched[f"{number}"] = Record(about)
            fetched |= {f"{number}/site/{site.name}": site.to_record() for site in family.sites}
            if family.true_map:
                fetched[f"{number}/true_map"] = Record({"concepts": family.true_map})
        return fetched

    def notes(self, fetched: Mapping[str, Record]) -> list[str]:
        return [note for number in range(len(self.families)) for note in fetched[f"{number}"].meta["notes"]]

    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        families = []
        for number, family in enumerate(self.families):
            about = fetched[f"{number}"].meta
            sites = {name: data[f"{number}/site/{name}"] for name in about["sites"]}
            true_map = data.get(f"{number}/true_map")
            concepts = fetched[f"{number}/true_map"].meta["concepts"] if true_map else {}
            families.append((family, _Layout(about["task"], sites, about["groups"], true_map, concepts)))
        return self._plan(families)

    def _plan(self, families: Sequence[tuple[FamilyEntry, _Layout]]) -> Plan:
        work = [pair for family, layout in families for pair in self._cells(family, layout)]
        if not work:
            raise InputError("None of the profile's methods can do its tasks with its numbers of labels.")
        return Plan(
            split=[],
            task_bank=[unit.drawing for _, unit in work],
            pretrain=[unit.prior for _, unit in work if unit.prior],
            cells=[cell for cell, _ in work],
        )

    def _cells(self, family: FamilyEntry, layout: _Layout) -> Iterator[tuple[Cell, Assessing]]:
        task, sites = layout.task, layout.sites
        for site, entry in itertools.product(sites, self.methods):
            method = entry.build().without(family.unseen)
            labels: Labels = {"task": task, "family": family.name, "site": site, "method": entry.title(task)}
            # A method that ignores the sources keeps its cells when a source or the true map changes.
            sources = tuple(source_names(site, list(sites), layout.groups)) if method.transfers else ()
            tables, shared = tuple(sites[name] for name in sources), shared_columns(layout.concepts, sources)
            priors = {seed: prior_of(method, tables, shared, seed) for seed in self.seeds if sources}
            true_map = layout.true_map if sources else None
            for count, seed in itertools.product(sorted(self.labels), self.seeds):
                if not method.cannot(task, count):
                    drawing = Drawing(sites[site], count, seed, self.draws, self.development)
                    unit = Assessing(sites[site], drawing, method, priors.get(seed), true_map, sources)
                    yield (
                        Cell(
                            labels | {"labels": count, "seed": seed}, unit, method.title(task), entry.params
                        ),
                        unit,
                    )

    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        from tabchameleon.analysis.page import Page
        from tabchameleon.study.sites.report.networks import add_networks
        from tabchameleon.study.sites.report.published import add_published
        from tabchameleon.validation.report.outcomes import Outcomes
        from tabchameleon.validation.report.page import protocol, write_report

        studied = []
        for task in get_args(Task):
            if own := [one.record.meta | one.labels for one in results if one.labels["task"] == task]:
                methods = {entry.title(task): entry.build() for entry in self.methods}
                studied.append(Outcomes.of(task, own, methods, self.labels))
        remarks = [*protocol(len(self.seeds), self.draws, self.development), *self._held_out()]
        if any(not family.sites for family in self.families) and any(not o.maps.empty for o in studied):
            remarks.append("The true maps of the mirror's and the examples' families are model-labelled.")
        published = [family.name for family in self.families if family.mirror == PUBLISHED_FAMILY]

        def more(page: Page, outcomes: Outcomes) -> None:
            for family in outcomes.sites.unique("family").intersection(published):
                add_published(page, outcomes, family)
            add_networks(page, outcomes)

        write_report(folder, f"Study: {name}", studied, remarks, facts, more=more)

    def _held_out(self) -> list[str]:
        """What a reader must know of constants that were fitted on real families."""
        remarks = []
        for entry in self.methods:
            names = {
                family.name: entry.build().without(family.unseen).fitted_without for family in self.families
            }
            if listed := [
                name if name == unseen else f"{name} (without {unseen})"
                for name, unseen in names.items()
                if unseen
            ]:
                remarks.append(
                    f"{entry.name} has constants that were fitted on real families. Each of these is scored "
                    f"with constants that were fitted without it: {', '.join(listed)}."
                )
        return remarks
