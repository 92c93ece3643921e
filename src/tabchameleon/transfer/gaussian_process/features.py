"""A site's columns as features that mean the same at any site, in any unit. It needs no labels."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.additive import Additive, Curve
from tabchameleon.stored.operators.kernel import Scaler, indicators
from tabchameleon.stored.operators.numerics import interpolate
from tabchameleon.tables.columns import Column
from tabchameleon.transfer.summary import ColumnSummary, correlations_of

CURVES = 6
MAX_FEATURES = 1000
"""Time grows with their cube. A wide table loses its curves, and then the columns that tell least at the
sources, or arbitrary ones if there are none. The kernel still reads every column."""
CURVED_FEATURES = 400
CORRELATED_ROWS = 2000
BORROWED_ROWS = 20
"""The sources' correlations count as this many rows of the new site."""
LEAST_MISSING = 0.03
"""A column that lacks a smaller share of its values gets no indicator for that."""
MAX_INDICATORS = 64
INDICATOR_SPREAD = 0.6


class FeatureKind(IntEnum):
    SLOPE = 0  # a column's normal score
    FLAG = 1  # the same, of a column with two values
    LEVEL = 2  # a category's indicator
    FIRST_CURVE = 3
    LATER_CURVE = 4
    MISSING = 5  # whether the value is missing
    GRADE = 6  # the indicator of a category that has a place on its column's slope


@dataclass(frozen=True)
class Basis:
    """The features of one column, as functions of its bins."""

    column: int
    summary: ColumnSummary
    values: Array  # [bins, features], each with mean 0
    kinds: Array  # [features]
    missing: Array  # [features] of a missing value

    @classmethod
    def of(cls, column: int, summary: ColumnSummary, curves: int) -> Self:
        values, kinds = _of_present_values(summary, curves)
        if not LEAST_MISSING < summary.missing < 1 - LEAST_MISSING:
            return cls(column, summary, values, np.array(kinds), np.zeros(len(kinds)))
        # That a test was not ordered, or a question not answered, can say as much as the value would have.
        root_odds = np.sqrt(summary.missing / (1 - summary.missing))
        return cls(
            column,
            summary,
            np.column_stack([values, np.full(len(values), -root_odds)]),
            np.array([*kinds, FeatureKind.MISSING]),
            np.append(np.zeros(len(kinds)), 1 / root_odds),
        )

    @cached_property
    def covariance(self) -> Array:
        covariance = self.covariance_with(self.values)
        indicator = np.flatnonzero(self.kinds == FeatureKind.MISSING)
        covariance[indicator, indicator] = 1
        return covariance

    def covariance_with(self, by_bin: Array) -> Array:
        """[features, ...]: of each feature with a quantity [bins, ...]."""
        return np.asarray((self.values.T * self.summary.shares) @ by_bin)

    def features(self, rows: Array) -> Array:
        categorical = bool(self.summary.column.levels)
        return interpolate(self.summary.values, self.values, rows[:, self.column], categorical, self.missing)


def _of_present_values(summary: ColumnSummary, curves: int) -> tuple[Array, list[FeatureKind]]:
    bins, slope = len(summary.values), summary.scores[:, None]
    if bins <= 2:
        return slope, [FeatureKind.FLAG]
    if summary.column.levels:
        # One indicator for each level, scaled together, so that every level's effect has one prior.
        levels = (np.eye(bins) - summary.shares) / np.sqrt(1 - summary.shares @ summary.shares)
        if summary.positions is None:
            return levels, [FeatureKind.LEVEL] * bins
        return np.hstack([slope, levels]), [FeatureKind.SLOPE, *[FeatureKind.GRADE] * bins]
    order = np.arange(1, min(curves, bins - 2) + 1)
    # The first cosine is nearly the slope, so the curves begin with the second.
    cosines = np.cos(np.pi * summary.ranks.mean(axis=1)[:, None] * (order + 1))
    root = np.sqrt(summary.shares)[:, None]
    orthogonal = np.linalg.qr(root * np.hstack([np.ones_like(slope), slope, cosines]))[0] / root
    kinds = [FeatureKind.SLOPE, FeatureKind.FIRST_CURVE, *[FeatureKind.LATER_CURVE] * curves]
    return np.hstack([slope, orthogonal[:, 2:]]), kinds[: 1 + len(order)]


