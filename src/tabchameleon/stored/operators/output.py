"""The operators that turn scores into what the user asked for: classes, or numbers with intervals."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import softmax

FITTED_PARAMETERS = 2
SMEARING = np.linspace(0.025, 0.975, 20)
"""The quantiles of the errors over which a prediction is averaged."""


@dataclass(frozen=True)
class Classes:
    kind: ClassVar[str] = "classes"
    labels: list[str | int | float | bool]  # the user's own, sorted
    dtype: str

    @property
    def values(self) -> Array:
        return np.array(self.labels, self.dtype)

    def probabilities(self, scores: Array) -> Array:
        return softmax(scores)


@dataclass(frozen=True)
class BoxCox:
    """score = (boxcox(number + offset, power) - centre) / spread."""

    power: float | None = None  # None for a target that may be negative; any other never is
    offset: float = 0.0
    centre: float = 0.0
    spread: float = 1.0

    def numbers(self, scores: Array) -> Array:
        transformed = scores * self.spread + self.centre
        if self.power is None:
            return transformed
        with np.errstate(divide="ignore", over="ignore"):
            if self.power:  # -1 is the image of 0
                transformed = np.log1p(np.maximum(self.power * transformed, -1)) / self.power
            return np.asarray(np.maximum(np.exp(transformed) - self.offset, 0))


@dataclass(frozen=True)
class Smearing:
    """The mean of a skewed target lies above its median, so the errors are added first (Duan, 1983)."""

    errors: Array  # quantiles of the held-out errors
    top: float  # the score of the largest label
    slope: float  # above it the numbers rise in a straight line: an exponential there would be a guess


@dataclass(frozen=True)
class Numbers:
    kind: ClassVar[str] = "numbers"
    transform: BoxCox
    smearing: Smearing | None = None
    error_sizes: Array | None = None  # of the held-out rows, sorted; None without labels
    widening: float = 1.0  # of an interval

    @classmethod
    def of(cls, transform: BoxCox, truth: Array, held_out: Array) -> Self:
        """From the labelled rows' true scores, and those that they got while they were held out."""
        errors, smearing = truth - held_out, None
        if transform.power not in (None, 1):
            ends = np.array([truth.min(), truth.max()])
            slope = np.diff(transform.numbers(ends))[0] / (np.diff(ends)[0] or 1)
            smearing = Smearing(np.quantile(errors - errors.mean(), SMEARING), float(ends[1]), float(slope))
        # The transform and the scale were fitted to all of these rows, which flatters the errors a little.
        return cls(transform, smearing, np.sort(np.abs(errors)), 1 + FITTED_PARAMETERS / len(errors))

    @property
    def has_units(self) -> bool:
        """Without labels, a prediction only orders the rows."""
        return self.error_sizes is not None

    def expected(self, scores: Array) -> Array:
        """[rows], from scores [rows, 1]."""
        if self.smearing is None:
            return self.transform.numbers(scores[:, 0])
        total, top = np.zeros(len(scores)), self.smearing.top
        for error in self.smearing.errors:
            moved = scores[:, 0] + error
            total += self.transform.numbers(np.minimum(moved, top)) + self.smearing.slope * (
                moved - top
            ).clip(0)
        return total / len(self.smearing.errors)

    def interval(self, scores: Array, level: float) -> Array:
        """[rows, 2], from scores [rows, 1]."""
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, but it is {level}.")
        if self.error_sizes is None:
            raise InputError(
                "An interval needs labelled rows: without them no error can be measured, "
                "and as a rule the target's units are unknown."
            )
        margin = _margin(self.error_sizes, level) * self.widening
        return self.transform.numbers(scores + np.array([-margin, margin]))


def _margin(sizes: Array, level: float) -> float:
    """A conformal quantile, which assumes no distribution; or Student's, if the rows are too few for it."""
    rank = math.ceil((len(sizes) + 1) * level - 1e-9)
    if rank <= len(sizes):
        return float(sizes[rank - 1])
    from scipy.special import stdtrit

    student = stdtrit(len(sizes) - 1, (1 + level) / 2) * math.sqrt((sizes**2).mean() * (1 + 1 / len(sizes)))
    return max(float(student), float(sizes.max()))
