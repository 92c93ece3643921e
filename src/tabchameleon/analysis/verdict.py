"""What a comparison shows, and what it cannot show, in plain sentences."""

import itertools
import math
from collections.abc import Iterable

from tabchameleon.analysis.statistics import ALPHA, Comparison, PostHoc


def verdict(comparison: Comparison) -> list[str]:
    datasets, methods = comparison.scores.shape
    if comparison.all_tied:
        return [f"No difference: the {methods} methods have the same score on every data set."]
    if datasets == 1:
        return [_leader(comparison), "One data set is too few for any test of significance."]
    pairs = [_pairs(test, datasets) for test in (comparison.nemenyi, comparison.wilcoxon_holm)]
    return [_leader(comparison), _friedman(comparison), *pairs, *_twins(comparison)]


def listed(words: Iterable[object]) -> str:
    *others, last = map(str, words)
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def p_text(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def _leader(comparison: Comparison) -> str:
    ranks = comparison.mean_ranks
    first = ranks.index[ranks == ranks.iloc[0]]
    sentence = (
        f"{listed(first)} {'ranks first' if len(first) == 1 else 'share the first rank'} among {len(ranks)} "
        f"methods on {counted(len(comparison.scores), 'data set')} (mean rank {ranks.iloc[0]:.2f})"
    )
    followers = [f"{method} ({rank:.2f})" for method, rank in ranks.iloc[len(first) :].head(2).items()]
    return f"{sentence}, followed by {listed(followers)}." if followers else f"{sentence}."


def _friedman(comparison: Comparison) -> str:
    p = comparison.friedman_p
    if p is None:
        return "With only two methods Friedman's test does not apply; Wilcoxon's is the one to go by."
    figures = (
        f"Friedman's statistic {comparison.friedman_statistic:.3f}, p {'' if p < 1e-4 else '= '}{p_text(p)}"
    )
    if p < ALPHA:
        return f"The methods differ significantly ({figures})."
    return (
        f"No significant difference among the methods was found ({figures}), so no pair counts as "
        "different. That does not show that they are equal."
    )


def _pairs(test: PostHoc, datasets: int) -> str:
    methods = list(test.p.index)
    if datasets < test.datasets_needed:
        return (
            f"{test.name}: {datasets} data sets are too few for this test to find any difference. "
            f"With {len(methods)} methods it needs at least {test.datasets_needed}."
        )
    pairs, differing = math.comb(len(methods), 2), int(test.beats.to_numpy().sum())
    if not differing:
        return f"{test.name}: no pair differs significantly at the {ALPHA:.0%} level."
    # The best method, or the best that beats any; the diagram shows the rest.
    winner = test.beats.any(axis=1).idxmax()
    beaten, differs = test.beats.loc[winner], test.differs.loc[winner]
    sentence = f"{test.name}: {winner} is significantly better than {listed(beaten.index[beaten])}"
    if alike := [method for method in methods if method != winner and not differs[method]]:
        sentence += f"; its difference from {listed(alike)} is not significant"
    if pairs == 1:
        return f"{sentence} at the {ALPHA:.0%} level."
    return f"{sentence}. Pairs that differ at the {ALPHA:.0%} level: {differing} of {pairs}."


def _twins(comparison: Comparison) -> list[str]:
    scores = comparison.scores
    return [
        f"No difference between {one} and {other}: they have the same score on every data set."
        for one, other in itertools.combinations(scores.columns, 2)
        if scores[one].equals(scores[other])
    ]
