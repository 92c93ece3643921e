"""A vote is a source column's effects, laid over the bins of a new column that it may be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.matching.conversions import Conversion, carry
from tabchameleon.transfer.summary import ColumnSummary, Summary

LEAST_PROBABILITY = 0.08
VOTES_A_COLUMN = 3
"""From one source."""
TREND_SHRINKAGE = 0.05
"""Grades that hold this share of a column's variance give half of their trend to the others."""


@dataclass(frozen=True)
class Vote:
    column: int
    probability: float
    effects: Array  # [the new column's bins, outputs]
    rows: int  # that the source measured them on
    paired: float  # the share of the contrasts between our rows whose values both have a counterpart
    explained: float  # the variance of the latent target that the source's column explains
    strength: float  # and that all its columns explain together


def cast_votes(
    ours: Summary, theirs: Summary, probabilities: Array, conversion: Callable[[int, int], Conversion]
) -> list[Vote]:
    """`probabilities` [ours, theirs] are those of the matches."""
    votes = []
    columns, candidates = np.nonzero(probabilities > LEAST_PROBABILITY)
    for j in np.unique(columns).tolist():
        own = candidates[columns == j]
        for k in own[np.argsort(-probabilities[j, own], kind="stable")[:VOTES_A_COLUMN]].tolist():
            source = theirs.columns[k]
            carried = carry(ours.columns[j], source, conversion(j, k))
            if carried is None:
                carried = np.zeros((len(ours.columns[j].values), len(source.values)))
            votes.append(
                _vote(j, float(probabilities[j, k]), ours.columns[j], source, carried, theirs.explained)
            )
    return votes


def _vote(
    j: int, probability: float, ours: ColumnSummary, theirs: ColumnSummary, carried: Array, strength: float
) -> Vote:
    effects, paired, left = carried @ theirs.effects, carried.any(axis=1), ~carried.any(axis=0)
    if paired.any() and len(ours.values) > 2 and ours.positions is not None:
        # Grades without a partner continue the trend of those with one. Effects have a mean of 0 at any site.
        weighted = (ours.shares * ours.scores)[paired]
        slopes = weighted @ effects[paired] / (weighted @ ours.scores[paired] + TREND_SHRINKAGE)
        effects[~paired] = ours.scores[~paired, None] * slopes
    elif paired.any() and left.any():  # our other categories together are, if anything, their other ones
        effects[~paired] = np.average(theirs.effects[left], axis=0, weights=theirs.shares[left])
    elif paired.any():
        effects[~paired] = np.average(effects[paired], axis=0, weights=ours.shares[paired])
    return Vote(
        j, probability, effects, theirs.rows, float(ours.shares @ paired) ** 2, theirs.explained, strength
    )
