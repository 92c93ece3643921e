"""Drawing and scoring."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from tabchameleon.validation.assessing import assess
from tabchameleon.validation.drawing import draw, draws, most_labels
from tabchameleon.validation.family import Site
from tabchameleon.validation.scoring import Answer, Match, calibration, map_counts, map_scores, scores


def site_of(*sizes):
    target = np.repeat([f"c{number:02}" for number in range(len(sizes))], sizes)
    return Site("here", pd.DataFrame({"row": np.arange(len(target))}), target)


def class_counts(site, rows):
    return [int((site.target[rows] == label).sum()) for label in site.classes]


@pytest.mark.parametrize(
    ("sizes", "labels", "expected"),
    [
        ((700, 300), 20, [14, 6]),
        ((980, 20), 20, [17, 3]),  # at least three of each
        ((996, 4), 20, [18, 2]),  # but never more than half
        ((71, 42), 100, [35, 21]),
        ((500, *[20] * 9), 20, [2] * 10),
        ((700, 300), 0, [0, 0]),
    ],
)
def test_labelled_rows_follow_the_prevalence(sizes, labels, expected):
    site = site_of(*sizes)
    assert class_counts(site, draw(site, labels, 0).labelled) == expected


def test_no_row_is_both_labelled_and_scored_and_every_class_is_scored():
    rng = np.random.default_rng(0)
    for seed in range(40):
        site = site_of(*rng.choice([2, 3, 9, 60, 1500], rng.integers(2, 7)))
        labels = int(rng.choice([0, 10, 20, 100]))
        drawn = draw(site, labels, seed)
        assert len(drawn.labelled) == min(labels, most_labels(site))
        assert len(drawn.scored) == min(1000, len(site.target) - len(drawn.labelled))
        assert len({*drawn.labelled, *drawn.scored}) == len(drawn.labelled) + len(drawn.scored)
        assert min(class_counts(site, drawn.scored)) >= 1


def test_draws_repeat_and_nest_and_development_has_its_own():
    site = site_of(700, 300)
    rows = lambda *args, **more: set(draw(site, *args, **more).labelled)  # noqa: E731
    assert rows(20, 0) == rows(20, 0) < rows(100, 0)
    for other in (rows(20, 1), rows(20, 0, 1), rows(20, 0, development=True)):
        assert len(other & rows(20, 0)) < 5


def test_the_order_of_the_rows_does_not_give_their_class_away():
    site = site_of(500, 500)
    scored = draw(site, 20, 0).scored
    assert metrics.roc_auc_score(site.target[scored], np.arange(len(scored))) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_scores_of_classes_are_scikit_learns(classes):
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 5, (200, len(classes)))  # with ties
    values, truth = weights / weights.sum(axis=1, keepdims=True), rng.choice(classes, 200)
    assert scores(Answer(values), truth, classes) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(
                truth, values if len(classes) > 2 else values[:, 1], multi_class="ovr"
            ),
            "log_loss": metrics.log_loss(truth, values),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, np.array(classes)[values.argmax(1)]),
        }
    )


def test_a_certain_mistake_costs_the_clipped_loss():
    found = scores(Answer(np.array([[0.0, 1.0], [0.0, 1.0]])), np.array(["a", "b"]), ["a", "b"])
    assert found["log_loss"] == pytest.approx(-(np.log(0.01) + np.log(0.99)) / 2)


def test_scores_of_quantities():
    truth, values = np.array([1.0, 2, 3, 10]), np.array([2.0, 1, 4, 4])
    found = scores(Answer(values, interval=np.column_stack([values - 1, values + 1])), truth, [])
    assert found == pytest.approx(
        {"spearman": spearmanr(truth, values)[0], "r2": metrics.r2_score(truth, values), "coverage": 0.75}
    )
    assert scores(Answer(np.zeros(4), order_only=True), truth, []) == {"spearman": 0}
    with pytest.raises(FloatingPointError, match="finite"):
        scores(Answer(values * np.nan), truth, [])


def test_calibration_bins_the_positive_class():
    positive = np.array([0.05, 0.05, 0.95, 1.0])
    table = calibration(np.column_stack([1 - positive, positive]), np.array([*"abbb"]), ["a", "b"])
    np.testing.assert_allclose(table[[0, 9]], [[0.5, 0.025, 0.25], [0.5, 0.4875, 0.5]])
    assert not table[1:9].any()


def test_a_match_is_right_only_if_both_columns_have_one_concept():
    truth = {
        "here": {"Age": "age", "BP": "pressure", "Chol": "cholesterol", "Iron": "iron"},
        "there": {"age": "age", "sbp": "pressure", "chol": "cholesterol"},
        "no source": {"fe": "iron"},
    }
    matches = [
        Match("Age", "there", "age", 0.9),
        Match("BP", "there", "chol", 0.95),
        Match("Chol", "there", "chol", 0.5),
        Match("Other", "there", "other", 0.5),  # neither has a concept
    ]
    assert map_scores(map_counts(matches, "here", ["there"], truth)) == pytest.approx(
        {"map_precision": 2 / 4, "map_recall": 2 / 3, "map_f1": 4 / 7, "map_confident_right": 1 / 2}
    )
    assert map_scores(map_counts([], "here", ["there"], truth)) == {"map_recall": 0, "map_f1": 0}


def test_a_method_sees_the_labels_of_the_labelled_rows_alone():
    site, asked = site_of(60, 40), []

    def predict(question):
        asked.append(question)
        return Answer(np.full((len(question.unlabelled), 2), 0.5))

    assert assess(predict, site, draws(site, 20, 0, 2))["metrics"]["auc"] == 0.5
    assert len(asked) == 2
    for question in asked:
        assert list(question.target) == list(site.target[question.rows["row"]])
        assert sorted([*question.rows["row"], *question.unlabelled["row"]]) == list(range(100))
        assert list(question.unlabelled.index) == list(range(80))  # the site's rows are sorted by class


def test_fewer_labels_than_classes_are_not_scored():
    site = site_of(*[4] * 30)
    outcome = assess(None, site, draws(site, 20, 0, 1))
    assert (outcome["metrics"], outcome["cannot"]) == ({}, "the site has more classes than labelled rows")
