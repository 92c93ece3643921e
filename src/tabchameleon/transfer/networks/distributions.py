"""What a source's columns look like: alone, in each class, and beside one another."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import piecewise_linear
from tabchameleon.tables.columns import FEW_VALUES, Column
from tabchameleon.transfer.rows import balanced_weights

KNOTS = 64
"""Quantiles kept of a numeric column, and categories kept of a categorical one (the most frequent)."""
BINS = 12
SAMPLE_SIZES = 2.0 ** np.arange(1, 11, 0.5)
TRIMMED = np.linspace(0.05, 0.95, 19)
MAX_COVARIANCE_CELLS = 2_000_000

# Hand-set smoothing, so that no estimate from a small source is taken at its word.
ROWS_A_BIN, ROWS_A_ROW = 2.0, 0.03
"""A class's histogram is mixed with the overall one: this many rows for each bin, and for each real row."""
USUAL_VARIANCE, USUAL_ROWS = 0.7, 5
"""A covariance matrix is drawn towards this diagonal, as if by this many rows."""
POOLED_ROWS = 30
"""A class's is drawn towards the pooled one by this many rows, and two more for each column."""
JITTER = 0.02


@dataclass(frozen=True)
class Distributions:
    """K columns and S classes, each class with the same weight. Class S stands for "any class".

    The fields' names are keys in a prior's file.
    """

    sizes: Array  # [K], knots in use
    discrete: Array  # [K], whether the knots are a column's few values rather than its quantiles
    knots: Array  # [K, KNOTS]
    below: (
        Array  # [2, K, KNOTS, 2], share of rows under, and up to, a knot: classes balanced, and as they came
    )
    scores: Array  # [K, KNOTS], normal scores of the knots
    centre: Array  # [K]
    spread: Array  # [K]
    variety: Array  # [K, SAMPLE_SIZES], distinct values expected in a sample
    bins: Array  # [K, KNOTS], the bin of the values from a knot up to the next
    lift: Array  # [K, bins, S + 1], log p(bin | class) / p(bin)
    means: Array  # [S + 1, K], of normal scores
    covariances: Array  # [S + 1, K, K]; or [2, K, K], pooled over classes and overall, for a wide table

    @classmethod
    def learn(cls, values: Array, labels: Array, columns: list[Column]) -> Self:
        weights = balanced_weights(labels)
        margins = [_Margin.of(v, weights, bool(c.levels)) for v, c in zip(values.T, columns, strict=True)]
        lift = np.zeros((len(columns), max(m.bins.max() for m in margins) + 1, labels.max() + 2))
        normal = np.empty_like(values)
        for k, (margin, vector) in enumerate(zip(margins, values.T, strict=True)):
            seen, knots = ~np.isnan(vector), margin.knots[: margin.size]
            bins = margin.bins[_knot_below(knots, vector[seen])]
            lift[k, :, :-1] = _lift(bins, labels[seen], lift.shape[1], lift.shape[2] - 1)
            normal[:, k] = np.interp(vector, knots, margin.scores[: margin.size])
        means, covariances = _gaussians(normal, labels)
        return cls(
            sizes=np.array([margin.size for margin in margins]),
            discrete=np.array([margin.discrete for margin in margins]),
            knots=np.array([margin.knots for margin in margins]),
            below=np.ascontiguousarray(np.stack([margin.below for margin in margins], axis=1)),
            scores=np.array([margin.scores for margin in margins]),
            centre=np.array([margin.centre for margin in margins]),
            spread=np.array([margin.spread for margin in margins]),
            variety=np.array([margin.variety for margin in margins]),
            bins=np.array([margin.bins for margin in margins]),
            lift=lift,
            means=means,
            covariances=covariances,
        )

    @property
    def width(self) -> int:
        return len(self.sizes)

    @property
    def any_class(self) -> int:
        return len(self.means) - 1

    def levels(self, k: int) -> Array:
        return self.knots[k, : self.sizes[k]]

    def normal_scores(self, k: int, values: Array) -> Array:
        return piecewise_linear(values, self.levels(k), self.scores[k, : self.sizes[k]])

    def bin_of(self, k: int, values: Array) -> Array:
        found: Array = self.bins[k, _knot_below(self.levels(k), values)]
        return found

    def mixed(self, unbalanced: float) -> Array:
        """`below`, if a share `unbalanced` of the rows have their classes as they came."""
        return np.asarray(self.below[0] + unbalanced * (self.below[1] - self.below[0]))

    def share_below(self, k: int, values: Array, below: Array) -> Array:
        """The distribution function. `below` is from `mixed`."""
        knots = self.levels(k)
        step = (knots[1:] - knots[:-1]).min(initial=1.0) / 4
        shares: Array = np.interp(
            values, (knots[:, None] + (-step, step)).ravel(), below[k, : len(knots)].ravel()
        )
        return shares


