"""Made-up pairs of sites: one half of a table is the source, and the other is renamed, shifted and recoded.

They supply what the real families lack: many classes, crisp boundaries, sites that are samples of one
population, and sources that are about something else.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.streams import stream
from tabchameleon.study.training.episodes import TEST_ROWS, Condition, Episode
from tabchameleon.tables.names import Name
from tabchameleon.tables.table import Table
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.preparation import Request
from tabchameleon.validation.family import Site

SOURCE_ROWS, SITE_ROWS = 3000, 4000
FEWEST_OF_A_CLASS = 80
KNOWN_SHARE = 0.85
"""Of a table's columns, which its source half has."""
EPISODES_A_TABLE, USELESS = 20, 3
"""Of which that many have a source about something else."""
FAMILIES = 6
"""All made-up episodes weigh as much as this many real families."""


@dataclass(frozen=True)
class Halves:
    source: Site
    rest: Site


def halves(name: str, table: Table) -> Iterator[Halves]:
    """A table with categories comes twice: as it is, and one-hot as the paper has it."""
    target = table.target.astype(str)
    common = (target.map(target.value_counts()) >= FEWEST_OF_A_CLASS).to_numpy()
    # Classes are numbered, so that any two tables with as many can stand in for each other.
    labels = np.char.add("c", np.char.zfill(pd.factorize(target[common], sort=True)[0].astype(str), 3))
    forms = {name: table.features[common]}
    if (one_hot := pd.get_dummies(forms[name], dtype=float)).shape != forms[name].shape:
        forms[f"{name}=one_hot"] = one_hot
    for form, features in forms.items():
        rng = stream(0, "training", form)
        rows, cut = rng.permutation(len(labels)), min(SOURCE_ROWS, len(labels) // 2)
        known = rng.permutation(features.columns)[: max(2, round(KNOWN_SHARE * features.shape[1]))]
        source, rest = rows[:cut], rows[cut : cut + 2 * SITE_ROWS]
        yield Halves(
            Site(form, features.iloc[source][known].reset_index(drop=True), labels[source]),
            Site(form, features.iloc[rest].reset_index(drop=True), labels[rest]),
        )


def made_up_episodes(sites: Sequence[Site], parts: Sequence[Part]) -> Iterator[Episode]:
    """`parts` are the source halves of `sites`."""
    names = sorted({name for site in sites for name in site.features if re.search("[a-z]{3}", str(name))})
    columns = [values.to_numpy() for site in sites for _, values in site.features.iloc[:, :6].items()]
    for site, part in zip(sites, parts, strict=True):
        others = [p for p in parts if p.classes == part.classes and p.name.split("=")[0] not in part.name]
        for number in range(EPISODES_A_TABLE):
            rng = stream(0, "training", part.name, number)
            source = others[rng.integers(len(others))] if number < USELESS and others else part
            plain = rng.random() < 0.6  # one population, with its units and codes, and no names
            changed = _sampled(site, rng.uniform(0.4, 0.6), rng) if plain else _changed(site, columns, rng)
            spelled = _renamed(list(changed.features), names, "none" if plain else None, rng)
            yield _episode(changed, spelled, source, plain, FAMILIES / len(sites) / EPISODES_A_TABLE, rng)


def _episode(
    site: Site, names: dict[str, Name], source: Part, plain: bool, weight: float, rng: np.random.Generator
) -> Episode:
    table, target = site.features.rename(columns=names), np.searchsorted(site.classes, site.target)
    shots = int(rng.choice([10, 10, 10, 10, 10, 40 if len(site.classes) <= 6 else 10, 0]))
    rank = pd.Series(target).groupby(target).cumcount().to_numpy()
    labelled = rank < np.minimum(shots, np.bincount(target) // 2)[target]
    # The classes take turns, so that the test rows are about as balanced as the labelled ones.
    test = np.flatnonzero(~labelled)[np.argsort(rank[~labelled], kind="stable")][:TEST_ROWS]
    unlabelled = bool(rng.random() < (0.2 if plain else 0.6))
    request = Request(table.iloc[test], None)
    if shots:
        request = Request(table[labelled], site.target[labelled], table.iloc[test] if unlabelled else None)
    concepts = [
        {new: f"{site.name}/{old}" for old, new in names.items()},
        {name: f"{source.name}/{name}" for name in source.summary.names},
    ]
    condition = Condition(int(labelled.sum()), 1.0, unlabelled, named=not plain, described=False)
    truth = table.iloc[test], site.target[test]
    return Episode.of("", site.name, condition, weight, "classification", [source], request, truth, concepts)


def _sampled(site: Site, share: float, rng: np.random.Generator, rows: Array | None = None) -> Site:
    """That share of the columns, and the rows in a new order."""
    columns = rng.permutation(site.features.columns)[: max(2, round(share * site.features.shape[1]))]
    rows = rng.permutation(np.arange(len(site.target)) if rows is None else rows)[:SITE_ROWS]
    return replace(site, features=site.features.iloc[rows][columns], target=site.target[rows])


def _changed(site: Site, foreign: list[Array], rng: np.random.Generator) -> Site:
    rows = None
    if rng.random() < 0.5:  # another population: rows are preferred by a covariate
        covariate = pd.Series(
            pd.factorize(site.features.iloc[:, rng.integers(site.features.shape[1])], sort=True)[0]
        )
        preference = covariate.rank(pct=True).to_numpy() + rng.normal(0, 0.4, len(covariate))
        rows = np.argsort(preference)[: max(300, len(covariate) // 2)]
        rows = rows if np.unique(site.target[rows], return_counts=True)[1].size == len(site.classes) else None
    site = _sampled(site, rng.uniform(0.4, 1), rng, rows)
    table = site.features
    if rng.random() < 0.5:
        table = table.apply(lambda column: _converted(column, rng) if rng.random() < 0.6 else column)
    if rng.random() < 0.6:  # columns from other tables, which no source has
        strangers = {
            f"stranger {i}": rng.choice(foreign[rng.integers(len(foreign))], len(table))
            for i in range(rng.integers(1, 4))
        }
        table = table.iloc[:, rng.integers(2) :].assign(**strangers)
    return replace(site, features=table)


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
    others = rng.permutation([name for name in foreign if name not in names]).tolist()
    if style == "none" or len(others) < len(names):
        return {name: position for position, name in enumerate(names)}
    changed = rng.random(len(names)) < {"kept": 0, "foreign": 1, "mixed": 0.4}[style]
    return {name: others[j] if changed[j] else name for j, name in enumerate(names)}
