"""Sites, and the families of them that ask one question."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array, Record
from tabchameleon.tables.columns import FEW_VALUES, spell
from tabchameleon.tables.names import Spellings, folded, listed, quoted
from tabchameleon.tables.table import Table
from tabchameleon.validation.meaning import TrueValues

Task = Literal["classification", "regression"]
TrueMap = dict[str, dict[str, str]]
"""Site -> column -> concept. Two columns hold the same quantity if they have one concept."""

NEGATIVE, POSITIVE = "no", "yes"
FEWEST_ROWS = 8
"""Half of a site's rows are kept for scoring, and a score on fewer than four says nothing."""
MOST_CLASSES = 200


@dataclass(frozen=True, eq=False)
class Site:
    """One real table, with its names, values and category words as they are. Every row has a target."""

    name: str
    features: pd.DataFrame
    target: Array  # text for classes, float64 for a quantity
    descriptions: dict[str, str] = field(default_factory=dict)  # of columns, in words
    order: tuple[str, ...] = ()  # the classes from least to most, if they are grades

    @property
    def task(self) -> Task:
        return "regression" if self.target.dtype.kind == "f" else "classification"

    @property
    def classes(self) -> list[str]:
        """Sorted, and none for a quantity. Of two classes, the second is the positive one."""
        return [] if self.task == "regression" else np.unique(self.target).tolist()

    def to_record(self) -> Record:
        """Its digest depends on the content alone, which would not hold for a Parquet file's bytes."""
        columns, arrays = [], {}
        for position, (name, values) in enumerate(self.features.items()):
            column, arrays[f"column/{position}"] = _packed(values)
            columns.append({"name": name, **column})
        arrays["target"] = np.searchsorted(self.classes, self.target) if self.classes else self.target
        # The reader notes a file's decimal marks in `attrs`.
        meta = {"name": self.name, "columns": columns, "attrs": self.features.attrs, "classes": self.classes}
        # A site that has neither keeps the digest that it had before there were such things.
        optional = {"descriptions": self.descriptions, "order": list(self.order)}
        return Record(meta | {key: value for key, value in optional.items() if value}, arrays)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        features = {
            column["name"]: _unpacked(column, record.arrays[f"column/{position}"])
            for position, column in enumerate(record.meta["columns"])
        }
        frame = pd.DataFrame(features)
        frame.attrs = dict(record.meta["attrs"])
        target, classes = record.arrays["target"], record.meta["classes"]
        return cls(
            record.meta["name"],
            frame,
            np.array(classes)[target] if classes else target,
            record.meta.get("descriptions", {}),
            tuple(record.meta.get("order", ())),
        )


@dataclass(frozen=True, eq=False)
class Family:
    """Sites that ask one question. Methods are given its sites, and never the family with its true map."""

    name: str
    sites: tuple[Site, ...]
    true_map: TrueMap = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    """Site -> group. The sites of one group are not each other's sources."""
    notes: tuple[str, ...] = ()
    """Sentences on the rows that were left out, and on labels that differ."""
    true_values: TrueValues = field(default_factory=dict)

    @property
    def task(self) -> Task:
        return self.sites[0].task

    def sources(self, site: Site) -> list[Site]:
        """What may be learned from while `site` is left out."""
        names = source_names(site.name, [other.name for other in self.sites], self.groups)
        return [other for other in self.sites if other.name in names]

    @classmethod
    def of(
        cls,
        name: str,
        tables: Mapping[str, Table],
        task: Task | Literal["auto"] = "auto",
        true_map: TrueMap | None = None,
        groups: Mapping[str, str] | None = None,
    ) -> Self:
        """From tables by site name. Refuses what cannot be left out in turn and scored."""
        groups = dict(groups or {})
        if not all(source_names(site, list(tables), groups) for site in tables):
            raise InputError("Leaving a site out needs two or more sites, in two or more groups if any.")
        labels = {site: _spelled(table.target) for site, table in tables.items()}
        sites, notes = [], []
        if task == "auto":
            task = _task_of(list(labels.values()))
            numbers = pd.to_numeric(pd.concat(labels.values()), errors="coerce").nunique()
            if task == "classification" and numbers > FEW_VALUES:
                notes.append(
                    f"The target's {numbers} numbers count as classes. "
                    "If it is a quantity, set the task to regression."
                )
        if task == "classification":
            labels = _spelled_alike(labels)
        for site, table in tables.items():
            target, reasons = (_classes if task == "classification" else _quantities)(site, labels[site])
            kept = target.notna().to_numpy()
            values = target[kept].to_numpy(str if task == "classification" else np.float64)
            if len(values) < FEWEST_ROWS or len(np.unique(values)) < 2:
                raise InputError(
                    f"A site needs {FEWEST_ROWS} or more labelled rows, whose targets differ. {site!r} has "
                    f"{len(values)} usable rows, with {len(np.unique(values))} distinct targets. "
                    + " ".join(reasons)
                )
            sites.append(Site(site, table.features[kept].reset_index(drop=True), values, table.descriptions))
            notes += reasons
        return cls(name, tuple(sites), _checked(true_map or {}, sites), groups, (*notes, *_odd_labels(sites)))


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Names the family, site or file in any error about bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from error


