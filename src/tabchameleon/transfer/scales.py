"""(12) The last scales and offsets of a model's scores, from its held-out rows or from known frequencies."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from tabchameleon.records import Array
from tabchameleon.transfer.targets import ClassTarget, Target

SPREAD, RELATIVE_SPREAD = 0.05, 0.25
"""A scale's prior standard deviation is the first, plus the second times its expected value."""
PSEUDO_COUNT = 0.5
"""Of each class, so that a rare class's offset stays finite."""


def calibrate(held_out: Array, target: Target, expected: Array) -> tuple[Array, Array]:
    """The most probable scales [parts] of the scores [rows, outputs, parts], and offsets [outputs].

    The scales have a normal prior around the `expected` ones, and are never negative.
    """
    parts, spread = len(expected), SPREAD + RELATIVE_SPREAD * expected
    likelihood = _of_classes if isinstance(target, ClassTarget) else _of_numbers

    def objective(guess: Array) -> tuple[float, Array]:
        value, by_score, by_offset = likelihood(held_out @ guess[:parts], guess[parts:], target)
        deviations = (guess[:parts] - expected) / spread
        by_scale = np.tensordot(by_score, held_out, 2) - deviations / spread
        return float(deviations @ deviations / 2 - value), -np.append(by_scale, by_offset)

    offsets = np.log(target.counts + PSEUDO_COUNT) if isinstance(target, ClassTarget) else np.zeros(1)
    bounds = [(0, None)] * parts + [(None, None)] * len(offsets)
    found = minimize(objective, np.append(expected, offsets), jac=True, method="L-BFGS-B", bounds=bounds).x
    return found[:parts], found[parts:]


def offsets_for(logits: Array, shares: Array) -> Array:
    """Under which the mean probabilities of these rows are `shares`, by iterative scaling."""
    offsets = np.log(shares)
    for _ in range(200):
        step = np.log(shares / softmax(logits + offsets, axis=1).mean(axis=0))
        offsets += step
        if np.abs(step).max() < 1e-6:
            break
    return np.asarray(offsets)


def _of_classes(scores: Array, offsets: Array, target: Target) -> tuple[float, Array, Array]:
    """The log-likelihood, and its gradients in the scores and in the offsets."""
    assert isinstance(target, ClassTarget)
    logs, at_the_mean = log_softmax(scores + offsets, axis=1), log_softmax(offsets)
    errors = target.indicators - np.exp(logs)
    value = logs[np.arange(len(logs)), target.labels].sum() + PSEUDO_COUNT * at_the_mean.sum()
    return float(value), errors, errors.sum(axis=0) + PSEUDO_COUNT * (1 - len(offsets) * np.exp(at_the_mean))


def _of_numbers(scores: Array, offsets: Array, target: Target) -> tuple[float, Array, Array]:
    """The process has an intercept of its own, so the offset stays 0."""
    assert not isinstance(target, ClassTarget)
    residuals = target.scores[:, None] - scores
    variance = (float((residuals**2).sum()) + 0.1) / len(target)  # at its likeliest, and never 0
    return -len(target) / 2 * float(np.log(variance)), residuals / variance, np.zeros(1)
