"""The learned matcher: logistic regression on the evidence for a pair, under a one-to-one constraint.

This is the paper's reordering training carried to real tables: the weights are fitted to true column maps.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from tabchameleon.records import Array
from tabchameleon.transfer.constants import Weights
from tabchameleon.transfer.matching.descriptions import description_evidence
from tabchameleon.transfer.matching.meanings import meaning_evidence
from tabchameleon.transfer.matching.names import name_evidence, rough_similarity
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.matching.values import rough_distance, value_evidence, word_evidence
from tabchameleon.transfer.settings import MatchSettings
from tabchameleon.transfer.summary import Summary

WIDE_PAIRS = 20_000
"""Two tables with more pairs than this get a quarter of the usual number of candidates."""


def candidate_pairs(
    ours: Summary, theirs: Summary, settings: MatchSettings, required: Iterable[tuple[int, int]] = ()
) -> Pairs:
    """All pairs; or, from a wide source, each column's nearest by name and its nearest by values."""
    shape = (len(ours.columns), len(theirs.columns))
    mask = np.full(shape, shape[1] <= settings.candidates)
    if not mask.all():
        each = max(1, settings.candidates // (8 if math.prod(shape) > WIDE_PAIRS else 2))
        for distance in (-rough_similarity(ours, theirs), rough_distance(ours, theirs)):
            np.put_along_axis(mask, np.argpartition(distance, each - 1, axis=1)[:, :each], True, axis=1)
        for j, k in required:
            mask[j, k] = True
    return Pairs.where(mask)


def own_features(ours: Summary, theirs: Summary, pairs: Pairs, settings: MatchSettings) -> Features:
    """The evidence that needs no guess at the other columns' matches."""
    features = name_evidence(ours, theirs, pairs) | value_evidence(ours, theirs, pairs)
    features |= word_evidence(ours, theirs, pairs) | description_evidence(ours, theirs, pairs)
    if settings.encoder:
        features |= meaning_evidence(ours, theirs, pairs, settings.encoder)
    # Values say more when names say nothing, and when most columns lie where a source column does.
    nameless, likeness = 1 - features["name.named"], _likeness(features["values.close"], pairs)
    for name in ("values.overlap", "values.close", "values.close_lead", "values.close_lag"):
        features[f"{name}_if_nameless"] = features[name] * nameless
        features[f"{name}_if_alike"] = features[name] * likeness
    ones = np.ones(len(pairs))
    return features | {
        "base.constant": ones,
        "base.log_wider": ones * math.log(max(pairs.shape)),
        "base.log_narrower": ones * math.log(min(pairs.shape)),
        "base.alike": ones * likeness,
        "base.nameless_and_alike": nameless * likeness,
    }


def _likeness(close: Array, pairs: Pairs) -> float:
    """The share of the columns with a range of values that have a close one at the source."""
    best = np.zeros(pairs.shape[0])
    np.maximum.at(best, pairs.ours, close)
    return float(best.sum() / (min(int(np.count_nonzero(best)), pairs.shape[1]) + 1)) ** 2


@dataclass(frozen=True)
class PairPosterior:
    pairs: Pairs
    evidence: dict[str, Array]  # for each kind, its part of each pair's log odds
    probabilities: Array

    @classmethod
    def of(cls, pairs: Pairs, evidence: dict[str, Array], imposed: Array | float = 0.0) -> Self:
        """`imposed` is added to the log odds: -inf forbids a pair."""
        log_odds = np.sum(list(evidence.values()), axis=0) + imposed
        return cls(pairs, evidence, expit(log_odds + pairs.competition(log_odds)))

    @cached_property
    def matrix(self) -> Array:
        return self.pairs.matrix(self.probabilities)


def weigh(features: Features, weights: Weights) -> dict[str, Array]:
    """The log odds that each kind of evidence gives."""
    evidence: dict[str, Array] = {}
    for name, weight in weights.items():
        kind = name.partition(".")[0]
        evidence[kind] = evidence.get(kind, 0.0) + weight * features[name]
    return evidence
