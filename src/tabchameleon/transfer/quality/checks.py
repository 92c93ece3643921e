"""The checks that follow each fit, for whatever would make its statement of quality false."""

from dataclasses import replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.encoder import NamedCells
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.tables.columns import OWN_NUMBER
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.copies import interpolated, with_copies
from tabchameleon.transfer.fitted import Checks, Fitted
from tabchameleon.transfer.folds import group_numbers
from tabchameleon.transfer.preparation import Request, class_shares
from tabchameleon.transfer.quality.labelled import keys_of
from tabchameleon.transfer.quality.leaks import leaks
from tabchameleon.transfer.quality.odd_sources import source_like
from tabchameleon.transfer.quality.odd_targets import odd_numbers
from tabchameleon.transfer.quality.unlabelled import spread_of
from tabchameleon.transfer.rows import even_subset
from tabchameleon.transfer.site import Labels
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Target, positive_class, spell_classes

CHECKED_ROWS, CHECKED_CELLS, LEAST_ROWS = 5000, 500_000, 8


def checked(fitted: Fitted, request: Request, warnings: list[str]) -> Fitted:
    """With its positive class, and with all `warnings`: those of the fit, and those of these checks."""
    classes = spell_classes(fitted.findings.classes)
    positive = 1 if request.positive is None else positive_class(request.positive, classes)
    scorer = replace(fitted.scorer, positive=positive)
    checks = Checks(prevalence=class_shares(request.prevalence, classes), named=request.positive is not None)
    checks = replace(checks, same_target=bool(request.same_target))
    found = _dropped_namesakes(fitted)
    if fitted.validation:
        table = RawTable.of(request.X)
        labels = Labels.of(request.y, table.rows, fitted.findings.task)
        keys = [keys_of(values) for values in scorer.encoded(table, warn=False)]
        causes = _causes(fitted, table, labels, group_numbers(request.groups, table.rows))
        checks = replace(checks, labelled=np.sort(np.concatenate(keys)[labels.present]), causes=list(causes))
        found += [*causes.values(), *_of_numbers(fitted)]
    else:
        table = max(
            (RawTable.of(X) for X in (request.X, request.X_unlabelled) if X is not None), key=lambda t: t.rows
        )
        rows = np.random.default_rng(0).permutation(table.rows)[:CHECKED_ROWS]
        checks = replace(checks, spread=spread_of(scorer.model.scores(_encoded(fitted, table, rows))))
    findings = replace(fitted.findings, notes=fitted.findings.notes + found)
    return replace(
        fitted, scorer=scorer, findings=findings, checks=replace(checks, warnings=warnings + found)
    )


def _causes(fitted: Fitted, table: RawTable, labels: Labels, groups: Array | None) -> dict[str, str]:
    """What may flatter the cross-validated figures: each cause in a few words, and its warning."""
    encoder, sources = fitted.scorer.encoder, fitted.findings.sources
    target: Target = NumericTarget(labels.known)
    if labels.classes is not None:
        target = ClassTarget(labels.known, len(labels.classes))
    if len(target) < LEAST_ROWS or not encoder.used:
        return {}
    # A sample in the user's order, which shows a column that counts the rows.
    order = np.random.default_rng(0).permutation(len(target))
    chosen = np.sort(
        order[even_subset(target.strata[order], min(CHECKED_ROWS, CHECKED_CELLS // len(encoder.used)))]
    )
    rows = np.flatnonzero(labels.present)[chosen]
    values, sampled = _encoded(fitted, table, rows), target.take(chosen)
    pairings = [fitted.findings.pairings[position] for position in encoder.used]
    categorical, single = np.array([bool(column.levels) for column in encoder.features]), np.arange(len(rows))
    known = fitted.validation.groups if fitted.validation else None
    if known is not None and len(np.unique(known)) < len(known):
        # Among copies any column tells the label, so one row stands for each group.
        mixed = np.random.default_rng(0).permutation(len(rows))
        given = mixed if groups is None else groups[rows[mixed]]
        numbers = with_copies(values[mixed], categorical, sampled.take(mixed), given)[0]
        single = np.sort(mixed[np.unique(numbers, return_index=True)[1]])
    leaking = leaks(encoder.features, pairings, values[single], sampled.take(single), sources is not None)
    found = {f"the column {quoted(name)}": leaking[name] for name in sorted(leaking, key=str)[:10]}
    if interpolated(values, categorical, sampled):
        found["oversampling"] = (
            "Many labelled rows lie on a straight line between two others, as oversampling with SMOTE makes "
            "them. No fold can keep such near copies apart. Give only the real rows."
        )
    if sources:
        matched = {
            sources.positions[str(pairing.match)]: column
            for pairing, column in zip(pairings, fitted.columns, strict=True)
            if pairing.match is not None
        }
        shares = target.counts / len(target) if isinstance(target, ClassTarget) else np.zeros(0)
        if name := source_like(sources, matched, shares, len(target)):
            found[f"the source {quoted(name)}"] = (
                f"The labelled rows seem to be a copy of the source {quoted(name)}, so the prior has seen "
                "their labels. Learn the prior without that source."
            )
    return found


def _encoded(fitted: Fitted, table: RawTable, rows: Array) -> Array:
    sample = NamedCells(table.names, [cells[rows] for cells in table.vectors], table.labelled, len(rows))
    return np.vstack(list(fitted.scorer.encoded(sample, warn=False)))


def _of_numbers(fitted: Fitted) -> list[str]:
    output, validation = fitted.scorer.output, fitted.validation
    if not (isinstance(output, Numbers) and validation and isinstance(validation.target, NumericTarget)):
        return []
    truth: Array = output.transform.numbers(validation.target.scores)
    # The way back from the scores leaves 1e-16 where there was 0.
    truth = np.round(truth, 9 - int(np.log10(np.abs(truth).max() or 1)))
    return odd_numbers(truth, output.expected(validation.scores))


def _dropped_namesakes(fitted: Fitted) -> list[str]:
    """Any column that is left out gets a note. One that the sources use deserves a warning."""
    sources = fitted.findings.sources
    names = [
        column.name
        for column in fitted.scorer.encoder.columns
        if sources and column.left_out == OWN_NUMBER and str(column.name) in sources.positions
    ]
    advice = "If it is a measurement, give it its match in the map."
    return [f"Column {listed(names)} was taken for an identifier, though a source has it. {advice}"] * bool(
        names
    )