@dataclass(frozen=True)
class Design:
    """The features Z of the model's additive part."""

    bases: list[Basis]

    @classmethod
    def of(cls, columns: list[ColumnSummary], priority: Array) -> Self:
        """`priority` [columns] decides which get room in a wide table."""
        bases, features, room_for_curves = [], 0, CURVED_FEATURES - len(columns)
        for j in np.argsort(-priority, kind="stable").tolist():
            if features >= MAX_FEATURES:
                break
            basis = Basis.of(j, columns[j], CURVES * (room_for_curves > 0))
            room_for_curves -= int(
                np.isin(basis.kinds, (FeatureKind.FIRST_CURVE, FeatureKind.LATER_CURVE)).sum()
            )
            features += len(basis.kinds)
            bases.append(basis)
        return cls(sorted(bases, key=lambda basis: basis.column))

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([len(basis.kinds) for basis in self.bases]).tolist()
        return [slice(end - len(basis.kinds), end) for basis, end in zip(self.bases, ends, strict=True)]

    @cached_property
    def kinds(self) -> Array:
        return np.concatenate([basis.kinds for basis in self.bases])

    @cached_property
    def columns(self) -> Array:
        """[features]: the column of each."""
        return np.concatenate([np.full(len(basis.kinds), basis.column) for basis in self.bases])

    def matrix(self, rows: Array) -> Array:
        """Z [rows, features]. A missing value is 0, the mean, in all but its column's indicator."""
        return np.hstack([basis.features(rows) for basis in self.bases])

    def covariance(self, pool: Array, borrowed: Array) -> Array:
        """S: from the site's rows, and for as long as they are few, from the sources.

        `borrowed` [columns, columns] has the sources' correlations between the columns' scores.
        """
        prior = np.zeros((len(self.kinds), len(self.kinds)))
        with_slope = [index for index, basis in enumerate(self.bases) if basis.summary.scores.any()]
        slopes = [self.spans[index].start for index in with_slope]
        columns = self.columns[slopes]
        prior[np.ix_(slopes, slopes)] = borrowed[np.ix_(columns, columns)]
        for basis, span in zip(self.bases, self.spans, strict=True):
            prior[span, span] = basis.covariance
        z, spread = self.matrix(pool[:CORRELATED_ROWS]), np.sqrt(prior.diagonal())
        own = correlations_of(z) * np.outer(spread, spread)
        return np.asarray((len(z) * own + BORROWED_ROWS * prior) / (len(z) + BORROWED_ROWS))

    def operator(self, coefficients: Array, intercept: Array) -> Additive:
        """What gives `matrix(rows) @ coefficients + intercept`."""
        curves = [
            Curve(
                basis.column,
                bool(basis.summary.column.levels),
                basis.summary.values,
                basis.values @ coefficients[span],
                basis.missing @ coefficients[span],
            )
            for basis, span in zip(self.bases, self.spans, strict=True)
            if coefficients[span].any()
        ]
        return Additive(curves, intercept)


def kernel_scaler(pool: Array, columns: list[Column]) -> Scaler:
    """For the kernel's features U: numbers as they are, standardised, and categories as indicators."""
    levels = [_frequent(v) if c.levels else [np.nan] for v, c in zip(pool.T, columns, strict=True)]
    owner = np.repeat(np.arange(len(columns)), [len(part) for part in levels])
    level = np.array([value for part in levels for value in part], np.float64)
    raw = indicators(pool[:, owner], level)
    count = np.maximum((~np.isnan(raw)).sum(axis=0), 1)
    centre = np.nansum(raw, axis=0) / count
    spread = np.sqrt(np.nansum((raw - centre) ** 2, axis=0) / count)
    return Scaler(owner, level, centre, np.where(np.isnan(level) & (spread > 0), spread, INDICATOR_SPREAD))


def _frequent(vector: Array) -> Array:
    distinct, counts = np.unique(vector[~np.isnan(vector)], return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:MAX_INDICATORS]]
