import numpy as np
import pandas as pd

from tabchameleon import ChameleonClassifier, ChameleonRegressor


def test_the_telling_column_comes_first_and_a_constant_one_has_none(priced):
    X, y = priced(300, 1)
    X = X.assign(noise=np.random.default_rng(5).normal(size=300), country="NL")
    importance = ChameleonRegressor().fit(X, y).importance_
    assert list(importance.index) == list(X.columns)
    assert importance.idxmax() == "area"
    assert importance["country"] == 0
    assert importance["noise"] < importance["distance"] / 3


def test_it_is_the_same_after_loading_and_follows_a_new_fit(prior, few, many, tmp_path):
    model = ChameleonClassifier(prior).fit(many[0], None)
    model.save(tmp_path / "model")
    first = model.importance_
    pd.testing.assert_series_equal(ChameleonClassifier.load(tmp_path / "model").importance_, first)
    assert 0 < first.min() < first.max() < 1
    assert list(model.fit(few[0][["age", "enzyme"]], few[1]).importance_.index) == ["age", "enzyme"]
