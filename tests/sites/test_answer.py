"""What `validate` says, on scores that are made up for it."""

import pandas as pd
import pytest

from tabchameleon.study.sites.methods.registry import METHODS
from tabchameleon.validation.report.answer import answer, verdict
from tabchameleon.validation.report.outcomes import Outcomes
from tabchameleon.validation.validating import label_counts
from tests.support.sites import clinic, family_of

COUNTS = [0, 20, 50, 100]


def said(with_prior, without, offsets=(0, 0, 0), goal=None):
    """`offsets` are added to each site's scores with a prior."""
    results = []
    for site, offset in zip("abc", offsets, strict=True):
        lines = {
            "pooled": [score + offset for score in with_prior],
            "logistic": [None, *without],
            "extra_trees": [None, 0.5, 0.5, 0.5],
        }
        for method, scores in lines.items():
            for count, score in zip(COUNTS, scores, strict=True):
                if score is not None:
                    cell = {"family": "f", "site": site, "method": method, "labels": count, "seed": 0}
                    results.append(cell | {"labelled": count, "metrics": {"auc": score}})
    outcomes = Outcomes.of("classification", results, {name: METHODS[name]() for name in lines}, COUNTS)
    return " ".join(answer(outcomes, goal))


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ([0.04, 0.05, 0.06], "Yes"),
        ([0.10, 0.02, -0.01], "Probably"),
        ([0.2, -0.01, -0.01], "Only at some sites"),
        ([0.005, 0.005, 0.006], "Not noticeably"),
        ([-0.03, -0.02, 0.01], "No, it hurts"),
    ],
)
def test_the_verdict_is_no_stronger_than_the_sites_allow(gains, expected):
    assert verdict(pd.Series(gains)) == expected


def test_a_prior_that_helps():
    text = said([0.72, 0.76, 0.80, 0.81], [0.70, 0.77, 0.80])
    assert "Does transfer help? Yes. With 20 labels" in text
    assert "The best method without one, logistic, gets 0.700. The prior is ahead at 3 of 3 sites." in text
    assert "The gain is +0.060 with 20, +0.030 with 50 and +0.010 with 100 labels." in text
    assert "Without a prior, that takes between 20 and 50 labels." in text
    assert "How many labels? About 50." in text
    assert "only 3 sites" in text


def test_a_site_that_is_hurt_is_named_and_holds_the_goal_back():
    text = said([0.7, 0.76, 0.80, 0.9], [0.70, 0.77, 0.80], offsets=(0.05, 0.05, -0.1), goal=0.8)
    assert "it does worse at c (-0.040)" in text
    assert "At least 100, the most that was tried" in text
    assert "is reached on average with 50 labels, and reached at every site with 100 labels" in text


def test_a_score_near_chance_is_not_called_enough():
    text = said([0.5, 0.51, 0.5, 0.52], [0.51, 0.5, 0.5], goal=0.8)
    assert "Not noticeably" in text
    assert "near chance" in text
    assert "not reached on average" in text


def test_label_counts_suit_the_sites():
    assert label_counts(family_of(clinic(0, 500), clinic(1, 500))) == [0, 10, 20, 50, 100, 200]
    assert label_counts(family_of(clinic(0, 30), clinic(1, 60), clinic(2, 500))) == [0, 10, 20]
    assert label_counts(family_of(clinic(0, 12, numeric=True), clinic(1, 14, numeric=True))) == [0, 7]
    many = [clinic(seed, 300).assign(outcome=[f"k{row % 15}" for row in range(300)]) for seed in (0, 1)]
    assert label_counts(family_of(*many)) == [0, 50, 100]
