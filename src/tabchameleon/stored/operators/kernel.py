"""The kernel operator: a row's scores follow from its similarity to some labelled rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import level_positions, manhattan

MANY_LEVELS = 4
"""A column with more is looked up at predict, and not expanded into indicators."""


@dataclass(frozen=True)
class Scaler:
    """Columns as D features: numbers standardised, categories as indicators, missing as the mean."""

    owner: Array  # [D], the column of each feature
    level: Array  # [D], the category that it indicates; NaN for a number
    centre: Array
    spread: Array

    def take(self, features: Array) -> "Scaler":
        return Scaler(
            self.owner[features], self.level[features], self.centre[features], self.spread[features]
        )

    def apply(self, values: Array) -> Array:
        return self.scale(values[:, self.owner])

    def scale(self, owners: Array) -> Array:
        """From the value of each feature's column."""
        scaled = (indicators(owners, self.level) - self.centre) / self.spread
        scaled[np.isnan(scaled)] = 0
        features: Array = 2 * np.arcsinh(scaled.clip(-8, 8) / 2)  # tames outliers
        return features


@dataclass(frozen=True)
class _Lookup:
    """A column with many levels: what each of them, any other and a missing value add."""

    column: int
    levels: Array  # sorted
    linear: Array  # [levels + 2, outputs]
    distances: Array  # [levels + 2, anchors]


@dataclass(frozen=True)
class Kernel:
    """scores = (z . (a * slopes) + exp(-|(z - a) * decays|_1)) @ coefficients, over the anchors a.

    z is a row's features. Without decays there is no second term.
    """

    kind: ClassVar[str] = "kernel"
    scaler: Scaler
    slopes: Array  # [D]
    decays: Array  # [D]
    anchors: Array  # [A, columns], labelled rows
    coefficients: Array  # [A, outputs]

    def scores(self, values: Array) -> Array:
        scaler, slopes, decays, anchors = self._expanded
        features = scaler.apply(values)
        scores = features @ slopes
        distances = manhattan(features * decays, anchors) if self.decays.any() else None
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
            lookups.append(_Lookup(column, levels, features @ slopes, manhattan(features * decays, anchors)))
        return lookups

    def _restricted(self, features: Array) -> tuple[Scaler, Array, Array, Array]:
        """For these features: their scaler, their slopes on the scores, their decays, and the anchors."""
        scaler, decays = self.scaler.take(features), self.decays[features]
        anchors = scaler.apply(self.anchors)
        return (
            scaler,
            (anchors * self.slopes[features]).T @ self.coefficients,
            decays,
            anchors * decays,
        )


def indicators(owners: Array, level: Array) -> Array:
    """The features before they are scaled, from the value of each one's column."""
    if np.isnan(level).all():
        return owners
    return np.where(np.isnan(level) | np.isnan(owners), owners, owners == level)
