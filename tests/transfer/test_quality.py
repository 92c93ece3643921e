from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.errors import InputError
from tabchameleon.transfer import metrics


def covers(found, truth):
    return found.low <= truth <= found.high


@pytest.mark.parametrize(("gap", "sick"), [(0.0, 10), (1.0, 3), (3.0, 10)])
def test_the_auc_is_scikit_learns_and_its_interval_covers_with_20_rows(gap, sick):
    rng, members, covered = np.random.default_rng(0), np.arange(20) < sick, []
    for _ in range(200):
        scores = rng.normal(size=20) + gap * members
        found = metrics.auc([(scores, members), (-scores, ~members)])
        covered.append(covers(found, ndtr(gap / 2**0.5)))
    assert found.estimate == pytest.approx(roc_auc_score(members, scores))
    assert np.mean(covered) > 0.9


def test_rows_in_perfect_order_do_not_make_certain():
    order, members = np.arange(6.0), np.arange(6) > 2
    assert 0.3 < metrics.auc([(order, members), (-order, ~members)]).low < 0.7
    assert metrics.auc([(-order, members), (order, ~members)]).high > 0.3
    assert metrics.spearman(order, order).low < 0.9


def test_the_interval_of_skewed_errors_covers():
    samples = np.random.default_rng(0).lognormal(size=(300, 20))
    assert np.mean([covers(metrics.mean_size(sizes), np.exp(0.5)) for sizes in samples]) > 0.9


def test_cross_validated_figures_hold_on_new_rows_and_survive_saving(prior, site, tmp_path):
    model, (X, y) = ChameleonClassifier(prior).fit(*site(100, 1)), site(2000, 2)
    stated, predicted = model.performance_, model.predict(X)
    assert (stated.basis, stated.rows, stated.metric) == ("cross-validation", 100, "auc")
    assert covers(stated.metrics["auc"], roc_auc_score(y, model.predict_proba(X)[:, 1]))
    assert covers(stated.metrics["sensitivity"], np.mean(predicted[y == "well"] == "well"))
    assert covers(stated.metrics["specificity"], np.mean(predicted[y == "sick"] == "sick"))
    assert stated.interval[1] - stated.interval[0] < 0.25
    assert "50 'sick', 50 'well'" in str(stated)
    model.save(tmp_path / "model")
    assert ChameleonClassifier.load(tmp_path / "model").performance_ == stated


def test_a_cross_validated_row_counts_for_less_than_a_new_one(site):
    """On noise, whose AUC is 0.5, the interval of 200 independent rows has a known width."""
    X, y = site(200, 1)
    low, high = ChameleonClassifier().fit(X, np.random.default_rng(0).permutation(y)).performance_.interval
    independent = 2 * 1.96 * (201 / (12 * 100 * 100)) ** 0.5  # by Mann and Whitney's variance
    assert 1.2 * independent < high - low < 1.4 * independent


@pytest.mark.parametrize("wrong", [1, 3])
def test_a_rate_that_one_held_out_row_decides_may_be_all_or_nothing(wrong):
    """The classes lie far apart, but for `wrong` rows of the healthy."""
    level = np.random.default_rng(0).normal(size=160) + 10 * (np.arange(160) >= 100 - wrong)
    y = np.repeat(["well", "sick"], [100, 60])
    stated = ChameleonClassifier().fit(pd.DataFrame({"level": level}), y, positive="sick").performance_
    assert stated.metrics["specificity"].estimate == pytest.approx(1 - wrong / 100)
    assert (stated.metrics["specificity"].high == 1) == (wrong == 1)


def test_random_labels_are_not_called_predictable(prior, many):
    labels = np.random.default_rng(3).permutation(many[1])
    assert covers(ChameleonClassifier(prior).fit(many[0], labels).performance_.metrics["auc"], 0.5)


def test_a_numeric_targets_error_is_in_its_units(price_prior, priced):
    model, (X, y) = ChameleonRegressor(price_prior).fit(*priced(100, 1)), priced(2000, 2)
    stated = model.performance_.metrics
    assert covers(stated["mae"], np.abs(model.predict(X) - y).mean())
    assert covers(stated["spearman"], spearmanr(model.predict(X), y).statistic)


