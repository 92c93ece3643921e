"""Z: a site's columns as features that mean the same at any site, in any unit. It needs no labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.lookup import interpolate
from tabchameleon.transfer.summary import ColumnSummary, Summary, correlations_of

CURVES = 6
MAX_FEATURES = 1000
"""Time grows with their cube. A wide table loses its curves, and then its least telling columns."""
CURVED_FEATURES = 400
CORRELATED_ROWS = 2000


@dataclass(frozen=True)
class Block:
    """The features of one column, as functions of its bins."""

    column: int
    summary: ColumnSummary
    basis: Array  # [bins, features], each with mean 0
    shares: Array  # [features], of the column's prior variance
    curved: Array  # bool [features]

    @classmethod
    def of(cls, column: int, summary: ColumnSummary, curves: int, curve_share: float) -> Self:
        bins, slope = len(summary.values), summary.scores[:, None]
        if bins <= 2:
            return cls(column, summary, slope, np.ones(1), np.zeros(1, bool))
        if summary.column.levels:
            # One indicator for each level, scaled together, so that every level's effect has one prior.
            indicators = (np.eye(bins) - summary.shares) / np.sqrt(1 - summary.shares @ summary.shares)
            basis = indicators if summary.positions is None else np.hstack([slope, indicators])
            shares = np.ones(bins) if summary.positions is None else np.append(0.5, np.full(bins, 0.5))
            return cls(column, summary, basis, shares, np.zeros(len(shares), bool))
        order = np.arange(1, min(curves, bins - 2) + 1)
        # The first cosine is nearly the slope, so the curves begin with the second.
        cosines = np.cos(np.pi * summary.ranks.mean(axis=1)[:, None] * (order + 1))
        root = np.sqrt(summary.shares)[:, None]
        orthogonal = np.linalg.qr(root * np.hstack([np.ones_like(slope), slope, cosines]))[0] / root
        basis, shares = np.hstack([slope, orthogonal[:, 2:]]), np.append(1, curve_share / order)
        return cls(column, summary, basis, shares, np.arange(len(shares)) > 0)

    @cached_property
    def covariance(self) -> Array:
        return np.asarray((self.basis.T * self.summary.shares) @ self.basis)


@dataclass(frozen=True)
class Design:
    blocks: list[Block]

    @classmethod
    def of(cls, summary: Summary, importance: Array, curve_share: float) -> Self:
        """`importance` [columns] decides which get room in a wide table."""
        blocks, features = [], 0
        room_for_curves = CURVED_FEATURES - len(summary.columns) if curve_share else 0
        for j in np.argsort(-importance, kind="stable").tolist():
            if features >= MAX_FEATURES:
                break
            block = Block.of(j, summary.columns[j], CURVES * (room_for_curves > 0), curve_share)
            room_for_curves -= int(block.curved.sum())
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
        """Z [rows, features]. A missing value is 0, the mean."""
        return np.hstack(
            [
                interpolate(b.summary.values, b.basis, values[:, b.column], bool(b.summary.column.levels))
                for b in self.blocks
            ]
        )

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
