"""The column map as users read it: one match for each column, out of all the sources' candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from tabchameleon.records import Array
from tabchameleon.tables import codes
from tabchameleon.tables.names import Name
from tabchameleon.tables.schema import Schema
from tabchameleon.transfer import constants
from tabchameleon.transfer.alignment import Alignment, Instructions
from tabchameleon.transfer.matching.comparison import Comparison
from tabchameleon.transfer.matching.conversions import Conversion, infer_conversion
from tabchameleon.transfer.matching.pair_model import PairPosterior
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.sources import Origin, Sources
from tabchameleon.transfer.user_map.rules import SURE, Rule, provenance

LEAST_RUNNER_UP = 0.005
RIVALS = 3
KINDS = {
    "name": "name",
    "values": "values",
    "words": "category words",
    "correlations": "correlations",
    "labels": "labels",
    "joint": "whole-table fit",
}
"""Of evidence, as the user is told them."""


@dataclass(frozen=True)
class Pairing:
    """One row of `alignment_`."""

    column: Name
    match: Name | None = None
    confidence: float = 1.0
    runner_up: Name | None = None
    conversion: Conversion = Conversion("as_is")  # noqa: RUF009 (it is frozen)
    decided_by: str = "matcher"  # or "user"
    evidence: dict[str, float] = field(default_factory=dict)  # the log odds from each kind
    sources: tuple[str, ...] = ()  # that have the match
    given: str = ""
    """The map's conversion, which is done before the model sees the column. `conversion` is what remained."""
    confirmed: bool = False  # whether `given` is an inferred one that was passed back
    missing: tuple[str, ...] = ()
    ignored: bool = False
    rivals: tuple[tuple[Name, float], ...] = ()
    """The next most likely matches with their probabilities, for the review page. No file keeps them."""
    provisional: bool = False  # whether the map only repeats what the matcher found
    seen: bool = False  # whether the user has let its odd values stand
    unit: str = ""  # as the map states it
    effect: str = ""  # that the map expects
    doubts: tuple[str, ...] = ()
    """Why a person should check its conversion or its values, each as a clause."""

    @property
    def conversion_text(self) -> str:
        """As a map says it."""
        if self.given.startswith("guessed:"):  # and now confirmed
            return self.given.replace("guessed", "recoded", 1)
        if self.given or not self.conversion.codes:
            return self.given or str(self.conversion)
        return f"{self.conversion.prefix}: {codes.write_pairs(self.conversion.codes)}"

    def row(self) -> dict[str, object]:
        telling = sorted(self.evidence.items(), key=lambda item: -abs(item[1]))
        return {
            "column": self.column,
            "match": self.match,
            "confidence": self.confidence,
            "runner_up": self.runner_up,
            "conversion": self.conversion_text,
            "decided_by": self.decided_by,
            "evidence": ", ".join(f"{kind} {value:+.1f}" for kind, value in telling if abs(value) >= 0.25),
            "sources": ", ".join(self.sources),
            "missing": codes.write_list(self.missing),
            "ignore": "yes" if self.ignored else "",
            "inferred": ""
            if self.match is None or (self.given and not self.confirmed)
            else provenance(self.conversion_text, self.match),
            "unit": self.unit,
            "effect": self.effect,
            "doubt": "; ".join(self.doubts),
            "confirmed": "yes" if self.provisional else "",
        }


def with_rules(rows: list[Pairing], rules: Mapping[Name, Rule]) -> list[Pairing]:
    """With what the user's map says, so that it is all there when the rows are passed back."""
    return [_with_rule(row, rules[row.column]) if row.column in rules else row for row in rows]


def _with_rule(row: Pairing, rule: Rule) -> Pairing:
    if rule.provisional:
        row = replace(row, confidence=1.0, runner_up=None, conversion=replace(row.conversion, guessed=()))
    return replace(
        row,
        decided_by="user" if rule.decided else row.decided_by,
        given="" if rule.provisional else rule.conversion,
        confirmed=rule.untouched,
        provisional=rule.provisional,
        seen=rule.seen,
        missing=rule.missing,
        ignored=rule.ignore,
        unit=rule.unit,
        effect=rule.expected,
    )


def not_found_again(rows: list[Pairing], rules: Mapping[Name, Rule]) -> list[Name]:
    """The columns whose provisional lines the matcher did not repeat, or was not sure of."""
    found = {row.column: row for row in rows}
    return [
        name
        for name, rule in rules.items()
        if rule.provisional
        for row in [found.get(name, Pairing(name))]
        # A written confidence has two decimals.
        if round(row.confidence, 2) < SURE or not rule.repeats(row.match, row.conversion_text)
    ]


