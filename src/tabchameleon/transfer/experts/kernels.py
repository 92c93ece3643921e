"""Experts from the labelled rows: kernel ridge regressions, which find curves and interactions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from tabchameleon.records import Array
from tabchameleon.stored.operators.kernel import Kernel, Scaler, indicators
from tabchameleon.tables.columns import Column
from tabchameleon.transfer.rows import balanced_weights, even_subset
from tabchameleon.transfer.settings import Kernel as KernelShape

MAX_ANCHORS = 600
"""Labelled rows that an expert keeps. More are used through Nystroem's approximation."""
MAX_INDICATORS = 64
INDICATOR_SPREAD = 0.6


def learn_scaler(values: Array, columns: list[Column]) -> Scaler:
    levels = [_frequent(v) if c.levels else [np.nan] for v, c in zip(values.T, columns, strict=True)]
    owner = np.repeat(np.arange(len(columns)), [len(part) for part in levels])
    level = np.array([value for part in levels for value in part], np.float64)
    raw = indicators(values[:, owner], level)
    count = np.maximum((~np.isnan(raw)).sum(axis=0), 1)
    centre = np.nansum(raw, axis=0) / count
    spread = np.sqrt(np.nansum((raw - centre) ** 2, axis=0) / count)
    return Scaler(owner, level, centre, np.where(np.isnan(level) & (spread > 0), spread, INDICATOR_SPREAD))


@dataclass(frozen=True)
class Metric:
    """Each feature's weight in the linear kernel, and in the Laplace kernel."""

    slopes: Array
    decays: Array

    @classmethod
    def learn(cls, kernel: KernelShape, features: Array, targets: Array, emphasis: Array | float) -> Self:
        """It reads the targets, so cross-validation must learn it again in each fold."""
        relevance = emphasis * np.ones(features.shape[1])
        if kernel.focus:
            centred = targets - targets.mean(axis=0)
            sizes = (features**2).sum(axis=0) * (centred**2).sum() + 1e-12
            relevance *= 1 + kernel.focus * len(features) * ((features.T @ centred) ** 2).sum(axis=1) / sizes
        relevance /= relevance.sum()
        # Averages over many features vary little from row to row, so they are stretched.
        breadth = 0.25 / (relevance @ relevance or 1)
        return cls(kernel.linear * breadth**0.5 * relevance, kernel.decay * breadth**0.25 * relevance)

    def similarity(self, features: Array, anchors: Array) -> Array:
        similarity: Array = features @ (anchors * self.slopes).T
        if self.decays.any():
            # Tables are stored by column, on which `cdist` is three times as slow.
            scaled = (np.ascontiguousarray(rows * self.decays) for rows in (features, anchors))
            similarity += np.exp(-cdist(*scaled, "cityblock"))
        return similarity


@dataclass(frozen=True)
class KernelLearner:
    kernel: KernelShape
    scaler: Scaler
    values: Array
    features: Array  # the values, scaled
    targets: Array  # [rows, outputs]
    strata: Array
    emphasis: Array | float = 1.0

    def validate(self, train: Array, test: Array) -> Array:
        metric, anchors, coefficients = self._solve(train)
        return np.asarray(metric.similarity(self.features[test], self.features[anchors]) @ coefficients)

    def fit(self) -> Kernel:
        metric, anchors, coefficients = self._solve(np.arange(len(self.values)))
        # SciPy's solution lies by column, and a loaded one by row. BLAS would round the two differently.
        coefficients = np.ascontiguousarray(coefficients)
        return Kernel(self.scaler, metric.slopes, metric.decays, self.values[anchors], coefficients)

    def _solve(self, rows: Array) -> tuple[Metric, Array, Array]:
        features, targets = self.features[rows], self.targets[rows]
        metric = Metric.learn(self.kernel, features, targets, self.emphasis)
        noise = self.kernel.noise / balanced_weights(self.strata[rows])
        if len(rows) <= MAX_ANCHORS:
            gram = metric.similarity(features, features) + np.diag(noise)
            return metric, rows, cho_solve(cho_factor(gram, check_finite=False), targets, check_finite=False)
        anchors = even_subset(self.strata[rows], MAX_ANCHORS)
        return metric, rows[anchors], _low_rank(metric, features, features[anchors], targets, noise)


def _low_rank(metric: Metric, features: Array, anchors: Array, targets: Array, noise: Array) -> Array:
    """Nystroem's approximation, in time proportional to the rows."""
    gram = metric.similarity(anchors, anchors) + 1e-3 * np.eye(len(anchors))
    moments = np.zeros((len(anchors), targets.shape[1]))
    for start in range(0, len(features), 4096):
        rows = slice(start, start + 4096)
        scale = noise[rows, None] ** -0.5
        kernel = metric.similarity(features[rows], anchors) * scale
        gram += kernel.T @ kernel
        moments += kernel.T @ (targets[rows] * scale)
    return np.asarray(cho_solve(cho_factor(gram), moments))


def _frequent(vector: Array) -> Array:
    distinct, counts = np.unique(vector[~np.isnan(vector)], return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:MAX_INDICATORS]]
