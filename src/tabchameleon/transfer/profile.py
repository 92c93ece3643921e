"""What the source columns look like: alone, in each class, and beside one another."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from tabchameleon.records import Array
from tabchameleon.transfer.columns import FEW_VALUES, Column
from tabchameleon.transfer.schema import balanced_weights

KNOTS = 64
"""Quantiles kept of a numeric column, and categories kept of a categorical one (the most frequent)."""
BINS = 12
SAMPLE_SIZES = 2.0 ** np.arange(1, 11, 0.5)
TRIMMED = np.linspace(0.05, 0.95, 19)
MAX_COVARIANCE_CELLS = 2_000_000


@dataclass(frozen=True)
class Profile:
    """K columns and S classes, each class with the same weight. Class S stands for "any class"."""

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
    def learn(cls, values: Array, labels: Array, within: Array, columns: list[Column]) -> Self:
        """`within` weighs the rows of a class against one another."""
        within = within * (np.bincount(labels) / np.bincount(labels, within))[labels]
        weights = balanced_weights(labels, within)
        parts = [_summarise(v, weights, bool(c.levels)) for v, c in zip(values.T, columns, strict=True)]
        sizes, discrete, knots, below, scores, centre, spread, variety, bins = map(
            np.array, zip(*parts, strict=True)
        )
        lift = np.zeros((len(columns), bins.max() + 1, labels.max() + 2))
        normal = np.empty_like(values)
        for k, vector in enumerate(values.T):
            seen = ~np.isnan(vector)
            found = bins[k, _knot_below(knots[k, : sizes[k]], vector[seen])]
            lift[k, :, :-1] = _lift(found, labels[seen], within[seen], lift.shape[1], lift.shape[2] - 1)
            normal[:, k] = np.interp(vector, knots[k, : sizes[k]], scores[k, : sizes[k]])
        summaries = (
            sizes,
            discrete,
            knots,
            below.swapaxes(0, 1),
            scores,
            centre,
            spread,
            variety,
            bins,
            lift,
        )
        return cls(*summaries, *_gaussians(normal, labels, within))

    def levels(self, k: int) -> Array:
        return self.knots[k, : self.sizes[k]]

    def normal_scores(self, k: int, values: Array) -> Array:
        scores: Array = np.interp(values, self.levels(k), self.scores[k, : self.sizes[k]])
        return scores

    def bin_of(self, k: int, values: Array) -> Array:
        found: Array = self.bins[k, _knot_below(self.levels(k), values)]
        return found

    def share_below(self, k: int, values: Array, unbalanced: float) -> Array:
        """The distribution function, with the classes as they came for a share `unbalanced` of the rows."""
        knots = self.levels(k)
        below = self.below[:, k, : len(knots)]
        step = (knots[1:] - knots[:-1]).min(initial=1.0) / 4
        shares: Array = np.interp(
            values,
            (knots[:, None] + (-step, step)).ravel(),
            (below[0] + unbalanced * (below[1] - below[0])).ravel(),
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


def _summarise(vector: Array, weights: Array, categorical: bool) -> tuple[object, ...]:
    seen = ~np.isnan(vector)
    distinct, codes = np.unique(vector[seen], return_inverse=True)
    mass: Array = np.stack([np.bincount(codes, weights[seen]), np.bincount(codes)])
    mass = mass / mass.sum(axis=1, keepdims=True)
    up_to = mass.cumsum(axis=1)
    if len(distinct) <= KNOTS:
        kept = np.arange(len(distinct))
    elif categorical:
        kept = np.sort(np.argsort(-mass[0], kind="stable")[:KNOTS])
    else:  # closer together in the tails, where values are far apart
        shares = (1 - np.cos(np.linspace(0, np.pi, KNOTS))) / 2
        kept = np.unique(np.searchsorted(up_to[0], shares).clip(max=len(distinct) - 1))
    middle = (up_to[0] - mass[0] / 2)[kept]
    discrete = categorical or len(distinct) <= FEW_VALUES
    bins = (
        np.arange(len(kept)) if discrete else np.unique((middle * BINS).astype(int), return_inverse=True)[1]
    )
    # A value met once stands for a stretch of values that a new sample would not repeat.
    repeated = mass[0, np.bincount(codes) > 1]
    variety = (1 - (1 - repeated) ** SAMPLE_SIZES[:, None]).sum(axis=1) + (1 - repeated.sum()) * SAMPLE_SIZES
    padded = np.minimum(np.arange(KNOTS), len(kept) - 1)
    return (
        len(kept),
        discrete,
        distinct[kept][padded],
        np.stack([up_to - mass, up_to], axis=2)[:, kept[padded]],
        ndtri(middle.clip(1e-3, 1 - 1e-3))[padded],
        *centre_and_spread(distinct, up_to[0]),
        variety,
        bins[padded],
    )


def _lift(bins: Array, labels: Array, weights: Array, width: int, classes: int) -> Array:
    counts = np.bincount(bins * classes + labels, weights, width * classes).reshape(width, classes)
    overall = (counts / np.maximum(counts.sum(axis=0), 1)).mean(axis=1, keepdims=True) + 1e-9
    smoothing = 2.0 * (bins.max() + 1) + 0.03 * counts.sum(axis=0)
    shares = (counts + smoothing * overall) / (counts.sum(axis=0) + smoothing)
    lift: Array = np.log(shares / shares.mean(axis=1, keepdims=True))
    return lift


def _gaussians(normal: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """Means and covariances of each class, drawn towards those of all classes when rows are few."""
    width, groups = normal.shape[1], [labels == label for label in range(labels.max() + 1)]
    seen = (~np.isnan(normal)).astype(np.float64)
    filled = np.nan_to_num(normal)
    means = np.array([weights[rows] @ filled[rows] / (weights[rows] @ seen[rows] + 1) for rows in groups])
    means = np.vstack([means, means.mean(axis=0)])

    def scatter(centred: Array, present: Array, weight: Array, towards: Array, strength: float) -> Array:
        products = (centred * weight[:, None]).T @ centred + strength * towards
        # Normalised by each column's own rows, so columns seldom seen together count as nearly independent.
        scale = np.sqrt(weight @ present + strength)
        covariance: Array = products / scale / scale[:, None]
        return covariance + 0.02 * np.eye(width)

    within, diagonal = (filled - means[labels]) * seen, np.eye(width) * 0.7
    balanced = balanced_weights(labels, weights)
    pooled = scatter(within, seen, balanced, diagonal, 5)
    overall = scatter((filled - means[-1]) * seen, seen, balanced, diagonal, 5)
    if len(groups) * width**2 > MAX_COVARIANCE_CELLS:
        return means, np.array([pooled, overall], np.float32)
    each = [scatter(within[rows], seen[rows], weights[rows], pooled, 30 + 2 * width) for rows in groups]
    return means, np.array([*each, overall], np.float32)