def test_many_classes_and_classes_of_one_row(many):
    X, labels = many[0], np.digitize(many[0]["age"], [48, 58])
    labels[0] = 7
    stated = ChameleonClassifier().fit(X, labels).performance_
    assert (list(stated.metrics), stated.rows) == (["auc", "balanced_accuracy"], 399)
    assert stated.estimate > 0.95
    unknown = ChameleonClassifier().fit(X[:9], [0] * 8 + [1]).performance_
    assert unknown.basis == "none"
    assert np.isnan(unknown.estimate)


def test_without_labels_the_sources_are_left_out_in_turn(site, many):
    tables = {"north": site(600, 3), "south": site(500, 4)}
    apart = {name: Prior.learn([table], names=[name], summary_only=True) for name, table in tables.items()}
    stated = ChameleonClassifier(Prior.combine(apart.values())).fit(many[0], None).performance_
    assert (stated.basis, stated.rows) == ("leave-one-site-out", 0)
    assert "leave-one-site-out" in str(stated)
    for left_out, other in (("north", "south"), ("south", "north")):
        X, y = tables[left_out]
        model = ChameleonClassifier(apart[other]).fit(X, None)
        assert stated.sites[left_out] == pytest.approx(
            roc_auc_score(y, model.predict_proba(X)[:, 1]), abs=0.03
        )
    assert "cannot tell" in str(model.performance_)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("sources", [1, 3])
def test_without_labels_the_figure_rests_on_the_columns_that_the_site_has(site, many, sources):
    prior, (X, y) = Prior.learn([site(300, 10 + k) for k in range(sources)], summary_only=True), many
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["p", "q", "r"])
    stated = []
    for rows in (X, X[["weight"]], noise):
        model = ChameleonClassifier(prior).fit(rows, None)
        stated.append(model.performance_)
        truth = roc_auc_score(y, model.predict_proba(rows)[:, 1])
        assert covers(stated[-1].metrics["auc"], truth) if stated[-1].metrics else truth == 0.5
    whole, poor, blind = stated
    assert whole.estimate > 0.8 > 0.7 > poor.estimate
    assert not blind.estimate > 0.6
    assert not whole.lacking
    assert {"enzyme", "smoker"} <= set(poor.lacking)
    assert f"no match for '{poor.lacking[0]}'" in str(poor)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_without_labels_a_flawed_source_is_named_beside_the_figure(site, many):
    def leaking(X, y):
        return X.assign(code=y == "sick"), y

    prior = Prior.learn([leaking(*site(200, 3)), leaking(*site(200, 4))], summary_only=True)
    rows = many[0].assign(code=np.random.default_rng(0).random(400) < 0.5)
    assert "'code' gives the outcome away" in ChameleonClassifier(prior).fit(rows, None).performance_.warning
    twice = Prior.learn([site(200, 3), site(200, 3), site(150, 4)], names=list("abc"), summary_only=True)
    stated = ChameleonClassifier(twice).fit(many[0], None).performance_
    assert "'b' seems to be a copy" in stated.warning
    assert list(stated.sites) == ["a", "c"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_without_labels_one_source_with_swapped_labels_does_not_turn_the_others(site, many):
    X, y = site(600, 3)
    tables = [
        (X, (y == "well") * 1),
        *((X, (y == "sick") * 1) for X, y in (site(200, k) for k in range(4, 8))),
    ]
    model = ChameleonClassifier(Prior.learn(tables, summary_only=True)).fit(many[0], None)
    truth = roc_auc_score(many[1] == "sick", model.predict_proba(many[0])[:, 1])
    assert covers(model.performance_.metrics["auc"], truth)


def test_of_many_labelled_rows_none_is_suggested_again(site):
    X, y = site(6030, 1)
    model = ChameleonClassifier().fit(X[:6000], y[:6000])
    assert model.suggest(X).min() >= 6000


def test_the_held_out_scores_know_nothing_of_their_own_label(prior, site):
    """Among many columns of noise the model fits its own rows far better than new ones."""
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(1120, 100))).add_prefix("gene_")
    X, y = site(1120, 1)
    X = noise.assign(age=X["age"], smoker=X["smoker"])
    model = ChameleonClassifier(prior).fit(X[:120], y[:120])
    stated = model.performance_.metrics["auc"]
    assert model.transfer_gain_.change.low > 0
    assert model.transfer_gain_.used  # although so much noise makes the site look unlike its sources
    assert covers(stated, roc_auc_score(y[120:], model.predict_proba(X[120:])[:, 1]))
    assert roc_auc_score(y[:120], model.predict_proba(X[:120])[:, 1]) > stated.high


