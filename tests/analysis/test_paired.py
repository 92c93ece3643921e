import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tabchameleon.analysis.page import Page
from tabchameleon.analysis.paired import add_against_control, in_words, paired_gain


def cells(values, groups=None):
    """`values` are each method's scores: [data sets, seeds], or [data sets, seeds, episodes]."""
    return pd.DataFrame(
        {
            "method": method,
            "group": groups[d] if groups else "",
            "dataset": f"d{d}",
            "seed": s,
            "value": scores[d, s].mean(),
            "episodes": scores[d, s] if scores.ndim == 3 else None,
        }
        for method, scores in values.items()
        for d, s in np.ndindex(scores.shape[:2])
    )


@pytest.mark.parametrize(("shape", "over"), [((1, 6), "seeds"), ((1, 1, 4000), "episodes")])
def test_one_data_set_gives_the_paired_t_test(shape, over):
    rng = np.random.default_rng(0)
    control = rng.random(shape)  # far more spread than the difference has
    mine = control + rng.normal(0.02, 0.01 if over == "seeds" else 0.4, shape)
    gain = paired_gain(cells({"mine": mine, "control": control}), "mine", "control")
    expected = stats.ttest_rel(mine.ravel(), control.ravel())
    assert gain.interval.over == over
    assert (gain.interval.low, gain.interval.high) == pytest.approx(expected.confidence_interval(), abs=1e-5)
    assert gain.p == pytest.approx(expected.pvalue, rel=0.02)
    assert "so it is better on this data set." in in_words(gain, "accuracy")
    losses = paired_gain(cells({"mine": mine, "control": control}), "mine", "control", lower_is_better=True)
    assert "so it is worse" in in_words(losses, "loss")


def test_the_interval_holds_the_true_gain_about_95_times_in_100():
    rng, truth, held = np.random.default_rng(0), np.array([[0.05], [-0.02], [0.0]]), 0
    for _ in range(100):
        control = rng.random((3, 3))
        mine = control + truth + rng.normal(0, [[0.01], [0.03], [0.02]], (3, 3))
        interval = paired_gain(cells({"a": mine, "b": control}), "a", "b").interval
        held += interval.low < truth.mean() < interval.high
    assert 90 <= held <= 99


def test_groups_count_alike_and_nothing_is_claimed_without_a_spread():
    both = cells({"a": np.array([[0.3], [0.3], [0.9]]), "b": np.zeros((3, 1))}, groups="xxy")
    words = in_words(paired_gain(both, "a", "b"), "AUC", "site")
    assert words.startswith("a gains +0.600 in AUC over b. It has no interval")
    assert "needs at least 6" in words
    assert paired_gain(both, "a", "absent") is None
    same = cells({"a": np.ones((2, 2)), "b": np.ones((2, 2))})
    assert in_words(paired_gain(same, "a", "b"), "AUC") == "a and b have the same AUC on every data set."


def test_holm_corrects_for_the_comparisons_with_the_control_alone(tmp_path):
    rng = np.random.default_rng(1)
    scores = {
        name: rng.normal(level, 0.02, (9, 2)) for name, level in zip("cxyz", (0, 0.05, 0.01, 0), strict=True)
    }
    gains = [paired_gain(cells(scores), name, "c") for name in "xyz"]
    add_against_control(Page(tmp_path, ""), "table", gains, "accuracy")
    raw = [stats.wilcoxon((scores[name] - scores["c"]).mean(axis=1)).pvalue for name in "xyz"]
    found = pd.read_csv(tmp_path / "table.csv")["p (Wilcoxon)"]
    assert list(found) == pytest.approx(multipletests(raw, method="holm")[1], abs=1e-4)
