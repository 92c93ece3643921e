"""How good a model is, and what that statement rests on."""

from dataclasses import replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.answers import Threshold, decide
from tabchameleon.stored.operators.numerics import softmax
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.tables.names import quoted
from tabchameleon.transfer import metrics
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.folds import SCORED_ROWS
from tabchameleon.transfer.model import Validation
from tabchameleon.transfer.quality.labelled import labelled_rows, repeats
from tabchameleon.transfer.quality.unlabelled import without_labels
from tabchameleon.transfer.statement import Basis, Estimate, Performance
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, spell_classes

LEAST_OF_A_CLASS = 2
"""With fewer, the class is absent whenever its row is held out."""
LISTED_CLASSES = 6
FEW_CROSSINGS = 1
"""In independent rows. Chosen on the development draws of benchmarks/signoff.py."""
PESSIMISM = 0.7
"""Over the root of the rows: how far cross-validation understates a weak correlation, on Fisher's scale.
Chosen on the development draws of benchmarks/signoff.py."""
USEFUL_MARGIN = 0.2
"""Of the way from chance to perfect: an interval of this half-width tells a weak model from a good one."""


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
        return without_labels(fitted)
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
    if (total := len(fitted.checks.labelled if fitted.checks.labelled is not None else ())) > SCORED_ROWS:
        opening = f"Performance of a model of {total:,} labelled rows, cross-validated on"
    if isinstance(output, Numbers):
        assert isinstance(target, NumericTarget)
        predicted, truth = output.expected(validation.scores), output.transform.numbers(target.scores)
        worth = metrics.HELD_OUT_WORTH * metrics.worth_of_numbers(predicted, truth, validation.groups)
        found, rows = metrics.of_numbers(predicted, truth, worth=worth), len(target)
        if "spearman" in found and fitted.format > 2:
            found["spearman"] = _with_room_above(found["spearman"], rows)
        stated = Performance("cross-validation", f"{opening} {rows:,} labelled rows:", found, rows)
        return _with_caveats(stated, fitted)
    assert isinstance(target, ClassTarget)
    groups = np.arange(len(target)) if validation.groups is None else validation.groups
    separate = np.unique(np.column_stack([target.labels, groups]), axis=0)[:, 0]
    enough = np.bincount(separate, minlength=target.outputs) >= LEAST_OF_A_CLASS
    if enough.sum() < 2:
        return Performance(
            "none",
            "These rows cannot tell how good the model is: that takes two classes of at least "
            f"{LEAST_OF_A_CLASS} labelled rows each, not counting copies or rows of one group.",
        )
    kept = enough[target.labels]
    probabilities = output.probabilities(validation.scores[kept])
    stated = of_classes(fitted, "cross-validation", opening, probabilities, target.labels[kept], groups[kept])
    return _with_caveats(stated, fitted)


def _with_caveats(stated: Performance, fitted: Fitted) -> Performance:
    checks, warning = fitted.checks, ""
    if checks.causes:
        warning = f"These figures may be far too high, because of {' and '.join(checks.causes)}."
    added = (
        f"{checks.added:,} of the rows were labelled in a later round. Rows that `suggest` chose are no "
        "random sample, so they bias these figures. Sign the model off with `chameleon score` on random rows."
    )
    advice = [stated.advice, _more_labels(stated), added * bool(checks.added)]
    return replace(stated, warning=warning, advice="\n".join(filter(None, advice)))


def _more_labels(stated: Performance) -> str:
    """An interval narrows with the root of the number of rows."""
    name, what, scale = (
        ("auc", "AUC", 0.5) if "auc" in stated.metrics else ("spearman", "rank correlation", 1)
    )
    found = stated.metrics.get(name)
    if not found or (margin := (found.high - found.low) / 2 / scale) <= 1.1 * USEFUL_MARGIN:
        return ""
    # A wide interval is squeezed by the ends of the scale, which Fisher's transformation undoes.
    more = stated.rows * ((np.arctanh(min(margin, 0.95)) / np.arctanh(USEFUL_MARGIN)) ** 2 - 1)
    about = max(round(float(f"{more:.2g}"), -1), 10)
    return f"About {about:,.0f} more labelled rows would give the {what} to within {USEFUL_MARGIN * scale:g}."


