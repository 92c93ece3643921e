"""Did transfer help here?"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from tabchameleon.records import Array
from tabchameleon.transfer.targets import ClassTarget, Target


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

    @property
    def interval(self) -> tuple[float, float]:
        """95%."""
        return self.low, self.high

    @classmethod
    def unknown(cls, used: bool) -> Self:
        return cls(np.nan, np.nan, np.nan, used, 0)

    @classmethod
    def measure(cls, with_prior: Array, without: Array, target: Target) -> Self:
        """From the held-out scores [rows, outputs] of both models, as `predict` would have them."""
        if isinstance(target, ClassTarget):
            return cls._of_classes(with_prior.argmax(axis=1), without.argmax(axis=1), target.labels)
        truth, rows = target.scores, len(target)
        change = ((truth - without[:, 0]) ** 2 - (truth - with_prior[:, 0]) ** 2) / (truth.var() or 1)
        estimate, margin = (
            float(change.mean()),
            float(stdtrit(rows - 1, 0.975) * change.std(ddof=1) / rows**0.5),
        )
        return cls(estimate, estimate - margin, estimate + margin, False, rows, "R²")

    @classmethod
    def _of_classes(cls, with_prior: Array, without: Array, labels: Array) -> Self:
        counts = np.bincount(labels)
        weights = 1 / (np.count_nonzero(counts) * counts[labels])
        change = (with_prior == labels).astype(float) - (without == labels)
        estimate = float(weights @ change)
        # One imagined row won and one lost (Bonett and Price, 2012), or agreement would look certain.
        rows = 1 / float(weights @ weights)
        centre = estimate * rows / (rows + 2)
        changed = (float(weights @ np.abs(change)) * rows + 2) / (rows + 2)
        margin = 1.96 * ((changed - centre**2) / (rows + 2)) ** 0.5
        low, high = min(centre - margin, estimate), max(centre + margin, estimate)
        return cls(estimate, max(low, -1.0), min(high, 1.0), False, len(labels))

    def __str__(self) -> str:
        if not self.rows:
            return "Without labels, nothing can tell whether transfer helped."
        if not self.used and self.low == self.high:
            return "Nothing was transferred, so predictions come from the labelled rows alone."
        verdict = "Transfer helped" if self.low > 0 else "Transfer hurt"
        if self.low <= 0 <= self.high:
            verdict = "These rows cannot tell whether transfer helped"
        action = "The prior is used."
        if not self.used:
            action = "The prior is not used: predictions come from the labelled rows alone."
        return (
            f"{verdict}: {self.metric} changes by {self.estimate:+.3f} (95% interval {self.low:+.3f} to "
            f"{self.high:+.3f}), cross-validated on {self.rows:,} labelled rows. {action}"
        )
