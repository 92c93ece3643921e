"""A model's performance on labels that arrived after it was fitted."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.answers import LEVEL, Threshold
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.tables.columns import find_label
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer import metrics
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.quality.labelled import are_labelled
from tabchameleon.transfer.quality.performance import LISTED_CLASSES, of_classes
from tabchameleon.transfer.site import Labels
from tabchameleon.transfer.statement import Performance
from tabchameleon.transfer.targets import spell_classes

OPENING = "Performance, measured on"


def on_later_labels(
    fitted: Fitted, X: Any, y: Any, label_map: Mapping[str, str], threshold: Threshold | None
) -> Performance:
    """Rows without a label are passed over."""
    table, findings = RawTable.of(X), fitted.findings
    labels = Labels.of(y, table.rows, findings.task)
    output, drift = fitted.scorer.output, fitted.drift()
    scores = fitted.scorer.scores(table, drift=drift)[labels.present]
    for warning in drift.warnings():
        warnings.warn(warning, stacklevel=2)
    _warn_of_training_rows(fitted, table, labels.present)
    if isinstance(output, Numbers):
        if label_map:
            raise InputError("A numeric target has no labels to pair. Leave --labels out.")
        return _of_numbers(output, scores, labels.known)
    assert labels.classes is not None
    classes = spell_classes(findings.classes)
    positions = _positions(spell_classes(labels.classes), classes, label_map)[labels.known]
    if positions.min() == positions.max():
        warnings.warn("These rows have one class, so there is no AUC.", stacklevel=2)
    return of_classes("later labels", OPENING, classes, output.probabilities(scores), positions, threshold)


def _positions(labels: list[str], classes: list[str], label_map: Mapping[str, str]) -> Array:
    positions = []
    for label in labels:
        try:
            positions.append(find_label(label_map.get(label, label), classes, ""))
        except InputError:
            # All of them: of 1 and 2 beside 0 and 1, the label 1 passes for a class, and is the other one.
            pairs = ", ".join(f"{each[:60]} -> ..." for each in labels[:LISTED_CLASSES])
            raise InputError(
                f"The label {quoted(label_map.get(label, label))} is none of the model's classes, "
                f'{listed(classes)}. Pair each label with its class: --labels "{pairs}".'
            ) from None
    return np.array(positions)


def _of_numbers(output: Numbers, scores: Array, truth: Array) -> Performance:
    if len(truth) < metrics.LEAST_CORRELATED or np.ptp(truth) == 0:
        raise InputError(f"Measuring takes at least {metrics.LEAST_CORRELATED} labels, which must differ.")
    found = metrics.of_numbers(output.expected(scores), truth, output.has_units)
    remarks = {"spearman": "a model without labels has no units, so only its order is measured"}
    if output.has_units:
        low, high = output.interval(scores, LEVEL).T
        found["coverage"] = metrics.proportion(float(np.mean((low <= truth) & (truth <= high))), len(truth))
        remarks = {}
    statement = f"{OPENING} {len(truth):,} labelled rows:"
    return Performance("later labels", statement, found, len(truth), remarks=remarks)


def _warn_of_training_rows(fitted: Fitted, table: RawTable, scored: Array) -> None:
    """A few rows may be equal by chance. Nearly all of the model's are not."""
    blocks = fitted.scorer.encoded(table, warn=False)
    if are_labelled(fitted, np.vstack(list(blocks))[scored]):
        warnings.warn(
            "These rows seem to include those that the model was adapted on, which flatters it. "
            "Score other rows.",
            stacklevel=3,
        )
