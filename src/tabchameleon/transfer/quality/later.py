"""A model's performance on labels that arrived after it was fitted: an external validation."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array
from tabchameleon.stored.answers import LEVEL, Threshold, decide, in_target_units
from tabchameleon.stored.operators.output import Classes, Numbers
from tabchameleon.tables.columns import find_label, spell_label
from tabchameleon.tables.names import Spellings, listed, quoted
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer import calibration, metrics
from tabchameleon.transfer.copies import with_copies
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.folds import group_numbers
from tabchameleon.transfer.quality.labelled import reused_rows
from tabchameleon.transfer.quality.performance import LISTED_CLASSES, of_classes
from tabchameleon.transfer.site import Labels
from tabchameleon.transfer.statement import Performance, decimals_for
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Target, spell_classes

OPENING = "Performance, measured on"
MOST_SUBGROUPS = 50
NO_SUBGROUP = "(missing)"


@dataclass(frozen=True)
class Scored:
    """Later rows that have a label, and what the model made of them."""

    fitted: Fitted
    scores: Array
    truth: Array  # positions among the model's classes, or numbers
    groups: Array  # rows with one number are not independent
    positions: Array  # in the user's table
    warnings: list[str]
    flaw: str  # why the figures may be false

    @classmethod
    def of(cls, fitted: Fitted, X: Any, y: Any, label_map: Mapping[str, str], groups: Any = None) -> Self:
        """Rows without a label are passed over. It gives its warnings too."""
        table, findings, scorer = RawTable.of(X), fitted.findings, fitted.scorer
        labels = Labels.of(y, table.rows, findings.task)
        if not len(labels.known):
            raise InputError("No row has a label, so nothing can be measured. Give rows with their labels.")
        target = _target(fitted, labels, label_map)
        drift, found, positions = fitted.drift(), list[str](), np.flatnonzero(labels.present)
        scores = scorer.scores(table, drift=drift, doubts=found)[positions]
        values, flaw = np.vstack(list(scorer.encoded(table, warn=False)))[positions], ""
        if reused := reused_rows(fitted, values):
            flaw = (
                f"{reused:,} of these rows are among those that the model was adapted on, which flatters "
                "it. Score other rows."
            )
        given = group_numbers(groups, table.rows)
        given = np.arange(len(values)) if given is None else pd.factorize(given[positions])[0]
        order = np.random.default_rng(0).permutation(len(values))
        categorical = np.array([bool(column.levels) for column in scorer.encoder.features], bool)
        joined, copies = with_copies(values[order], categorical, target.take(order), given[order])
        found += [*drift.warnings(), copies and f"{copies} The intervals allow for that.", flaw]
        if isinstance(target, ClassTarget) and not np.ptp(target.labels):
            found.append("These rows have one class, so there is no AUC.")
        for warning in filter(None, found):
            warnings.warn(warning, stacklevel=3)
        truth = target.labels if isinstance(target, ClassTarget) else target.scores
        return cls(fitted, scores, truth, joined[order.argsort()], positions, list(filter(None, found)), flaw)

    def performance(self, threshold: Threshold | None, by: pd.Series | None = None) -> Performance:
        """`by` has a value for each row of the user's table."""
        whole = replace(self._of(np.arange(len(self.truth)), threshold), warning=self.flaw)
        if by is None:
            return whole
        codes, distinct = pd.factorize(by.iloc[self.positions].replace("", None), sort=by.dtype != object)
        if len(distinct) > MOST_SUBGROUPS:
            raise InputError(
                f"The subgroups' column has {len(distinct):,} different values, and the limit is "
                f"{MOST_SUBGROUPS}. Put them into bands first."
            )
        names = np.array([*map(spell_label, distinct), NO_SUBGROUP], object)[codes]
        listing = (
            sorted(set(names))
            if by.dtype == object
            else dict.fromkeys(names[np.argsort(codes % (len(distinct) + 1))])
        )
        subgroups = {name: self._of(np.flatnonzero(names == name), threshold) for name in listing}
        return replace(whole, subgroups=subgroups, by="" if by.name is None else str(by.name))

    def _of(self, rows: Array, threshold: Threshold | None) -> Performance:
        output, scores, truth = self.fitted.scorer.output, self.scores[rows], self.truth[rows]
        if isinstance(output, Numbers):
            return _of_numbers(output, scores, truth, self.groups[rows])
        return _of_classes(self.fitted, output.probabilities(scores), truth, self.groups[rows], threshold)


def subgroups_of(by: Any, X: Any) -> pd.Series | None:
    """`by` names a column of X, or has a value for each row."""
    if by is None:
        return None
    table = RawTable.of(X)
    if not pd.api.types.is_list_like(by):
        known = list(map(str, table.names))
        if (name := Spellings(known).find(str(by))) is None:
            raise InputError(
                f"`by` names {quoted(by)}, which is not a column of X. {suggest(str(by), known)}"
            )
        position = known.index(name)
        return (
            X.iloc[:, position]
            if isinstance(X, pd.DataFrame)
            else pd.Series(table.vectors[position], name=name)
        )
    if np.shape(by) != (table.rows,):
        raise InputError(f"`by` is one column's name, or a value for each of the {table.rows:,} rows.")
    return pd.Series(by)


