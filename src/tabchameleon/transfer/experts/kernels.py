"""Experts from the labelled rows: kernel ridge regressions, which find curves and interactions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from tabchameleon.records import Array
from tabchameleon.tables.columns import Column
from tabchameleon.transfer.lookup import level_positions
from tabchameleon.transfer.rows import balanced_weights, even_subset
from tabchameleon.transfer.settings import Kernel

MAX_ANCHORS = 600
"""Labelled rows that an expert keeps. More are used through Nystroem's approximation."""
MAX_INDICATORS = 64
MANY_LEVELS = 4
"""A column with more is looked up at predict, and not expanded into indicators."""
INDICATOR_SPREAD = 0.6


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
        raw = _expand(values[:, owner], level)
        count = np.maximum((~np.isnan(raw)).sum(axis=0), 1)
        centre = np.nansum(raw, axis=0) / count
        spread = np.sqrt(np.nansum((raw - centre) ** 2, axis=0) / count)
        return cls(owner, level, centre, np.where(np.isnan(level) & (spread > 0), spread, INDICATOR_SPREAD))

    def take(self, features: Array) -> "Scaler":
        return Scaler(
            self.owner[features], self.level[features], self.centre[features], self.spread[features]
        )

    def apply(self, values: Array) -> Array:
        return self.scale(values[:, self.owner])

    def scale(self, owners: Array) -> Array:
        """From the value of each feature's column."""
        scaled = (_expand(owners, self.level) - self.centre) / self.spread
        scaled[np.isnan(scaled)] = 0
        features: Array = 2 * np.arcsinh(scaled.clip(-8, 8) / 2)  # tames outliers
        return features


@dataclass(frozen=True)
class Metric:
    """Each feature's weight in the linear kernel, and in the Laplace kernel."""

    slopes: Array
    decays: Array

    @classmethod
    def learn(cls, kernel: Kernel, features: Array, targets: Array, emphasis: Array | float) -> Self:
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
            similarity += np.exp(-_distances(features * self.decays, anchors * self.decays))
        return similarity


@dataclass(frozen=True)
class _Lookup:
    """A column with many levels: what each of them, any other and a missing value add."""

    column: int
    levels: Array  # sorted
    linear: Array  # [levels + 2, outputs]
    distances: Array  # [levels + 2, anchors]


@dataclass(frozen=True)
class KernelExpert:
    scaler: Scaler
    metric: Metric
    anchors: Array  # [A, columns], labelled rows
    coefficients: Array  # [A, outputs]

    def scores(self, values: Array) -> Array:
        scaler, slopes, decays, anchors = self._expanded
        features = scaler.apply(values)
        scores = features @ slopes
        distances = _distances(features * decays, anchors) if self.metric.decays.any() else None
        for lookup in self._lookups:
            positions = level_positions(lookup.levels, values[:, lookup.column])
            scores += lookup.linear[positions]
            if distances is not None:
                distances += lookup.distances[positions]
        return np.asarray(scores if distances is None else scores + np.exp(-distances) @ self.coefficients)

    @cached_property
    def _looked_up(self) -> Array:
        return np.asarray(np.bincount(self.scaler.owner)[self.scaler.owner] > MANY_LEVELS)

    @cached_property
    def _expanded(self) -> tuple[Scaler, Array, Array, Array]:
        return self._restricted(np.flatnonzero(~self._looked_up))

    @cached_property
    def _lookups(self) -> list[_Lookup]:
        lookups = []
        for column in np.unique(self.scaler.owner[self._looked_up]).tolist():
            scaler, slopes, decays, anchors = self._restricted(np.flatnonzero(self.scaler.owner == column))
            levels = np.sort(scaler.level)
            features = scaler.scale(np.append(levels, [np.inf, np.nan])[:, None])
            lookups.append(_Lookup(column, levels, features @ slopes, _distances(features * decays, anchors)))
        return lookups

    def _restricted(self, features: Array) -> tuple[Scaler, Array, Array, Array]:
        """For these features: their scaler, their slopes on the scores, their decays, and the anchors."""
        scaler, decays = self.scaler.take(features), self.metric.decays[features]
        anchors = scaler.apply(self.anchors)
        return (
            scaler,
            (anchors * self.metric.slopes[features]).T @ self.coefficients,
            decays,
            anchors * decays,
        )


@dataclass(frozen=True)
class KernelLearner:
    kernel: Kernel
    scaler: Scaler
    values: Array
    features: Array  # the values, scaled
    targets: Array  # [rows, outputs]
    strata: Array
    emphasis: Array | float = 1.0

    def validate(self, train: Array, test: Array) -> Array:
        metric, anchors, coefficients = self._solve(train)
        return np.asarray(metric.similarity(self.features[test], self.features[anchors]) @ coefficients)

    def fit(self) -> KernelExpert:
        metric, anchors, coefficients = self._solve(np.arange(len(self.values)))
        # SciPy's solution lies by column, and a loaded one by row. BLAS would round the two differently.
        return KernelExpert(self.scaler, metric, self.values[anchors], np.ascontiguousarray(coefficients))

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


def _expand(owners: Array, level: Array) -> Array:
    if np.isnan(level).all():
        return owners
    return np.where(np.isnan(level) | np.isnan(owners), owners, owners == level)


def _distances(rows: Array, anchors: Array) -> Array:
    """Manhattan's. Tables are stored by column, on which `cdist` is three times as slow."""
    return np.asarray(cdist(np.ascontiguousarray(rows), np.ascontiguousarray(anchors), "cityblock"))
