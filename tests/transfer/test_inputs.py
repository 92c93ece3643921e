"""Tables as users really have them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from tabchameleon import InputError
from tabchameleon.transfer import ChameleonClassifier, Prior

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (np.nan, "empty"),
        (None, "empty"),
        (7, "constant"),
        ("same", "constant"),
        ([f"P-{i:03}" for i in range(20)], "identifier"),
        (range(101, 121), "identifier"),
        ([f"felt unwell for {i} days" for i in range(20)], "free text"),
        (pd.date_range("2020-01-01", periods=20), "dates"),
        (pd.date_range("2020-01-01", periods=20, tz="UTC"), "dates"),
        (["2020-01-01", "2021-03-04"] * 10, "dates"),
    ],
)
def test_a_useless_column_is_reported_and_changes_nothing(classifier, few, many, cells, reason):
    (X, y), (rows, _) = few, many
    clean = clone(classifier).fit(X, y).predict_proba(rows)
    classifier.fit(X.assign(extra=cells), y)
    assert any("'extra'" in note and reason in note for note in classifier.notes_)
    assert_array_equal(classifier.predict_proba(rows.assign(extra="now it holds text")), clean)


def test_without_any_useful_column_the_classes_are_as_likely_as_they_are_frequent(classifier):
    X = pd.DataFrame({"a": [1] * 6, "b": None})
    chances = classifier.fit(X, list("xxxyyy")).predict_proba(X)
    assert_allclose(chances, 0.5)


def test_every_kind_of_missing_value_is_the_same_and_the_input_is_untouched(classifier, few):
    X, y = few
    classifier.fit(X, y)
    rows = X.iloc[[0] * 4].assign(
        smoker=pd.array([None, np.nan, pd.NA, None], dtype=object),
        weight=[np.nan, np.inf, -np.inf, np.nan],
        age=pd.array([pd.NA] * 4, dtype="Int64"),
    )
    before = rows.copy(deep=True)
    chances = classifier.predict_proba(rows)
    assert np.isfinite(chances).all()
    assert_allclose(chances, chances[[0] * 4])
    pd.testing.assert_frame_equal(rows, before)


@pytest.mark.parametrize("respell", [float, lambda grade: f"{grade}.0", lambda grade: f" {grade}"])
def test_a_category_is_the_same_however_its_number_is_spelled(classifier, few, respell):
    X, y = few
    classifier.fit(X, y)
    respelled = X.assign(grade=[respell(grade) for grade in X.grade])
    assert_array_equal(classifier.predict_proba(respelled), classifier.predict_proba(X))


def test_numbers_may_arrive_as_text(classifier, few):
    X, y = few
    clean = clone(classifier).fit(X, y).predict_proba(X)
    assert_allclose(classifier.fit(X.astype(str), y).predict_proba(X), clean)


def test_new_categories_count_as_missing_with_one_warning(classifier, few):
    X, y = few
    classifier.fit(X, y)
    with pytest.warns(UserWarning, match="'vapes' in column 'smoker'") as caught:
        chances = classifier.predict_proba(X.assign(smoker="vapes", grade=9))
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="'smoker' has drifted"):
        assert_array_equal(chances, classifier.predict_proba(X.assign(smoker=None, grade=None)))


def test_a_row_alone_gets_its_result_in_any_batch(classifier, few, site):
    rows, _ = site(2500, 3)
    together = classifier.fit(*few).predict_proba(rows)
    for index in (0, 2047, 2048, 2499):
        assert_allclose(classifier.predict_proba(rows.iloc[[index]]), together[[index]], rtol=0, atol=1e-12)
    assert classifier.predict_proba(rows.iloc[:0]).shape == (0, 2)


def test_columns_are_found_by_name_at_predict(classifier, few):
    X, y = few
    classifier.fit(X, y)
    assert_array_equal(classifier.predict_proba(X.iloc[:, ::-1].assign(new=1)), classifier.predict_proba(X))
    with pytest.raises(InputError, match=r"lack.*'age'.*instead.*'years'"):
        classifier.predict(X.rename(columns={"age": "years"}))


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-3, 40), (0.0, 1.0), ("None", "nan")])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_the_users_own_labels_come_back(classifier, few, many, labels, container):
    (X, y), (rows, truth) = few, many
    predicted = classifier.fit(X, container([labels[int(v == "sick")] for v in y])).predict(rows)
    assert {type(label) for label in predicted.tolist()} == {type(labels[0])}
    assert ((predicted == labels[1]) == (truth == "sick")).mean() > 0.7


@pytest.mark.parametrize(("well", "sick"), [(17, 3), (19, 1), (1, 1)])
def test_classes_may_be_lopsided(classifier, many, well, sick):
    X, y = many
    rows = np.append(np.flatnonzero(y == "well")[:well], np.flatnonzero(y == "sick")[:sick])
    chances = classifier.fit(X.iloc[rows].drop(columns=["grade", "smoker"]), y[rows]).predict_proba(X)
    assert_allclose(chances.sum(axis=1), 1)
    assert chances[y == "sick", 0].mean() > chances[y == "well", 0].mean()


def test_rows_without_a_label_are_unlabelled_rows(classifier, few, many):
    (X, y), (rows, _) = few, many
    apart = clone(classifier).fit(X, y, X_unlabelled=rows.iloc[:, ::-1])
    classifier.fit(pd.concat([X, rows]), [*y, *[None] * len(rows)])
    assert_array_equal(classifier.predict_proba(rows), apart.predict_proba(rows))


def test_names_are_opaque_and_repeats_are_told_apart(classifier, few, many):
    (X, y), (rows, truth) = few, many
    names = ["a:b", "größe (kg)", "身長", "same", "same", "=1+1"]
    classifier.fit(X.set_axis(names, axis=1), y)
    assert list(classifier.alignment_.column) == [*names[:4], "same (2)", "=1+1"]
    assert classifier.score(rows.set_axis(names, axis=1), truth) > 0.7


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(3), ["a"] * 3, "one class, 'a'"),
        (np.eye(3), [0, 1], "3 rows and y has 2"),
        (np.eye(3), [0.1, 0.2, 0.3], "continuous"),
        (np.zeros((2, 2001)), [0, 1], "2,000 columns"),
        (np.zeros((201, 1)), np.arange(201), "limit is 200"),
    ],
)
def test_bad_tables_are_refused_with_the_reason(X, y, message):
    with pytest.raises(InputError, match=message):
        ChameleonClassifier().fit(X, y)
    with pytest.raises(InputError, match=message):
        Prior.learn([(X, y)], task="classification")


def test_a_column_with_too_many_categories_is_left_out():
    X = pd.DataFrame({"town": [f"t{i % 1001}" for i in range(2002)]})
    assert "limit is 1,000" in ChameleonClassifier().fit(X.iloc[:20], [0, 1] * 10, X).notes_[0]
