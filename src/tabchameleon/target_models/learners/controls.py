"""Predictors that are not meta-trained: each reads one episode's support, in the space of the inputs."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from tabchameleon.records import Array
from tabchameleon.target_models.episodes.sinusoids import HIGHEST, LOWEST

Classifier = Literal["centroid", "kernel", "qda"]

KERNEL_WIDTH = 0.5
RIDGE = 1e-6
"""Added to QDA's variances, since a class can be a needle in the plane."""
GRID = (25, 64, 64)
"""Values of a, b and c that the Bayes predictor sums over. With ten points and noise of 0.5, a step is at
most about two standard deviations of the posterior. A much sharper posterior would need more."""
NEGLIGIBLE = -60.0
"""A log weight. Below it, `exp` would give subnormal floats, which are slow."""


def _centroid(offsets: Array, support: Array) -> Array:
    return np.asarray(-np.square(offsets).sum(axis=-1))


def _kernel(offsets: Array, support: Array) -> Array:
    distances = np.square(offsets[:, :, None] - support[:, None]).sum(axis=-1)
    return np.asarray(np.logaddexp.reduce(-distances / (2 * KERNEL_WIDTH**2), axis=-1))


def _qda(offsets: Array, support: Array) -> Array:
    covariance = support.mT @ support / (support.shape[1] - 1) + RIDGE * np.eye(support.shape[2])
    mahalanobis = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=-1)
    return np.asarray(-mahalanobis - np.linalg.slogdet(covariance)[1][:, None])


SCORES: dict[Classifier, Callable[[Array, Array], Array]] = {
    "centroid": _centroid,
    "kernel": _kernel,
    "qda": _qda,
}
"""[ways, Q], from the queries [ways, Q, D] and the support [ways, shots, D], less each class's centroid."""


def classify(classifier: Classifier, support: Array, query: Array) -> Array:
    """Labels [Q] of one episode's `query` [Q, D], from its `support` [ways, shots, D]."""
    centroids = support.mean(axis=1, keepdims=True)
    return np.asarray(SCORES[classifier](query - centroids, support - centroids).argmax(axis=0))


def nearest_value(support: Array, values: Array, query: Array) -> Array:
    """[Q]: for each of `query` [Q], the value of the nearest of `support` [N]."""
    return np.asarray(values[np.abs(query[:, None] - support).argmin(axis=1)])


class SinusoidPosterior:
    """The Bayes predictor: the posterior mean of a sin(b x - c), under the prior that draws the episodes.

    For a fixed b the function is u sin(b x) + v cos(b x), with u = a cos c and v = -a sin c. So the
    log-likelihood is a quadratic in (u, v), and one matrix product gives it on the whole grid.
    """

    def __init__(self, noise: float) -> None:
        a, self._frequencies, c = (
            low + (high - low) * (np.arange(count) + 0.5) / count
            for low, high, count in zip(LOWEST, HIGHEST, GRID, strict=True)
        )
        u, v = np.outer(a, np.cos(c)).ravel(), -np.outer(a, np.sin(c)).ravel()
        self._pairs = np.stack([u, v], axis=1).astype(np.float32)
        terms = np.stack([u, v, -u * u / 2, -u * v / 2, -v * u / 2, -v * v / 2])
        self._terms = (terms / noise**2).astype(np.float32)

    def _waves(self, inputs: Array) -> Array:
        """[frequencies, 2, inputs]."""
        angles = np.outer(self._frequencies, inputs)
        return np.stack([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32)

    def mean(self, support: Array, values: Array, query: Array) -> Array:
        """[Q] at `query` [Q], given the `values` [N] at `support` [N]."""
        waves = self._waves(support)
        log_likelihood = np.hstack([waves @ values, (waves @ waves.mT).reshape(-1, 4)]) @ self._terms
        weights = np.exp(np.maximum(log_likelihood - log_likelihood.max(), NEGLIGIBLE))
        return np.asarray(np.einsum("bk,bkq->q", weights @ self._pairs, self._waves(query)) / weights.sum())
