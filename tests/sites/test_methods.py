import numpy as np
import pytest

from tabchameleon.study.sites.methods.registry import METHODS
from tabchameleon.validation.assessing import assess
from tabchameleon.validation.drawing import draws
from tests.support.sites import clinic, family_of


def outcome(name, family, labels):
    method, site = METHODS[name](), family.sites[0]
    predict = method.predictor(method.combine(list(map(method.learn, family.sources(site)))))
    return assess(predict, site, draws(site, labels, 0, 2))


@pytest.mark.parametrize("name", ["logistic", "extra_trees", "pooled"])
def test_baselines_learn_classes_and_quantities(name):
    assert outcome(name, family_of(clinic(0), clinic(1)), 60)["metrics"]["auc"] > 0.75
    quantities = family_of(clinic(0, numeric=True), clinic(1, numeric=True))
    assert outcome(name, quantities, 60)["metrics"]["r2"] > 0.5  # in the site's units, not the source's


def test_pooled_needs_no_labels_but_equal_names():
    assert (
        outcome(
            "pooled",
            family_of(clinic(0), clinic(1).rename(columns=str.upper).rename(columns={"OUTCOME": "outcome"})),
            0,
        )["metrics"]["auc"]
        > 0.9
    )
    renamed = clinic(1).rename(columns={"age": "years", "pressure": "sbp", "smoker": "smokes"})
    assert outcome("pooled", family_of(clinic(0), renamed), 0)["metrics"]["auc"] == 0.5


def test_without_labels_a_quantity_has_an_order_and_no_unit():
    found = outcome("pooled", family_of(clinic(0, numeric=True), clinic(1, numeric=True)), 0)["metrics"]
    assert list(found) == ["spearman"]
    assert found["spearman"] > 0.85


def test_pooled_does_not_guess_at_labels_that_are_spelt_otherwise():
    family = family_of(clinic(0), clinic(1).replace({"outcome": {"sick": "cad", "well": "normal"}}))
    assert "not spelt like" in outcome("pooled", family, 0)["cannot"]
    alone = outcome("logistic", family, 20)["metrics"]["auc"]
    assert outcome("pooled", family, 20)["metrics"]["auc"] == pytest.approx(alone, abs=0.01)


def test_the_sum_of_ranks_ignores_units_and_words():
    frame = clinic(0)[["age", "pressure", "smoker"]].assign(
        pressure=lambda rows: np.exp(rows["pressure"] / 9)
    )
    total = frame["age"].rank() + frame["pressure"].rank()
    frame["outcome"] = np.where(total > total.median(), "yes", "no")
    assert outcome("sum_of_ranks", family_of(frame, frame), 0)["metrics"] == {"auc": 1.0}
