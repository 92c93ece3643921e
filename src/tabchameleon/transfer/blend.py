"""How much to trust each expert: weights that start from a prior belief and follow the held-out rows.

The experts are the three models of `support.KERNELS` and, with a prior, its opinion before them and the
model of its errors after them. The beliefs were fitted once, on validation episodes of many tables.
"""

import math

import numpy as np
from scipy.special import expit

from tabchameleon.records import Array
from tabchameleon.transfer.schema import balanced_weights, even_subset

MAX_ROWS = 3000
ALONE = np.array([1.4, 0.2, 0.45])
ALONE_SPREAD = np.array([0.9, 0.8, 0.7])
FAMILIAR = np.array([0.85, 0.2, 0.04, 0.0, 0.0])
"""Expected weights when every column is a source column as it stands."""
UNFAMILIAR = np.array([0.65, 1.1, 0.25, 0.2, 0.35])
"""And when every column is new, rescaled or recoded."""
TOGETHER_SPREAD = np.array([0.2, 0.36, 0.3, 0.3, 0.5])
FAMILIAR_ODDS, UNFAMILIAR_ODDS = 2.1, -0.7
"""Log odds, before the labels are seen, that the prior is of use."""
TEMPER = 0.8
LEAST_BELIEF = 0.3


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Array = odds / odds.sum(axis=-1, keepdims=True)
    return chances


def weigh_alone(experts: Array, labels: Array) -> tuple[Array, float]:
    """Weights of the support-only experts [rows, classes, 3], and how well they fit."""
    return _most_probable(experts, labels, ALONE, ALONE_SPREAD)


def weigh_together(
    experts: Array, labels: Array, novelty: float, alone: Array, alone_fit: float
) -> tuple[Array, bool]:
    """Weights of all experts [rows, classes, 5], and whether the prior is believed enough to use them.

    `novelty` is the share of the columns that are not source columns as they stand.
    """
    expected = FAMILIAR + novelty * (UNFAMILIAR - FAMILIAR)
    weights, fit = _most_probable(experts, labels, expected, TOGETHER_SPREAD)
    odds = FAMILIAR_ODDS + novelty * (UNFAMILIAR_ODDS - FAMILIAR_ODDS) + TEMPER * (fit - alone_fit)
    belief = float(expit(odds))
    used = bool(belief > LEAST_BELIEF and weights[0] > 0)
    # A prior that is turned down keeps its weights, so that the gain tells what it would have done.
    return (belief * weights + (1 - belief) * np.array([0, *alone, 0]) if used else weights), used


def _most_probable(experts: Array, labels: Array, mean: Array, spread: Array) -> tuple[Array, float]:
    """Non-negative weights of the experts' logits under a normal prior, by projected Newton steps."""
    rows = even_subset(labels, MAX_ROWS)
    experts, counted = experts[rows], balanced_weights(labels[rows])
    observed = counted @ experts[np.arange(len(rows)), labels[rows]]
    flat = experts.reshape(-1, len(mean))

    def judge(weights: Array) -> tuple[Array, float]:
        logits = (flat @ weights).reshape(len(rows), -1)
        top = logits.max(axis=1, keepdims=True)
        odds = np.exp(logits - top)
        totals = odds.sum(axis=1, keepdims=True)
        fit = observed @ weights - counted @ (np.log(totals) + top)[:, 0]
        return odds / totals, float(fit - (((weights - mean) / spread) ** 2).sum() / 2)

    weights = mean
    chances, fit = judge(weights)
    for _ in range(20):
        typical = np.einsum("nc,nce->ne", chances, experts)
        slope = observed - counted @ typical - (weights - mean) / spread**2
        curvature = (flat.T * (chances * counted[:, None]).ravel()) @ flat - (typical.T * counted) @ typical
        curvature += np.diag(spread**-2)
        free = (weights > 0) | (slope > 0)
        step = np.linalg.solve(np.where(np.outer(free, free), curvature, np.eye(len(mean))), slope * free)
        previous = fit
        for halvings in range(8):
            trial = np.maximum(weights + math.ldexp(1, -halvings) * step, 0)
            trial_chances, trial_fit = judge(trial)
            if trial_fit >= fit - 1e-9:
                weights, chances, fit = trial, trial_chances, trial_fit
                break
        if fit - previous < 0.01:
            break
    return weights, fit
