"""Puts the pages together: the model's own, and that of a validation on later labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.stored.answers import Threshold, decide
from tabchameleon.stored.operators.output import Classes
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.importance import importance
from tabchameleon.transfer.quality.later import Scored
from tabchameleon.transfer.quality.odd_sources import source_warnings
from tabchameleon.transfer.quality.review import SURE, is_doubtful
from tabchameleon.transfer.report.charts import (
    Curves,
    Distribution,
    both_sides,
    calibration,
    curves,
    held_out_calibration,
)
from tabchameleon.transfer.report.effects import Effect, effects, subject
from tabchameleon.transfer.statement import Performance
from tabchameleon.transfer.targets import spell_classes

MOST_IMPORTANT = 12
CHANCE = {"auc": 0.5, "spearman": 0.0}


@dataclass(frozen=True)
class Entry:
    """One column of the map."""

    pairing: Pairing
    importance: float
    left_out: str
    sides: tuple[Distribution, Distribution] | None
    source: str  # whose distribution is drawn
    unpaired: float  # the share of the values that a recoding leaves out

    @property
    def doubtful(self) -> bool:
        unpaired = self.pairing.conversion.kind == "unknown" or self.unpaired > 1 - SURE
        return unpaired or is_doubtful(self.pairing.row())


def report_page(
    fitted: Fitted,
    performance: Performance,
    title: str,
    inputs: Mapping[str, object],
    warnings: Sequence[str],
) -> bytes:
    """`inputs` says what the model was made from. `warnings` are those that were given before `fit`."""
    if fitted.format == 1:
        raise InputError("A model of format 1 holds too little for a report. Adapt the prior again.")
    weights, sources = importance(fitted), fitted.findings.sources
    entries = sorted(_entries(fitted, weights.tolist()), key=lambda entry: -entry.importance)
    of_the_prior = sources.links.doubts + source_warnings(sources) if sources else []
    warnings = list(dict.fromkeys([*warnings, *fitted.checks.warnings, *of_the_prior]))
    return _render(
        "page.html.jinja",
        fitted,
        performance,
        inputs,
        title=title,
        matched=[entry for entry in entries if entry.pairing.match is not None],
        unmatched=[entry for entry in entries if entry.pairing.match is None],
        doubtful=[entry for entry in entries if entry.doubtful],
        important=[entry for entry in entries[:MOST_IMPORTANT] if entry.importance > 0],
        effects=_drawn(effects(fitted, weights), fitted.findings.task == "classification"),
        subject=subject(fitted),
        calibration=held_out_calibration(fitted),
        warnings=warnings,
        notes=[note for note in fitted.findings.notes if note not in warnings],
    )


def validation_page(
    scored: Scored,
    performance: Performance,
    threshold: Threshold | None,
    title: str,
    inputs: Mapping[str, object],
    warnings: Sequence[str],
) -> bytes:
    """`performance` is that of the `scored` rows at this `threshold`."""
    fitted, output, counts = scored.fitted, scored.fitted.scorer.output, {}
    if isinstance(output, Classes) and len(output.labels) <= MOST_IMPORTANT:
        called = decide(output.probabilities(scored.scores), threshold)
        for k, label in enumerate(spell_classes(fitted.findings.classes)):
            counts[label] = np.bincount(called[scored.truth == k], minlength=len(output.labels)).tolist()
    positive = (threshold or fitted.scorer).positive
    return _render(
        "validation.html.jinja",
        fitted,
        performance,
        inputs,
        title=title,
        counts=counts,
        calibration=calibration(fitted, scored.scores, scored.truth, "later rows", positive),
        warnings=list(dict.fromkeys([*warnings, *scored.warnings])),
    )


def _render(
    template: str, fitted: Fitted, performance: Performance, inputs: Mapping[str, object], **content: object
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template(template).render(
        inputs={name: value for name, value in inputs.items() if value},
        findings=fitted.findings,
        headline=headline(performance),
        performance=performance,
        **content,
    )
    return page.encode(errors="replace")


def headline(performance: Performance) -> str:
    metric = next((name for name in CHANCE if name in performance.metrics), None)
    if performance.basis == "later labels" and metric is None:
        return "These labels cannot show whether the model is better than chance."
    if performance.basis not in ("cross-validation", "later labels") or metric is None:
        return "The model has not been tested at this site."
    if performance.warning:
        return "Do not sign this model off yet: its figures may be false."
    if performance.metrics[metric].low <= CHANCE[metric]:
        return "These labels do not show that the model is better than chance."
    off = performance.bias and f" But its predictions are too {performance.bias} on average."
    return f"The model orders this site's rows better than chance.{off}"


def _drawn(found: list[Effect], are_shares: bool) -> list[tuple[Effect, Curves, Curves]]:
    """The model's charts share one axis, and so do the sources', so that effects can be compared."""
    ours = np.array([height for effect in found for height in effect.heights])
    theirs = np.array([y for effect in found for heights in effect.sources.values() for y in heights])
    theirs = theirs if np.isfinite(theirs).any() else ours
    if are_shares:
        ours = theirs = np.append(ours, theirs)
    return [
        (e, curves({"": e.heights}, ours, are_shares), curves(e.sources, theirs, are_shares)) for e in found
    ]


def _entries(fitted: Fitted, importance: list[float]) -> list[Entry]:
    findings, sources = fitted.findings, fitted.findings.sources
    summaries, entries = dict(zip(fitted.scorer.encoder.used, fitted.columns, strict=True)), []
    for position, pairing in enumerate(findings.pairings):
        sides, source, unpaired = None, "", 0.0
        if sources and pairing.match is not None and position in summaries:
            origin = sources.origins[sources.positions[str(pairing.match)]][0]
            sides = both_sides(summaries[position], sources.summary_of(origin), pairing.conversion)
            source = sources.parts[origin.part].name
            if codes := dict(pairing.conversion.codes):
                ours = summaries[position]
                unpaired = float(ours.shares @ [word not in codes for word in ours.words])
        left_out = fitted.scorer.encoder.columns[position].left_out
        entries.append(Entry(pairing, importance[position], left_out, sides, source, unpaired))
    return entries
