import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import brier_score_loss, precision_score, recall_score, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from tabchameleon import ChameleonClassifier, ChameleonRegressor, InputError
from tabchameleon.transfer import metrics

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def model(prior, site):
    return ChameleonClassifier(prior).fit(*site(60, 1), positive="sick")


def test_the_figures_are_those_of_scikit_learn_and_statsmodels(model, many):
    X, y = many
    sick, risks = y == "sick", model.predict_proba(X)[:, 0]
    found, called = model.measure(X, y, threshold=0.3).metrics, risks >= 0.3
    regression = sm.Logit(sick, sm.add_constant(logit(risks))).fit(disp=False)
    assert {name: own.estimate for name, own in found.items()} == pytest.approx(
        {
            "auc": roc_auc_score(sick, risks),
            "sensitivity": recall_score(sick, called),
            "specificity": recall_score(~sick, ~called),
            "ppv": precision_score(sick, called),
            "npv": precision_score(~sick, ~called),
            "brier": brier_score_loss(sick, risks),
            "calibration_slope": regression.params[1],
            "observed_over_expected": sick.sum() / risks.sum(),
        }
    )
    assert found["calibration_slope"].interval == pytest.approx(regression.conf_int()[1], abs=1e-4)
    wilson = proportion_confint(sick[called].sum(), called.sum(), method="wilson")
    assert found["ppv"].interval == pytest.approx(wilson, abs=1e-4)


def test_more_classes_and_numbers_agree_too(many, price_prior, priced):
    X, labels = many[0], np.digitize(many[0]["age"] + many[0]["weight"], [125, 140])
    model = ChameleonClassifier().fit(X[:60], labels[:60])
    expected = brier_score_loss(labels[60:], model.predict_proba(X[60:]))
    assert model.measure(X[60:], labels[60:]).metrics["brier"].estimate == pytest.approx(expected)

    model, (X, y) = ChameleonRegressor(price_prior).fit(*priced(60, 1)), priced(300, 2)
    found, predicted = model.measure(X, y).metrics, model.predict(X)
    line = sm.OLS(y, sm.add_constant(predicted)).fit(cov_type="HC1", use_t=True)
    assert found["calibration_slope"].interval == pytest.approx(line.conf_int()[1])
    assert found["observed_over_expected"].estimate == pytest.approx(y.sum() / predicted.sum())


def test_the_rows_parts_add_up_to_the_auc():
    rng = np.random.default_rng(0)
    probabilities, labels = rng.dirichlet([1, 1, 1], 50), rng.integers(3, size=50)
    expected = roc_auc_score(labels, probabilities, multi_class="ovr")
    assert metrics.placements(probabilities, labels).sum() == pytest.approx(expected)


def test_subgroups_are_measured_as_if_alone_and_rows_without_one_are_not_lost(model, many):
    X, y = many[0].assign(sex=np.resize(["m", "m", "f", "f", None], 400)), pd.Series(many[1])
    y[:20] = None
    found = model.measure(X, y, by="sex")
    assert {name: own.rows for name, own in found.subgroups.items()} == {"f": 152, "m": 152, "(missing)": 76}
    assert found.subgroups["f"].metrics == model.measure(X[X.sex == "f"], y[X.sex == "f"]).metrics
    assert "Where sex is 'f' (152 rows)" in str(found)
    assert list(model.measure(X, y, by=(X.age > 50) * 8 + 2).subgroups) == ["2", "10"]


def test_probabilities_that_are_too_low_are_called_that(prior, site, many):
    model = ChameleonClassifier(prior).fit(*site(60, 1), positive="sick", prevalence=0.1)
    found = model.measure(*many)
    assert found.metrics["observed_over_expected"].low > 1
    assert "The probabilities of 'sick' are too low" in str(found)


def test_repeated_rows_do_not_narrow_the_interval_and_training_rows_are_noticed(model, site, many):
    X, y = many[0][:50], many[1][:50]
    with pytest.warns(UserWarning, match="150 of the 200 labelled rows are copies"):
        repeated = model.measure(pd.concat([X] * 4), np.tile(y, 4))
    assert repeated.interval == pytest.approx(model.measure(X, y).interval, abs=0.01)
    seen, labels = site(60, 1)
    with pytest.warns(UserWarning, match="20 of these rows are among those that the model was adapted on"):
        assert model.measure(pd.concat([X, seen[:20]]), np.append(y, labels[:20])).warning


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "smokr"}, "not a column of X.*smoker"),
        ({"by": "weight"}, "Put them into bands"),
        ({"by": [1, 2]}, "each of the 400 rows"),
        ({"threshold": 30}, "is a probability"),
        ({"threshold": {"ill": 0.3}}, "'ill', which is not a class"),
    ],
)
def test_bad_options_are_refused(model, many, options, message):
    with pytest.raises(InputError, match=message):
        model.measure(*many, **options)


def test_the_positive_class_is_kept_and_must_be_one_of_two(model, few, many, tmp_path):
    model.save(tmp_path / "model")
    assert ChameleonClassifier.load(tmp_path / "model").measure(*many) == model.measure(*many)
    default = ChameleonClassifier().fit(*few).performance_.metrics
    named = ChameleonClassifier().fit(*few, positive="SICK").performance_.metrics
    assert (named["sensitivity"], named["specificity"]) == (default["specificity"], default["sensitivity"])
    with pytest.raises(InputError, match="'ill', which is not a class"):
        ChameleonClassifier().fit(*few, positive="ill")
    with pytest.raises(InputError, match="this target has 4"):
        ChameleonClassifier().fit(few[0], np.arange(20) % 4, positive=1)
