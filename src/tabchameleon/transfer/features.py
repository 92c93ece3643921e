"""Z: a site's columns as features that mean the same at any site, in any unit. It needs no labels."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import interpolate
from tabchameleon.transfer.settings import EffectSettings
from tabchameleon.transfer.summary import ColumnSummary, Summary, correlations_of

CURVES = 6
MAX_FEATURES = 1000
"""Time grows with their cube. A wide table loses its curves, and then its least telling columns."""
CURVED_FEATURES = 400
CORRELATED_ROWS = 2000
LEAST_GAP = 0.03
"""A column that lacks a smaller share of its values gets no feature for that."""


class Kind(IntEnum):
    """Of a feature."""

    MAIN = 0  # a slope, or a category's indicator
    CURVE = 1
    GAP = 2  # whether the value is missing


@dataclass(frozen=True)
class Block:
    """The features of one column, as functions of its bins."""

    column: int
    summary: ColumnSummary
    basis: Array  # [bins, features], each with mean 0
    shares: Array  # [features], of the column's prior variance
    kinds: Array  # [features]
    missing: Array  # [features] of a missing value

    @classmethod
    def of(cls, column: int, summary: ColumnSummary, curves: int, settings: EffectSettings) -> Self:
        basis, shares, curved = _basis(summary, curves, settings.curve_share)
        kinds, missing = np.where(curved, Kind.CURVE, Kind.MAIN), np.zeros(len(shares))
        if not (settings.gap_share and LEAST_GAP < summary.missing < 1 - LEAST_GAP):
            return cls(column, summary, basis, shares, kinds, missing)
        # That a test was not ordered, or a question not answered, can say as much as the value would have.
        root_odds = np.sqrt(summary.missing / (1 - summary.missing))
        return cls(
            column,
            summary,
            np.column_stack([basis, np.full(len(basis), -root_odds)]),
            np.append(shares, settings.gap_share),
            np.append(kinds, Kind.GAP),
            np.append(missing, 1 / root_odds),
        )

    @cached_property
    def covariance(self) -> Array:
        covariance: Array = (self.basis.T * self.summary.shares) @ self.basis
        gap = np.flatnonzero(self.kinds == Kind.GAP)
        covariance[gap, gap] = 1
        return covariance

    def features(self, values: Array) -> Array:
        categorical = bool(self.summary.column.levels)
        return interpolate(self.summary.values, self.basis, values[:, self.column], categorical, self.missing)


def _basis(summary: ColumnSummary, curves: int, curve_share: float) -> tuple[Array, Array, Array]:
    """The features of the values that are there, their shares of the prior, and which are curves."""
    bins, slope = len(summary.values), summary.scores[:, None]
    if bins <= 2:
        return slope, np.ones(1), np.zeros(1, bool)
    if summary.column.levels:
        # One indicator for each level, scaled together, so that every level's effect has one prior.
        indicators = (np.eye(bins) - summary.shares) / np.sqrt(1 - summary.shares @ summary.shares)
        basis = indicators if summary.positions is None else np.hstack([slope, indicators])
        shares = np.ones(bins) if summary.positions is None else np.full(1 + bins, 0.5)
        return basis, shares, np.zeros(len(shares), bool)
    order = np.arange(1, min(curves, bins - 2) + 1)
    # The first cosine is nearly the slope, so the curves begin with the second.
    cosines = np.cos(np.pi * summary.ranks.mean(axis=1)[:, None] * (order + 1))
    root = np.sqrt(summary.shares)[:, None]
    orthogonal = np.linalg.qr(root * np.hstack([np.ones_like(slope), slope, cosines]))[0] / root
    shares = np.append(1, curve_share / order)
    return np.hstack([slope, orthogonal[:, 2:]]), shares, np.arange(len(shares)) > 0


@dataclass(frozen=True)
class Design:
    blocks: list[Block]

    @classmethod
    def of(cls, summary: Summary, importance: Array, settings: EffectSettings) -> Self:
        """`importance` [columns] decides which get room in a wide table."""
        blocks, features = [], 0
        room_for_curves = CURVED_FEATURES - len(summary.columns) if settings.curve_share else 0
        for j in np.argsort(-importance, kind="stable").tolist():
            if features >= MAX_FEATURES:
                break
            block = Block.of(j, summary.columns[j], CURVES * (room_for_curves > 0), settings)
            room_for_curves -= int((block.kinds == Kind.CURVE).sum())
            features += len(block.shares)
            blocks.append(block)
        return cls(sorted(blocks, key=lambda block: block.column))

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([len(block.shares) for block in self.blocks]).tolist()
        return [slice(end - len(block.shares), end) for block, end in zip(self.blocks, ends, strict=True)]

    @property
    def size(self) -> int:
        return int(self.spans[-1].stop)

    def matrix(self, values: Array) -> Array:
        """Z [rows, features]. A missing value is 0, the mean, in all but its column's gap feature."""
        return np.hstack([block.features(values) for block in self.blocks])

    def covariance(self, pool: Array, borrowed: Array, borrowed_rows: float) -> Array:
        """S: from the site's rows, and for as long as they are few, from the sources.

        `borrowed` [columns, columns] has the sources' correlations between the columns' scores.
        """
        prior = np.zeros((self.size, self.size))
        with_slope = [index for index, block in enumerate(self.blocks) if block.summary.scores.any()]
        slopes, columns = (
            [self.spans[i].start for i in with_slope],
            [self.blocks[i].column for i in with_slope],
        )
        prior[np.ix_(slopes, slopes)] = borrowed[np.ix_(columns, columns)]
        for block, span in zip(self.blocks, self.spans, strict=True):
            prior[span, span] = block.covariance
        z, spread = self.matrix(pool[:CORRELATED_ROWS]), np.sqrt(prior.diagonal())
        own = correlations_of(z) * np.outer(spread, spread)
        return np.asarray((len(z) * own + borrowed_rows * prior) / (len(z) + borrowed_rows))
