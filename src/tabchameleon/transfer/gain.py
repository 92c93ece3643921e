"""Did transfer help here?"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.records import Array


@dataclass(frozen=True)
class TransferGain:
    """Balanced accuracy with the prior minus that of the support-only model, on held-out labelled rows."""

    estimate: float
    low: float
    high: float
    used: bool
    """Whether predictions use the prior. If not, they are exactly those of the support-only model."""
    rows: int

    @property
    def interval(self) -> tuple[float, float]:
        """95%."""
        return self.low, self.high

    @classmethod
    def measure(cls, with_prior: Array, without: Array, labels: Array) -> Self:
        """From the held-out scores [rows, classes] of both models."""
        counts = np.bincount(labels)
        weights = 1 / (len(counts) * counts[labels])
        change = (with_prior.argmax(axis=1) == labels).astype(float) - (without.argmax(axis=1) == labels)
        estimate = float(weights @ change)
        # One imagined row won and one lost (Bonett and Price, 2012), or agreement would look certain.
        rows = 1 / float(weights @ weights)
        centre = estimate * rows / (rows + 2)
        changed = (float(weights @ np.abs(change)) * rows + 2) / (rows + 2)
        margin = 1.96 * ((changed - centre**2) / (rows + 2)) ** 0.5
        low, high = min(centre - margin, estimate), max(centre + margin, estimate)
        return cls(estimate, max(low, -1.0), min(high, 1.0), False, len(labels))

    def __str__(self) -> str:
        if not self.used and self.low == self.high:
            return "Nothing was transferred, so predictions come from the labelled rows alone."
        verdict = "Transfer helped" if self.low > 0 else "Transfer hurt"
        if self.low <= 0 <= self.high:
            verdict = "These rows cannot tell whether transfer helped"
        action = "The prior is used."
        if not self.used:
            action = "The prior is not used: predictions come from the labelled rows alone."
        return (
            f"{verdict}: balanced accuracy changes by {self.estimate:+.3f} (95% interval {self.low:+.3f} to "
            f"{self.high:+.3f}), cross-validated on {self.rows:,} labelled rows. {action}"
        )
