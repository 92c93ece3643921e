"""Episodes whose true column map is known: between real sites, and between halves of one table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon import Prior
from tabchameleon.records import Array
from tabchameleon.streams import stream
from tabchameleon.study.params import load_profile
from tabchameleon.study.sites.loading import mirror_families, mirror_family
from tabchameleon.tables.names import Name
from tabchameleon.transfer.adaptation import Request
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.sources import Sources
from tabchameleon.validation.drawing import draw

SOURCE_ROWS = 3000
EPISODES_A_TABLE = 16
TEST_ROWS = 400


@dataclass(frozen=True)
class Episode:
    family: str | None  # None for a made-up pair of sites
    weight: float  # a family's named episodes weigh about 1 together
    sources: Sources
    request: Request
    test: pd.DataFrame
    truth: Array
    concepts: dict[Name, str]  # of the new site's columns
    source_concepts: dict[str, dict[Name, str]]
    for_matcher: bool = True


@dataclass(frozen=True)
class Condition:
    labels: int
    weight: float
    unlabelled: bool = True
    named: bool = True
    for_matcher: bool = True


CONDITIONS = (
    Condition(0, 0.25),
    Condition(20, 0.15),
    Condition(20, 0.1, for_matcher=False),
    Condition(20, 0.1, for_matcher=False),
    Condition(100, 0.15),
    Condition(100, 0.1, for_matcher=False),
    Condition(20, 0.15, unlabelled=False),
    Condition(20, 0.15, named=False),
    Condition(20, 0.15, unlabelled=False, named=False),
)


def from_sites(cache: Path | None) -> Iterator[Episode]:
    for family in map(mirror_family, mirror_families()):
        parts = {s.name: _part(s.name, s.features, s.target, family.task, cache) for s in family.sites}
        for site in family.sites:
            others = [parts[source.name] for source in family.sources(site)]
            sources = _unlinked(family.task, others)
            for number, condition in enumerate(CONDITIONS):
                drawn = draw(site, condition.labels, 0, number, development=True)
                names = {name: name if condition.named else j for j, name in enumerate(site.features)}
                table = site.features.rename(columns=names)
                test, request = table.iloc[drawn.scored], None
                if condition.labels:
                    unlabelled = test if condition.unlabelled else None
                    request = Request(table.iloc[drawn.labelled], site.target[drawn.labelled], unlabelled)
                yield Episode(
                    family=family.name,
                    weight=condition.weight / len(family.sites),
                    sources=sources,
                    request=request or Request(test, None),
                    test=test,
                    truth=site.target[drawn.scored],
                    concepts={names[n]: c for n, c in family.true_map[site.name].items() if n in names},
                    source_concepts=dict(family.true_map),
                    for_matcher=condition.for_matcher,
                )


def from_tables(cache: Path | None) -> Iterator[Episode]:
    """One half of a table is the source. The other is renamed, shifted, rescaled, binned and recoded."""
    tables = list(_paper_tables())
    halves = []
    for name, features, target in tables:
        rng = stream(0, "calibration", name)
        rows = rng.permutation(len(target))
        cut = min(SOURCE_ROWS, len(rows) // 2)
        known = rng.permutation(features.columns)[: max(2, round(0.85 * features.shape[1]))]
        part = _part(name, features.iloc[rows[:cut]][known], target[rows[:cut]], "classification", cache)
        halves.append((part, features.iloc[rows[cut:]], target[rows[cut:]]))
    foreign = sorted(
        {column for _, features, _ in tables for column in features if re.search("[a-z]{3}", column)}
    )
    columns = [column.to_numpy() for _, features, _ in tables for _, column in features.iloc[:, :6].items()]
    for part, features, target in halves:
        alike = [
            p for p, _, _ in halves if p.classes == part.classes and p.name.split("=")[0] not in part.name
        ]
        for number in range(EPISODES_A_TABLE):
            rng = stream(0, "calibration", part.name, number)
            useless = number < 2 and alike  # a source about something else
            source = alike[rng.integers(len(alike))] if useless else part
            yield _made_up(
                source, part.name, features, target, foreign, columns, 4 / len(halves) / EPISODES_A_TABLE, rng
            )


def _paper_tables() -> Iterator[tuple[str, pd.DataFrame, Array]]:
    """A table with categories comes twice: as it is, and one-hot as the paper has it."""
    profile: Any = load_profile(Path(__file__).parents[2] / "params.yaml", "paper")[1]
    for entry in profile.datasets:
        table = entry.source[0].table()
        target = table.target.astype(str)
        common = (target.map(target.value_counts()) >= 80).to_numpy()
        # Classes are numbered, so that any two tables with as many can stand in for each other.
        features, labels = table.features[common], pd.factorize(target[common], sort=True)[0]
        yield entry.name, features, labels
        if (one_hot := pd.get_dummies(features, dtype=float)).shape != features.shape:
            yield f"{entry.name}=one_hot", one_hot, labels


def _made_up(
    source: Part,
    origin: str,
    features: pd.DataFrame,
    target: Array,
    foreign: list[str],
    columns: list[Array],
    weight: float,
    rng: np.random.Generator,
) -> Episode:
    plain = rng.random() < 0.5  # one population, with its units and codes, and no names
    share = rng.uniform(0.4, 0.6) if plain else rng.uniform(0.4, 1)
    table = features[rng.permutation(features.columns)[: max(2, round(share * features.shape[1]))]]
    order = rng.permutation(len(table))
    if not plain and rng.random() < 0.5:  # another population: rows are preferred by a covariate
        ranks = features.iloc[:, rng.integers(features.shape[1])].rank(pct=True).fillna(0.5).to_numpy()
        order = np.argsort(ranks + rng.normal(0, 0.4, len(table)))[: max(300, len(table) // 2)]
        order = rng.permutation(order)
    table, target = table.iloc[order[:4000]], target[order[:4000]]
    if not plain and rng.random() < 0.5:
        table = table.apply(lambda column: _converted(column, rng) if rng.random() < 0.6 else column)
    if not plain and rng.random() < 0.6:  # columns from other tables, which no source has
        strangers = {
            f"stranger {i}": rng.choice(columns[rng.integers(len(columns))], len(table)) for i in range(3)
        }
        table = table.iloc[:, rng.integers(2) :].assign(**dict(list(strangers.items())[: rng.integers(1, 4)]))
    names = _renamed(list(table.columns), foreign, "none" if plain else None, rng)
    table = table.rename(columns=names)

    shots = int(rng.choice([10, 10, 10, 10, 40 if target.max() < 6 else 10, 0]))
    rank, sizes = pd.Series(target).groupby(target).cumcount().to_numpy(), np.bincount(target)
    labelled = rank < np.minimum(shots, sizes // 2)[target]
    test, truth = table[~labelled][:TEST_ROWS], target[~labelled][:TEST_ROWS]
    unlabelled = test if rng.random() < (0.25 if plain else 0.6) else None
    request = Request(table[labelled], target[labelled], unlabelled) if shots else Request(test, None)
    concepts = {new: f"{origin}/{old}" for old, new in names.items()}
    theirs = {source.name: {name: f"{source.name}/{name}" for name in source.summary.names}}
    return Episode(
        None, weight, _unlinked("classification", [source]), request, test, truth, concepts, theirs
    )


def _converted(column: pd.Series, rng: np.random.Generator) -> pd.Series:
    if column.dtype.kind not in "fiu" or column.nunique() <= 6:
        codes, levels = pd.factorize(column)
        return pd.Series(np.append(rng.permutation(len(levels)), np.nan)[codes], column.index)
    if rng.random() < 0.2:
        return pd.qcut(column, rng.integers(3, 8), labels=False, duplicates="drop")
    return column * np.exp(rng.uniform(-4, 4)) + rng.integers(2) * rng.uniform(-50, 50)


def _renamed(
    names: list[str], foreign: list[str], style: str | None, rng: np.random.Generator
) -> dict[str, Name]:
    style = style or rng.choice(["none", "kept", "foreign", "foreign", "mixed"])
    if style == "none":
        return {name: position for position, name in enumerate(names)}
    others = rng.permutation([name for name in foreign if name not in names]).tolist()
    changed = rng.random(len(names)) < {"kept": 0, "foreign": 1, "mixed": 0.4}[style]
    return {name: others[j] if changed[j] else name for j, name in enumerate(names)}


def _part(name: str, features: pd.DataFrame, target: Array, task: Any, cache: Path | None) -> Part:
    path = cache and cache / f"{name}.prior"
    if path and path.exists():
        return Prior.load(path).sources.parts[0]
    prior = Prior.learn([(features, target)], task=task, names=[name])  # one source needs no constants
    if path:
        prior.save(path)
    return prior.sources.parts[0]


def _unlinked(task: Any, parts: list[Part]) -> Sources:
    """No column is linked to another source's: links need the constants, and only the shown map uses them."""
    ends = np.cumsum([len(part.summary.columns) for part in parts])
    links = Links(
        names=[f"{name} ({part.name})" for part in parts for name in part.summary.names],
        columns=[
            np.arange(end - len(part.summary.columns), end) for part, end in zip(parts, ends, strict=True)
        ],
        classes=parts[0].classes,
        class_positions=[np.arange(len(parts[0].classes))] * len(parts),
    )
    return Sources(task, parts, links)
