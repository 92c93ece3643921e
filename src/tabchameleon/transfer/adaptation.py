"""`fit`, in five steps: apply the user's map, summarise, match, condition the model, and validate it."""

from dataclasses import replace
from typing import Any

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.output import Classes, Numbers
from tabchameleon.stored.scorer import Scorer
from tabchameleon.transfer import column_map, constants, level
from tabchameleon.transfer.alignment import align
from tabchameleon.transfer.column_map import Pairing, not_found_again, with_rules
from tabchameleon.transfer.conditioning import condition, usual_shares
from tabchameleon.transfer.doubts import map_warnings, with_doubts, with_turned
from tabchameleon.transfer.fitted import Findings, Fitted
from tabchameleon.transfer.folds import Folds
from tabchameleon.transfer.gaussian_process.inputs import Inputs
from tabchameleon.transfer.gaussian_process.process import Process
from tabchameleon.transfer.model import Outcome, fit_with_labels, fit_without_labels
from tabchameleon.transfer.preparation import Request, class_shares, prepare
from tabchameleon.transfer.rows import generator
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.targets import NumericTarget, Task

NOTHING_MATCHES = "No column matches the prior's, so every row gets the same prediction. Give a column map."
NOTHING_LEARNED = "No source's columns predict its own labels, so every row gets the same prediction."


def adapt(
    request: Request, task: Task, sources: Sources | None, settings: TransferSettings, random_state: Any
) -> tuple[Fitted, list[str]]:
    """The fitted model, and those of its notes that the user must be warned of."""
    # 1 and 2. Apply the user's map, and summarise the site.
    prepared, trained, rng = prepare(request, task, sources), constants.of(settings), generator(random_state)
    site, summary, rules = prepared.site, prepared.summary, prepared.mapped.rules
    notes, warnings = site.schema.notes() + prepared.mapped.notes, list(prepared.warnings)
    pairings = with_rules([Pairing(column.name) for column in site.schema.columns], rules)
    helped, alignment, source_classes = None, None, list[str | None]([None] * len(site.classes))

    if sources and site.columns:
        # 3. Match its columns and labels to the sources'.
        told, links = prepared.instructions, sources.links
        alignment = align(site, summary, sources.parts, links, told, settings, trained.matcher, rng)
        pairings = column_map.pairings(site.schema, sources, alignment, told, settings.match.reported)
        # A line that was passed back unchanged is left to the matcher. If that now differs, the line wins.
        if overruled := not_found_again(pairings, rules):
            insisting = replace(request, column_map=prepared.mapped.given.insisting(overruled))
            return adapt(insisting, task, sources, settings, random_state)
        labels = alignment.labels
        pairings = with_doubts(with_rules(pairings, rules), summary, sources, labels.classes)
        source_classes = [[*links.classes, None][k] for k in labels.classes[: len(site.classes)]]
        # 4. Condition the model on the sources' effects, and on what the user expects.
        inputs = Inputs.of(site, alignment, settings.network, rng)
        helped, doubts = condition(inputs, prepared, sources, labels, trained.model, request.positive)
        pairings = with_turned(
            pairings, [summary.names[j] for j in helped.contrary_columns()] if helped else []
        )
        notes += labels.notes
        warnings += map_warnings(sources, summary, pairings) + doubts

    # 5. Add the labels and cross-validate. Without any, set the level of the predictions.
    shares, views = class_shares(request.prevalence, site.classes), []
    if len(site.target):
        folds = Folds.of(site, prepared.groups)
        warnings += folds.warnings
        alone = Process(Inputs(site, summary), trained.model) if site.columns else None
        outcome = fit_with_labels(alone, helped, folds, shares, alignment.labels.optimism if alignment else 0)
    else:
        assert sources
        if request.same_target and alignment and shares is None:
            views = level.source_views(site, alignment)
            shares = level.carried_shares(views) if site.classes else None
            notes.append(level.note(views))
            warnings += level.warnings(views, [row.column for row in pairings if row.match is not None])
        else:
            notes.append(_unknowns(task, sources, shares))
            shares = usual_shares(prepared, sources) if shares is None else shares
        outcome = fit_without_labels(helped, site.pool, shares)
        if helped is None:
            warnings.append(NOTHING_MATCHES if any(p.informative for p in sources.parts) else NOTHING_LEARNED)

    seed = int(random_state) if isinstance(random_state, int | np.integer) else None
    findings = Findings(
        task, sources, seed, prepared.classes, source_classes, pairings, outcome.gain, notes + warnings
    )
    output = _classes(prepared.classes) if task == "classification" else _numbers(site, outcome, views)
    scorer = Scorer(prepared.mapped.recipe_for(site.schema), site.schema, outcome.model, output)
    return Fitted(scorer, findings, outcome.validation, summary.columns, settings), warnings


def _classes(classes: Array) -> Classes:
    """A file holds text, numbers and times. Any other label, such as an interval, is kept as its text."""
    labels = (classes.astype(np.int64) if classes.dtype.kind in "mM" else classes).tolist()
    return Classes(
        [own if isinstance(own, str | int | float) else str(own) for own in labels], classes.dtype.str
    )


def _numbers(site: Site, outcome: Outcome, views: list[level.SourceView]) -> Numbers:
    if views:
        return level.carried_numbers(views, outcome.model.scores(site.pool[: level.ROWS])[:, 0])
    if (validation := outcome.validation) is None:
        return Numbers(site.transform)
    assert isinstance(validation.target, NumericTarget)
    return Numbers.of(site.transform, validation.target.scores, validation.scores[:, 0])


def _unknowns(task: Task, sources: Sources, shares: Array | None) -> str:
    if task == "regression":
        return (
            "Without labels the target's units are unknown. A prediction is a score, and 0 is typical. "
            "If it is measured as at the sources, give --same-target (same_target=True) to keep their unit."
        )
    if shares is not None:
        return "The probabilities are set to the given prevalence."
    assumed = ", ".join(
        f"{c} {s:.0%}" for c, s in zip(sources.links.classes[:6], sources.class_shares, strict=False)
    )
    effect = "The order of the rows does not depend on it, but the probabilities do"
    if len(sources.links.classes) > 2:
        effect = "The probabilities depend on it"
    return (
        f"Without labels the site's prevalence is unknown, so the sources' is assumed ({assumed}). {effect}: "
        "give --prevalence if you know it, or --same-target if the target is measured as at the sources."
    )
