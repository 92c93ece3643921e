"""How good a model is, and what that statement rests on."""

from dataclasses import replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.answers import Threshold, decide
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.tables.names import quoted
from tabchameleon.transfer import metrics
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.model import Validation
from tabchameleon.transfer.quality.labelled import labelled_rows, repeats
from tabchameleon.transfer.quality.left_out import at_a_new_site, left_out_figures
from tabchameleon.transfer.statement import Basis, Performance
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, spell_classes

MEASURE_LATER = "Label some rows, and adapt again or run `chameleon score`."
LEAST_OF_A_CLASS = 2
"""With fewer, the class is absent whenever its row is held out."""
LISTED_CLASSES = 6
WEAK = {"auc": 0.6, "spearman": 0.2}
"""Below these, an order is little better than chance."""


def performance(fitted: Fitted) -> Performance:
    """As the model's file states it. A fresh model has no file yet, and formats 1 and 2 kept no statement."""
    if fitted.performance:
        return fitted.performance
    if fitted.format == 1:
        return Performance(
            "none",
            "A model of format 1 keeps no held-out scores, so it cannot tell how good it is. "
            "Adapt again, or run `chameleon score`.",
        )
    if fitted.validation is None:
        return _from_sources(fitted)
    found = _cross_validated(fitted, fitted.validation)
    return replace(found, warning=_unfair_folds(fitted)) if fitted.format == 2 and found.metrics else found


def _unfair_folds(fitted: Fitted) -> str:
    """Release 0.2 dealt equal rows evenly over the folds, so that each was scored by its own copies."""
    rows = labelled_rows(fitted)
    if len(rows) and not repeats(rows):
        return ""
    finding = "If its labelled rows repeat, which this file cannot tell, then"
    if len(rows):
        finding = f"Of the {len(rows):,} labelled rows that it holds, {repeats(rows):,} repeat another, so"
    return (
        f"Release 0.2 made this model, and it cross-validated repeated rows wrongly. {finding} these figures "
        "and the transfer gain may be far too high. Adapt again, or run `chameleon score` on other rows."
    )


def _cross_validated(fitted: Fitted, validation: Validation) -> Performance:
    target, output, opening = validation.target, fitted.scorer.output, "Performance, cross-validated on"
    if isinstance(output, Numbers):
        assert isinstance(target, NumericTarget)
        predicted, truth = output.expected(validation.scores), output.transform.numbers(target.scores)
        found = metrics.of_numbers(predicted, truth, worth=metrics.HELD_OUT_WORTH)
        return Performance(
            "cross-validation", f"{opening} {len(target):,} labelled rows:", found, len(target)
        )
    assert isinstance(target, ClassTarget)
    enough = target.counts >= LEAST_OF_A_CLASS
    if enough.sum() < 2:
        return Performance(
            "none",
            "These rows cannot tell how good the model is: that takes two classes of at least "
            f"{LEAST_OF_A_CLASS} labelled rows each.",
        )
    probabilities, rows = output.probabilities(validation.scores), enough[target.labels]
    classes = spell_classes(fitted.findings.classes)
    return of_classes("cross-validation", opening, classes, probabilities[rows], target.labels[rows])


def of_classes(
    basis: Basis,
    opening: str,
    classes: list[str],
    probabilities: Array,
    labels: Array,
    threshold: Threshold | None = None,
) -> Performance:
    positive, counts = threshold.positive if threshold else 1, np.bincount(labels, minlength=len(classes))
    worth = metrics.HELD_OUT_WORTH if basis == "cross-validation" else 1.0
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


def _from_sources(fitted: Fitted) -> Performance:
    sources = fitted.findings.sources
    if sources is None or not fitted.scorer.model.experts:
        return Performance(
            "none", "Every row gets the same prediction, so the model is no better than chance."
        )
    figures = left_out_figures(sources, fitted.settings)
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
