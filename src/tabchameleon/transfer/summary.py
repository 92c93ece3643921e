"""A site without its rows: how each column is distributed, and how it bears on the target.

This is all that the model and the learned matcher need of a source.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import interpolate
from tabchameleon.tables import units
from tabchameleon.tables.columns import FEW_VALUES, Column, Name, spell
from tabchameleon.tables.names import find_names
from tabchameleon.tables.schema import Coding, RawTable, Schema
from tabchameleon.transfer import words
from tabchameleon.transfer.missing_codes import missing_codes
from tabchameleon.transfer.site import Site

MAX_LEVELS = 64
"""Of a column's categories, the most frequent are told apart."""
BIN_EDGES = ndtr(np.linspace(-2.3, 2.3, 31))
"""Shares of the rows. Bins are narrower in the tails, where values are far apart."""
QUANTILES = np.linspace(0.05, 0.95, 19)
CORRELATED_ROWS = 5000
REGRESSED_COLUMNS, RIDGE = 100, 0.1


@dataclass(frozen=True)
class Glossary:
    """What is written about a table's columns besides their names."""

    descriptions: dict[Name, str]
    aliases: dict[Name, tuple[str, ...]]
    codings: Mapping[Name, Coding] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        site: Site,
        descriptions: Mapping[Any, str],
        shared: Mapping[Name, Name | None] | None = None,
        codings: Mapping[Name, Coding] | None = None,
    ) -> Self:
        """A dictionary may describe more columns than the table has. `shared` gives some a second name."""
        given = {str(name): text for name, text in descriptions.items() if isinstance(text, str)}
        found = find_names([column.name for column in site.columns], list(given))
        aliases = {name: (str(other),) for name, other in (shared or {}).items() if other not in (None, name)}
        return cls(
            {name: given[str(spelled)] for name, spelled in found.items()}, dict(aliases), codings or {}
        )


@dataclass(frozen=True)
class ColumnSummary:
    """A column in bins: its categories, its few values, or stretches of its ranks."""

    column: Column
    aliases: tuple[str, ...]
    description: str
    values: Array  # [bins], increasing: a category's code, or the mean of a bin's numbers
    shares: Array  # [bins], of the rows that have a value
    effects: Array  # [bins, outputs]: the mean of the latent target
    rows: int  # that have a value
    distinct: int
    missing: float  # share of all rows
    coding: Coding = Coding()  # noqa: RUF009 (it is frozen)
    odd: tuple[tuple[float, int], ...] = ()  # numbers that may stand for missing, each with its rows

    @property
    def discrete(self) -> bool:
        """Whether each bin is one value."""
        return bool(self.column.levels) or self.distinct <= FEW_VALUES

    @cached_property
    def words(self) -> list[str]:
        """Each bin's value as the table spells it."""
        return [self.word(value) for value in self.values.tolist()]

    @cached_property
    def texts(self) -> list[str]:
        """Each bin's value label, or else its word."""
        labels = dict(self.coding.labels)
        return [labels.get(word, word) for word in self.words]

    @cached_property
    def meanings(self) -> list[str]:
        """The `texts` in words that any table would use for them."""
        return words.meanings(self.texts, str(self.column.name))

    @cached_property
    def has_words(self) -> bool:
        """Whether every category is a word, or has one as its label."""
        return self.column.worded or (
            self.coding.tells_apart and {*self.words} <= {*dict(self.coding.labels)}
        )

    @cached_property
    def unit(self) -> str:
        """As the map, the cells, the name or the description states it. Empty if none does."""
        if self.coding.unit is not None or self.column.worded or self.column.flag:
            return self.coding.unit or ""
        return units.unit_in_name(str(self.column.name)) or units.unit_in_description(self.description)

    @cached_property
    def quantity(self) -> units.Quantity | None:
        """What its name, or else its description, says that it measures."""
        texts = (str(self.column.name), *self.aliases, self.description)
        return next(filter(None, map(units.quantity_named, texts)), None)

    def word(self, value: float) -> str:
        return self._levels.get(value) or spell(value)

    @cached_property
    def _levels(self) -> dict[float, str]:
        return dict(zip(self.column.codes, self.column.levels, strict=True))

    @cached_property
    def positions(self) -> Array | None:
        """[bins]: where each lies on a scale. None if the categories have no order."""
        if not self.column.worded:
            return self.values
        declared = {word: float(place) for place, word in enumerate(self.coding.order, 1)}
        found = (
            [declared[w] for w in self.words] if {*self.words} <= {*declared} else words.positions(self.words)
        )
        return None if found is None else np.array(found)

    @cached_property
    def ranks(self) -> Array:
        """[bins, 2]: the shares of the rows below each bin, and up to it."""
        order = np.argsort(self.values if self.positions is None else self.positions, kind="stable")
        up_to = np.empty(len(order))
        up_to[order] = self.shares[order].cumsum()
        return np.column_stack([up_to - self.shares, up_to])

    @cached_property
    def scores(self) -> Array:
        """[bins]: normal scores with unit variance. They are 0 for many categories without an order."""
        if self.positions is None and len(self.values) > 2:
            return np.zeros(len(self.values))
        normal = ndtri(self.ranks.mean(axis=1))
        normal -= self.shares @ normal
        return np.asarray(normal / (np.sqrt(self.shares @ normal**2) or 1))

    @cached_property
    def slopes(self) -> Array:
        """[outputs]: the covariance of the scores with the latent target."""
        return np.asarray((self.shares * self.scores) @ self.effects)

    @cached_property
    def explained(self) -> float:
        """The variance of the latent target that this column explains on its own."""
        by_chance = 2 * len(self.values) / max(self.rows, 1)  # each bin's mean is noisy
        return max(float((self.shares @ self.effects**2).mean()) - by_chance, float((self.slopes**2).mean()))

    @cached_property
    def quantiles(self) -> Array:
        """At `QUANTILES`. NaN if the categories have no order."""
        if self.positions is None:
            return np.full(len(QUANTILES), np.nan)
        if not self.discrete:
            # A bin that holds one common value is flat, and other bins are joined at their middles.
            flat = self.shares > 2 * np.diff(BIN_EDGES).max()
            ends = np.where(flat[:, None], self.ranks, self.ranks.mean(axis=1, keepdims=True))
            return np.asarray(np.interp(QUANTILES, ends.ravel(), self.values.repeat(2)))
        order = np.argsort(self.positions, kind="stable")
        return np.asarray(self.positions[order][np.searchsorted(self.ranks[order[:-1], 1], QUANTILES)])

    def scores_of(self, vector: Array) -> Array:
        return interpolate(self.values, self.scores[:, None], vector, bool(self.column.levels))[:, 0]


