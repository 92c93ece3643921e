"""Sampling whole column maps, so that columns which look alike are told apart by their correlations.

A particle filter matches the columns one after another. Each particle keeps, for the source's Gaussian
copula of each class, the distribution of every source column given the columns that it has matched.
"""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.profile import Profile

NEW_COLUMNS = (1.0, 7.0)
"""The Beta prior of the share of columns that have no match."""
DEPENDENCE = 0.8
"""The weight of the correlations: the copula is only an approximation."""
TAIL = 15.0
"""Degrees of freedom of the Student distribution that keeps one odd row from deciding a match."""
MAX_CONDITIONS = 40
WORK = 60_000
"""Particles x rows x source columns."""


@dataclass(frozen=True)
class Choices:
    """The R readings of one column, with all the evidence that does not depend on other columns."""

    sources: Array  # [R]
    scores: Array  # [R]
    normal: Array  # [R, rows], normal scores; NaN is missing
    unmatched: float  # the score of "no match"


def sample_maps(
    choices: list[Choices],
    pairs: Array,
    classes: Array,
    weights: Array,
    profile: Profile,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Maps [M, columns], each entry a reading or -1, and their probabilities [M].

    `pairs` is as in `OwnEvidence`, `classes` gives each row's source class, and `weights` how much
    the row counts.
    """
    width = len(profile.sizes)
    particles = int(np.clip(WORK // (len(classes) * width * max(1, len(choices) / 20)), 8, 128))
    pooled = len(profile.covariances) < len(profile.means)
    present, group = np.unique(
        classes // (len(profile.means) - 1) if pooled else classes, return_inverse=True
    )
    prior_variance = np.einsum("gkk->kg", profile.covariances)[:, present]  # [K, G]
    prior_mean = profile.means[classes].T.astype(np.float32)  # [K, rows]
    weights = (DEPENDENCE * weights).astype(np.float32)

    maps, chances = np.full((1, len(choices)), -1), np.ones(1)
    taken: Array = np.zeros((1, width), bool)
    mean, variance = prior_mean[None], prior_variance[None]
    factors = np.zeros((1, 0, width, len(present)), np.float32)  # the rows of a Cholesky factor
    order = sorted(range(len(choices)), key=lambda j: -_certainty(choices[j]))
    for done, j in enumerate(order):
        choice = choices[j]
        ks = choice.sources
        if not len(ks):
            continue
        seen = ~np.isnan(choice.normal)
        normal = np.where(seen, choice.normal, 0).astype(np.float32)
        counted = seen * weights
        alone = _log_density(normal - prior_mean[ks], prior_variance[ks], group, counted)
        together = _log_density(normal - mean[:, ks], variance[:, ks], group, counted)
        count = taken.sum(axis=1, keepdims=True)
        new = (NEW_COLUMNS[0] + done - count) / (sum(NEW_COLUMNS) + done)
        scores = np.empty((len(maps), len(ks) + 1))
        scores[:, :-1] = choice.scores + together - alone + np.log((1 - new) / np.maximum(width - count, 1))
        scores[:, :-1][taken[:, ks]] = -np.inf
        own = np.logaddexp.reduce(pairs[j, order[:done]]) - np.log(done) if done else 0
        scores[:, -1:] = choice.unmatched + DEPENDENCE * own + np.log(new)
        scores += np.log(chances)[:, None]
        kept, chances = thin(np.exp(scores - scores.max()).ravel(), particles, rng)
        parent, pick = np.divmod(kept, len(ks) + 1)
        matched, each = pick < len(ks), np.arange(len(kept))
        maps, taken, mean, variance, factors = (a[parent] for a in (maps, taken, mean, variance, factors))
        maps[:, j] = pick = np.where(matched, pick, -1)
        k = ks[pick]
        taken[each[matched], k[matched]] = True
        if factors.shape[1] < MAX_CONDITIONS and seen.mean() > 0.5:
            spread = np.sqrt(variance[each, k])  # [M, G]
            factor = profile.covariances[present[None], k[:, None]].swapaxes(1, 2)
            factor = factor - np.einsum("mtkg,mtg->mkg", factors, factors[each, :, k])
            factor *= (matched[:, None] / spread)[:, None]
            surprise = seen[pick] * (normal[pick] - mean[each, k]) / spread[:, group]
            mean += factor[:, :, group] * surprise[:, None]
            variance = np.maximum(variance - factor**2, 0.01)
            factors = np.concatenate([factors, factor[:, None]], axis=1)
    return maps, chances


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


def _certainty(choice: Choices) -> float:
    scores = np.append(choice.scores, choice.unmatched)
    return float(np.exp(choice.scores - scores.max()).max(initial=0) / np.exp(scores - scores.max()).sum())


def _log_density(residual: Array, variance: Array, group: Array, weights: Array) -> Array:
    """[..., R], summed over rows, from residuals [..., R, rows] and variances [..., R, groups]."""
    scale = variance[..., group]
    terms = np.float32(TAIL + 1) * np.log1p(residual * residual / (np.float32(TAIL - 1) * scale)) + np.log(
        scale
    )
    density: Array = -0.5 * np.einsum("...rn,rn->...r", terms, weights)
    return density