def of_classes(
    fitted: Fitted,
    basis: Basis,
    opening: str,
    probabilities: Array,
    labels: Array,
    groups: Array,
    threshold: Threshold | None = None,
) -> Performance:
    classes, positive = spell_classes(fitted.findings.classes), (threshold or fitted.scorer).positive
    counts, is_held_out = np.bincount(labels, minlength=len(classes)), basis == "cross-validation"
    worth = metrics.worth_of_classes(probabilities, labels, groups) * metrics.HELD_OUT_WORTH**is_held_out
    found = metrics.of_classes(probabilities, labels, decide(probabilities, threshold), positive, worth)
    sides = {"sensitivity": positive, "specificity": 1 - positive}
    if is_held_out and fitted.format > 2:
        found |= {n: _to_the_ends(found[n], worth * counts[k]) for n, k in sides.items() if n in found}
    makeup = ", ".join(f"{count:,} {quoted(label)}" for label, count in zip(classes, counts, strict=True))
    if len(classes) > LISTED_CLASSES:
        makeup = f"{np.count_nonzero(counts)} of {len(classes)} classes"
    stated = Performance(basis, f"{opening} {len(labels):,} labelled rows ({makeup}):", found, len(labels))
    if len(classes) != 2:
        return replace(stated, remarks={"auc": "the mean of each class's against the rest"})
    rates = [
        f"{found[n].estimate:.0%} of the {quoted(classes[k])} rows" for n, k in sides.items() if n in found
    ]
    limit = threshold.probability if threshold else 0.5
    shares = site_shares(fitted) if is_held_out else counts / len(labels)
    advice = [] if threshold else [_lower_threshold(classes, shares, probabilities, labels)]
    if is_held_out and not fitted.checks.named and shares[positive] > 2 / 3:
        advice.append(
            f"The common class {quoted(classes[positive])} counts as positive, because it sorts last. If you "
            f"are looking for {quoted(classes[1 - positive])}, say so with --positive (positive= in Python)."
        )
    return replace(
        stated,
        remarks={name: f"of the {quoted(classes[k])} rows are found" for name, k in sides.items()},
        rates=f"Calling a row {quoted(classes[positive])} from a probability of {limit:g}, the model finds "
        f"{' and '.join(rates)}.",
        advice="\n".join(filter(None, advice)),
    )


def _to_the_ends(rate: Estimate, rows: float) -> Estimate:
    """A few rows may cross the threshold in the folds' models although none does in the delivered one."""
    low = 0.0 if rate.estimate * rows <= FEW_CROSSINGS else rate.low
    return Estimate(rate.estimate, low, 1.0 if (1 - rate.estimate) * rows <= FEW_CROSSINGS else rate.high)


def _with_room_above(correlation: Estimate, rows: int) -> Estimate:
    """Holding out a high label lowers the predictions of the rows like it, its own included. Among rows that
    the model can hardly tell apart, held-out predictions therefore run against the labels."""
    room = np.tanh(PESSIMISM * (1 - max(correlation.estimate, 0) ** 2) / np.sqrt(rows))
    high = (correlation.high + room) / (1 + correlation.high * room)  # adds them on Fisher's scale
    return replace(correlation, high=float(high))


def site_shares(fitted: Fitted) -> Array:
    """Each class's share at the site: as the user gave it, or else among the labelled rows."""
    assert fitted.validation
    assert isinstance(fitted.validation.target, ClassTarget)
    if fitted.format == 2:  # it held out an even sample of the classes, and only its offsets tell
        return softmax(fitted.scorer.model.offsets[None])[0]  # type: ignore[no-any-return]
    counts, given = fitted.validation.target.counts, fitted.checks.prevalence
    return np.asarray(counts / counts.sum() if given is None else given)


def _lower_threshold(classes: list[str], shares: Array, probabilities: Array, labels: Array) -> str:
    """A rare class seldom reaches a probability of 0.5, however well the rows are ordered."""
    rare = int(shares.argmin())
    share, risks = float(f"{shares[rare]:.1g}"), probabilities[:, rare]
    if not 0 < share < 0.5 or not np.ptp(labels) or np.mean(risks[labels == rare] > 0.5) >= 0.5:
        return ""
    found, alarms = (np.mean(risks[rows] >= share) for rows in (labels == rare, labels != rare))
    return (
        f"Most {quoted(classes[rare])} rows are missed. To find {found:.0%} of them, with false alarms for "
        f'{alarms:.0%} of the other rows, try --threshold "{classes[rare][:60]} -> {share:g}" in `predict` '
        "and `score`."
    )