def threshold_of(given: Any, fitted: Fitted) -> Threshold | None:
    """`given` is the positive class's probability, or {label: probability}."""
    if given is None:
        return None
    classes, positive = spell_classes(fitted.findings.classes), fitted.scorer.positive
    if len(classes) != 2:
        raise InputError("A threshold is for a model of two classes. Leave it out.")
    if isinstance(given, Mapping) and len(given) == 1:
        ((label, given),) = given.items()
        positive = find_label(spell_label(label), classes, "a class", "The threshold")
    if not isinstance(given, Real) or not 0 <= float(given) <= 1:
        raise InputError(f"A threshold is a probability such as 0.2, but it is {quoted(given)}.")
    return Threshold(positive, float(given))


def _target(fitted: Fitted, labels: Labels, label_map: Mapping[str, str]) -> Target:
    if labels.classes is not None:
        classes = spell_classes(fitted.findings.classes)
        return ClassTarget(
            _positions(spell_classes(labels.classes), classes, label_map)[labels.known], len(classes)
        )
    if label_map:
        raise InputError("A numeric target has no labels to pair. Leave --labels out.")
    if len(labels.known) < metrics.LEAST_CORRELATED or not labels.varies:
        raise InputError(f"Measuring takes at least {metrics.LEAST_CORRELATED} labels, which must differ.")
    return NumericTarget(labels.known)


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
                f'{listed(classes)}. Pair each label with its class: --labels "{pairs}". In Python, '
                "spell y as the model's classes."
            ) from None
    return np.array(positions)


def _of_classes(
    fitted: Fitted, probabilities: Array, labels: Array, groups: Array, threshold: Threshold | None
) -> Performance:
    assert isinstance(fitted.scorer.output, Classes)
    stated = of_classes(fitted, "later labels", OPENING, probabilities, labels, groups, threshold)
    errors = ((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2).sum(axis=1)
    worth = 1 / metrics.design_effect(errors, groups, np.zeros(len(labels), int))
    if probabilities.shape[1] > 2:
        more = {"brier": calibration.brier(errors, 2, worth)} if len(labels) > 1 else {}
        return replace(
            stated, metrics=stated.metrics | more, remarks=stated.remarks | {"brier": "0 is perfect"}
        )
    positive = threshold.positive if threshold else fitted.scorer.positive
    risks, cases = probabilities[:, positive], labels == positive
    worth = min(worth, 1 / metrics.design_effect(cases - risks, groups, np.zeros(len(labels), int)))
    more = calibration.of_two_classes(risks, cases, decide(probabilities, threshold) == positive, worth)
    yes, no = (quoted(spell_classes(fitted.findings.classes)[k]) for k in (positive, 1 - positive))
    remarks = {
        "ppv": f"of the rows that are called {yes} are {yes}",
        "npv": f"of the rows that are called {no} are {no}",
        "brier": f"0 is perfect, and giving every row the observed share gets {cases.var():.3f}",
        "calibration_slope": "1 is right; below 1, the probabilities are too extreme",
        "observed_over_expected": f"{cases.mean():.1%} are {yes}, and the model expects {risks.mean():.1%}",
    }
    stated = replace(stated, metrics=stated.metrics | more, remarks=stated.remarks | remarks)
    advice = stated.bias and (
        f"The probabilities of {yes} are too {stated.bias} for these rows. If the rows are a random sample "
        "of the site, adapt again with their labels, or with their share as --prevalence."
    )
    return replace(stated, advice=f"{advice}\n{stated.advice}".strip())


def _of_numbers(output: Numbers, scores: Array, truth: Array, groups: Array) -> Performance:
    predicted = output.expected(scores)
    worth = metrics.worth_of_numbers(predicted, truth, groups)
    found = metrics.of_numbers(predicted, truth, in_target_units(output), worth)
    remarks = {"spearman": "a model without labels has no units, so only its order is measured"}
    if output.has_units:
        low, high = output.interval(scores, LEVEL).T
        inside = float(np.mean((low <= truth) & (truth <= high)))
        found["coverage"] = metrics.proportion(inside, worth * len(truth))
        if "spearman" in found:
            found |= calibration.of_numbers(predicted, truth, worth)
        seen, expected = (f"{x.mean():,.{decimals_for(truth.mean())}f}" for x in (truth, predicted))
        remarks = {
            "calibration_slope": "1 is right; below 1, the predictions are too extreme",
            "observed_over_expected": f"the mean is {seen}, and the model expects {expected}",
        }
    statement = f"{OPENING} {len(truth):,} labelled rows:"
    return Performance("later labels", statement, found, len(truth), remarks=remarks)
