import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, InputError, Prior


def auc(model, X, y):
    return roc_auc_score(y == "sick", model.predict_proba(X)[:, list(model.classes_).index("sick")])


def test_rows_are_ordered_in_other_units_and_spellings(prior, many):
    X, y = many
    X = X.assign(weight=X.weight * 2.2046, enzyme=X.enzyme * 1000).rename(columns=str.upper)
    with pytest.warns(UserWarning, match="'ENZYME'.*by rank"):
        model = ChameleonClassifier(prior).fit(X, None)
    assert list(model.classes_) == prior.classes
    assert auc(model, X, y) > 0.88


def test_what_cannot_be_known_is_said(prior, many):
    model = ChameleonClassifier(prior).fit(many[0], None)
    assert np.isnan(model.transfer_gain_.estimate)
    assert "nothing can tell" in str(model.transfer_gain_)
    assert any("prevalence is unknown" in note for note in model.notes_)


@pytest.mark.parametrize("prevalence", [0.9, {"sick": 0.1}, {"SICK": 0.1, "well": 0.9}])
def test_a_given_prevalence_is_the_mean_probability(prior, many, prevalence):
    model = ChameleonClassifier(prior).fit(many[0], None, prevalence=prevalence)
    assert_allclose(model.predict_proba(many[0]).mean(axis=0), [0.1, 0.9], atol=1e-3)


@pytest.mark.parametrize("prevalence", [0, 1.5, "high", {"ill": 0.1}, {"sick": 0.5, "well": 0.2}])
def test_a_bad_prevalence_is_refused(prior, many, prevalence):
    with pytest.raises(InputError, match="prevalence"):
        ChameleonClassifier(prior).fit(many[0], None, prevalence=prevalence)


def test_labels_keep_their_type_and_may_be_respelled(site, many):
    X, y = site(300, 0)
    prior = Prior.learn([(X, np.where(y == "sick", 10, 2))], summary_only=True)
    assert ChameleonClassifier(prior).fit(many[0], None).classes_.tolist() == [2, 10]
    model = ChameleonClassifier(prior).fit(many[0], None, label_map={"sick": 10, "well": 2})
    assert auc(model, *many) > 0.88


def test_rows_of_one_class_count_as_unlabelled(prior, many):
    X, y = many
    with pytest.warns(UserWarning, match="one class"):
        model = ChameleonClassifier(prior).fit(X, np.where((y == "sick") & (X.index < 20), "sick", None))
    assert_array_equal(model.predict_proba(X), ChameleonClassifier(prior).fit(X, None).predict_proba(X))
    with pytest.raises(InputError, match=r"one class, 'ill'.*--labels"):
        ChameleonClassifier(prior).fit(X[:5], ["ill"] * 5)


def test_nothing_matched_is_said(prior, many):
    with pytest.warns(UserWarning, match="same prediction"):
        model = ChameleonClassifier(prior).fit(many[0], None, column_map=dict.fromkeys(many[0]))
    assert np.ptp(model.predict_proba(many[0]), axis=0).max() == 0


def test_no_labels_need_a_prior(many):
    with pytest.raises(InputError, match="Without a prior"):
        ChameleonClassifier().fit(many[0], None)


def test_sources_that_know_nothing_are_named_as_the_cause(many):
    X, y = many
    shuffled = Prior.learn([(X, np.random.default_rng(0).permutation(y))], summary_only=True)
    with pytest.warns(UserWarning, match="No source's columns predict its own labels"):
        ChameleonClassifier(shuffled).fit(X, None)


def test_a_column_that_the_site_lacks_leaves_its_rival_the_match():
    rng = np.random.default_rng(0)
    source = pd.DataFrame(rng.normal(120, 15, (600, 2)).round(), columns=["pressure_left", "pressure_right"])
    prior = Prior.learn([(source, source.sum(axis=1) + rng.normal(0, 15, 600) > 240)], summary_only=True)
    rows = pd.DataFrame({"pressure": rng.normal(120, 15, 300).round()})
    undecided = ChameleonClassifier(prior).fit(rows, None).alignment_.iloc[0]
    lacks = pd.DataFrame({"column": ["(none)"], "match": ["pressure_left"]})
    decided = ChameleonClassifier(prior).fit(rows, None, column_map=lacks).alignment_.iloc[0]
    assert decided["match"] == "pressure_right"
    assert decided["confidence"] > undecided["confidence"] + 0.1
