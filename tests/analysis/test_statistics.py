import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabchameleon.analysis import statistics
from tabchameleon.analysis.significance import diagram
from tabchameleon.analysis.statistics import PostHoc, compare_methods
from tabchameleon.analysis.style import Legend
from tabchameleon.analysis.verdict import verdict
from tabchameleon.errors import InputError


def ladder(datasets, methods, noise=0.0):
    """Method a is best, b second, and so on."""
    scores = 0.9 - 0.02 * np.arange(methods) + np.random.default_rng(0).normal(0, noise, (datasets, methods))
    return pd.DataFrame(scores, [f"set {n}" for n in range(datasets)], list("abcdefgh"[:methods]))


def said(scores, **options):
    return " ".join(verdict(compare_methods(scores, **options)))


def bars(comparison, test):
    lines = diagram(comparison.mean_ranks, test, Legend({})).axes[0].lines
    return [line.get_xdata() for line in lines if line.get_linewidth() == 3]


def test_p_values_that_underflow_are_significant():
    comparison = compare_methods(ladder(3000, 4))
    assert comparison.friedman_p == comparison.nemenyi.p.loc["a", "d"] == 0
    assert bars(comparison, comparison.nemenyi) == bars(comparison, comparison.wilcoxon_holm) == []


def test_overlapping_groups_get_separate_bars():
    comparison = compare_methods(ladder(10, 4))  # the critical difference is 1.48
    assert comparison.nemenyi.groups() == [(0, 1), (1, 2), (2, 3)]
    np.testing.assert_allclose(bars(comparison, comparison.nemenyi), [[1, 2], [2, 3], [3, 4]], atol=0.05)


def test_a_bar_never_passes_over_a_method_that_differs():
    beats = pd.DataFrame([[False, True, False], [False] * 3, [False] * 3])
    assert PostHoc("test", beats, beats, 1).groups() == [(1, 2)]


@pytest.mark.parametrize("datasets", [6, 20])
def test_all_tied_is_no_difference(datasets):
    scores = ladder(datasets, 3) * 0
    comparison = compare_methods(scores)
    json.dumps(comparison.to_json(), allow_nan=False)
    assert comparison.friedman_p == 1
    assert (comparison.wilcoxon_holm.p == 1).all(axis=None)
    assert comparison.nemenyi.groups() == [(0, 2)]
    assert said(scores).startswith("No difference")


@pytest.mark.parametrize("datasets", [12, 20])
def test_identical_methods_do_not_differ(datasets):
    scores = ladder(datasets, 3, 0.001).assign(twin=lambda frame: frame["a"])
    test = compare_methods(scores).wilcoxon_holm
    assert test.p.loc["a", "twin"] == 1
    assert test.beats.loc["twin", "c"]
    assert "No difference between a and twin" in said(scores)


def test_a_missing_cell_is_named():
    scores = ladder(5, 3)
    scores.loc["set 2", "b"] = np.nan
    with pytest.raises(InputError, match="'b' on 'set 2'"):
        compare_methods(scores)


def test_order_and_direction_change_nothing():
    scores = ladder(20, 5, 0.02).round(2)  # with many ties
    errors = (1 - scores).sample(frac=1, random_state=0).iloc[:, ::-1]
    assert compare_methods(errors, lower_is_better=True).to_json() == compare_methods(scores).to_json()
    assert said(errors, lower_is_better=True) == said(scores)
    assert said(scores).startswith("a ranks first")


def test_wilcoxon_holm_agrees_with_the_textbook():
    scores = ladder(15, 3, 0.02)
    raw = {pair: stats.wilcoxon(scores[pair[0]], scores[pair[1]]).pvalue for pair in ("ab", "ac", "bc")}
    order = sorted(raw, key=raw.get)
    holm = np.maximum.accumulate([raw[pair] * factor for pair, factor in zip(order, (3, 2, 1), strict=True)])
    found = compare_methods(scores).wilcoxon_holm.p
    assert [found.loc[tuple(pair)] for pair in order] == pytest.approx(holm)


def test_two_methods():
    assert compare_methods(ladder(8, 2)).friedman_p is None
    assert "only two methods" in said(ladder(8, 2))
    assert "Wilcoxon-Holm: a is significantly better than b" in said(ladder(8, 2))


def test_too_few_data_sets_are_exactly_those_that_cannot_reject():
    assert "9 data sets are too few for this test to find any difference" in said(ladder(9, 6))
    assert not compare_methods(ladder(9, 6)).wilcoxon_holm.beats.any(axis=None)
    assert "Wilcoxon-Holm: a is significantly better" in said(ladder(10, 6))
    assert "One data set is too few" in said(ladder(1, 3))


def test_no_pair_differs_unless_friedmans_test_rejects():
    comparison = compare_methods(ladder(12, 4, 1.0))
    assert comparison.friedman_p > 0.05
    assert comparison.nemenyi.groups() == comparison.wilcoxon_holm.groups() == [(0, 3)]
    assert "No significant difference" in " ".join(verdict(comparison))


def enumerated_p(differences):
    ranks = stats.rankdata(np.abs(differences))
    sums = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ (ranks * (differences != 0))
    return np.mean(np.abs(sums) >= abs(np.sign(differences) @ ranks))


def p_of(differences):
    scores = pd.DataFrame({"a": 0.5 + np.array(differences) / 100, "b": 0.5})
    return compare_methods(scores).wilcoxon_holm.p.loc["a", "b"]


@pytest.mark.parametrize("seed", range(60))
def test_wilcoxons_p_equals_full_enumeration_with_ties_and_zeros(seed):
    rng = np.random.default_rng(seed)
    differences = rng.integers(-rng.integers(4), rng.integers(1, 6), 1 + seed % 15)
    assert p_of(differences) == pytest.approx(enumerated_p(differences), abs=1e-12)


def test_zeros_are_no_evidence():
    assert p_of([0, 0, 0, 1, 2, 3, 4, 5]) == 0.0625


def test_the_approximation_for_many_data_sets_continues_the_exact_test(monkeypatch):
    differences = np.random.default_rng(0).integers(-4, 6, 300)
    approximate = p_of(differences)
    monkeypatch.setattr(statistics, "LARGEST_EXACT", 300)
    assert approximate == pytest.approx(p_of(differences), abs=5e-4)
    assert approximate != p_of(differences)
