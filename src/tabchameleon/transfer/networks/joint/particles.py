"""Sampling whole column maps, so that columns which look alike are told apart by their correlations.

A particle filter matches the columns one after another. Each particle keeps, for the source's Gaussian
copula of each class, the distribution of every source column given the columns that it has matched.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.networks.distributions import Distributions
from tabchameleon.transfer.settings import JointSettings

MAX_CONDITIONS = 40
WORK = 60_000
"""Particles x rows x source columns."""
LEAST_PARTICLES, MAX_PARTICLES = 8, 128
LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class Choice:
    """The R candidates of one column, with all the evidence that does not depend on other columns."""

    sources: Array  # [R]
    evidence: Array  # [R]
    normal: Array  # [R, rows], normal scores; NaN is missing
    unmatched: float  # the evidence for no match

    @property
    def certainty(self) -> float:
        everything = np.append(self.evidence, self.unmatched)
        odds = np.exp(everything - everything.max())
        return float(odds[:-1].max(initial=0) / odds.sum())


@dataclass(frozen=True)
class Copula:
    """The source's Gaussians for the rows at hand, conditioned on each particle's matches so far."""

    covariances: Array  # [G, K, K], of the groups of rows that are present
    group: Array  # [rows]
    mean: Array  # [M, K, rows]
    variance: Array  # [M, K, G]
    factors: Array  # [M, conditions, K, G], the rows of a Cholesky factor

    @classmethod
    def of(cls, source: Distributions, classes: Array) -> Self:
        pooled = len(source.covariances) < len(source.means)
        present, group = np.unique(classes // source.any_class if pooled else classes, return_inverse=True)
        covariances = source.covariances[present]
        mean, variance = source.means[classes].T.astype(np.float32), np.einsum("gkk->kg", covariances)
        factors = np.zeros((1, 0, source.width, len(present)), np.float32)
        return cls(covariances, group, mean[None], variance[None], factors)

    def take(self, particles: Array) -> "Copula":
        mean, variance, factors = self.mean[particles], self.variance[particles], self.factors[particles]
        return Copula(self.covariances, self.group, mean, variance, factors)

    def log_density(self, ks: Array, normal: Array, weights: Array, tail: float) -> Array:
        """[M, R]: of each candidate's normal scores [R, rows] under Student's t, summed over the rows."""
        residual, scale = normal - self.mean[:, ks], self.variance[:, ks][..., self.group]
        terms = np.float32(tail + 1) * np.log1p(residual * residual / (np.float32(tail - 1) * scale))
        return np.asarray(-0.5 * np.einsum("mrn,rn->mr", terms + np.log(scale), weights))

    def given(self, k: Array, matched: Array, normal: Array, seen: Array) -> "Copula":
        """Each particle that is `matched` learns that its source column `k` has these scores [M, rows]."""
        each = np.arange(len(k))
        spread = np.sqrt(self.variance[each, k])  # [M, G]
        factor = self.covariances[:, k].transpose(1, 2, 0)
        factor = factor - np.einsum("mtkg,mtg->mkg", self.factors, self.factors[each, :, k])
        factor *= (matched[:, None] / spread)[:, None]
        surprise = seen * (normal - self.mean[each, k]) / spread[:, self.group]
        return Copula(
            self.covariances,
            self.group,
            self.mean + factor[:, :, self.group] * surprise[:, None],
            np.maximum(self.variance - factor**2, LEAST_VARIANCE),
            np.concatenate([self.factors, factor[:, None]], axis=1),
        )


def sample_maps(
    choices: list[Choice],
    own_pairs: Array,
    copula: Copula,
    weights: Array,
    settings: JointSettings,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Maps [M, columns], each entry a candidate or -1, and their probabilities [M].

    `own_pairs` is as in `OwnEvidence`, and `weights` is how much each row counts.
    """
    width, unconditioned = copula.mean.shape[1], copula
    work = len(weights) * width * max(1, len(choices) / 20)
    particles = int(np.clip(WORK // work, LEAST_PARTICLES, MAX_PARTICLES))
    weights = (settings.dependence * weights).astype(np.float32)
    maps, probabilities = np.full((1, len(choices)), -1), np.ones(1)
    taken: Array = np.zeros((1, width), bool)
    order = sorted(range(len(choices)), key=lambda j: -choices[j].certainty)
    for done, j in enumerate(order):
        choice, ks = choices[j], choices[j].sources
        if not len(ks):
            continue
        seen = ~np.isnan(choice.normal)
        normal = np.where(seen, choice.normal, 0).astype(np.float32)
        dependence = copula.log_density(ks, normal, seen * weights, settings.tail)
        dependence -= unconditioned.log_density(ks, normal, seen * weights, settings.tail)
        own = np.logaddexp.reduce(own_pairs[j, order[:done]]) - np.log(done) if done else 0

        count = taken.sum(axis=1, keepdims=True)
        new = (settings.new_columns[0] + done - count) / (sum(settings.new_columns) + done)
        matched = choice.evidence + dependence + np.log((1 - new) / np.maximum(width - count, 1))
        unmatched = choice.unmatched + settings.dependence * own + np.log(new)
        scores = (
            np.hstack([np.where(taken[:, ks], -np.inf, matched), unmatched]) + np.log(probabilities)[:, None]
        )

        kept, probabilities = thin(np.exp(scores - scores.max()).ravel(), particles, rng)
        parent, pick = np.divmod(kept, len(ks) + 1)
        maps, taken, copula = maps[parent], taken[parent], copula.take(parent)
        maps[:, j] = pick = np.where(pick < len(ks), pick, -1)
        taken[np.flatnonzero(pick >= 0), ks[pick[pick >= 0]]] = True
        if copula.factors.shape[1] < MAX_CONDITIONS and seen.mean() > 0.5:
            copula = copula.given(ks[pick], pick >= 0, normal[pick], seen[pick])
    return maps, probabilities


def thin(weights: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """At most `size` distinct indices, and probabilities that keep weighted means unbiased.

    Heavy entries are all kept and light ones are sampled (Fearnhead and Clifford, 2003).
    """
    kept = np.flatnonzero(weights > 1e-5 * weights.max())
    weights = weights[kept]
    if len(kept) > size:
        ordered = np.sort(weights)[::-1]
        threshold = (ordered[::-1].cumsum()[::-1][:size] / np.arange(size, 0, -1)).min()
        reach = np.floor(np.minimum(weights / threshold, 1).cumsum() + rng.random())
        drawn = np.diff(reach, prepend=0) > 0
        kept, weights = kept[drawn], np.maximum(weights[drawn], threshold)
    return kept, weights / weights.sum()
