"""Input that would make a statement of quality false gets a warning that names the cause, or is refused."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from tabchameleon import ChameleonClassifier, ChameleonRegressor, InputError, Prior

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RNG = np.random.default_rng


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("billed", lambda sick: np.where(sick, "A7", "B2"), "gives the outcome away"),
        (
            "treated_on",
            lambda sick: np.where(sick, RNG(0).normal(size=200), np.nan),
            "gives the outcome away",
        ),
        (
            "scan",
            lambda sick: 3 * sick + RNG(0).normal(size=200),
            "alone nearly separates the classes, and no",
        ),
        ("patient_no", lambda sick: np.delete(np.arange(201), 50), "seems to number the rows"),
        ("ref", lambda sick: RNG(0).permutation(500)[:200], "seems to number the rows"),
        (
            "days_to_event",
            lambda sick: RNG(0).exponential(900 - 700 * sick),
            "goes with the label, and is named",
        ),
    ],
)
def test_a_leaking_column_is_named_and_kept_until_the_map_decides(prior, site, name, cells, message):
    X, y = site(200, 1)
    X, y = X.iloc[np.argsort(y, kind="stable")], np.sort(y)  # cases first
    X = X.assign(**{name: cells(y == "sick")})
    with pytest.warns(UserWarning, match=f"Column '{name}' {message}"):
        model = ChameleonClassifier(prior).fit(X, y)
    assert f"far too high, because of the column '{name}'" in str(model.performance_)
    assert name in [column.name for column in model.schema_.features]
    for decision in ({"ignore": True}, {"match": None, "conversion": "value"}):
        assert not ChameleonClassifier(prior).fit(X, y, column_map={name: decision}).performance_.warning


def test_a_copy_of_a_numeric_target_is_named(priced):
    X, y = priced(40, 1)
    with pytest.warns(UserWarning, match="Column 'tax' gives the outcome away"):
        ChameleonRegressor().fit(X.assign(tax=0.02 * y), y)


def test_noise_in_many_columns_and_few_rows_is_no_leak():
    model = ChameleonClassifier().fit(RNG(0).normal(size=(12, 300)), np.arange(12) % 2)
    assert not model.performance_.warning


@pytest.mark.parametrize("cells", [np.arange(1990, 2020), np.array([f"town {k}" for k in range(30)])])
def test_the_map_overrules_the_guess_that_a_column_is_an_identifier(site, cells):
    (X, y), (source, labels) = site(30, 1), site(300, 0)
    prior = Prior.learn([(source.assign(kept=RNG(0).choice(cells, 300)), labels)], summary_only=True)
    X = X.assign(kept=cells)
    with warnings.catch_warnings(action="ignore"):
        assert "'kept' was left out" in ChameleonClassifier(prior).fit(X, y).notes_[0]
    model = ChameleonClassifier(prior).fit(X, y, column_map={"kept": "kept"})
    assert model.harmonise(X)["kept"].tolist() == cells.tolist()
    assert "kept" in [column.name for column in model.schema_.features]


def test_a_column_that_the_sources_use_is_not_dropped_in_silence(prior, site):
    X, y = site(30, 1)
    with pytest.warns(UserWarning, match="'age' was taken for an identifier, though a source has it"):
        ChameleonClassifier(prior).fit(X.assign(age=np.arange(35, 65)), y)


def test_a_source_column_that_equals_its_target_is_named(site):
    X, y = site(200, 0)
    with pytest.warns(UserWarning, match="Table 1: Column 'code' gives the outcome away"):
        Prior.learn([(X.assign(code=y == "sick"), y)], summary_only=True)


def test_sources_that_are_copies_are_named_and_samples_of_one_population_are_not(site):
    X, y = site(300, 0)
    priors = [Prior.learn([site(300, seed)], names=[f"s{seed}"], summary_only=True) for seed in range(8)]
    Prior.combine(priors)
    again = Prior.learn([(X[5:].rename(columns=str.upper), y[5:])], names=["export"], summary_only=True)
    with pytest.warns(UserWarning, match="'s0' and 'export' seem to be copies of each other"):
        Prior.combine([*priors, again])
    with pytest.warns(UserWarning, match="labelled rows seem to be a copy of the source 's0'"):
        ChameleonClassifier(priors[0]).fit(X, y)


@pytest.mark.parametrize("prices", [1000 + 37 * np.arange(20), [f"${price},000" for price in range(20)]])
def test_a_price_is_refused_as_the_target_of_a_prior_of_two_classes(prior, few, prices):
    with pytest.raises(InputError, match=r"20 different numbers.*the prior predicts the classes"):
        ChameleonClassifier(prior).fit(few[0], prices)


@pytest.mark.parametrize("code", [99999, -999])
def test_a_wild_label_is_named(code):
    X, y = load_diabetes(return_X_y=True)
    ChameleonRegressor().fit(X[:50], y[:50])
    with pytest.warns(UserWarning, match=f"The target has '{code}', far from all other labels"):
        ChameleonRegressor().fit(X[:50], np.append(y[:49], code))


def test_a_target_of_many_zeros_or_of_one_sign_is_predicted_rightly_or_warned_of():
    X = RNG(0).normal(size=(3300, 4))
    amounts = np.exp(X[:, 0] + 0.5 * RNG(1).normal(size=3300))
    claims = amounts * (RNG(2).random(3300) < 0.3)
    with warnings.catch_warnings(record=True, action="always") as caught:
        total = ChameleonRegressor().fit(X[:300], claims[:300]).predict(X[300:]).sum()
        highest = ChameleonRegressor().fit(X[:300], -amounts[:300]).predict(X[300:]).max()
    heard = " ".join(str(warning.message) for warning in caught)
    assert total == pytest.approx(claims[300:].sum(), rel=0.15) or "of the labels are 0" in heard
    assert highest <= 0 or "No label is positive" in heard


def test_at_a_low_prevalence_the_counts_are_true_and_the_advised_threshold_finds_the_cases():
    X = RNG(0).normal(size=(12_000, 3))
    y = np.where(X[:, 0] + 1.2 * RNG(1).normal(size=12_000) > 3.63, "bad", "good")
    model = ChameleonClassifier().fit(X[:6000], y[:6000])
    stated = str(model.performance_)
    assert f"6,000 labelled rows ({(y[:6000] == 'bad').sum()} 'bad'" in stated
    assert "the model finds 100% of the 'good' rows and " in stated
    assert "say so with --positive" in stated
    assert '--threshold "bad -> 0.01"' in stated
    later = model.measure(X[6000:], y[6000:], threshold={"bad": 0.01}).metrics
    assert later["sensitivity"].estimate > 0.7


def test_with_many_labels_the_figure_is_that_of_the_delivered_model():
    X = RNG(0).normal(size=(9000, 6))
    y = X[:, 0] * X[:, 1] > 0
    model = ChameleonClassifier().fit(X[:6000], y[:6000])
    assert model.performance_.rows == 6000
    assert model.performance_.estimate == pytest.approx(model.measure(X[6000:], y[6000:]).estimate, abs=0.03)


def test_the_labels_that_are_asked_for_give_a_useful_interval(site):
    def fitted(rows):
        X, y = site(rows, 3)
        return ChameleonClassifier().fit(X[["age", "enzyme"]], pd.Series(y)).performance_

    asked = int(fitted(20).advice.split("About ")[1].split()[0])
    low, high = fitted(20 + asked).interval
    assert 0.06 < (high - low) / 2 < 0.12
    assert "more labelled rows" not in fitted(600).advice


def test_a_given_prevalence_is_the_mean_risk_also_below_one_in_a_thousand():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 2)), columns=["a", "b"])
    model = ChameleonClassifier().fit(X, np.arange(len(X)) < 4, prevalence=0.0002)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.0002, rel=0.3)
