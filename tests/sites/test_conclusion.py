"""The top of a study's page, on scores that are made up for it."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabchameleon.records import Record
from tabchameleon.study.profile import Result
from tabchameleon.study.sites.profile import SitesProfile
from tabchameleon.validation.report import sections

NEW, OLD = ["f1", "f2", "f3"], ["wages", "diabetes"]
LEVELS = dict(zip(NEW + OLD, [0.55, 0.7, 0.85, 0.8, 0.9], strict=True))
GAINS = dict(zip(NEW + OLD, [0.02, 0.03, 0.025, 0.1, -0.02], strict=True))
METHODS = [
    "chameleon_plus",
    {"method": "chameleon_plus", "descriptions": False},
    "support_only",
    "logistic",
    "all_labels",
]


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    for section in ("add_curves", "add_gains", "add_comparison"):
        monkeypatch.setattr(sections, section, lambda *_: None)


def page_of(folder, families=NEW + OLD, **changes):
    """The first family has ten sites, and the others two."""
    entries = [{"name": name, "target": "y", "sites": ["a.csv", "b.csv"]} for name in families]
    profile = SitesProfile.model_validate({"families": entries, "methods": METHODS, "labels": [20]} | changes)
    results = []
    for family in families:
        level, gain = LEVELS[family], GAINS[family]
        scores = [level + gain, level + gain - 0.001, level, level - 0.05, 0.99]
        for variant, score in zip(profile.variants(), scores, strict=True):
            for site in range(10 if family == "f1" else 2):
                labels = {
                    "task": "classification",
                    "family": family,
                    "site": f"s{site}",
                    "labels": 20,
                    "seed": 0,
                }
                labels["method"] = variant.title("classification")
                results.append(Result(labels, Record({"labelled": 20, "metrics": {"auc": score}})))
    profile.report("own", results, {}, folder)
    return html.unescape((folder / "index.html").read_text())


def test_unseen_families_come_first_with_a_paired_interval_over_families(folder):
    page = page_of(folder)
    low, high = stats.ttest_1samp([GAINS[name] for name in NEW], 0).confidence_interval()
    unseen = (
        "on 3 families of classes that played no part in development. With 20 labels it is 0.725, ahead of "
        f"support_only, +0.025 ({low:+.3f} to {high:+.3f})."
    )
    developed = (
        "(cross-validated). With 20 labels it is 0.890, not clearly different from support_only, +0.040"
    )
    assert page.index(unseen) < page.index(developed) < page.index("<h2")
    differences = pd.read_csv(folder / "developed" / "differences.csv", index_col=0)
    assert differences.loc["support_only"].item().endswith("1/2")


def test_a_reference_is_marked_and_never_the_best_or_ranked(folder, monkeypatch):
    ranked = []
    monkeypatch.setattr(sections, "add_comparison", lambda page, found, prefix: ranked.append(found.scores))
    page = page_of(folder)
    assert "all_labels (told all of the site's labels)</th><td>0.990</td>" in page
    assert "<b>0.725</b>" in page
    assert "<b>0.990" not in page
    (scores,) = ranked
    assert sorted(scores.index) == sorted(NEW + OLD)
    assert "all_labels" not in scores
    metrics = json.loads((folder / "metrics.json").read_text())["classification"]
    assert metrics["support_only"]["auc_at_20"] == pytest.approx(np.mean(list(LEVELS.values())))


def test_once_every_family_was_used_all_figures_are_called_cross_validated(folder):
    page = page_of(folder, OLD)
    assert "(cross-validated)" in page
    assert "no part in development" not in page


def test_one_family_claims_no_lead(folder):
    assert "it is 0.570, compared with support_only, +0.020." in page_of(folder, ["f1"])


def test_focus_and_against_choose_the_pair(folder):
    page = page_of(folder, focus="logistic", against="support_only")
    assert "AUC of logistic on 3 families" in page
    assert "behind support_only, -0.050" in page
