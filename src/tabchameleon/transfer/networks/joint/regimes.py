"""What a table's columns say together about how it differs from the source.

A regime gives the shares of the columns that are shifted, rescaled, recoded and new. Where most columns are
in other units, one more is no surprise; elsewhere it needs strong evidence.
"""

import itertools
import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.transfer.networks.distributions import Distributions
from tabchameleon.transfer.networks.joint.candidates import Candidates, Kind
from tabchameleon.transfer.settings import JointSettings

SHIFTED_SHARE, RESCALED_SHARE, RECODED_SHARE, NEW_SHARE = range(4)


class Change(IntEnum):
    """What happened to a matched column. The first three are the values of `Kind`."""

    SAME_NUMBER = 0
    RESCALED = 1
    RECODED = 2
    SAME_CODES = 3


@dataclass(frozen=True)
class Weighed:
    evidence: Array  # [candidates of all columns], with the prior of each one's change and population
    shifted: float  # the expected share of shifted columns


def weigh_by_regime(
    candidates: list[Candidates],
    labels: Array,
    unmatched: Array,
    source: Distributions,
    settings: JointSettings,
) -> Weighed:
    """`labels` is each candidate's evidence from the labels, and `unmatched` each column's for no match."""
    evidence = np.concatenate([c.evidence for c in candidates])
    kinds, ks = np.concatenate([c.kinds for c in candidates]), np.concatenate([c.sources for c in candidates])
    changes = np.where((kinds == Kind.AS_IS) & source.discrete[ks], Change.SAME_CODES, kinds)
    column = np.repeat(np.arange(len(candidates)), [len(c) for c in candidates])

    # Each column's likelihood under each change and population, relative to its best explanation.
    total = evidence + labels[:, None] - math.log(source.width)
    best = unmatched.copy()
    np.maximum.at(best, column, total.max(axis=1))
    likelihoods = np.zeros((len(candidates), len(Change), 2))
    np.add.at(likelihoods, (column, changes), np.exp(total - best[column, None]))

    regimes, log_prior = _regimes(settings)
    new = regimes[:, NEW_SHARE]
    matched = _change_probabilities(regimes).reshape(len(regimes), -1).T * (1 - new)
    fit = np.log(likelihoods.reshape(len(candidates), -1) @ matched + np.exp(unmatched - best)[:, None] * new)
    # Each column is judged by the regime that the other columns give, or it would vouch for itself.
    expected = softmax(fit.sum(axis=0) - fit + log_prior, axis=1) @ regimes
    weighed = evidence + np.log(_change_probabilities(expected))[column, changes]
    return Weighed(np.logaddexp(*weighed.T), float(expected[:, SHIFTED_SHARE].mean()))


def _regimes(settings: JointSettings) -> tuple[Array, Array]:
    """[regimes, 4] and their log prior."""
    axes = (settings.shifted_shares, settings.rescaled_shares, settings.recoded_shares, settings.new_shares)
    priors = list(itertools.product(*(axis.values() for axis in axes)))
    return np.array(list(itertools.product(*axes))), np.log(priors).sum(axis=1)


def _change_probabilities(regimes: Array) -> Array:
    """[regimes, Change, population]."""
    shifted, rescaled, recoded = (
        regimes[:, share] for share in (SHIFTED_SHARE, RESCALED_SHARE, RECODED_SHARE)
    )
    changes = np.column_stack([1 - rescaled, rescaled, recoded, 1 - recoded])
    return np.asarray(changes[:, :, None] * np.column_stack([1 - shifted, shifted])[:, None, :])
