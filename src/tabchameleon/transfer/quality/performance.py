"""How good a model is, and what that statement rests on."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.tables.names import quoted
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.formats.v1 import FirstModel
from tabchameleon.transfer.intervals import expected_numbers
from tabchameleon.transfer.quality import metrics
from tabchameleon.transfer.quality.left_out import at_a_new_site, left_out_figures
from tabchameleon.transfer.quality.metrics import Estimate
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.targets import ClassTarget, spell_classes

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
UNKNOWN = Estimate(math.nan, math.nan, math.nan)
MEASURE_LATER = "Label some rows, and adapt again or run `chameleon score`."
LEAST_OF_A_CLASS = 2
"""With fewer, the class is absent whenever its row is held out."""
LISTED_CLASSES = 6
WEAK = {"auc": 0.6, "spearman": 0.2}
"""Below these, an order is little better than chance."""
HELD_OUT_WORTH = 0.6
"""A cross-validated row counts as this much of a new one: the folds share their training rows, so their
errors go together. Chosen on the development draws of benchmarks/signoff.py."""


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
            decimals = max(2 - math.floor(math.log10(found.estimate or 1)), 0) if name == "mae" else 2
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
        return "\n".join([self.statement, *lines, self.advice]).rstrip()


def performance(fitted: Fitted | FirstModel, settings: TransferSettings) -> Performance:
    if isinstance(fitted, FirstModel):
        return Performance(
            "none",
            "A model of format 1 keeps no held-out scores, so it cannot tell how good it is. "
            "Adapt again, or run `chameleon score`.",
        )
    validation = fitted.validation
    if validation is None:
        return _from_sources(fitted, settings)
    target, opening = validation.target, "Performance, cross-validated on"
    if not isinstance(target, ClassTarget):
        predicted = expected_numbers(validation.scores[:, 0], fitted.transform, validation)
        truth = fitted.transform.numbers(target.scores)
        statement = f"{opening} {len(target):,} labelled rows:"
        found = metrics.of_numbers(predicted, truth, worth=HELD_OUT_WORTH)
        return Performance("cross-validation", statement, found, len(target))
    enough = target.counts >= LEAST_OF_A_CLASS
    if enough.sum() < 2:
        return Performance(
            "none",
            "These rows cannot tell how good the model is: that takes two classes of at least "
            f"{LEAST_OF_A_CLASS} labelled rows each.",
        )
    probabilities, rows = softmax(validation.scores, axis=1), enough[target.labels]
    classes = spell_classes(fitted.findings.classes)
    return of_classes("cross-validation", opening, classes, probabilities[rows], target.labels[rows])


@dataclass(frozen=True)
class Threshold:
    """Of two classes, `positive` is predicted from this probability on."""

    positive: int
    probability: float


def decide(probabilities: Array, threshold: Threshold | None) -> Array:
    """Each row's class, by position."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    reached = probabilities[:, threshold.positive] >= threshold.probability
    return np.where(reached, threshold.positive, 1 - threshold.positive)


def of_classes(
    basis: Basis,
    opening: str,
    classes: list[str],
    probabilities: Array,
    labels: Array,
    threshold: Threshold | None = None,
) -> Performance:
    positive, counts = threshold.positive if threshold else 1, np.bincount(labels, minlength=len(classes))
    worth = HELD_OUT_WORTH if basis == "cross-validation" else 1.0
    found = metrics.of_classes(probabilities, labels, decide(probabilities, threshold), positive, worth)
    makeup = ", ".join(f"{count:,} {quoted(label)}" for label, count in zip(classes, counts, strict=True))
    if len(classes) > LISTED_CLASSES:
        makeup = f"{np.count_nonzero(counts)} of {len(classes)} classes"
    remarks = {"auc": "the mean of each class's against the rest"}
    if len(classes) == 2:
        limit = threshold.probability if threshold else 0.5
        remarks = {
            "sensitivity": f"of {quoted(classes[positive])} rows are found, at a threshold of {limit:g}",
            "specificity": f"of {quoted(classes[1 - positive])} rows are found",
        }
    statement = f"{opening} {len(labels):,} labelled rows ({makeup}):"
    advice = _lower_threshold(classes, counts, probabilities, labels) if threshold is None else ""
    return Performance(basis, statement, found, len(labels), remarks=remarks, advice=advice)


def _lower_threshold(classes: list[str], counts: Array, probabilities: Array, labels: Array) -> str:
    """A rare class seldom reaches a probability of 0.5, however well the rows are ordered."""
    rare = int(counts.argmin())
    share = float(f"{counts[rare] / len(labels):.1g}")
    if len(classes) != 2 or not 0 < share < 0.5 or np.mean(probabilities[labels == rare, rare] > 0.5) >= 0.5:
        return ""
    return (
        f"Most {quoted(classes[rare])} rows are missed. A lower threshold finds more, with more false "
        f'alarms: try --threshold "{classes[rare][:60]} -> {share:g}" in `predict` and `score`.'
    )


def _from_sources(fitted: Fitted, settings: TransferSettings) -> Performance:
    sources = fitted.findings.sources
    if sources is None or not fitted.model.experts:
        return Performance(
            "none", "Every row gets the same prediction, so the model is no better than chance."
        )
    figures = left_out_figures(sources, settings)
    if not figures:
        return Performance(
            "none",
            f"With no labels and one source, the model cannot tell how good it is. {MEASURE_LATER}",
        )
    name, lowest = ("auc", 0.0) if sources.task == "classification" else ("spearman", -1.0)
    found = at_a_new_site(list(figures.values()), lowest)
    weak = "The sources hardly predict each other. Expect little without labels or corrected maps."
    return Performance(
        "leave-one-site-out",
        "Nothing was measured at this site, which has no labels. The sources' leave-one-site-out figures, "
        "estimated from their summaries, hold for a site as like them as they are to each other:",
        {name: found},
        sites=figures,
        remarks={name: ", ".join(f"{quoted(site)} {value:.2f}" for site, value in figures.items())},
        advice=weak if found.estimate < WEAK[name] else "",
    )
