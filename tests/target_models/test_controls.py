"""The predictors that are not meta-trained, against libraries and against plain sampling."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.neighbors import KernelDensity, KNeighborsRegressor, NearestCentroid

from tabchameleon.target_models.episodes.sinusoids import draw_sinusoids
from tabchameleon.target_models.learners import controls
from tabchameleon.target_models.learners.controls import SinusoidPosterior, classify, nearest_value
from tabchameleon.target_models.learners.gaussian_process import GaussianProcess
from tabchameleon.target_models.study.sinusoid import MOST_PRECISION
from tabchameleon.target_models.training.settings import Points


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_classifiers_are_scikit_learns_and_scipys(rng):
    support = rng.normal(size=(4, 10, 2)) @ rng.uniform(-2, 2, (4, 2, 2)) + rng.normal(size=(4, 1, 2))
    query, rows, labels = rng.normal(size=(200, 2)), support.reshape(-1, 2), np.repeat(range(4), 10)
    densities = [KernelDensity(bandwidth=0.5).fit(points).score_samples(query) for points in support]
    expected = {
        "centroid": NearestCentroid().fit(rows, labels).predict(query),
        "kernel": np.argmax(densities, axis=0),
        "qda": np.argmax([multivariate_normal(x.mean(0), np.cov(x.T)).logpdf(query) for x in support], 0),
    }
    assert len({tuple(predicted) for predicted in expected.values()}) == 3
    for name, predicted in expected.items():
        np.testing.assert_array_equal(classify(name, support, query), predicted, name)


@pytest.mark.parametrize("name", ["centroid", "kernel", "qda"])
def test_far_queries_and_classes_on_a_line_are_classified(name):
    line = np.linspace(-1, 1, 5)[:, None] * [1.0, 0.0]
    support, query = np.stack([line, line + 5]), np.array([[900.0, 5], [-900, 0]])
    assert classify(name, support, query).tolist() == [1, 0]


def test_the_regressors_are_scikit_learns(rng):
    x, y, at = rng.uniform(-5, 5, 13), rng.normal(size=13), rng.uniform(-5, 5, 50)
    process = GaussianProcessRegressor(4 * RBF(1.2), alpha=0.25, optimizer=None).fit(x[:, None], y)
    np.testing.assert_allclose(GaussianProcess().fit(x, y)(at), process.predict(at[:, None]), atol=1e-6)
    neighbour = KNeighborsRegressor(1).fit(x[:, None], y)
    np.testing.assert_array_equal(nearest_value(x, y, at), neighbour.predict(at[:, None]))


def test_bayes_is_the_mean_of_the_priors_functions_weighted_by_their_likelihood():
    """Few noisy points, so that enough of the sampled functions fit them."""
    episodes, prior = (
        Points(support=4, query=6, noise=1).draw(0, "test", 5),
        draw_sinusoids(1, "", 200_000, 1, 0),
    )
    for x, y in zip(episodes.inputs, episodes.values, strict=True):
        functions = prior.at(x).astype(float)
        weights = np.exp(-np.square(functions[:, :4] - y[:4]).sum(axis=1) / 2)
        expected = np.average(functions[:, 4:], axis=0, weights=weights)
        np.testing.assert_allclose(SinusoidPosterior(1).mean(x[:4], y[:4], x[4:]), expected, atol=0.1)


@pytest.mark.parametrize(("noise", "tolerance"), [(0.5, 0.002), ((10 / MOST_PRECISION) ** 0.5, 0.03)])
def test_a_finer_grid_gives_bayes_the_same_error(monkeypatch, noise, tolerance):
    points = Points(noise=noise)
    coarse = points.test(SinusoidPosterior(noise).mean, 0, 60)["mse"]
    monkeypatch.setattr(controls, "GRID", tuple(2 * count for count in controls.GRID))
    fine = points.test(SinusoidPosterior(noise).mean, 0, 60)["mse"]
    assert coarse != fine
    assert coarse == pytest.approx(fine, rel=tolerance)
    assert noise**2 * 0.9 < fine < points.test(nearest_value, 0, 60)["mse"] / 3
