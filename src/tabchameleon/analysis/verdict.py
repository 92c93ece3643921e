"""What a comparison shows, and what it cannot show, in plain sentences."""

import itertools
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
    pairs = list(itertools.combinations(methods, 2))
    differs = test.differs
    alike = [pair for pair in pairs if not differs.loc[pair]]
    if len(alike) == len(pairs):
        return f"{test.name}: no pair differs significantly at the {ALPHA:.0%} level."
    wins = [
        f"{method} is significantly better than {listed(beaten.index[beaten])}"
        for method, beaten in test.beats.iterrows()
        if beaten.any()
    ]
    if len(alike) > len(pairs) / 2 or len(wins) == 1:
        return f"{test.name}: {'; '.join(wins)}.{' No other pair differs significantly.' if alike else ''}"
    exceptions = f", except {'; '.join(listed(pair) for pair in alike)}" if alike else ""
    return f"{test.name}: {wins[0]}. Every pair differs significantly at the {ALPHA:.0%} level{exceptions}."


def _twins(comparison: Comparison) -> list[str]:
    scores = comparison.scores
    return [
        f"No difference between {one} and {other}: they have the same score on every data set."
        for one, other in itertools.combinations(scores.columns, 2)
        if scores[one].equals(scores[other])
    ]
