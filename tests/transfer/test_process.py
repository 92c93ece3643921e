"""The Gaussian process: against textbook algebra, on both array libraries, and as stored operators."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.errors import InputError
from tabchameleon.transfer import constants
from tabchameleon.transfer.alignment import align
from tabchameleon.transfer.folds import Folds
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior
from tabchameleon.transfer.gaussian_process.inputs import Inputs
from tabchameleon.transfer.gaussian_process.many_rows import approximate_posterior
from tabchameleon.transfer.gaussian_process.process import Process
from tabchameleon.transfer.gaussian_process.update import Posterior, Regimes
from tabchameleon.transfer.preparation import Request, prepare
from tabchameleon.transfer.settings import TransferSettings

SETTINGS = TransferSettings()
P = constants.of(SETTINGS).model


def inputs_of(prior, X, y):
    sources, rng = prior.sources, np.random.default_rng(0)
    ready, matcher = prepare(Request(X, y), prior.task, sources), constants.of(SETTINGS).matcher
    found = align(
        ready.site, ready.summary, sources.parts, sources.links, ready.instructions, SETTINGS, matcher, rng
    )
    return Inputs.of(ready.site, found, SETTINGS.network, rng)


def test_the_posterior_is_the_mixture_of_each_regime_s_conditional_normal(price_prior, priced):
    inputs, p = inputs_of(price_prior, *priced(40, 1)), replace(P, temper=np.array(1.0))
    site, labelled = inputs.arrays, inputs.labelled(np.arange(40))
    train, test = labelled.take(np.arange(30)), labelled.take(np.arange(30, 40))
    prior = CoefficientPrior.of(site, p)
    posterior, regimes = Posterior.of(site, prior, train, p), Regimes.of(site, prior, 30, p)
    z, u, t = labelled.rows.additive, labelled.rows.kernel, train.target[:, 0]
    means, logs = [], []
    for h, log_odds in enumerate(regimes.log_odds):
        mean = regimes.mean[h] * z @ prior.mean[:, 0]
        joint = z @ (regimes.narrow[h] * prior.narrow + regimes.wide[h] * prior.wide) @ z.T
        joint += regimes.kernel[h] * posterior.metric.between(u, u) + p.intercept_variance
        seen = joint[:30, :30] + regimes.noise[h] * np.mean(t**2) * np.eye(30)
        means.append(mean[30:] + joint[30:, :30] @ np.linalg.inv(seen) @ (t - mean[:30]))
        logs.append(log_odds + multivariate_normal(mean[:30], (seen + seen.T) / 2).logpdf(t))
    expected = np.average(means, axis=0, weights=np.exp(logs - np.max(logs)))
    assert_allclose(posterior.mean(test.rows)[:, 0], expected, atol=1e-6)


def test_with_every_row_an_anchor_the_approximation_is_exact(price_prior, priced):
    inputs = inputs_of(price_prior, *priced(40, 1))
    p = replace(P, unlike_log_odds=np.array(-1e4), crisp_log_odds=np.array(-1e4))
    site, labelled, prior = (
        inputs.arrays,
        inputs.labelled(np.arange(40)),
        CoefficientPrior.of(inputs.arrays, p),
    )
    exact, approximate = (
        Posterior.of(site, prior, labelled, p),
        approximate_posterior(site, prior, labelled, np.arange(40), p),
    )
    assert_allclose(approximate.mean(labelled.rows), exact.mean(labelled.rows), atol=1e-3)


def test_torch_gives_numpy_s_scores(prior, site):
    torch = pytest.importorskip("torch")
    from tabchameleon.study.training.tasks import converted

    def scores(site, labelled, p):
        return Posterior.of(site, CoefficientPrior.of(site, p), labelled, p).mean(labelled.rows)

    inputs = inputs_of(prior, *site(30, 3))
    arguments = inputs.arrays, inputs.labelled(np.arange(30)), P
    on_torch = scores(*(converted(argument, torch.as_tensor) for argument in arguments))
    assert_allclose(on_torch.numpy(), scores(*arguments), atol=1e-9)


def test_the_operators_score_as_the_process_does_even_with_many_categories(priced, price_prior):
    X, y = priced(60, 3)
    X["town"] = np.random.default_rng(0).choice([*"abcdefg", None], 60)
    process = Process(inputs := inputs_of(price_prior, X.mask(X.floor > 17), y), P)
    stored = sum(operator.scores(inputs.site.values) for operator in process.operators().values())
    assert_allclose(stored, process.posterior.mean(inputs.rows(inputs.site.values)), atol=1e-9)


@pytest.mark.parametrize("with_sources", [False, True])
def test_a_fold_s_scores_do_not_depend_on_its_own_labels(prior, site, with_sources):
    inputs = replace(inputs_of(prior, *site(20, 3)), network=None)
    inputs = inputs if with_sources else inputs.without_sources()
    folds, labels = Folds.of(inputs.site), inputs.site.target.labels.copy()
    test = folds.splits[0][1]
    labels[test] = 1 - labels[test]
    flipped = replace(inputs, site=replace(inputs.site, target=replace(inputs.site.target, labels=labels)))
    one, other = (Process(each, P).held_out(folds) for each in (inputs, flipped))
    assert_allclose(one[test], other[test], atol=1e-12)
    assert np.abs(one - other).max() > 0.01


def opposite(rows, seed, signs):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=["age", "weight", "pulse", "sugar", "iron", "salt"])
    return X, np.where(X @ np.array(signs) + rng.normal(size=rows) > 0, "sick", "well")


@pytest.mark.parametrize("summary_only", [True, False])
def test_a_misleading_prior_is_turned_down_and_a_true_one_is_not(summary_only):
    learned = Prior.learn([opposite(600, 0, [1] * 6)], summary_only=summary_only)
    same = {"sick": "sick", "well": "well"}
    (X, y), (like_X, like_y) = opposite(80, 1, [-1] * 5 + [1]), opposite(80, 1, [1] * 6)
    misled = ChameleonClassifier(learned).fit(X, y, label_map=same)
    assert not misled.transfer_gain_.used
    assert_array_equal(misled.predict_proba(X), ChameleonClassifier().fit(X, y).predict_proba(X))
    assert ChameleonClassifier(learned).fit(like_X, like_y, label_map=same).transfer_gain_.used


def test_without_labels_an_unmatched_column_moves_nothing(prior, many):
    X = many[0].assign(echo=many[0].enzyme + np.random.default_rng(0).normal(size=400))
    model = ChameleonClassifier(prior).fit(X, None, column_map={"echo": None})
    assert_array_equal(model.predict_proba(X), model.predict_proba(X.assign(echo=X.echo[::-1].to_numpy())))


def test_an_expected_direction_is_followed_until_labels_overrule_it():
    learned, (X, y) = Prior.learn([opposite(600, 0, [1] * 6)], summary_only=True), opposite(500, 1, [1] * 6)
    X["debt"] = np.random.default_rng(0).normal(size=500)

    def slope(column, effect, labels):
        known = {column: {"match": None if column == "debt" else column, "effect": effect}}
        model = ChameleonClassifier(learned).fit(X, labels, column_map=known)
        low, high = (model.predict_proba(X.assign(**{column: value}))[:, 1].mean() for value in (-1.0, 1.0))
        return high - low

    assert slope("debt", "raises", None) > 0.02 > -0.02 > slope("debt", "lowers", None)
    # The later class is "well", which age lowers at the source and at the site.
    assert slope("age", "raises", None) > 0 > slope("age", "raises", y)


def test_a_flag_that_is_coded_the_other_way_is_told_by_its_correlations():
    def table(seed, yes, no):
        rng = np.random.default_rng(seed)
        frailty, noise = rng.normal(size=1000), rng.normal(size=(5, 1000))
        X = pd.DataFrame({name: frailty + noise[i] for i, name in enumerate(["age", "pulse", "sugar"])})
        X["smoker"] = np.where(smokes := frailty + noise[3] > 0.9, yes, no)
        return X, 2 * smokes + 0.3 * frailty + noise[4] > 0.5

    X, _ = table(1, yes=1, no=2)
    with pytest.warns(UserWarning, match="'smoker'.* seems to run the other way"):
        model = ChameleonClassifier(Prior.learn([table(0, yes=2, no=1)], summary_only=True)).fit(X, None)
    assert "other way" in model.alignment_.doubt[3]
    assert (
        model.predict_proba(X.assign(smoker=1))[:, 1] > model.predict_proba(X.assign(smoker=2))[:, 1]
    ).all()


def graded(rows, seed):
    X, _ = opposite(rows, seed, [1] * 6)
    level = X.age + X.sugar + 1.5 * np.random.default_rng(seed + 99).normal(size=rows)
    return X, np.array(["low", "middle", "high"])[np.digitize(level, [-0.8, 0.8])]


def test_grades_share_one_scale_and_their_order_is_saved(tmp_path):
    Prior.learn([graded(300, 0)], summary_only=True, order=["low", "middle", "high"]).save(tmp_path / "prior")
    ordered, plain = Prior.load(tmp_path / "prior"), Prior.learn([graded(300, 0)], summary_only=True)
    X, _ = graded(300, 1)

    def off_the_scale(prior):
        logits = np.log(ChameleonClassifier(prior).fit(*graded(30, 2)).predict_proba(X))
        high, low, middle = logits.T
        return np.std(middle - (high + low) / 2) / np.std(high - low)

    assert off_the_scale(ordered) < 0.5 * off_the_scale(plain)


@pytest.mark.parametrize(
    ("order", "message"),
    [(["low", "high"], "each class once"), (["low", "midle", "high"], "midle"), ("low", "list of classes")],
)
def test_a_wrong_order_is_refused(order, message):
    with pytest.raises(InputError, match=message):
        Prior.learn([graded(60, 0)], summary_only=True, order=order)


def test_many_labels_find_an_interaction():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 3))
    y = X[:, 0] * X[:, 1] > 0
    assert (
        roc_auc_score(y[1500:], ChameleonClassifier().fit(X[:1500], y[:1500]).predict_proba(X[1500:])[:, 1])
        > 0.95
    )


def test_retired_settings_are_accepted_with_a_warning(priced):
    with pytest.warns(UserWarning, match="'effects', 'kernels' no longer have any effect"):
        settings = TransferSettings(effects={"widening": 1}, kernels={"smooth": {"noise": 2}})
    X, y = priced(30, 0)
    assert_array_equal(*(ChameleonRegressor(settings=own).fit(X, y).predict(X) for own in (settings, None)))


def test_constants_without_a_family_never_saw_it(few):
    for family in constants.families(SETTINGS):
        fold = constants.of(TransferSettings(without=family))
        assert family not in fold.families
        assert fold.model.to_json() != P.to_json()
    with pytest.raises(InputError, match="No constants were fitted without 'cats'"):
        ChameleonClassifier(settings=TransferSettings(without="cats")).fit(*few)