@dataclass(frozen=True)
class Summary:
    columns: list[ColumnSummary]
    correlations: Array  # float32 [columns, columns], of their scores
    rows: int
    labelled: int

    @classmethod
    def of(
        cls,
        site: Site,
        glossary: Glossary,
        imagined: Mapping[Name, Array] | None = None,
        least_labelled: int = 0,
    ) -> Self:
        """Each bin has at least `least_labelled` labelled rows: its effect rests on those alone.

        `imagined` values count as further rows of a column: those of a source, which a few rows have missed.
        """
        columns = [
            _summarise(
                column,
                glossary,
                np.append(vector, (imagined or {}).get(column.name, [])),
                site.latent,
                least_labelled,
            )
            for column, vector in zip(site.columns, site.pool.T, strict=True)
        ]
        rows = site.pool[:CORRELATED_ROWS]
        scores = np.zeros(rows.shape, np.float32)
        for j, column in enumerate(columns):
            scores[:, j] = column.scores_of(rows[:, j])
        return cls(columns, correlations_of(scores), len(site.pool), len(site.target))

    @property
    def names(self) -> list[Name]:
        return [summary.column.name for summary in self.columns]

    @cached_property
    def explained(self) -> float:
        """Roughly, the variance of the latent target that all columns explain together.

        That is a ridge regression's on the scores, with the best of the categories that have none.
        """
        slopes = np.array([column.slopes for column in self.columns])
        best = np.argsort(-(slopes**2).sum(axis=1), kind="stable")[:REGRESSED_COLUMNS]
        correlations = self.correlations[np.ix_(best, best)] + RIDGE * np.eye(len(best))
        linear = (slopes[best] * np.linalg.solve(correlations, slopes[best])).sum(axis=0).mean()
        by_chance = 1.6 * len(best) / max(self.labelled, 1)  # a class's latent target has about that variance
        unordered = max((column.explained for column in self.columns if not column.scores.any()), default=0)
        return max(float(linear - by_chance + unordered), *(column.explained for column in self.columns))


