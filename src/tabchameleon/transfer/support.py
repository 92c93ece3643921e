"""Models of the labelled rows alone: kernel ridge regressions, cross-validated in closed form."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.spatial.distance import cdist

from tabchameleon.records import Array
from tabchameleon.transfer.columns import Column
from tabchameleon.transfer.schema import balanced_weights, even_subset, turns

MAX_ANCHORS = 600
MAX_INDICATORS = 64
FOLDS = 10


@dataclass(frozen=True)
class Kernel:
    """A linear kernel plus a Laplace kernel, which is what a forest of random trees tends to."""

    linear: float
    decay: float  # of the Laplace kernel; 0 leaves it out
    noise: float
    focus: float  # how much more the features that go with the targets weigh


KERNELS = (
    Kernel(linear=0.4, decay=0.67, noise=1.5, focus=0.2),  # for noisy labels
    Kernel(linear=0.1, decay=2.0, noise=0.1, focus=1.0),  # for crisp, curved boundaries
    Kernel(linear=1.0, decay=0.0, noise=0.3, focus=0.0),  # for straight ones
)
CORRECTION = Kernel(linear=0.3, decay=1.67, noise=0.2, focus=0.5)


@dataclass(frozen=True)
class Scaler:
    """Columns as D features: numbers standardised, categories as indicators, missing as the mean."""

    owner: Array  # [D], the column of each feature
    level: Array  # [D], the category that it indicates; NaN for a number
    centre: Array
    spread: Array

    @classmethod
    def learn(cls, values: Array, columns: list[Column]) -> Self:
        levels = [_frequent(v) if c.levels else [np.nan] for v, c in zip(values.T, columns, strict=True)]
        owner = np.repeat(np.arange(len(columns)), [len(part) for part in levels])
        level = np.array([value for part in levels for value in part], np.float64)
        raw = _expand(values, owner, level)
        count = np.maximum((~np.isnan(raw)).sum(axis=0), 1)
        centre = np.nansum(raw, axis=0) / count
        spread = np.sqrt(np.nansum((raw - centre) ** 2, axis=0) / count)
        return cls(owner, level, centre, np.where(np.isnan(level) & (spread > 0), spread, 0.6))

    def apply(self, values: Array) -> Array:
        scaled = (_expand(values, self.owner, self.level) - self.centre) / self.spread
        scaled[np.isnan(scaled)] = 0
        features: Array = 2 * np.arcsinh(scaled.clip(-8, 8) / 2)  # tames outliers
        return features


@dataclass(frozen=True)
class Ridge:
    slopes: Array  # [D], each feature's weight in the linear kernel
    decays: Array  # [D], and in the Laplace kernel
    coefficients: Array  # [anchors, C]

    @classmethod
    def learn(
        cls, kernel: Kernel, features: Array, targets: Array, labels: Array, emphasis: Array | float = 1.0
    ) -> tuple[Self, Array]:
        """The model, and what it predicts for each row when that row is held out."""
        centred = targets - targets.mean(axis=0)
        fit = ((features.T @ centred) ** 2).sum(axis=1) / (
            (features**2).sum(axis=0) * (centred**2).sum() + 1e-12
        )
        relevance = emphasis * (1 + kernel.focus * fit * len(features))
        relevance /= relevance.sum()
        # Averages over many features vary little from row to row, so they are stretched.
        breadth = 0.25 / (relevance @ relevance or 1)
        ridge = cls(
            kernel.linear * breadth**0.5 * relevance, kernel.decay * breadth**0.25 * relevance, targets
        )
        solve = _exact if len(features) <= MAX_ANCHORS else _low_rank
        coefficients, held_out = solve(
            ridge, features, targets, labels, kernel.noise / balanced_weights(labels)
        )
        return replace(ridge, coefficients=coefficients), held_out

    def similarity(self, features: Array, anchors: Array) -> Array:
        similarity: Array = features @ (anchors * self.slopes).T
        if self.decays.any():
            similarity += np.exp(-cdist(features * self.decays, anchors * self.decays, "cityblock"))
        return similarity

    def predict(self, features: Array, anchors: Array) -> Array:
        scores: Array = self.similarity(features, anchors) @ self.coefficients
        return scores


def anchors_of(features: Array, labels: Array) -> Array:
    """The rows that a model keeps, to compare new rows with."""
    return features[even_subset(labels, MAX_ANCHORS)]


def _frequent(vector: Array) -> Array:
    distinct, counts = np.unique(vector[~np.isnan(vector)], return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:MAX_INDICATORS]]


def _expand(values: Array, owner: Array, level: Array) -> Array:
    raw = values[:, owner]
    return np.where(np.isnan(level) | np.isnan(raw), raw, raw == level)


def _exact(ridge: Ridge, features: Array, targets: Array, labels: Array, noise: Array) -> tuple[Array, Array]:
    factor, _ = lapack.dpotrf(ridge.similarity(features, features) + np.diag(noise), lower=True)
    root, _ = lapack.dtrtri(factor, lower=True)
    inverse = root.T @ root
    coefficients = inverse @ targets
    # Folds take a row of every class: leaving out one row alone would tilt the rest against its class.
    fold, held_out = turns(labels) % FOLDS, targets.copy()
    for number in range(fold.max() + 1):
        rows = np.flatnonzero(fold == number)
        held_out[rows] -= lapack.dposv(inverse[rows[:, None], rows], coefficients[rows])[1]
    return coefficients, held_out


def _low_rank(
    ridge: Ridge, features: Array, targets: Array, labels: Array, noise: Array
) -> tuple[Array, Array]:
    """Nystroem's approximation, in time proportional to the rows. Rows are held out one at a time."""
    blocks = [slice(start, start + 4096) for start in range(0, len(features), 4096)]
    anchors = anchors_of(features, labels)
    gram = ridge.similarity(anchors, anchors) + 1e-3 * np.eye(len(anchors))
    moments = np.zeros((len(anchors), targets.shape[1]))
    for rows in blocks:
        scale = noise[rows, None] ** -0.5
        kernel = ridge.similarity(features[rows], anchors) * scale
        gram += kernel.T @ kernel
        moments += kernel.T @ (targets[rows] * scale)
    root = solve_triangular(np.linalg.cholesky(gram), np.eye(len(gram)), lower=True)
    coefficients, held_out = root.T @ (root @ moments), np.empty_like(targets)
    for rows in blocks:
        kernel = ridge.similarity(features[rows], anchors)
        leverage = (np.square(kernel @ root.T).sum(axis=1) / noise[rows]).clip(max=0.999)
        held_out[rows] = targets[rows] - (targets[rows] - kernel @ coefficients) / (1 - leverage[:, None])
    return coefficients, held_out