def centre_and_spread(distinct: Array, up_to: Array) -> tuple[float, float]:
    """Mean and standard deviation of the central quantiles, given the distribution function."""
    quantiles = distinct[np.searchsorted(up_to, TRIMMED - 1e-9)]
    centre = float(quantiles.sum()) / len(quantiles)
    if quantiles[0] == quantiles[-1]:
        return centre, float(distinct[-1] - distinct[0]) / 4 or 1.0
    return centre, float(np.square(quantiles - centre).sum() / len(quantiles)) ** 0.5 or 1.0


def _knot_below(knots: Array, values: Array) -> Array:
    return np.searchsorted(knots[1:], values, side="right")


@dataclass(frozen=True)
class _Margin:
    """One column's entries in `Distributions`, padded to KNOTS."""

    size: int
    discrete: bool
    knots: Array
    below: Array
    scores: Array
    centre: float
    spread: float
    variety: Array
    bins: Array

    @classmethod
    def of(cls, vector: Array, weights: Array, categorical: bool) -> Self:
        seen = ~np.isnan(vector)
        distinct, codes, counts = np.unique(vector[seen], return_inverse=True, return_counts=True)
        mass: Array = np.stack([np.bincount(codes, weights[seen]), counts])
        mass = mass / mass.sum(axis=1, keepdims=True)
        up_to = mass.cumsum(axis=1)
        kept = _knots(mass[0], categorical)
        middle = (up_to[0] - mass[0] / 2)[kept]
        discrete = categorical or len(distinct) <= FEW_VALUES
        bins = (
            np.arange(len(kept))
            if discrete
            else np.unique((middle * BINS).astype(int), return_inverse=True)[1]
        )
        # A value met once stands for a stretch of values that a new sample would not repeat.
        repeated = mass[0, counts > 1]
        variety = (1 - (1 - repeated) ** SAMPLE_SIZES[:, None]).sum(axis=1) + (
            1 - repeated.sum()
        ) * SAMPLE_SIZES
        padded = np.minimum(np.arange(KNOTS), len(kept) - 1)
        centre, spread = centre_and_spread(distinct, up_to[0])
        return cls(
            size=len(kept),
            discrete=discrete,
            knots=distinct[kept][padded],
            below=np.stack([up_to - mass, up_to], axis=2)[:, kept[padded]],
            scores=ndtri(middle.clip(1e-3, 1 - 1e-3))[padded],
            centre=centre,
            spread=spread,
            variety=variety,
            bins=bins[padded],
        )


def _knots(mass: Array, categorical: bool) -> Array:
    """Which of a column's distinct values are kept."""
    if len(mass) <= KNOTS:
        return np.arange(len(mass))
    if categorical:
        return np.sort(np.argsort(-mass, kind="stable")[:KNOTS])
    shares = (1 - np.cos(np.linspace(0, np.pi, KNOTS))) / 2  # closer in the tails, where values are far apart
    return np.unique(np.searchsorted(mass.cumsum(), shares).clip(max=len(mass) - 1))


def _lift(bins: Array, labels: Array, width: int, classes: int) -> Array:
    counts = np.bincount(bins * classes + labels, minlength=width * classes).reshape(width, classes)
    rows = counts.sum(axis=0)
    overall = (counts / np.maximum(rows, 1)).mean(axis=1, keepdims=True) + 1e-9
    smoothing = ROWS_A_BIN * (bins.max() + 1) + ROWS_A_ROW * rows
    shares = (counts + smoothing * overall) / (rows + smoothing)
    lift: Array = np.log(shares / shares.mean(axis=1, keepdims=True))
    return lift


def _gaussians(normal: Array, labels: Array) -> tuple[Array, Array]:
    """Means and covariances of each class, drawn towards those of all classes when rows are few."""
    width, groups = normal.shape[1], [labels == label for label in range(labels.max() + 1)]
    seen, filled = (~np.isnan(normal)).astype(np.float64), np.nan_to_num(normal)
    means = np.array([filled[rows].sum(axis=0) / (seen[rows].sum(axis=0) + 1) for rows in groups])
    means = np.vstack([means, means.mean(axis=0)])

    def scatter(centred: Array, present: Array, weights: Array, towards: Array, strength: float) -> Array:
        products = (centred * weights[:, None]).T @ centred + strength * towards
        # Normalised by each column's own rows, so columns seldom seen together count as nearly independent.
        scale = np.sqrt(weights @ present + strength)
        covariance: Array = products / scale / scale[:, None]
        return covariance + JITTER * np.eye(width)

    within, diagonal = (filled - means[labels]) * seen, USUAL_VARIANCE * np.eye(width)
    balanced = balanced_weights(labels)
    pooled = scatter(within, seen, balanced, diagonal, USUAL_ROWS)
    overall = scatter((filled - means[-1]) * seen, seen, balanced, diagonal, USUAL_ROWS)
    if len(groups) * width**2 > MAX_COVARIANCE_CELLS:
        return means, np.array([pooled, overall], np.float32)
    each = [
        scatter(within[rows], seen[rows], np.ones(rows.sum()), pooled, POOLED_ROWS + 2 * width)
        for rows in groups
    ]
    return means, np.array([*each, overall], np.float32)
