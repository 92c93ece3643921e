"""The first two steps of `fit`: apply the user's map, and summarise the site."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import Column, find_label, spell_label
from tabchameleon.tables.names import folded, listed, quoted
from tabchameleon.tables.schema import RawTable, stack
from tabchameleon.transfer import targets
from tabchameleon.transfer.alignment import Instructions
from tabchameleon.transfer.folds import group_numbers
from tabchameleon.transfer.revival import revive
from tabchameleon.transfer.site import Labels, Site
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import Glossary, Summary
from tabchameleon.transfer.targets import Task
from tabchameleon.transfer.user_map.binding import Mapped, bind
from tabchameleon.transfer.user_map.files import given_map
from tabchameleon.transfer.user_map.readings import by_value_labels
from tabchameleon.transfer.user_map.rules import UserMap

LIKE_THE_TARGET = "it has the name of the sources' target"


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
    same_target: bool = False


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


def prepare(request: Request, task: Task, sources: Sources | None) -> Prepared:
    if sources is None and (request.column_map is not None or request.label_map):
        raise InputError("A map needs a prior to map to. Pass prior=, or leave column_map and label_map out.")
    if sources is None and request.same_target:
        raise InputError("same_target carries the sources' level over, so it needs a prior.")
    if request.y is None and sources is None:
        raise InputError("Without a prior, fitting requires y to be passed, but the target y is None.")
    table = RawTable.of(request.X)
    labels = Labels.of(request.y, table.rows, task)
    if request.X_unlabelled is not None:
        table = stack(table, RawTable.of(request.X_unlabelled))
    if not table.rows:
        raise InputError("There are no rows: 0 sample(s). Give rows of the new site, with labels or without.")
    user_map, set_aside = given_map(request.column_map), list[str]()
    if sources and request.y is None:
        table, set_aside = _without_target(table, user_map, sources)
    mapped = bind(user_map, table, sources, getattr(request.y, "name", None))
    table, schema = mapped.table, mapped.schema
    told = {spell_label(label): spell_label(to) for label, to in request.label_map.items()}
    label_map = {label: to for label, to in mapped.labels.items() if to not in told.values()} | told
    label_map = by_value_labels(label_map, request.y)
    if label_map and task == "regression":
        raise InputError("A numeric target has no labels to pair. Take that line out of the map.")
    warnings, matches, imagined = labels.doubts() + mapped.warnings + set_aside, {}, {}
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
    site = Site.of(table, schema, labels)
    summary = Summary.of(site, Glossary.of(site, request.descriptions, codings=table.codings), imagined)
    positions = {j: matches[name] for j, name in enumerate(summary.names) if name in matches}
    lacks = [sources.positions[str(name)] for name in mapped.lacks] if sources else []
    classes = np.zeros(0) if labels.classes is None else labels.classes
    return Prepared(
        site,
        summary,
        Instructions(positions, mapped.conversions(summary), label_map, mapped.effects, lacks),
        classes,
        warnings,
        mapped,
        group_numbers(request.groups, len(labels.present)),
    )


def _without_target(table: RawTable, user_map: UserMap, sources: Sources) -> tuple[RawTable, list[str]]:
    """Rows that are given as unlabelled may still have the column of labels, which must predict nothing."""
    named = {folded(part.target) for part in sources.parts} - {"", *map(folded, sources.positions)}
    named -= {folded(rule.column) for rule in user_map.rules if rule.match is not None or rule.conversion}
    found = {name: Column(name, left_out=LIKE_THE_TARGET) for name in table.names if folded(name) in named}
    warnings = [
        f"Column {quoted(name)} is not used: {LIKE_THE_TARGET}. If it holds labels, give it as the target. "
        "If it is a predictor, give it a match or the conversion `value` in the map."
        for name in found
    ]
    return replace(table, identifiers={**table.identifiers, **found}), warnings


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
