"""Evidence from what columns hold: their types, their numbers and the words of their categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from tabchameleon.records import Array
from tabchameleon.transfer import words
from tabchameleon.transfer.matching.categories import asked, is_yes_or_no
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.summary import Summary

COMPARED_LEVELS = 12
"""The most frequent categories of a column, whose words are compared."""
SITE_DIFFERENCE = 0.04
"""The Kolmogorov distance that remains between two large samples of one population's column."""


@dataclass(frozen=True)
class Traits:
    """One entry for each column of a table."""

    worded: Array
    ordered: Array
    flag: Array  # has two values
    discrete: Array
    whole: Array  # its few values are whole numbers
    quantiles: Array  # [columns, 19]; 0 without an order
    shape: Array  # the quantiles, standardised
    variation: Array  # arcsinh of the coefficient of variation
    log_size: Array  # of a typical value
    distinct: Array
    commonest: Array  # share of the largest bin
    missing: Array
    rows: Array

    @classmethod
    def of(cls, summary: Summary) -> Self:
        columns = summary.columns
        quantiles = np.nan_to_num(np.array([column.quantiles for column in columns]))
        centre, spread = quantiles.mean(axis=1, keepdims=True), quantiles.std(axis=1, keepdims=True)
        size = np.abs(quantiles).mean(axis=1) + 1e-9
        return cls(
            worded=np.array([column.column.worded for column in columns]),
            ordered=np.array([column.positions is not None for column in columns]),
            flag=np.array([column.distinct <= 2 for column in columns]),
            discrete=np.array([column.discrete for column in columns]),
            whole=np.array([column.discrete and not (column.values % 1).any() for column in columns]),
            quantiles=quantiles,
            shape=(quantiles - centre) / np.where(spread > 0, spread, 1),
            variation=np.log(spread[:, 0] / size + 0.02),
            log_size=np.log(size),
            distinct=np.array([column.distinct for column in columns]),
            commonest=np.array([column.shares.max() * column.discrete for column in columns]),
            missing=np.array([column.missing for column in columns]),
            rows=np.array([max(column.rows, 1) for column in columns]),
        )

    def take(self, columns: Array) -> Self:
        return type(self)(**{name: trait[columns] for name, trait in vars(self).items()})


def rough_distance(ours: Summary, theirs: Summary) -> Array:
    """[ours, theirs], cheap enough for every pair of two wide tables."""
    a, b = (np.arcsinh(Traits.of(summary).quantiles[:, 1::4]) for summary in (ours, theirs))
    return np.asarray(cdist(a, b, "cityblock"))


def value_evidence(ours: Summary, theirs: Summary, pairs: Pairs) -> Features:
    a, b = Traits.of(ours).take(pairs.ours), Traits.of(theirs).take(pairs.theirs)
    flags, ordered = a.flag & b.flag, a.ordered & b.ordered
    scales = ordered & ~a.flag & ~b.flag  # two flags always lie in the same range
    continuous = ~a.discrete & ~b.discrete
    distance = kolmogorov_distance(a.quantiles, b.quantiles)
    noise = SITE_DIFFERENCE + np.sqrt(1 / a.rows + 1 / b.rows)
    overlap, close = scales * (1 - distance), scales * np.exp(-((distance / noise) ** 2))
    # A sample cannot show more values than it has rows.
    rows = np.minimum(a.rows, b.rows)
    variety = np.abs(np.log((1 / a.distinct + 1 / rows) / (1 / b.distinct + 1 / rows)))
    features = {
        "both_flags": flags,
        "one_flag": a.flag != b.flag,
        "both_words": a.worded & b.worded & ~flags,
        "words_and_numbers": (a.worded != b.worded) & ~flags,
        "one_ordered": a.ordered != b.ordered,
        "both_continuous": continuous,
        "one_continuous": a.discrete != b.discrete,
        "both_counts": a.whole & b.whole & scales,
        "overlap": overlap,
        "large_overlap": (2 * overlap - 1).clip(0),
        "close": close,
        "close_lead": pairs.lead(overlap).clip(0, 0.4),
        "close_lag": scales * pairs.lead(overlap).clip(-0.4, 0),
        "same_size": scales * np.exp(-np.abs(a.log_size - b.log_size)),
        "same_shape": scales * np.exp(-3 * np.abs(a.shape - b.shape).mean(axis=1)),
        "same_variation": scales * np.exp(-2 * np.abs(a.variation - b.variation)),
        "other_variety": variety.clip(max=3),
        "same_levels": a.discrete & b.discrete & ~flags & (a.distinct == b.distinct),
        "other_commonest": np.abs(a.commonest - b.commonest),
        "same_balance": flags * np.exp(-np.abs(a.commonest - b.commonest) / noise),
        "other_missing": np.abs(a.missing - b.missing),
    }
    return {f"values.{name}": np.asarray(feature, np.float64) for name, feature in features.items()}


