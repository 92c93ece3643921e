"""Measures of predictions, with 95% intervals that hold for as few as 20 rows.

`worth` is how many independent rows each row counts as.
"""

import math

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtrit

from tabchameleon.records import Array
from tabchameleon.transfer.statement import Estimate

Z = 1.96
USUAL_VARIATION, USUAL_ROWS = 1.5, 10
"""The squared coefficient of variation of errors' sizes is drawn towards this, as if by this many rows:
a small sample has usually missed the largest errors."""
LEAST_CORRELATED = 4
FEW_GROUPS = 8
"""Fewer cannot tell how alike a group's rows are, so they are taken to be copies."""
HELD_OUT_WORTH = 0.6
"""A cross-validated row counts as this much of a new one: the folds share their training rows, so their
errors go together. Chosen on the development draws of benchmarks/signoff.py."""


def of_classes(
    probabilities: Array, labels: Array, predicted: Array, positive: int, worth: float = 1.0
) -> dict[str, Estimate]:
    """`labels` and `predicted` are positions among the classes. What the rows cannot measure is left out."""
    members = {k: labels == k for k in np.unique(labels).tolist()}
    found = {}
    if len(members) > 1:
        found["auc"] = auc([(probabilities[:, k], rows) for k, rows in members.items()], worth)
    if probabilities.shape[1] == 2:
        for name, k in (("sensitivity", positive), ("specificity", 1 - positive)):
            if k in members:
                found[name] = proportion(
                    float((predicted[members[k]] == k).mean()), worth * int(members[k].sum())
                )
    else:
        recall = float(np.mean([(predicted[rows] == k).mean() for k, rows in members.items()]))
        effective_rows = len(members) ** 2 / sum(1 / rows.sum() for rows in members.values())
        found["balanced_accuracy"] = proportion(recall, worth * float(effective_rows))
    return found


def of_numbers(
    predicted: Array, truth: Array, has_units: bool = True, worth: float = 1.0
) -> dict[str, Estimate]:
    found = {"mae": mean_size(np.abs(predicted - truth), worth)} if has_units and len(truth) > 1 else {}
    if len(truth) >= LEAST_CORRELATED and np.ptp(truth) > 0:
        found["spearman"] = spearman(predicted, truth, worth)
    return found


def auc(classes: list[tuple[Array, Array]], worth: float = 1.0) -> Estimate:
    """The mean AUC of each class's (scores, members) against the rest.

    The interval has the values that a test would not reject, with Hanley and McNeil's variance at that value.
    Unlike a bootstrap's, it does not shrink to a point when a few rows happen to be in perfect order.
    """
    sizes = np.array([members.sum() for _, members in classes], float)
    others = sizes.sum() - sizes
    ranks = np.array([ranks_of(scores)[members].mean() for scores, members in classes])
    value = float(np.mean((ranks - (sizes + 1) / 2) / others))
    # Two classes have one AUC between them, so K classes are taken to have K - 1 independent ones.
    per_pair = float(np.mean(1 / (sizes * others))) / (len(sizes) - 1) / worth

    def excess(theta: float) -> float:
        shared = (sizes.sum() / 2 - 1) * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        return float((value - theta) ** 2 - Z**2 * theta * (1 - theta) * (1 + shared) * per_pair)

    inside = min(max(value, 1e-12), 1 - 1e-12)
    low, high = (brentq(excess, end, inside, xtol=1e-14) for end in (0.0, 1.0))
    return Estimate(value, min(low, value), max(high, value))


def proportion(share: float, rows: float) -> Estimate:
    """With Wilson's interval.

    >>> [round(limit, 3) for limit in proportion(0.8, 10).interval]
    [0.49, 0.943]
    """
    centre = (share * rows + Z**2 / 2) / (rows + Z**2)
    margin = Z * math.sqrt(rows * share * (1 - share) + Z**2 / 4) / (rows + Z**2)
    return Estimate(share, min(max(centre - margin, 0.0), share), max(min(centre + margin, 1.0), share))


def mean_size(sizes: Array, worth: float = 1.0) -> Estimate:
    """Student's interval for the logarithm of the mean, since sizes are skewed."""
    mean, rows = float(sizes.mean()), len(sizes)
    own = float((sizes / (mean or 1)).var(ddof=1))
    variation = max(own, (rows * own + USUAL_ROWS * USUAL_VARIATION) / (rows + USUAL_ROWS))
    factor = math.exp(stdtrit(rows - 1, 0.975) * math.sqrt(variation / (worth * rows)))
    return Estimate(mean, mean / factor, mean * factor)


def spearman(predicted: Array, truth: Array, worth: float = 1.0) -> Estimate:
    """With Fisher's interval, at Bonett and Wright's variance. Constant predictions have 0."""
    value = float(np.corrcoef(ranks_of(predicted), ranks_of(truth))[0, 1]) if np.ptp(predicted) > 0 else 0.0
    centre = math.atanh(value * (1 - 1 / len(truth) ** 2))  # a few rows in perfect order prove no perfection
    margin = Z * math.sqrt((1 + value**2 / 2) / (worth * (len(truth) - 3)))
    return Estimate(value, min(math.tanh(centre - margin), value), max(math.tanh(centre + margin), value))


def placements(probabilities: Array, labels: Array) -> Array:
    """[rows]: how far each row raises or lowers the AUC (DeLong et al., 1988). Their sum is the AUC."""
    present, found = np.unique(labels), np.zeros(len(labels))
    for k in present:
        scores, members = probabilities[:, k], labels == k
        ranks = ranks_of(scores)
        for side, sign in ((members, 1), (~members, -1)):
            beaten = (ranks[side] - ranks_of(scores[side])) / (~side).sum()  # the share of the other side
            found[side] += (0.5 + sign * (beaten - 0.5)) / side.sum() / 2 / len(present)
    return found


def worth_of_classes(probabilities: Array, labels: Array, groups: Array | None) -> float:
    parts = placements(probabilities, labels) if np.ptp(labels) else probabilities[:, labels[0]]
    return 1 / design_effect(parts, groups, labels)


def worth_of_numbers(predicted: Array, truth: Array, groups: Array | None) -> float:
    errors, together = truth - predicted, (predicted - predicted.mean()) * (truth - truth.mean())
    strata = np.zeros(len(truth), int)
    return 1 / max(design_effect(parts, groups, strata) for parts in (errors, np.abs(errors), together))


def design_effect(parts: Array, groups: Array | None, strata: Array) -> float:
    """By how much groups of alike rows multiply the variance of the sum of `parts`, in the worst class."""
    if groups is None or len(np.unique(groups)) == len(groups):
        return 1.0
    effects = [1.0]
    for stratum in np.unique(strata):
        own, numbers = parts[strata == stratum], pd.factorize(groups[strata == stratum])[0]
        own, sizes = own - own.mean(), np.bincount(numbers)
        of_copies = float(sizes @ sizes / sizes.sum())  # Kish's, if a group's rows are all alike
        if len(sizes) < FEW_GROUPS or own.std() < 1e-12:
            effects.append(of_copies)
        else:
            seen = (np.bincount(numbers, own) ** 2).sum() / (own @ own) * len(sizes) / (len(sizes) - 1)
            effects.append(min(float(seen), of_copies))
    return max(effects)


def ranks_of(values: Array) -> Array:
    """From 1, with the mean rank for ties. SciPy's `rankdata` takes three times as long on a few rows."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[position])
