"""What the columns say together: how alike the tables are, and which class is which."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.transfer.columns import spell
from tabchameleon.transfer.readings import AS_IS, Options

SAME_LABEL = 3.0
"""The evidence, for each class, in a label being spelled like a source's."""

# Accounts of a table: the shares of its columns that are shifted, rescaled, recoded and new, with priors.
_SHIFTED = {0.02: 0.5, 0.5: 0.2, 0.95: 0.3}
_RESCALED = {0.005: 0.75, 0.15: 0.12, 0.7: 0.13}
_RECODED = {0.005: 0.65, 0.2: 0.1, 0.95: 0.25}
_NEW = {0.05: 0.45, 0.25: 0.45, 0.8: 0.1}
_AXES = (_SHIFTED, _RESCALED, _RECODED, _NEW)
_ACCOUNTS = np.array(list(itertools.product(*_AXES)))
_PRIOR = np.log(list(itertools.product(*(axis.values() for axis in _AXES)))).sum(axis=1)


def _chances(accounts: Array) -> Array:
    """[..., 4, 2]: by population, the chance of a number as it is or rescaled, a code recoded or as is."""
    shifted, rescaled, recoded = accounts[..., 0], accounts[..., 1], accounts[..., 2]
    kinds = np.stack([1 - rescaled, rescaled, recoded, 1 - recoded], axis=-1)
    chances: Array = kinds[..., None] * np.stack([1 - shifted, shifted], axis=-1)[..., None, :]
    return chances


_MATCHED = _chances(_ACCOUNTS).reshape(-1, 8) * (1 - _ACCOUNTS[:, 3:])
_USUAL = np.exp(_PRIOR) @ _ACCOUNTS


@dataclass(frozen=True)
class Votes:
    """The readings of all columns in one vector, each column taken on its own."""

    fits: Array  # [R, 2], as `Options.scores`
    kinds: Array  # [R], as in `_chances`
    column: Array  # [R]
    unmatched: Array  # [columns], the score of "no match"
    width: int

    @classmethod
    def of(cls, options: list[Options], unmatched: Array, discrete: Array) -> Self:
        fits, kinds, ks = (
            np.concatenate([getattr(o, name) for o in options]) for name in ("scores", "kinds", "sources")
        )
        column = np.repeat(np.arange(len(options)), [len(o.kinds) for o in options])
        return cls(
            fits, np.where((kinds == AS_IS) & discrete[ks], 3, kinds), column, unmatched, len(discrete)
        )

    def weigh(self, evidence: Array) -> tuple[Array, float]:
        """The probability of each reading after further evidence, and the log-likelihood of all of it."""
        new = _USUAL[3]
        odds, alone, top = self._odds(
            self._scores(np.tile(_USUAL, (len(self.unmatched), 1))) + evidence + math.log((1 - new) / new)
        )
        totals = np.bincount(self.column, odds, len(top)) + alone
        return odds / totals[self.column], float((top + np.log(totals)).sum())

    def calibrate(self, evidence: Array) -> tuple[Array, float]:
        """Scores under the account that the whole table supports, and the share of shifted columns.

        Where most columns are in other units, another is no surprise; elsewhere it needs strong evidence.
        """
        best = self.fits.max(axis=1)
        odds, alone, _ = self._odds(best + evidence)
        totals = np.zeros((len(alone), 4, 2))
        np.add.at(totals, (self.column, self.kinds), odds[:, None] * np.exp(self.fits - best[:, None]))
        fit = np.log(totals.reshape(-1, 8) @ _MATCHED.T + alone[:, None] * _ACCOUNTS[:, 3])
        # Each column is judged by the account that the other columns give, or it would vouch for itself.
        accounts = softmax(fit.sum(axis=0) + _PRIOR - fit, axis=1) @ _ACCOUNTS
        return self._scores(accounts), float(accounts[:, 0].mean())

    def _scores(self, accounts: Array) -> Array:
        scores: Array = np.logaddexp(*(self.fits + np.log(_chances(accounts))[self.column, self.kinds]).T)
        return scores

    def _odds(self, scores: Array) -> tuple[Array, Array, Array]:
        """Odds of the readings and of "no match", relative to their column's best score, and those scores."""
        scores = scores - math.log(self.width)
        top = self.unmatched.copy()
        np.maximum.at(top, self.column, scores)
        return np.exp(scores - top[self.column]), np.exp(self.unmatched - top), top


def match_classes(
    counts: Array, lift: Array, votes: Votes, labels: list[str], known: list[str], redundancy: float
) -> tuple[Array, float]:
    """Each class's source class, and the log-likelihood that choosing them by the labels may have gained."""
    # Columns that repeat one another vote more than once, so the spelling must count for more as well.
    strength = SAME_LABEL * min(redundancy, 3)
    alike = strength * np.array([[_likeness(label, other) for other in known] for label in labels])
    spelled = alike.any(axis=1)
    # Where only some labels are shared, the others may well be classes that the sources lack.
    lacking = strength * (spelled.any() & ~spelled)
    spare = max(int(np.count_nonzero(lacking)), len(labels) - len(known))
    expected = np.hstack([alike, np.tile(lacking[:, None], spare)])

    def assign(affinity: Array) -> Array:
        scores = expected.copy()
        scores[:, : len(known)] += affinity
        picks: Array = linear_sum_assignment(scores, maximize=True)[1].clip(max=len(known))
        return picks

    def judge(classes: Array) -> tuple[Array, float]:
        chances, total = votes.weigh(np.einsum("rcb,rbc->r", counts, lift[:, :, classes]))
        return chances, total + float(expected[np.arange(len(labels)), classes].sum())

    def best_given(chances: Array) -> Array:
        return assign(np.tensordot(counts * chances[:, None, None], lift[:, :, :-1], ((0, 2), (0, 1))))

    by_spelling = assign(np.zeros_like(alike))
    pending = [by_spelling, best_given(votes.weigh(np.zeros(len(counts)))[0])]
    if len(labels) == 2:
        pending.append(by_spelling[::-1])
    tried: dict[tuple[int, ...], float] = {}
    while pending and len(tried) < 8:
        classes = pending.pop(0)
        if tuple(classes) not in tried:
            chances, tried[tuple(classes)] = judge(classes)
            pending.append(best_given(chances))
    best = np.array(max(tried, key=tried.__getitem__))
    chosen = sum(k < len(known) and not alike[c, k] for c, k in enumerate(best))
    return best, math.lgamma(chosen + 1)


def _likeness(label: str, other: str) -> float:
    likeness = 1.0 if label == other else 0.9 * (_folded(label) == _folded(other))
    return 0.7 * likeness if label.isdigit() else likeness  # any two sites may number their classes from 0


@lru_cache(maxsize=1024)
def _folded(label: str) -> str:
    return spell(label).casefold()
