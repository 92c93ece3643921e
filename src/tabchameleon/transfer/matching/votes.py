"""A vote is a source column's effects, laid over the bins of a new column that it may be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.matching.conversions import Conversion, carry
from tabchameleon.transfer.summary import Summary

LEAST_PROBABILITY = 0.04
VOTES_A_COLUMN = 3
"""From one source."""


@dataclass(frozen=True)
class Vote:
    column: int
    probability: float
    effects: Array  # [the new column's bins, outputs]
    rows: int  # that the source measured them on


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
            if carried is not None:
                votes.append(Vote(j, float(probabilities[j, k]), carried @ source.effects, source.rows))
    return votes
