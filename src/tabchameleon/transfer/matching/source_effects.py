"""A source column's effects, laid over the bins of a new column that it may be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.matching.conversions import Conversion, carry
from tabchameleon.transfer.summary import ColumnSummary, Summary

LEAST_PROBABILITY = 0.03
MATCHES_A_COLUMN = 3
"""From one source."""
TREND_SHRINKAGE = 0.05
"""Grades that hold this share of a column's variance give half of their trend to the others."""


@dataclass(frozen=True)
class SourceEffect:
    column: int
    source_column: int
    probability: float  # of the match
    conversion: Conversion
    effects: Array  # [the new column's bins, outputs]
    scores: Array  # [the new column's bins]: the source column's normal scores there
    paired: float  # the share of the contrasts between the new rows whose values both have a counterpart
    given: bool  # by the user, who has then also seen its direction


def source_effects(
    new: Summary,
    source: Summary,
    probabilities: Array,
    conversion: Callable[[int, int], Conversion],
    given: Mapping[int, int],
) -> list[SourceEffect]:
    """`probabilities` [new columns, source columns] are those of the matches. `given` are the user's."""
    found = []
    columns, candidates = np.nonzero(probabilities > LEAST_PROBABILITY)
    for j in np.unique(columns).tolist():
        own = candidates[columns == j]
        for k in own[np.argsort(-probabilities[j, own], kind="stable")[:MATCHES_A_COLUMN]].tolist():
            how, theirs = conversion(j, k), source.columns[k]
            carried = carry(new.columns[j], theirs, how)
            if carried is None:
                carried = np.zeros((len(new.columns[j].values), len(theirs.values)))
            laid = _laid_over(
                new.columns[j], theirs, carried, np.column_stack([theirs.effects, theirs.scores])
            )
            paired = float(new.columns[j].shares @ carried.any(axis=1)) ** 2
            found.append(
                SourceEffect(
                    j,
                    k,
                    float(probabilities[j, k]),
                    how,
                    laid[:, :-1],
                    laid[:, -1],
                    paired,
                    given.get(j) == k,
                )
            )
    return found


def _laid_over(new: ColumnSummary, source: ColumnSummary, carried: Array, by_bin: Array) -> Array:
    laid, paired, left = carried @ by_bin, carried.any(axis=1), ~carried.any(axis=0)
    if paired.all() or not paired.any():
        return np.asarray(laid)
    if len(new.values) > 2 and new.positions is not None:
        # Grades without a partner continue the trend of those with one. Effects have a mean of 0 at any site.
        weighted = (new.shares * new.scores)[paired]
        slopes = weighted @ laid[paired] / (weighted @ new.scores[paired] + TREND_SHRINKAGE)
        laid[~paired] = new.scores[~paired, None] * slopes
    elif left.any():  # the other new categories together are, if anything, the source's other ones
        laid[~paired] = np.average(by_bin[left], axis=0, weights=source.shares[left])
    else:
        laid[~paired] = np.average(laid[paired], axis=0, weights=new.shares[paired])
    return np.asarray(laid)