def source_names(site: str, sites: Sequence[str], groups: Mapping[str, str]) -> list[str]:
    return [
        other
        for other in sites
        if other != site and (site not in groups or groups.get(other) != groups[site])
    ]


def relabelled(table: Table, pairs: Mapping[Any, Any], others: str | None = None) -> Table:
    """With each label that `pairs` lists replaced, and the rest kept or else replaced by `others`."""
    labels = _spelled(table.target)
    present = sorted(labels.dropna().unique())
    known = Spellings(present)
    replacements = {label: label if others is None else others for label in present}
    for old, new in pairs.items():
        if (found := known.find(spell(old))) is None:
            raise InputError(f"No row has the label {old!r}. {suggest(str(old), present)}")
        replacements[found] = spell(new)
    return replace(table, target=labels.map(replacements))


def against_the_rest(table: Table, positive: Any) -> Table:
    """With `yes` for the positive label and `no` for any other, so that all sites spell them alike."""
    return relabelled(table, {positive: POSITIVE}, NEGATIVE)


def _spelled(target: pd.Series) -> pd.Series:
    labels = target.astype(object).map(spell, na_action="ignore").reset_index(drop=True)
    return labels.where(labels != "")


def _task_of(labels: Sequence[pd.Series]) -> Task:
    return "regression" if any(map(_is_quantity, labels)) else "classification"


def _is_quantity(labels: pd.Series) -> bool:
    """Numbers that have fractions, or that are too many or too rare to be classes."""
    counts = labels.value_counts()
    numbers = pd.Series(pd.to_numeric(counts.index, errors="coerce"))
    if not numbers.notna().mean() >= 0.8:  # a word such as "unknown" does not make classes of many numbers
        return False
    mostly_single = len(counts) > FEW_VALUES and (counts == 1).mean() > 0.5
    return bool((numbers % 1 > 0).sum() > 2 or len(counts) > MOST_CLASSES or mostly_single)


def _spelled_alike(labels: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    """Labels that differ only in case or spacing take the spelling that comes first."""
    first: dict[str, str] = {}
    return {
        site: values.map(lambda label: first.setdefault(folded(label), label), na_action="ignore")
        for site, values in labels.items()
    }


def _classes(site: str, labels: pd.Series) -> tuple[pd.Series, list[str]]:
    """A class of one row cannot be both taught and scored."""
    counts = labels.value_counts()
    single = sorted(counts.index[counts == 1])
    if not single:
        return labels, []
    return labels.mask(labels.isin(single)), [
        f"{site} loses the classes that have one row: {listed(single, 5)}."
    ]


def _quantities(site: str, labels: pd.Series) -> tuple[pd.Series, list[str]]:
    numbers = pd.to_numeric(labels, errors="coerce")
    words = labels[numbers.isna()].dropna()
    if words.empty:
        return numbers, []
    return numbers, [
        f"{site} loses the rows whose target is no number ({len(words)}), as {quoted(words.iloc[0])}."
    ]


def _odd_labels(sites: Sequence[Site]) -> list[str]:
    notes = []
    for site in sites:
        elsewhere = {label for other in sites if other is not site for label in other.classes}
        if own := [label for label in site.classes if label not in elsewhere]:
            notes.append(f"Only {site.name} has the labels {listed(own, 10)}.")
    return notes


def _checked(true_map: TrueMap, sites: Sequence[Site]) -> TrueMap:
    """With each site and column spelt as the tables spell them."""
    columns = {site.name: list(map(str, site.features)) for site in sites}
    checked: TrueMap = {}
    for given, concepts in true_map.items():
        if (site := Spellings(columns).find(given)) is None:
            raise InputError(f"The true map names a site {given!r}. {suggest(given, columns)}")
        known = Spellings(columns[site])
        for name, concept in concepts.items():
            if (column := known.find(name)) is None:
                raise InputError(
                    f"The true map names a column {name!r}, which {site!r} lacks. "
                    + suggest(name, columns[site])
                )
            checked.setdefault(site, {})[column] = concept
    return checked


def _packed(values: pd.Series) -> tuple[dict[str, Any], Array]:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return {}, values.to_numpy()
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        return {}, values.to_numpy(np.float64, na_value=np.nan)
    codes, words = pd.factorize(values.astype(object).map(str, na_action="ignore"))
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    return {"words": list(words), "declared": declared}, codes.astype(np.int32)


def _unpacked(column: Mapping[str, Any], values: Array) -> Any:
    if "words" not in column:
        return values
    words = pd.Categorical.from_codes(values, column["words"])
    return words if column["declared"] else words.astype(object)
