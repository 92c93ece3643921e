"""Whether predictions can be taken at their word: the measures of an external validation."""

import math

import numpy as np
from scipy.special import expit, logit, stdtrit

from tabchameleon.records import Array
from tabchameleon.transfer.metrics import Z, mean_size, proportion
from tabchameleon.transfer.statement import Estimate

NEWTON_STEPS = 50


def of_two_classes(risks: Array, cases: Array, flagged: Array, worth: float) -> dict[str, Estimate]:
    """`risks` are the positive class's probabilities. `cases` are its rows, and `flagged` those called so."""
    found = {}
    for name, rows, right in (("ppv", flagged, cases), ("npv", ~flagged, ~cases)):
        if rows.any():
            found[name] = proportion(float(right[rows].mean()), worth * int(rows.sum()))
    if len(risks) > 1:
        found["brier"] = brier((risks - cases) ** 2, 1, worth)
    if slope := logistic_slope(risks, cases, worth):
        found["calibration_slope"] = slope
    seen, expected = proportion(float(cases.mean()), worth * len(cases)), max(float(risks.mean()), 1e-12)
    found["observed_over_expected"] = Estimate(*(x / expected for x in (seen.estimate, *seen.interval)))
    return found


def of_numbers(predicted: Array, truth: Array, worth: float) -> dict[str, Estimate]:
    """The slope is that of least squares. The ratio of the means makes sense only for amounts."""
    found, rows = {}, len(truth)
    student = float(stdtrit(rows - 2, 0.975)) / math.sqrt(worth)
    if np.ptp(predicted) > 0:
        x, y = predicted - predicted.mean(), truth - truth.mean()
        slope = float(x @ y / (x @ x))
        # White's standard error, since errors often grow with the prediction.
        margin = student * float(np.linalg.norm(x * (y - slope * x)) / (x @ x)) * math.sqrt(rows / (rows - 2))
        found["calibration_slope"] = Estimate(slope, slope - margin, slope + margin)
    if truth.min() >= 0 and predicted.mean() > 0:
        ratio = float(truth.mean() / predicted.mean())
        factor = math.exp(student * (truth - ratio * predicted).std(ddof=1) / truth.mean() / math.sqrt(rows))
        found["observed_over_expected"] = Estimate(ratio, ratio / factor, ratio * factor)
    return found


def brier(squared_errors: Array, most: float, worth: float) -> Estimate:
    found = mean_size(squared_errors, worth)
    return Estimate(found.estimate, found.low, min(found.high, most))


def logistic_slope(risks: Array, cases: Array, worth: float) -> Estimate | None:
    """Of a logistic regression of the outcome on the predicted log odds (Cox, 1958), with Wald's interval.

    None if the risks part the classes completely, because no finite slope then fits best.
    """
    x = logit(risks.clip(1e-12, 1 - 1e-12))
    if (
        cases.all()
        or not cases.any()
        or x[cases].min() >= x[~cases].max()
        or x[~cases].min() >= x[cases].max()
    ):
        return None
    design, beta = np.column_stack([np.ones(len(x)), (x - x.mean()) / x.std()]), np.zeros(2)
    for _ in range(NEWTON_STEPS):
        fitted = expit(design @ beta)
        covariance = np.linalg.pinv((design.T * fitted * (1 - fitted)) @ design)
        beta += (step := covariance @ design.T @ (cases - fitted))
        if np.abs(step).max() < 1e-9:
            slope, margin = float(beta[1] / x.std()), Z * math.sqrt(covariance[1, 1] / worth) / float(x.std())
            return Estimate(slope, slope - margin, slope + margin)
    return None
