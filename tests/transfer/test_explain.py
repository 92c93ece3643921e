import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from tabchameleon import ChameleonClassifier, ChameleonRegressor
from tabchameleon.stored.reasons import reasons
from tabchameleon.tables.reading.read import read_frame
from tabchameleon.transfer.estimators import load_model

RELEASED = Path(__file__).parents[1] / "releases" / "86d27b8"
OLD_MODELS = [path for path in sorted(RELEASED.glob("*.model")) if path.with_suffix(".csv").exists()]


def explained(model, rows, positive=1):
    """What the reasons must add up to, from the public predictions."""
    if model.task == "regression":
        return model.predict(rows)
    probabilities = model.predict_proba(rows)
    return logit(probabilities[:, positive] if len(model.classes_) == 2 else probabilities.max(axis=1))


@pytest.mark.parametrize(("positive", "position"), [(None, 1), ("sick", 0)])
def test_reasons_add_up_to_the_positive_class_whatever_the_batch(classifier, site, positive, position):
    (X, y), rows = site(60, 1), site(150, 2)[0].set_axis(range(500, 650))
    X, rows = X.assign(id=range(60), ward="east"), rows.assign(id=0, ward="west")
    rows.loc[500, "enzyme"] = np.nan
    model = classifier.fit(X, y, positive=positive)
    found = model.explain(rows)
    assert (list(found), list(found.index)) == (["baseline", *X], list(rows.index))
    assert_allclose(found.sum(axis=1), explained(model, rows, position), atol=1e-9)
    assert_allclose(model.explain(rows[7:8]), found[7:8], atol=1e-10)
    assert found["baseline"].nunique() == 1
    assert not found[["id", "ward"]].to_numpy().any()
    assert np.sign(found["enzyme"].corr(rows["enzyme"])) == (1 if positive else -1)


def test_of_more_classes_the_predicted_one_is_explained(many):
    X = many[0].rename(columns={"height": "baseline"})
    model = ChameleonClassifier().fit(X[:90], np.digitize(X["age"][:90] + X["weight"][:90], [125, 140]))
    found = model.explain(X)
    assert_allclose(found.sum(axis=1), explained(model, X), atol=1e-8)
    assert found["baseline"].groupby(model.predict(X)).nunique().tolist() == [1, 1, 1]
    assert "baseline (2)" in found


def test_a_skewed_number_is_explained_in_its_units(price_prior, priced):
    model, rows = ChameleonRegressor(price_prior).fit(*priced(80, 1)), priced(50, 2)[0]
    found = model.explain(rows)
    assert_allclose(found.sum(axis=1), model.predict(rows), rtol=1e-10)
    assert found["area"].corr(rows["area"]) > 0.8
    assert model.explain(rows[:0]).shape == (0, 6)


def test_any_operator_gets_shapleys_values_if_columns_interact_in_pairs(many):
    class Products:
        def scores(self, values):
            a, b, c, _ = values.T
            return np.column_stack([0 * a, a * b + np.sin(b * c) + a**2])

    scorer = ChameleonClassifier().fit(many[0].iloc[:30, :4], many[1][:30]).scorer_
    scorer, (typical, row) = replace(scorer, model=Products()), np.random.default_rng(0).normal(size=(2, 4))
    exact = np.zeros(4)
    for order in itertools.permutations(range(4)):
        steps = np.array([np.where(np.isin(range(4), order[:k]), row, typical) for k in range(5)])
        exact[list(order)] += np.diff(Products().scores(steps)[:, 1]) / math.factorial(4)
    found = reasons(scorer, typical, row[None])[0, 1:][list(scorer.encoder.used)]
    assert_allclose(found, exact, atol=1e-12)
    assert found[3] == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", OLD_MODELS, ids=lambda path: path.stem)
def test_a_model_of_format_2_has_reasons_and_a_report(path, tmp_path):
    model, rows = load_model(path), read_frame(path.with_suffix(".csv"))[:12]
    assert_allclose(model.explain(rows).sum(axis=1), explained(model, rows), rtol=1e-7, atol=1e-7)
    model.report(tmp_path / "page.html")
    assert "Columns that matter most" in (tmp_path / "page.html").read_text("utf-8")