def kolmogorov_distance(ours: Array, theirs: Array) -> Array:
    """[pairs]: the largest gap between two distribution functions, each given by quantiles [pairs, Q]."""
    both = np.hstack([ours, theirs])
    order = np.argsort(both, axis=1, kind="stable")
    gap = np.abs(np.where(order < ours.shape[1], 1, -1).cumsum(axis=1))
    after_ties = np.diff(np.take_along_axis(both, order, axis=1), axis=1) > 0
    return np.asarray((gap[:, :-1] * after_ties).max(axis=1) / ours.shape[1])


def word_evidence(ours: Summary, theirs: Summary, pairs: Pairs) -> Features:
    """The share of each column's rows whose category the other column has. Yes and no say nothing."""
    (words_a, index_a, shares_a), (words_b, index_b, shares_b) = _vocabulary(ours), _vocabulary(theirs)
    of_ours, of_theirs = np.zeros((2, len(pairs)))
    worded = np.flatnonzero(shares_a[pairs.ours, 0] * shares_b[pairs.theirs, 0])
    if len(worded):
        j, k = pairs.ours[worded], pairs.theirs[worded]
        alike = words.similarity(words_a, words_b)[index_a[j, :, None], index_b[k, None, :]]
        alike *= (shares_a[j, :, None] > 0) & (shares_b[k, None, :] > 0)
        of_ours[worded] = (alike.max(axis=2) * shares_a[j]).sum(axis=1)
        of_theirs[worded] = (alike.max(axis=1) * shares_b[k]).sum(axis=1)
    of_both = np.minimum(of_ours, of_theirs)
    return {
        "words.of_one": np.maximum(of_ours, of_theirs),
        "words.of_both": of_both,
        "words.lead": pairs.lead(of_both).clip(0),
        "words.name_of_flag": np.maximum(
            _names_a_category(ours, theirs)[pairs.ours, pairs.theirs],
            _names_a_category(theirs, ours)[pairs.theirs, pairs.ours],
        ),
    }


def _names_a_category(flags: Summary, worded: Summary) -> Array:
    """[flags' columns, the other's]: whether a column of yes and no is called as the other's category is."""
    (vocabulary, index, shares), found = (
        _vocabulary(worded),
        np.zeros((len(flags.columns), len(worded.columns))),
    )
    asking = [j for j, column in enumerate(flags.columns) if vocabulary and is_yes_or_no(column)]
    if asking:
        alike = words.similarity([asked(flags.columns[j]) for j in asking], vocabulary)
        for j, row in zip(asking, alike, strict=True):
            found[j] = ((row[index] == 1) & (shares > 0)).any(axis=1)
    return found


def _vocabulary(summary: Summary) -> tuple[list[str], Array, Array]:
    """The distinct words, and each column's positions among them with their shares of its rows."""
    position: dict[str, int] = {}
    index = np.zeros((len(summary.columns), COMPARED_LEVELS), np.int64)
    shares = np.zeros(index.shape)
    for j, column in enumerate(summary.columns):
        if column.has_words and not set(column.meanings) <= words.ANSWERS.keys():
            frequent = np.argsort(-column.shares, kind="stable")[:COMPARED_LEVELS]
            index[j, : len(frequent)] = [
                position.setdefault(column.meanings[i], len(position)) for i in frequent
            ]
            shares[j, : len(frequent)] = column.shares[frequent] / column.shares[frequent].sum()
    return list(position), index, shares
