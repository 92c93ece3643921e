"""From a numeric target's scores back to its units, by the errors on held-out rows."""

import math

import numpy as np
from scipy.special import stdtrit

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.model import Validation
from tabchameleon.transfer.targets import NumericTarget, Transform

FITTED_PARAMETERS = 2
SMEARING = np.linspace(0.025, 0.975, 20)
"""The quantiles of the errors over which a prediction is averaged."""


def expected_numbers(scores: Array, transform: Transform, validation: Validation | None) -> Array:
    """The mean of a skewed target lies above its median, so the errors are added first (Duan, 1983)."""
    if validation is None or transform.power in (None, 1):
        return transform.numbers(scores)
    assert isinstance(validation.target, NumericTarget)
    errors = _errors(validation)
    # Above the largest label the numbers rise in a straight line: an exponential there would be a guess.
    ends = np.array([validation.target.scores.min(), validation.target.scores.max()])
    slope = np.diff(transform.numbers(ends))[0] / (np.diff(ends)[0] or 1)
    total = np.zeros(len(scores))
    for error in np.quantile(errors - errors.mean(), SMEARING):
        moved = scores + error
        total += transform.numbers(np.minimum(moved, ends[1])) + slope * (moved - ends[1]).clip(0)
    return total / len(SMEARING)


def interval(scores: Array, transform: Transform, validation: Validation | None, level: float) -> Array:
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, but it is {level}.")
    if validation is None:
        raise InputError("An interval needs labelled rows: without them the target's units are unknown.")
    # The transform and the blend were fitted to all of these rows, which flatters the errors a little.
    margin = _margin(np.abs(_errors(validation)), level) * (1 + FITTED_PARAMETERS / len(validation.target))
    return transform.numbers(scores[:, None] + np.array([-margin, margin]))


def _errors(validation: Validation) -> Array:
    assert isinstance(validation.target, NumericTarget)
    return np.asarray(validation.target.scores - validation.scores[:, 0])


def _margin(sizes: Array, level: float) -> float:
    """A conformal quantile, which assumes no distribution; or Student's, if the rows are too few for it."""
    rank = math.ceil((len(sizes) + 1) * level - 1e-9)
    if rank <= len(sizes):
        return float(np.sort(sizes)[rank - 1])
    student = stdtrit(len(sizes) - 1, (1 + level) / 2) * math.sqrt((sizes**2).mean() * (1 + 1 / len(sizes)))
    return max(float(student), float(sizes.max()))
