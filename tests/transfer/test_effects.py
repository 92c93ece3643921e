import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.stored.operators.numerics import interpolate, piecewise_linear


@pytest.mark.parametrize("rows", [5, 2000])
def test_sorting_first_gives_numpy_s_digits(rows):
    rng = np.random.default_rng(0)
    values, knots, heights = rng.normal(size=rows).round(2), np.sort(rng.normal(size=9)), rng.normal(size=9)
    values[::4] = np.nan
    assert_array_equal(piecewise_linear(values, knots, heights), np.interp(values, knots, heights))


@pytest.mark.parametrize(
    ("categorical", "expected"), [(False, [10, 10, 20, 30, 30, 7]), (True, [0, 10, 0, 30, 0, 7])]
)
def test_a_curve_knows_a_missing_value_from_an_unknown_one(categorical, expected):
    vector, table = np.array([0, 1, 2, 3, 4, np.nan]), np.array([[10.0], [30.0]])
    assert list(interpolate(np.array([1.0, 3.0]), table, vector, categorical, 7.0)[:, 0]) == expected


def test_that_a_value_is_missing_is_learned_from_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = pd.DataFrame(rng.normal(size=(600, 4)), columns=["north", "east", "south", "west"])
    X["east"] = X["east"].mask(rng.random(600) < np.where(y, 0.8, 0.1))
    model = ChameleonClassifier().fit(X[:60], y[:60], X[60:])
    assert roc_auc_score(y[60:], model.predict_proba(X[60:])[:, 1]) > 0.8
    model.save(tmp_path / "model")
    assert_array_equal(ChameleonClassifier.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("explained", [0.15, 0.7])
def test_a_summary_tells_how_much_its_columns_explain(explained):
    rng = np.random.default_rng(0)
    signal, other, noise = rng.normal(size=(3, 4000))
    X = pd.DataFrame({"north": signal, "twin": signal + 0.1 * other, "east": other})
    y = explained**0.5 * signal + (1 - explained) ** 0.5 * noise
    assert_allclose(Prior.learn([(X, y)]).sources.parts[0].summary.explained, explained, atol=0.06)


def test_few_labels_move_the_model_less_where_the_question_is_hard():
    def table(explained, seed, rows):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["north", "east", "south", "west"])
        return X, explained**0.5 * X["north"] + (1 - explained) ** 0.5 * rng.normal(size=rows)

    # "east" says nothing, so all that a model makes of it is noise from its 20 labels.
    prior, (X, y) = Prior.learn([table(0.1, 0, 2000)]), table(0.1, 9, 500)

    def moved_by_east(prior):
        curves = (
            ChameleonRegressor(prior).fit(X[:20], y[:20], X[20:]).scorer_.model.experts["additive"].curves
        )
        names = [column.name for column in ChameleonRegressor().fit(X[:20], y[:20], X[20:]).schema_.features]
        return np.ptp(next(curve.scores for curve in curves if names[curve.column] == "east"))

    assert moved_by_east(prior) < 0.8 * moved_by_east(None)
