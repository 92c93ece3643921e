import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tabchameleon import InputError
from tabchameleon.transfer import ChameleonClassifier, Prior
from tabchameleon.transfer.networks.joint.particles import thin


def nameless(X):
    return X.set_axis(range(X.shape[1]), axis=1)


def matches(model):
    return dict(zip(model.alignment_.column, model.alignment_.match, strict=True))


def test_columns_are_matched_by_their_values_alone(prior, few):
    X, y = few
    alignment = ChameleonClassifier(prior).fit(nameless(X), y).alignment_
    assert list(alignment.match) == list(X.columns)
    assert (alignment.confidence > 0.8).all()


def test_a_new_column_is_not_matched_with_confidence(prior, site):
    """It has no name, and the source has one column left over that might be it in other units."""
    chances = []
    for seed in range(10):
        X, y = site(20, seed)
        X = nameless(X.assign(age=np.random.default_rng(seed + 50).normal(9000, 500, 20)))
        _, match, confidence = ChameleonClassifier(prior).fit(X, y).alignment_.iloc[0, :3]
        chances.append(1 - confidence if match is None else confidence)
    assert np.mean(chances) < 0.5
    assert max(chances) < 0.9


def test_a_new_column_has_no_match_where_the_others_keep_their_names(prior, few):
    X, y = few
    X = X.drop(columns="age").assign(income=np.random.default_rng(0).normal(9000, 500, 20))
    assert matches(ChameleonClassifier(prior).fit(X, y))["income"] is None


def test_other_units_and_codings_are_found_and_described(prior, site):
    X, y = site(80, 3)
    X = X.assign(weight=X.weight * 2.2046, height=X.height / 2.54, enzyme=X.enzyme * 1000)
    X = X.assign(smoker=X.smoker.map({"yes": 1, "no": 2}), grade=X.grade.map({1: "c", 2: "a", 3: "b"}))
    alignment = ChameleonClassifier(prior).fit(nameless(X), y).alignment_
    assert list(alignment.match) == list(X.columns)
    assert alignment.conversion[1] == "rescaled: 0.453592 * value"  # its match's name tells the quantity
    assert alignment.conversion[3] == "ranks"  # and no name tells this one
    assert list(alignment.conversion[4:]) == ["guessed: 1 -> yes, 2 -> no", "guessed: a -> 2, b -> 3, c -> 1"]


def chain(rows, seed):
    """Four columns with one distribution, in both classes. Only their correlations differ."""
    noise = np.random.default_rng(seed).normal(size=(rows, 4))
    for column, correlation in ((1, 0.95), (2, -0.8), (3, 0.55)):
        noise[:, column] = correlation * noise[:, column - 1] + (1 - correlation**2) ** 0.5 * noise[:, column]
    return noise, np.arange(rows) % 2


def test_correlations_in_unlabelled_rows_tell_lookalike_columns_apart():
    prior = Prior.learn([chain(1000, 0)])
    (X, y), order = chain(4, 1), [2, 0, 3, 1]
    without = ChameleonClassifier(prior).fit(X[:, order], y).alignment_
    alignment = ChameleonClassifier(prior).fit(X[:, order], y, chain(300, 2)[0][:, order]).alignment_
    assert list(alignment.match) == order
    assert alignment.confidence.mean() > without.confidence.mean()


def test_names_decide_what_values_cannot_but_positions_do_not():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(620, 3)), columns=["left", "mid", "right"]), np.arange(620) % 2
    new = X[600:].set_axis(["Right ", "LEFT", "mid"], axis=1)
    named = ChameleonClassifier(Prior.learn([(X[:600], y[:600])])).fit(new, y[600:])
    assert list(named.alignment_.match) == ["right", "left", "mid"]
    positional = ChameleonClassifier(Prior.learn([(nameless(X[:600]), y[:600])])).fit(nameless(new), y[600:])
    assert positional.alignment_.confidence.max() < 0.9


