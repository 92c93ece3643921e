"""The additive operator: an intercept plus one curve for each column."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import interpolate


@dataclass(frozen=True)
class Curve:
    """What one column adds to the scores."""

    column: int
    categorical: bool
    knots: Array
    scores: Array  # [knots, outputs]
    missing: Array  # [outputs]


@dataclass(frozen=True)
class Additive:
    kind: ClassVar[str] = "additive"
    curves: list[Curve]
    intercept: Array  # [outputs]

    def scores(self, values: Array) -> Array:
        total = np.tile(self.intercept, (len(values), 1))
        for curve in self.curves:
            vector = values[:, curve.column]
            total += interpolate(curve.knots, curve.scores, vector, curve.categorical, curve.missing)
        return total
