"""Candidate pairs of a new column and a source column, and one-to-one probabilities over them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.records import Array

Features = dict[str, Array]
"""A number for each pair, under the name "kind.feature". The kind is what the user is told."""

ROUNDS = 15
LARGEST_LOG_ODDS = 25.0


@dataclass(frozen=True)
class Pairs:
    ours: Array  # [pairs], columns of the new table, in order
    theirs: Array  # [pairs], columns of the source
    shape: tuple[int, int]

    @classmethod
    def where(cls, mask: Array) -> Self:
        ours, theirs = np.nonzero(mask)
        return cls(ours, theirs, (mask.shape[0], mask.shape[1]))

    def __len__(self) -> int:
        return len(self.ours)

    def matrix(self, values: Array, fill: float = 0.0) -> Array:
        matrix = np.full(self.shape, fill, np.float64)
        matrix[self.ours, self.theirs] = values
        return matrix

    def position(self, j: int, k: int) -> int:
        first, last = np.searchsorted(self.ours, [j, j + 1])
        return int(first + np.searchsorted(self.theirs[first:last], k))

    def lead(self, scores: Array) -> Array:
        """How far a pair's score, which is at least 0, is above the best other pair of either column."""
        rivals = np.maximum(_best_other(scores, self.ours), _best_other(scores, self.theirs))
        return np.asarray(scores - rivals)

    def competition(self, log_odds: Array) -> Array:
        """What a pair's log odds lose because each column has at most one partner: belief propagation.

        A column tells each of its pairs 1 / (1 + the odds of its other pairs), where those odds already
        include what the other end has told them (Williams and Lau, 2014).
        """
        odds = np.exp(log_odds.clip(max=LARGEST_LOG_ODDS))
        from_theirs = np.ones(len(self))
        for _ in range(ROUNDS):
            from_ours = 1 / (1 + _sum_of_others(odds * from_theirs, self.ours))
            from_theirs = 1 / (1 + _sum_of_others(odds * from_ours, self.theirs))
        return np.asarray(np.log(from_ours * from_theirs))


def _sum_of_others(values: Array, group: Array) -> Array:
    return np.asarray((np.bincount(group, values)[group] - values).clip(0))


def _best_other(scores: Array, group: Array) -> Array:
    best, second = np.zeros((2, group.max() + 1))
    np.maximum.at(best, group, scores)
    is_best = scores == best[group]
    np.maximum.at(second, group[~is_best], scores[~is_best])
    tied = np.bincount(group, is_best) > 1
    return np.asarray(np.where(is_best & ~tied[group], second[group], best[group]))
