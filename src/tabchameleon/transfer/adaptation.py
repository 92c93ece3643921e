"""Adapting a prior to a new site, step by step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.output import Classes, Numbers
from tabchameleon.stored.scorer import Scorer
from tabchameleon.tables.columns import find_label, spell_label
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.schema import RawTable, stack
from tabchameleon.transfer import column_map, constants, targets
from tabchameleon.transfer.alignment import Instructions, align
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.doubts import map_warnings, with_doubts
from tabchameleon.transfer.experts.panel import Panel, Transferred
from tabchameleon.transfer.fitted import Findings, Fitted
from tabchameleon.transfer.folds import Folds, group_numbers
from tabchameleon.transfer.model import Validation, fit_with_labels, fit_without_labels
from tabchameleon.transfer.revival import revive
from tabchameleon.transfer.rows import generator
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Labels, Site
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import Glossary, Summary
from tabchameleon.transfer.targets import NumericTarget, Task
from tabchameleon.transfer.user_map.binding import Mapped, bind
from tabchameleon.transfer.user_map.files import given_map
from tabchameleon.transfer.user_map.readings import by_value_labels


@dataclass(frozen=True)
class Request:
    """The arguments of `fit`."""

    X: Any
    y: Any
    X_unlabelled: Any = None
    column_map: Any = None
    label_map: Mapping[Any, Any] = field(default_factory=dict)
    descriptions: Mapping[Any, str] = field(default_factory=dict)
    prevalence: Any = None
    groups: Any = None
    positive: Any = None


@dataclass(frozen=True)
class Prepared:
    """A site that is ready to be aligned."""

    site: Site
    summary: Summary
    instructions: Instructions
    classes: Array  # the labels that predictions will have
    warnings: list[str]
    mapped: Mapped
    groups: Array | None


def adapt(
    request: Request, task: Task, sources: Sources | None, settings: TransferSettings, random_state: Any
) -> tuple[Fitted, list[str]]:
    """The fitted model, and those of its notes that the user must be warned of."""
    prepared, rng = prepare(request, task, sources), generator(random_state)
    site, summary, fitted = prepared.site, prepared.summary, constants.fitted(settings.without)
    panel, transferred = Panel(site, summary, settings), Transferred({}, 0.0, 0.0)
    pairings = column_map.with_rules([Pairing(c.name) for c in site.schema.columns], prepared.mapped.rules)
    notes, warnings = site.schema.notes() + prepared.mapped.notes, list(prepared.warnings)
    source_classes: list[str | None] = [None] * len(site.classes)
    if sources and site.columns:
        alignment = align(
            site, summary, sources.parts, sources.links, prepared.instructions, settings, fitted, rng
        )
        pairings = column_map.pairings(
            site.schema, sources, alignment, prepared.instructions, settings.match.reported
        )
        if overruled := column_map.not_found_again(pairings, prepared.mapped.rules):
            insisting = replace(request, column_map=prepared.mapped.given.insisting(overruled))
            return adapt(insisting, task, sources, settings, random_state)
        transferred = panel.transferred(alignment, rng)
        pairings = with_doubts(
            column_map.with_rules(pairings, prepared.mapped.rules), summary, sources, alignment.labels.classes
        )
        source_classes = [
            [*sources.links.classes, None][k] for k in alignment.labels.classes[: len(site.classes)]
        ]
        notes += alignment.labels.notes
        warnings += map_warnings(sources, summary, pairings)
        warnings += alignment.labels.doubts if transferred.learners else []

    shares = class_shares(request.prevalence, site.classes)
    if len(site.target):
        folds = Folds.of(site, prepared.groups)
        warnings += folds.warnings
        outcome = fit_with_labels(panel, transferred, fitted, shares, folds)
    else:
        assert sources
        notes.append(_unknowns(task, sources, shares))
        if shares is None and task == "classification":
            shares = sources.class_shares[
                [sources.links.classes.index(prepared.instructions.labels[c]) for c in site.classes]
            ]
        outcome = fit_without_labels(panel, transferred, fitted, shares)
        if not outcome.gain.used:
            warnings.append(
                "No column matches the prior's, so every row gets the same prediction. Give a column map."
            )
    seed = int(random_state) if isinstance(random_state, int | np.integer) else None
    findings = Findings(
        task,
        sources,
        seed,
        prepared.classes,
        source_classes,
        pairings,
        outcome.gain,
        notes + warnings,
    )
    output = _classes(prepared.classes) if task == "classification" else _numbers(site, outcome.validation)
    scorer = Scorer(prepared.mapped.recipe_for(site.schema), site.schema, outcome.model, output)
    return Fitted(scorer, findings, outcome.validation, summary.columns, settings), warnings


def _classes(classes: Array) -> Classes:
    """A file holds text, numbers and times. Any other label, such as an interval, is kept as its text."""
    labels = (classes.astype(np.int64) if classes.dtype.kind in "mM" else classes).tolist()
    return Classes(
        [own if isinstance(own, str | int | float) else str(own) for own in labels], classes.dtype.str
    )


def _numbers(site: Site, validation: Validation | None) -> Numbers:
    if validation is None:
        return Numbers(site.transform)
    assert isinstance(validation.target, NumericTarget)
    return Numbers.of(site.transform, validation.target.scores, validation.scores[:, 0])


def prepare(request: Request, task: Task, sources: Sources | None) -> Prepared:
    if sources is None and (request.column_map is not None or request.label_map):
        raise InputError("A map needs a prior to map to. Pass prior=, or leave column_map and label_map out.")
    if request.y is None and sources is None:
        raise InputError("Without a prior, fitting requires y to be passed, but the target y is None.")
    table = RawTable.of(request.X)
    labels = Labels.of(request.y, table.rows, task)
    if request.X_unlabelled is not None:
        table = stack(table, RawTable.of(request.X_unlabelled))
    if not table.rows:
        raise InputError("There are no rows: 0 sample(s). Give rows of the new site, with labels or without.")
    mapped = bind(given_map(request.column_map), table, sources, getattr(request.y, "name", None))
    table, schema = mapped.table, mapped.schema
    told = {spell_label(label): spell_label(to) for label, to in request.label_map.items()}
    label_map = {label: to for label, to in mapped.labels.items() if to not in told.values()} | told
    label_map = by_value_labels(label_map, request.y)
    if label_map and task == "regression":
        raise InputError("A numeric target has no labels to pair. Take that line out of the map.")
    warnings, matches, imagined = labels.doubts() + mapped.warnings, {}, {}
    if sources is None:
        labels.require_variety()
    else:
        matches = {
            name: None if to is None else sources.positions[str(to)] for name, to in mapped.matches.items()
        }
        revived = revive(mapped, sources, matches)
        schema, imagined = revived.schema, revived.imagined
        if request.y is not None and not len(labels.known):
            raise InputError(
                "The target has no labelled row. To adapt without labels, pass y=None (--no-labels)."
            )
        if not labels.varies:
            warnings += _one_value_only(labels)
            labels, label_map = _without_labels(labels, label_map, sources)
    if mapped.effects and labels.classes is not None and len(labels.classes) > 2:
        warnings.append(
            "The map's effects are not used: among more than two classes, none is the one to raise."
        )
        mapped = replace(mapped, effects={})
    site = Site.of(table, schema, labels)
    summary = Summary.of(site, Glossary.of(site, request.descriptions, codings=table.codings), imagined)
    positions = {j: matches[name] for j, name in enumerate(summary.names) if name in matches}
    classes = np.zeros(0) if labels.classes is None else labels.classes
    return Prepared(
        site,
        summary,
        Instructions(positions, mapped.conversions(summary), label_map, mapped.effects),
        classes,
        warnings,
        mapped,
        group_numbers(request.groups, len(labels.present)),
    )


def class_shares(prevalence: Any, classes: list[str]) -> Array | None:
    """`prevalence` is a share for each label or, of two classes, the share of the later in sorted order."""
    if prevalence is None:
        return None
    if not isinstance(prevalence, Mapping):
        if len(classes) != 2:
            raise InputError(f"With {len(classes)} classes, the prevalence is a share for each label.")
        prevalence = {classes[1]: prevalence}
    shares = np.full(len(classes), np.nan)
    for label, share in prevalence.items():
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise InputError(f"A prevalence must lie between 0 and 1, but it is {quoted(share)}.")
        shares[find_label(spell_label(label), classes, "a class", "The prevalence")] = float(share)
    if np.isnan(shares).sum() == 1:
        shares[np.isnan(shares)] = 1 - np.nansum(shares)
    if not (abs(shares.sum() - 1) < 0.02 and shares.min() > 0):
        raise InputError(
            f"The prevalence needs shares that sum to 1, for all or all but one of {listed(classes)}."
        )
    return np.asarray(shares / shares.sum())


def _one_value_only(labels: Labels) -> list[str]:
    if not len(labels.known):
        return []
    return ["The labelled rows have one class or value, which trains no model. They count as unlabelled."]


def _without_labels(
    labels: Labels, label_map: dict[str, str], sources: Sources
) -> tuple[Labels, dict[str, str]]:
    """The classes are the prior's, under the site's spelling where that is known."""
    unlabelled = replace(labels, present=np.zeros_like(labels.present), known=np.zeros(0))
    if labels.classes is None:
        return unlabelled, {}
    spelled = list(sources.links.classes)
    if len(spelled) < 2:
        raise InputError("The prior has fewer than two classes. Label rows of at least two classes.")
    for label in targets.spell_classes(labels.classes):
        if label not in label_map and label.casefold() not in map(str.casefold, spelled):
            raise InputError(
                f"The target has one class, {quoted(label)}, and the prior's are {listed(spelled)}. "
                f'Say which it is with --labels "{label} -> ..." (label_map in Python).'
            )
        label_map = {label: label} | label_map
    for label, shared in label_map.items():
        spelled[find_label(shared, sources.links.classes, "a class of the prior")] = label
    if len(set(spelled)) < len(spelled):
        raise InputError(
            f"The label map leaves two classes with one name: {listed(spelled)}. Pair every label."
        )
    classes = np.sort(targets.unspell(spelled))
    return replace(unlabelled, classes=classes), dict(zip(spelled, sources.links.classes, strict=True))


def _unknowns(task: Task, sources: Sources, shares: Array | None) -> str:
    if task == "regression":
        return "Without labels the target's units are unknown. A prediction is a score, and 0 is typical."
    if shares is not None:
        return "The probabilities are set to the given prevalence."
    assumed = ", ".join(
        f"{c} {s:.0%}" for c, s in zip(sources.links.classes[:6], sources.class_shares, strict=False)
    )
    return (
        f"Without labels the site's prevalence is unknown, so the sources' is assumed ({assumed}). The order "
        "of the rows does not depend on it, but the probabilities do: give --prevalence if you know it."
    )
