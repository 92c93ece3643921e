"""A new column's values in a few cells, and how well a source column's distribution explains the counts."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, ndtri, xlogy

from tabchameleon.records import Array
from tabchameleon.transfer.networks.distributions import centre_and_spread

BINS = 12
SAME, SHIFTED = range(2)
"""Along a last axis of 2: the population is the source's, or it has shifted."""
LEAST_SHARE = 2e-3
"""Added to each bin's expected share, so that one stray value rules nothing out."""


@dataclass(frozen=True)
class Histogram:
    """The column chooses its own bins, so that all source columns compete on the same counts."""

    distinct: Array
    mass: Array  # of each distinct value, in rows
    edges: Array  # [BINS + 1]
    counts: Array  # [BINS]
    rows: int
    centre: float
    spread: float

    @classmethod
    def of(cls, vector: Array, weights: Array) -> Self:
        seen = ~np.isnan(vector)
        present = vector[seen]
        distinct = np.unique(present)
        mass = np.bincount(np.searchsorted(distinct, present), weights[seen])
        up_to = mass.cumsum() / mass.sum()
        starts = np.arange(len(distinct))
        if len(distinct) > BINS:
            bins = ((up_to - mass / (2 * mass.sum())) * BINS).astype(int)
            starts = starts[np.append(True, bins[1:] != bins[:-1])]
        margin = (distinct[-1] - distinct[0]) / max(len(distinct) - 1, 1) / 2 or 0.5
        edges, counts = np.full(BINS + 1, distinct[-1] + margin), np.zeros(BINS)
        edges[0] = distinct[0] - margin
        edges[1 : len(starts)] = (distinct[starts[1:]] + distinct[starts[1:] - 1]) / 2
        counts[: len(starts)] = np.add.reduceat(mass, starts)
        return cls(distinct, mass, edges, counts, len(present), *centre_and_spread(distinct, up_to))

    def complexity(self, concentration: float) -> float:
        """What a column without a match pays for having to learn its histogram from the rows, as in BIC."""
        return (int(np.count_nonzero(self.counts)) - 1) / 2 * math.log1p(self.mass.sum() / concentration)

    def normal_scores(self, vector: Array) -> Array:
        middles = (self.mass.cumsum() - self.mass / 2) / self.mass.sum()
        scores: Array = ndtri(middles)[np.searchsorted(self.distinct[:-1], vector)]
        return scores


def goodness(counts: Array, shares: Array, concentrations: tuple[float, float]) -> Array:
    """[..., 2]: the Dirichlet-multinomial log-likelihood of counts [..., bins] around the expected shares.

    It is measured from what a true source would typically reach: the perfect fit, less half a nat a bin.
    """
    alpha = np.array(concentrations)
    rows, used = counts.sum(axis=-1, keepdims=True), (counts > 0).sum(axis=-1, keepdims=True)
    expected = ((shares + LEAST_SHARE) / (1 + LEAST_SHARE * used))[..., None, :] * alpha[:, None]
    fit = (gammaln(counts[..., None, :] + expected) - gammaln(expected)).sum(axis=-1)
    fit += gammaln(alpha) - gammaln(alpha + rows)
    perfect = xlogy(counts, counts).sum(axis=-1, keepdims=True) - xlogy(rows, rows)
    return np.asarray(fit - perfect + (used - 1) / 2)