def pairings(
    schema: Schema, sources: Sources, alignment: Alignment, instructions: Instructions, threshold: float
) -> list[Pairing]:
    """One for each of the user's columns, in their order."""
    names, probabilities = sources.links.names, alignment.probabilities
    chosen = _one_to_one(probabilities, instructions, threshold)
    rows = [Pairing(column.name) for column in schema.columns]
    for j, position in enumerate(schema.used):
        name, match, by_user = schema.columns[position].name, chosen.get(j), j in instructions.matches
        rivals = np.where(np.arange(len(names)) == match, 0, probabilities[j])
        runner_up = names[int(rivals.argmax())] if rivals.max() >= LEAST_RUNNER_UP and not by_user else None
        decided_by = "user" if by_user else "matcher"
        if match is None:
            rows[position] = Pairing(
                name,
                None,
                1 - float(rivals.max()),
                runner_up,
                decided_by=decided_by,
                rivals=_best(rivals, names),
            )
            continue
        origins = sources.origins[match]
        rows[position] = Pairing(
            column=name,
            match=names[match],
            confidence=1.0 if by_user else float(probabilities[j, match]),
            runner_up=runner_up,
            conversion=alignment.sources[origins[0].part].comparison.conversion(j, origins[0].column),
            decided_by=decided_by,
            rivals=_best(rivals, names),
            evidence=_evidence(alignment, j, origins),
            sources=tuple(sources.parts[origin.part].name for origin in origins),
        )
    return rows


def _best(probabilities: Array, names: list[Name]) -> tuple[tuple[Name, float], ...]:
    best = np.argsort(-probabilities, kind="stable")[:RIVALS].tolist()
    return tuple((names[k], float(probabilities[k])) for k in best if probabilities[k] >= LEAST_RUNNER_UP)


def _one_to_one(probabilities: Array, instructions: Instructions, threshold: float) -> dict[int, int]:
    """The map with the most matches right in expectation."""
    gains = np.where(probabilities >= threshold, probabilities, 0)
    fixed = {j: match for j, match in instructions.matches.items() if match is not None}
    gains[list(instructions.matches)] = 0
    gains[:, list(fixed.values())] = 0
    rows, columns = np.flatnonzero(gains.any(axis=1)), np.flatnonzero(gains.any(axis=0))
    found = linear_sum_assignment(gains[np.ix_(rows, columns)], maximize=True)
    pairs = zip(rows[found[0]].tolist(), columns[found[1]].tolist(), strict=True)
    return {j: match for j, match in pairs if gains[j, match]} | fixed


def _evidence(alignment: Alignment, j: int, origins: list[Origin]) -> dict[str, float]:
    """From the source that is surest of the match."""
    best = max(origins, key=lambda origin: alignment.sources[origin.part].posterior.matrix[j, origin.column])
    posterior = alignment.sources[best.part].posterior
    return _told(posterior, posterior.pairs.position(j, best.column))


def _told(posterior: PairPosterior, pair: int) -> dict[str, float]:
    return {KINDS[kind]: float(part[pair]) for kind, part in posterior.evidence.items() if kind in KINDS}


def source_links(sources: Sources, position: int) -> list[Pairing]:
    """A source's columns with their shared names, each converted to the source that gives the name."""
    rows = []
    for ours, match in zip(
        sources.parts[position].summary.columns, sources.links.columns[position], strict=True
    ):
        origins = sources.origins[match]
        row = Pairing(
            ours.column.name,
            sources.links.names[match],
            sources=tuple(sources.parts[o.part].name for o in origins),
        )
        if origins[0].part != position:
            row = replace(row, conversion=infer_conversion(ours, sources.summary_of(origins[0]), None))
        rows.append(row)
    return rows


def source_pairings(sources: Sources, position: int, settings: TransferSettings) -> list[Pairing]:
    """A source's columns, each against the earlier source that names it. The prior keeps only the outcome."""
    part, links, fitted = sources.parts[position], sources.links, constants.of(settings).matcher
    probabilities = np.zeros((len(part.summary.columns), len(links.names)))
    evidence: dict[int, dict[str, float]] = {}
    shared = links.columns[position].tolist()
    for earlier in links.references(sources.parts, position):
        comparison = Comparison.of(part.summary, sources.parts[earlier], settings)
        classes = links.classes_of(earlier, links.class_positions[position])
        posterior = comparison.posterior(classes, fitted)
        theirs = links.columns[earlier]
        for pair, (j, k) in enumerate(zip(posterior.pairs.ours, posterior.pairs.theirs, strict=True)):
            if theirs[k] == shared[j] and posterior.matrix[j, k] > probabilities[j, shared[j]]:
                evidence[j] = _told(posterior, pair)
        probabilities[:, theirs] = np.maximum(probabilities[:, theirs], posterior.matrix)
    rows = []
    for j, (link, match) in enumerate(zip(source_links(sources, position), shared, strict=True)):
        name, origins, row = link.column, sources.origins[match], replace(link, evidence=evidence.get(j, {}))
        rivals = np.where(np.arange(len(links.names)) == match, 0, probabilities[j])
        if name not in part.declared:
            confidence = probabilities[j, match] if origins[0].part != position else 1 - rivals.max()
            runner_up = links.names[int(rivals.argmax())] if rivals.max() >= LEAST_RUNNER_UP else None
            row = replace(
                row, confidence=float(confidence), runner_up=runner_up, rivals=_best(rivals, links.names)
            )
        rows.append(row)
    return rows
