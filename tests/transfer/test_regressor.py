import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from tabchameleon import ChameleonClassifier, ChameleonRegressor, InputError, Prior
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.transfer.targets import Transform


def test_the_prior_helps_in_other_units_and_intervals_cover(priced, price_prior):
    (rows, truth), gains, covered = priced(500, 99), [], []
    for seed in range(1, 31):
        helped, alone = (ChameleonRegressor(p).fit(*priced(20, seed), rows) for p in (price_prior, None))
        gains.append(helped.score(rows, truth) - alone.score(rows, truth))
        low, high = helped.predict_interval(rows).T
        covered.append(np.mean((low <= truth) & (truth <= high)))
        assert (low >= 0).all()
    assert np.mean(gains) > 0.1
    assert 0.85 < np.mean(covered) < 0.96


def test_without_labels_a_curve_carries_over_but_no_unit(priced, price_prior):
    rows, truth = priced(500, 99)
    model = ChameleonRegressor(price_prior).fit(rows, None)
    assert spearmanr(model.predict(rows), truth).statistic > 0.88
    low, middle, high = model.predict(rows.iloc[[0] * 3].assign(floor=[0, 10, 19]))
    assert middle > max(low, high) + 0.5
    with pytest.raises(InputError, match="units are unknown"):
        model.predict_interval(rows)


def test_the_mean_prediction_of_a_skewed_target_is_its_mean(priced):
    X, _ = priced(2000, 3)
    price = np.exp(np.random.default_rng(0).normal(size=2000))
    assert ChameleonRegressor().fit(X[:500], price[:500]).predict(X).mean() == pytest.approx(
        price.mean(), rel=0.15
    )


def test_a_row_alone_gets_its_result_in_any_batch(priced, price_prior):
    rows, _ = priced(1500, 2)
    model = ChameleonRegressor(price_prior).fit(*priced(20, 1))
    assert_allclose(model.predict(rows.iloc[[1200]]), model.predict(rows)[[1200]], rtol=1e-12)


def test_a_higher_level_gives_a_wider_interval(priced):
    model, (rows, _) = ChameleonRegressor().fit(*priced(20, 1)), priced(5, 2)
    widths = [np.diff(model.predict_interval(rows, level)) for level in (0.5, 0.9, 0.999)]
    assert (np.diff(widths, axis=0) > 0).all()
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_interval(rows, 90)


@pytest.mark.parametrize(
    ("numbers", "power"),
    [(lambda z: z, None), (np.exp, 0), (lambda z: (z + 4) ** 2, 0.5), (lambda z: np.exp(z) // 1, 0)],
)
def test_a_transform_suits_the_target_and_is_undone(numbers, power):
    values = numbers(np.random.default_rng(0).normal(size=2000))
    transform = Transform.learn(values)
    assert transform.power == power
    assert_allclose(transform.numbers(transform.scores(values)), values, atol=1e-9)


def test_the_task_follows_the_target(priced, price_prior, prior):
    X, price = priced(20, 1)
    assert (price_prior.task, prior.task) == ("regression", "classification")
    with pytest.raises(InputError, match="ChameleonRegressor"):
        ChameleonClassifier(price_prior).fit(X, price > price.mean())
    with pytest.raises(InputError, match="must hold numbers"):
        ChameleonRegressor().fit(X, ["dear"] * 20)
    with pytest.warns(UserWarning, match="classes have one row.*--task regression"):
        ChameleonClassifier().fit(X, price.astype(int))
    with pytest.raises(InputError, match="some numbers"):
        Prior.combine([prior, price_prior])


def test_far_beyond_the_labels_a_skewed_target_keeps_rising_but_does_not_explode():
    transform = Transform.learn(numbers := np.exp(np.linspace(0, 7, 20)))
    scores = transform.scores(numbers)
    output = Numbers.of(transform, scores, scores + 0.1 * np.cos(np.arange(20)))
    predicted = output.expected(scores.max() + np.arange(3.0)[:, None])
    assert (np.diff(predicted) > 0).all()
    assert predicted[-1] < 2 * numbers.max()
