"""A statement of how good a model is. A model's file keeps it, with these fields as its keys."""

import math
from dataclasses import dataclass, field
from typing import Literal

Basis = Literal["cross-validation", "leave-one-site-out", "later labels", "none"]

TITLES = {
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "balanced_accuracy": "Balanced accuracy",
    "mae": "Mean absolute error",
    "spearman": "Rank correlation",
    "coverage": "Within the 90% interval",
}


@dataclass(frozen=True)
class Estimate:
    estimate: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        """95%."""
        return self.low, self.high


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def decimals_for(size: float) -> int:
    """The decimals that give a number of this size three digits."""
    return max(2 - math.floor(math.log10(abs(size) or 1)), 0)


@dataclass(frozen=True)
class Performance:
    """Print it for a few lines. `estimate` and `interval` are those of the first of `metrics`, or NaN."""

    basis: Basis
    statement: str
    """What the figures rest on, or why there are none."""
    metrics: dict[str, Estimate] = field(default_factory=dict)
    """`auc` with `sensitivity` and `specificity` or `balanced_accuracy`; or `mae` and `spearman`."""
    rows: int = 0
    """Labelled rows of this site that were measured."""
    sites: dict[str, float] = field(default_factory=dict)
    """Without labels: each source's figure when it is left out."""
    remarks: dict[str, str] = field(default_factory=dict, repr=False)
    advice: str = field(default="", repr=False)
    """What to do about a poor figure."""
    warning: str = ""
    """Why the figures may be false."""

    @property
    def metric(self) -> str | None:
        return next(iter(self.metrics), None)

    @property
    def estimate(self) -> float:
        return self.metrics.get(self.metric or "", UNKNOWN).estimate

    @property
    def interval(self) -> tuple[float, float]:
        return self.metrics.get(self.metric or "", UNKNOWN).interval

    def table(self) -> list[tuple[str, str, str, str]]:
        """Each metric's title, value, interval and remark."""
        rows = []
        for name, found in self.metrics.items():
            # An error has the target's units, and gets three digits.
            decimals = decimals_for(found.estimate) if name == "mae" else 2
            value, low, high = (f"{x:,.{decimals}f}" for x in (found.estimate, found.low, found.high))
            rows.append((TITLES[name], value, f"{low} to {high}", self.remarks.get(name, "")))
        return rows

    def __str__(self) -> str:
        rows = self.table()
        width = max((len(row[0]) for row in rows), default=0)
        lines = [
            f"  {title:{width}}  {value}  (95% interval {interval})  {remark}".rstrip()
            for title, value, interval, remark in rows
        ]
        warning = self.warning and f"Warning: {self.warning}"
        return "\n".join(filter(None, [self.statement, *lines, warning, self.advice]))
