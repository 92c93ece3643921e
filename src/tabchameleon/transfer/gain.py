"""Did transfer help here?"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax, stdtrit

from tabchameleon.records import Array
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.transfer import metrics
from tabchameleon.transfer.folds import Folds
from tabchameleon.transfer.statement import Estimate, decimals_for
from tabchameleon.transfer.targets import ClassTarget

NOTICEABLE = 0.02
"""A smaller change in AUC would alter few decisions."""


@dataclass(frozen=True)
class TransferGain:
    """The score with the prior minus that of the support-only model, on held-out labelled rows.

    Without labels nothing can be measured: `rows` is 0, and the estimate and the interval are NaN.
    """

    estimate: float
    low: float
    high: float
    used: bool
    """Whether predictions use the prior. If not, they are exactly those of the support-only model."""
    rows: int
    metric: str = "balanced accuracy"
    change: Estimate | None = None
    """In the first measure of `performance_`: the rise in AUC, or the fall in mean absolute error."""

    @property
    def interval(self) -> tuple[float, float]:
        """95%."""
        return self.low, self.high

    @classmethod
    def unknown(cls, used: bool) -> Self:
        return cls(np.nan, np.nan, np.nan, used, 0)

    @classmethod
    def measure(cls, with_prior: Array, without: Array, folds: Folds) -> Self:
        """From both models' held-out scores [folds.rows, outputs], as `predict` would have them."""
        target, both, rows = folds.target, (with_prior, without), len(folds.rows)
        if isinstance(target, ClassTarget):
            found = _of_recalls(with_prior.argmax(axis=1), without.argmax(axis=1), folds)
            change = None
            if (target.counts > 1).sum() > 1:
                first, second = (metrics.placements(softmax(s, axis=1), target.labels) for s in both)
                # A row's placement enters the AUC's sum at half weight, and its variance in full.
                change = _paired(
                    first - second, folds, 2, unseen=0.5 / target.counts[target.counts > 0].min()
                )
                change = Estimate(change.estimate, max(change.low, -1.0), min(change.high, 1.0))
            return cls(found.estimate, found.low, found.high, False, rows, change=change)
        truth = target.scores
        squares = ((truth - without[:, 0]) ** 2 - (truth - with_prior[:, 0]) ** 2) / (truth.var() or 1)
        first, second = (
            np.abs(Numbers.of(folds.transform, truth, s[:, 0]).expected(s) - folds.transform.numbers(truth))
            for s in both
        )
        found, change = _paired(squares / rows, folds), _paired((second - first) / rows, folds)
        return cls(found.estimate, found.low, found.high, False, rows, "R²", change)

    def __str__(self) -> str:
        if not self.rows:
            return "Without labels, nothing can tell whether transfer helped."
        if not self.used and self.low == self.high:
            return "Nothing was transferred, so predictions come from the labelled rows alone."
        gain, name, sign, decimals = self.change or Estimate(self.estimate, *self.interval), self.metric, 1, 3
        if self.change and self.metric == "R²":
            name, sign, decimals = "the mean absolute error", -1, decimals_for(gain.high - gain.low)
        elif self.change:
            name = "the AUC"
        verdict = "These rows cannot tell whether transfer helped"
        if gain.low > 0 or gain.high < 0:
            verdict = "Transfer helped" if gain.low > 0 else "Transfer hurt"
        elif name == "the AUC" and max(-gain.low, gain.high) < NOTICEABLE:
            verdict = "Transfer made little difference"
        action = "The prior is used."
        if not self.used:
            action = "The prior is not used: predictions come from the labelled rows alone."
        value, low, high = (f"{sign * x:+z,.{decimals}f}" for x in (gain.estimate, *gain.interval[::sign]))
        return (
            f"{verdict}: {name} changes by {value} (95% interval {low} to {high}), "
            f"cross-validated on {self.rows:,} labelled rows. {action}"
        )


def _paired(parts: Array, folds: Folds, factor: float = 1, unseen: float = 0) -> Estimate:
    """The sum of the rows' parts in a difference, with Student's interval.

    `unseen` is the part of one more row, on which the models differ: a few rows' agreement is no certainty.
    """
    strata = folds.target.strata
    centred = parts - (np.bincount(strata, parts) / np.bincount(strata).clip(1))[strata]
    effect = metrics.design_effect(parts, folds.groups, strata)
    variance = (factor**2 * float(centred @ centred) + unseen**2) * effect / metrics.HELD_OUT_WORTH
    total, margin = float(parts.sum()), float(stdtrit(max(len(parts) / effect - 1, 1), 0.975) * variance**0.5)
    return Estimate(total, total - margin, total + margin)


def _of_recalls(with_prior: Array, without: Array, folds: Folds) -> Estimate:
    """The change in balanced accuracy, from the classes that both models predict."""
    labels = folds.target.strata
    counts = np.bincount(labels)
    weights = 1 / (np.count_nonzero(counts) * counts[labels])
    change = (with_prior == labels).astype(float) - (without == labels)
    estimate = float(weights @ change)
    rows = (
        metrics.HELD_OUT_WORTH
        / float(weights @ weights)
        / metrics.design_effect(change, folds.groups, labels)
    )
    # One imagined row won and one lost (Bonett and Price, 2012), or agreement would look certain.
    centre = estimate * rows / (rows + 2)
    changed = (float(weights @ np.abs(change)) * rows + 2) / (rows + 2)
    margin = metrics.Z * ((changed - centre**2) / (rows + 2)) ** 0.5
    return Estimate(
        estimate, max(min(centre - margin, estimate), -1.0), min(max(centre + margin, estimate), 1.0)
    )
