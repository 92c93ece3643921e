"""Models of the labelled rows alone: kernel ridge regressions, cross-validated in closed form."""

from dataclasses import dataclass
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
LINEAR, WIDTH, RIDGE = 0.5, 1.0, 0.3


@dataclass(frozen=True)
class Scaler:
    """Columns as D comparable features: numbers standardised, categories as indicators, missing as the mean."""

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
        features: Array = np.arcsinh(scaled.clip(-8, 8))
        return features


@dataclass(frozen=True)
class Ridge:
    relevance: Array  # [D]
    anchors: Array  # [A, D]
    coefficients: Array  # [A, C]

    @classmethod
    def learn(cls, features: Array, targets: Array, labels: Array, relevance: Array) -> tuple[Self, Array]:
        """The model, and what it predicts for each row when that row is held out."""
        noise = RIDGE / balanced_weights(labels)
        anchors = features[even_subset(labels, MAX_ANCHORS)]
        solve = _exact if len(features) <= MAX_ANCHORS else _low_rank
        coefficients, held_out = solve(features, anchors, relevance, targets, labels, noise)
        return cls(relevance, anchors, coefficients), held_out

    def predict(self, features: Array) -> Array:
        scores: Array = _kernel(features, self.anchors, self.relevance) @ self.coefficients
        return scores


def relevance_of(features: Array, targets: Array) -> Array:
    """Feature weights that sum to 1, larger for those that go with the targets."""
    centred = targets - targets.mean(axis=0)
    fit = ((features.T @ centred) ** 2).sum(axis=1) / ((features**2).sum(axis=0) * (centred**2).sum() + 1e-12)
    weights: Array = 1 + 0.5 * fit * len(features)
    return weights / float(weights.sum() or 1)


def _frequent(vector: Array) -> Array:
    distinct, counts = np.unique(vector[~np.isnan(vector)], return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:MAX_INDICATORS]]


def _expand(values: Array, owner: Array, level: Array) -> Array:
    raw = values[:, owner]
    return np.where(np.isnan(level) | np.isnan(raw), raw, raw == level)


def _kernel(features: Array, anchors: Array, relevance: Array) -> Array:
    """A linear kernel plus a Laplace kernel, which is what a forest of random trees tends to."""
    weighted = features * relevance
    kernel: Array = np.exp(cdist(weighted, anchors * relevance, "cityblock") / -WIDTH)
    kernel += LINEAR * weighted @ anchors.T
    return kernel


def _exact(
    features: Array, anchors: Array, relevance: Array, targets: Array, labels: Array, noise: Array
) -> tuple[Array, Array]:
    factor, _ = lapack.dpotrf(_kernel(features, anchors, relevance) + np.diag(noise), lower=True)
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
    features: Array, anchors: Array, relevance: Array, targets: Array, labels: Array, noise: Array
) -> tuple[Array, Array]:
    """Nystroem's approximation, in time proportional to the rows. Rows are held out one at a time."""
    blocks = [slice(start, start + 4096) for start in range(0, len(features), 4096)]
    gram = _kernel(anchors, anchors, relevance) + 1e-4 * np.eye(len(anchors))
    moments = np.zeros((len(anchors), targets.shape[1]))
    for rows in blocks:
        scale = noise[rows, None] ** -0.5
        kernel = _kernel(features[rows], anchors, relevance) * scale
        gram += kernel.T @ kernel
        moments += kernel.T @ (targets[rows] * scale)
    root = solve_triangular(np.linalg.cholesky(gram), np.eye(len(gram)), lower=True)
    coefficients, held_out = root.T @ (root @ moments), np.empty_like(targets)
    for rows in blocks:
        kernel = _kernel(features[rows], anchors, relevance)
        leverage = (np.square(kernel @ root.T).sum(axis=1) / noise[rows]).clip(max=0.999)
        held_out[rows] = targets[rows] - (targets[rows] - kernel @ coefficients) / (1 - leverage[:, None])
    return coefficients, held_out
