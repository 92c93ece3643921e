"""A statement of how good a model is. A model's file keeps it, with these fields as its keys."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Basis = Literal["cross-validation", "leave-one-site-out", "predictions", "later labels", "none"]

TITLES = {
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "balanced_accuracy": "Balanced accuracy",
    "mae": "Mean absolute error",
    "spearman": "Rank correlation",
    "coverage": "Within the 90% interval",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "observed_over_expected": "Observed over expected",
}
EXTERNAL = ("ppv", "npv", "brier", "calibration_slope", "observed_over_expected")
"""The measures that only later labels get. They are printed as a block of their own."""
NOTICEABLE_BIAS = 0.05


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
    rates: str = field(default="", repr=False)
    """Of two classes: how much of each the model finds, as a sentence."""
    lacking: list[str] = field(default_factory=list)
    """Without labels: the columns that matter at the sources and have no match here, the strongest first."""
    by: str = field(default="", repr=False)
    subgroups: dict[str, "Performance"] = field(default_factory=dict)
    """The same figures for each value of the column `by`."""

    @property
    def metric(self) -> str | None:
        return next(iter(self.metrics), None)

    @property
    def estimate(self) -> float:
        return self.metrics.get(self.metric or "", UNKNOWN).estimate

    @property
    def interval(self) -> tuple[float, float]:
        return self.metrics.get(self.metric or "", UNKNOWN).interval

    @property
    def bias(self) -> str:
        """`low` or `high`, if the predictions are clearly that on average."""
        ratio = self.metrics.get("observed_over_expected")
        if not ratio or ratio.low <= 1 <= ratio.high or abs(ratio.estimate - 1) < NOTICEABLE_BIAS:
            return ""
        return "low" if ratio.estimate > 1 else "high"

    def table(self) -> list[tuple[str, str, str, str]]:
        """Each metric's title, value, interval and remark."""
        rows = []
        for name, found in self.metrics.items():
            # An error has the target's units, and gets three digits.
            decimals = decimals_for(found.estimate) if name == "mae" else 3 if name == "brier" else 2
            value, low, high = (f"{x:z,.{decimals}f}" for x in (found.estimate, found.low, found.high))
            rows.append((TITLES[name], value, f"{low} to {high}", self.remarks.get(name, "")))
        return rows

    def subgroup_table(self) -> list[list[str]]:
        """A row of headings, and then a row for each subgroup."""
        rows = [[self.by or "Subgroup", "Rows", *(TITLES[name] for name in self.metrics)]]
        for name, own in self.subgroups.items():
            cells = {title: f"{value} ({interval})" for title, value, interval, _ in own.table()}
            rows.append([name, f"{own.rows:,}", *(cells.get(title, "") for title in rows[0][2:])])
        return rows

    def to_dict(self) -> dict[str, Any]:
        """What `chameleon score --json` prints."""
        return {
            "basis": self.basis,
            "rows": self.rows,
            "metrics": {name: asdict(found) for name, found in self.metrics.items()},
            "text": "\n".join(filter(None, [self.rates, self.warning, self.advice])),
            "subgroups": {name: own.to_dict() for name, own in self.subgroups.items()},
        }

    def figure_lines(self) -> list[str]:
        lines = []
        for external in (False, True):
            rows = [
                row
                for name, row in zip(self.metrics, self.table(), strict=True)
                if (name in EXTERNAL) == external
            ]
            width = max((len(row[0]) for row in rows), default=0)
            lines += [
                f"  {title:{width}}  {value}  (95% interval {interval})  {remark}".rstrip()
                for title, value, interval, remark in rows
            ]
        return lines

    def __str__(self) -> str:
        warning = self.warning and f"Warning: {self.warning}"
        lines = [self.statement, *self.figure_lines(), self.rates, warning, self.advice]
        for name, own in self.subgroups.items():
            lines += [
                f"\nWhere {self.by or 'the subgroup'} is {name!r} ({own.rows:,} rows):",
                *own.figure_lines(),
            ]
        return "\n".join(filter(None, lines))