def test_sources_that_disagree_promise_nothing(priced):
    (X, y), (other, opposite) = priced(400, 1), priced(400, 2)
    prior = Prior.learn([(X, y), (other, -opposite)], task="regression")
    assert ChameleonRegressor(prior).fit(X, None).performance_.estimate < -0.3


def test_suggested_rows_are_distinct_doubtful_and_not_yet_labelled(prior, many):
    X, y = many
    model = ChameleonClassifier(prior).fit(X, None)
    first, sureness = model.suggest(X), model.predict_proba(X).max(axis=1)
    assert len(set(first)) == 20
    by_chance = sureness.std() / np.sqrt(len(first))
    assert sureness[first].mean() < sureness.mean() - 1.5 * by_chance
    assert list(model.suggest(X, 5)) == list(first[:5])
    assert sorted(model.suggest(X[:7])) == list(range(7))
    model.fit(X.iloc[first], y[first], X)
    assert set(model.suggest(X, 300)).isdisjoint(first)


def test_suggestions_spread_out_rather_than_repeat(price_prior, priced):
    X = priced(50, 1)[0]
    rows = pd.concat([X] * 5, ignore_index=True)
    chosen = ChameleonRegressor(price_prior).fit(rows, None).suggest(rows, 10)
    assert len(set(chosen % 50)) >= 9


@pytest.mark.parametrize("n", [0, 2.5, 10**6])
def test_a_bad_count_is_refused(few, n):
    with pytest.raises(InputError, match="From 1 to 1,000 rows"):
        ChameleonClassifier().fit(*few).suggest(few[0], n)


def coin_flips(rows, seed):
    """Four flags, so that the rows repeat, and labels that have nothing to do with them."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(2, size=(rows, 4)), columns=list("abcd")), rng.integers(2, size=rows)


def test_coin_flips_on_flags_are_not_called_predictable():
    X, y = coin_flips(5000, 0)
    model = ChameleonClassifier().fit(X, y)
    assert covers(model.performance_.metrics["auc"], 0.5)
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.15
    few = [ChameleonClassifier().fit(*coin_flips(200, seed)).performance_ for seed in range(12)]
    assert np.mean([stated.estimate for stated in few]) < 0.54
    assert sum(stated.interval[0] > 0.5 for stated in few) <= 1


def test_many_repeated_rows_without_labels_get_the_given_prevalence():
    X, _ = coin_flips(40_000, 1)
    y = X.a + X.b + np.random.default_rng(2).normal(size=len(X)) > 1
    prior = Prior.learn([(X[:2000], y[:2000])], summary_only=True)
    same = {name: name for name in X}
    model = ChameleonClassifier(prior).fit(X, None, column_map=same, prevalence=0.3)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predicting_in_python_warns_of_drift(prior, few, many, method, recwarn):
    model = ChameleonClassifier(prior).fit(*few, X_unlabelled=many[0][:200])
    later = many[0][200:]
    getattr(model, method)(later)
    getattr(model, method)(later[:1].assign(weight=1e5))  # one odd row is no drift
    assert not recwarn
    with pytest.warns(UserWarning, match="Column 'weight' has drifted since adapt: 100% of its") as caught:
        getattr(model, method)(later.assign(weight=1000 * later.weight))
    assert [Path(warning.filename).name for warning in caught] == ["test_quality.py"]


def test_a_regressor_warns_of_drift_too(price_prior, priced):
    model, later = ChameleonRegressor(price_prior).fit(*priced(100, 1)), priced(100, 2)[0]
    for predict in (model.predict, model.predict_interval):
        with pytest.warns(UserWarning, match="'balcony' has drifted since adapt: 0% of its values are 'no'"):
            predict(later.assign(balcony="yes"))


def test_the_correlations_interval_holds_on_a_few_flags():
    """Held-out predictions run against the labels among equal rows, so the estimate is too low."""
    rng, held = np.random.default_rng(0), 0
    flags = pd.DataFrame(rng.random((3000, 2)) < 0.5, columns=["a", "b"])
    y = 0.5 * flags["a"].to_numpy() + rng.normal(size=len(flags))
    for rows in np.arange(1200).reshape(60, 20):
        model = ChameleonRegressor().fit(flags.iloc[rows], y[rows])
        predicted = pd.Series(model.predict(flags[1200:]))
        truth = predicted.corr(pd.Series(y[1200:]), "spearman") if predicted.nunique() > 1 else 0
        stated = model.performance_.metrics["spearman"]
        held += stated.low <= truth <= stated.high
    assert held >= 54
