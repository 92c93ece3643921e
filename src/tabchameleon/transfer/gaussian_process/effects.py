"""The sources' effects, laid over a site's features, with the evidence on each one's direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.gaussian_process.features import Design, FeatureKind
from tabchameleon.transfer.matching.context import ANCHORS, SITE_VARIANCE
from tabchameleon.transfer.matching.source_effects import SourceEffect
from tabchameleon.transfer.summary import ColumnSummary, Summary

DIRECTION = ("constant", "codes", "correlations", "skew")
"""What the log odds that the two columns run the same way are linear in, where no word tells."""
HALF_WEIGHT_ROWS = 50
"""An effect counts half if it rests on this many rows."""


@dataclass(frozen=True)
class MatchedSource:
    """One source, as the model sees it."""

    summary: Summary
    effects: list[SourceEffect]  # with the source's outputs
    classes: Array  # the source's output for each of the site's, or -1

    def for_site(self, by_output: Array) -> Array:
        """A class that the source lacks has no effects."""
        return np.asarray(by_output[..., self.classes] * (self.classes >= 0))


@dataclass(frozen=True)
class CarriedEffects:
    """A match gives one entry for each feature of its new column. Entries are sorted by feature.

    The fields are NumPy arrays or torch tensors.
    """

    weights: Any  # [matches]
    direction: Any  # [matches, DIRECTION]
    known_direction: Any  # [matches]: 1 if words or the user tell it, or if the values have no order
    matches: Any  # [entries]
    marginal: Any  # [entries, outputs]: r, the feature's covariance with the target
    ends: Any  # [features + 1]: a feature's entries lie between its end and the next

    @classmethod
    def of(cls, design: Design, new: Summary, sources: Sequence[MatchedSource], outputs: int) -> Self:
        places = {basis.column: (basis, span) for basis, span in zip(design.bases, design.spans, strict=True)}
        evidence = [np.zeros((0, len(DIRECTION) + 2))]
        features, values = [np.zeros(0, np.int64)], [np.zeros((0, outputs))]
        for source in sources:
            if not (effects := [effect for effect in source.effects if effect.column in places]):
                continue
            evidence.append(_evidence(new, source.summary, effects))
            for effect in effects:
                basis, span = places[effect.column]
                carried = basis.kinds != FeatureKind.MISSING  # why values are missing is a site's own
                features.append(np.arange(span.start, span.stop)[carried])
                values.append(basis.covariance_with(source.for_site(effect.effects))[carried])
        feature = np.concatenate(features)
        order = np.argsort(feature, kind="stable")
        table, entries = np.vstack(evidence), np.vstack(values)[order]
        return cls(
            weights=table[:, 0],
            direction=table[:, 1:-1],
            known_direction=table[:, -1],
            matches=np.repeat(np.arange(len(table)), [len(own) for own in features[1:]])[order],
            marginal=entries,
            ends=np.searchsorted(feature[order], np.arange(len(design.kinds) + 1)),
        )


def _evidence(new: Summary, source: Summary, effects: list[SourceEffect]) -> Array:
    """For each effect: its weight, the DIRECTION features, and whether its direction is known."""
    j, k = np.array([(effect.column, effect.source_column) for effect in effects]).T
    pairs = [(new.columns[effect.column], source.columns[effect.source_column]) for effect in effects]
    probability = np.array([effect.probability for effect in effects])
    # Near 1 if the conversion keeps the order, near -1 if it reverses it, and 0 if there is none.
    sense = np.array([(a.shares * a.scores) @ e.scores for (a, _), e in zip(pairs, effects, strict=True)])
    unordered = np.array([not (a.scores.any() and b.scores.any()) for a, b in pairs])
    guessed = np.array([bool(effect.conversion.guessed) for effect in effects])
    worded = np.array([a.has_words and b.has_words for a, b in pairs])
    known = unordered | (worded & ~guessed) | np.array([effect.given for effect in effects])
    coded = np.array([a.discrete or b.discrete for a, b in pairs])

    # If two columns run the same way, each goes with the other matched columns as its partner does.
    anchors = np.argsort(-probability, kind="stable")[:ANCHORS]
    weights = probability[anchors] * (j[:, None] != j[anchors]) * (k[:, None] != k[anchors])
    weights = weights * np.where(coded & ~known, 0.5, 1)[anchors]
    products = new.correlations[np.ix_(j, j[anchors])] * source.correlations[np.ix_(k, k[anchors])]
    variance = SITE_VARIANCE + 1 / new.rows + 1 / source.rows
    total = (weights * products) @ sense[anchors] / variance / np.sqrt(1 + weights.sum(axis=1))
    correlations = np.arcsinh(np.sign(sense) * total)
    skew = np.sign(sense) * np.array([_skew(a) * _skew(b) for a, b in pairs])

    rows = np.array([max(b.rows, 1) for _, b in pairs])
    paired = np.array([effect.paired for effect in effects])
    direction = {
        "constant": np.ones(len(effects)),
        "codes": coded,
        "correlations": correlations,
        "skew": skew,
    }
    return np.column_stack(
        [
            probability * paired * rows / (rows + HALF_WEIGHT_ROWS),
            *(direction[name] for name in DIRECTION),
            known,
        ]
    )


def _skew(column: ColumnSummary) -> float:
    """From -1 to 1. Of a flag, it tells whether the higher value is the rarer one."""
    if column.positions is None:
        return float(np.tanh(column.shares @ column.scores**3))
    centred = column.positions - column.shares @ column.positions
    centred = centred / (np.abs(centred).max() or 1)
    return float(np.tanh(column.shares @ centred**3 / (column.shares @ centred**2 + 1e-12) ** 1.5))