def test_the_same_name_with_disjoint_values_gets_a_warning(prior, few):
    X, y = few
    with pytest.warns(UserWarning, match="'age'.*do not overlap"):
        model = ChameleonClassifier(prior).fit(X.assign(age=(X.age / 10).round(1)), y)
    assert model.alignment_.conversion[0] == ""  # children are not adults in another unit


@pytest.mark.parametrize(("well", "sick"), [(0, 1), (1, 0), ("yes", "no"), ("b", "a")])
def test_labels_are_mapped_by_evidence(prior, few, well, sick):
    X, y = few
    model = ChameleonClassifier(prior).fit(X, np.where(y == "sick", sick, well))
    assert model.label_map_ == {well: "well", sick: "sick"}
    assert f"Label '{sick}' was read as the prior's 'sick'." in model.notes_


def test_a_class_that_the_prior_lacks_is_learned_from_the_labelled_rows(prior, site):
    X, y = site(600, 8)
    other = np.arange(600) % 3 == 0
    X, y = X.assign(marker=np.random.default_rng(0).normal(size=600) + 5 * other), np.where(other, "other", y)
    model = ChameleonClassifier(prior).fit(X[:30], y[:30])
    assert model.label_map_ == {"other": None, "sick": "sick", "well": "well"}
    assert model.score(X[30:], y[30:]) > 0.8


@pytest.mark.parametrize("names", [lambda X: X, nameless])
def test_a_corrected_map_is_obeyed_after_a_trip_through_csv(prior, few, names):
    X, y = names(few[0]), few[1]
    corrected = pd.read_csv(io.StringIO(ChameleonClassifier(prior).fit(X, y).alignment_.to_csv(index=False)))
    corrected.loc[:2, "match"] = [None, "height", "weight"]
    alignment = ChameleonClassifier(prior).fit(X, y, column_map=corrected).alignment_
    assert list(alignment.match) == [None, "height", "weight", "enzyme", "smoker", "grade"]
    assert_allclose(alignment.confidence, 1)


def test_a_map_without_matches_gives_the_support_only_model(prior, few):
    X, y = few
    model = ChameleonClassifier(prior).fit(X, y, column_map=dict.fromkeys(X.columns))
    assert_array_equal(model.predict_proba(X), ChameleonClassifier().fit(X, y).predict_proba(X))
    assert "Nothing was transferred" in str(model.transfer_gain_)


@pytest.mark.parametrize(
    ("column_map", "message"),
    [
        ({"agee": "age"}, "Did you mean 'age'"),
        ({"age": "years"}, "not a column of the prior"),
        ({"age": "age", "weight": "age"}, "two columns to 'age'"),
        (["age"], "a dict, or a table"),
    ],
)
def test_a_bad_map_is_refused(prior, few, column_map, message):
    with pytest.raises(InputError, match=message):
        ChameleonClassifier(prior).fit(*few, column_map=column_map)


def test_sources_with_different_columns_and_labels_share_one_schema(site, few, many):
    (first, y), (second, z) = site(400, 10), site(300, 11)
    second = second.drop(columns="age").rename(columns={"enzyme": "ALT"})
    prior = Prior.learn([(second, z == "sick"), (first.drop(columns="height"), y)])
    assert (prior.columns, prior.classes) == (sorted(first.columns), ["sick", "well"])
    assert "Table 1: Column 'ALT' was read as 'enzyme'." in prior.notes
    assert "Table 1: Label 'True' was read as 'sick'." in prior.notes
    assert ChameleonClassifier(prior).fit(*few).score(*many) > 0.8


def test_thinning_keeps_weighted_means():
    rng = np.random.default_rng(0)
    weights, total = rng.dirichlet(np.full(30, 0.5)), np.zeros(30)
    for _ in range(2000):
        kept, chances = thin(weights, 6, rng)
        assert len(kept) <= 6
        total[kept] += chances / 2000
    assert_allclose(total, weights, atol=0.006)