def summaries_of(table: RawTable, schema: Schema, descriptions: Mapping[Any, str]) -> list[ColumnSummary]:
    """Of the columns that the schema uses, in the table's order and without labels."""
    found = find_names([column.name for column in schema.features], list(descriptions))
    glossary = Glossary({name: descriptions[own] for name, own in found.items()}, {}, table.codings)
    vectors = (schema.columns[place].encode(table.vectors[place])[0] for place in schema.used)
    return [
        _summarise(column, glossary, vector, np.zeros((0, 0)), 0)
        for column, vector in zip(schema.features, vectors, strict=True)
    ]


def correlations_of(features: Array) -> Array:
    """Of features [rows, D] that have mean 0. A constant one is independent of the others."""
    products = features.T @ features
    sizes = np.sqrt(products.diagonal()) + np.float32(1e-9)
    correlations: Array = products / sizes / sizes[:, None]
    np.fill_diagonal(correlations, 1)
    return correlations


def _summarise(
    column: Column, glossary: Glossary, vector: Array, latent: Array, least_labelled: int
) -> ColumnSummary:
    """The first rows of `vector` are the labelled ones."""
    texts = glossary.aliases.get(column.name, ()), glossary.descriptions.get(column.name, "")
    seen = ~np.isnan(vector)
    distinct, position, counts = np.unique(vector[seen], return_inverse=True, return_counts=True)
    with_label = np.bincount(position[: seen[: len(latent)].sum()], minlength=len(distinct))
    bin_of = (_category_bins if column.levels else _rank_bins)(counts, with_label, least_labelled)
    kept = bin_of >= 0
    sizes = np.bincount(bin_of[kept], counts[kept])
    if not len(sizes):  # nothing to tell
        return ColumnSummary(
            column, *texts, np.zeros(1), np.ones(1), np.zeros((1, latent.shape[1])), 0, 1, 1.0
        )
    alone = np.bincount(bin_of[kept]) == 1
    means = np.bincount(bin_of[kept], (distinct * counts)[kept]) / sizes
    values = np.where(alone, distinct[kept][np.searchsorted(bin_of[kept], np.arange(len(sizes)))], means)
    shares = sizes / sizes.sum()

    bins = np.full(len(vector), -1)
    bins[seen] = bin_of[position]
    labelled = np.flatnonzero(bins[: len(latent)] >= 0)
    moments = np.zeros((len(sizes), latent.shape[1]))
    if len(labelled):
        np.add.at(moments, bins[labelled], (latent[labelled] - latent[labelled].mean(axis=0)) / len(labelled))
    effects = moments / shares[:, None]
    summary = ColumnSummary(
        column, *texts, values, shares, effects, int(seen.sum()), len(distinct), 1 - float(seen.mean())
    )
    odd = np.searchsorted(distinct, [] if column.worded else missing_codes(vector))
    odd = odd[with_label[odd] >= least_labelled]
    coding = glossary.codings.get(column.name, Coding())
    if coding.labels or coding.order:  # a category that is too rare for a bin is not named either
        named = set(summary.words)
        labels = tuple(pair for pair in coding.labels if pair[0] in named)
        coding = replace(coding, labels=labels, order=tuple(filter(named.__contains__, coding.order)))
    return replace(
        summary, coding=coding, odd=tuple(zip(distinct[odd].tolist(), counts[odd].tolist(), strict=True))
    )


def _category_bins(counts: Array, with_label: Array, least_labelled: int) -> Array:
    """Each category's bin, or -1 if it is too rare."""
    kept = np.zeros(len(counts), bool)
    kept[np.argsort(-counts, kind="stable")[:MAX_LEVELS]] = True
    kept &= with_label >= least_labelled
    return np.where(kept, kept.cumsum() - 1, -1)


def _rank_bins(counts: Array, with_label: Array, least_labelled: int) -> Array:
    """The bin of each distinct number, in their order."""
    bins = np.arange(len(counts))
    if len(counts) > FEW_VALUES:
        stretch = np.searchsorted(BIN_EDGES, (counts.cumsum() - counts / 2) / counts.sum())
        bins = np.append(0, np.diff(stretch) > 0).cumsum()
    if least_labelled and len(bins):
        merged, rows, current = [], 0.0, 0
        for size in np.bincount(bins, with_label):
            merged.append(current)
            rows += size
            if rows >= least_labelled:
                rows, current = 0, current + 1
        bins = np.minimum(merged, current - 1)[bins]  # what is left over joins the last full bin
    return bins
