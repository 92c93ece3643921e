import numpy as np
import pytest
from scipy import stats

from tabchameleon.target_models.episodes.classes import Classes, EpisodeShape
from tabchameleon.target_models.episodes.gaussians import draw_gaussians
from tabchameleon.target_models.episodes.hardness import class_similarity, hardest_first
from tabchameleon.target_models.episodes.sinusoids import Sinusoids, draw_sinusoids


def test_sinusoids_have_the_supplements_ranges_and_noise():
    drawn = draw_sinusoids(0, "train", 5000, 10, 0.5)
    np.testing.assert_allclose(drawn.coefficients.min(axis=0), [0.1, 0.5, 0.5], atol=0.01)
    np.testing.assert_allclose(drawn.coefficients.max(axis=0), [5, 2, 2 * np.pi], atol=0.01)
    a, b, c = drawn.coefficients[7]
    np.testing.assert_allclose(drawn.targets[7], a * np.sin(b * drawn.inputs[7] - c), atol=1e-5)
    assert (drawn.values - drawn.targets).std() == pytest.approx(0.5, abs=0.01)
    np.testing.assert_array_equal(draw_sinusoids(0, "train", 4, 10, 0.5).values, drawn.values[:4])
    assert not np.isin(draw_sinusoids(0, "test", 100, 10, 0.5).coefficients, drawn.coefficients).any()


@pytest.mark.parametrize(("metric", "hardest"), [("a", 0), ("-b", 1), ("a/b", 2), ("a-b", 3)])
def test_each_metric_has_its_own_hardest_sinusoid(metric, hardest):
    coefficients = np.array([[5, 2, 1], [1, 0.5, 1], [3.5, 0.6, 1], [4.5, 1, 1]])
    assert hardest_first(metric, Sinusoids(coefficients, None, None).hardness, 4, seed=0)[0] == hardest


def test_class_hardness_sums_the_cosines_of_all_pairs():
    means = np.array([[2.0, 0], [5, 0], [0, 1], [-1, 0]])
    assert class_similarity(means, np.array([[0, 1, 2], [0, 2, 3], [0, 1, 3]])).tolist() == [1, -1, -1]


def test_episodes_take_distinct_rows_of_their_own_classes_whatever_the_class_sizes():
    sizes = np.array([5, 40, 7, 6])
    classes = Classes(np.repeat(np.arange(4), sizes), sizes)
    episodes = classes.draw(0, "train", 50, EpisodeShape(ways=3, shots=2, queries=3))
    for part, count in [("support", 2), ("query", 3)]:
        np.testing.assert_array_equal(
            classes.inputs[episodes.rows[part]], episodes.classes.repeat(count, axis=1)
        )
        for chosen, own, rows in zip(
            episodes.classes, episodes.own_rows[part], episodes.rows[part], strict=True
        ):
            np.testing.assert_array_equal(classes.rows_of(chosen)[0][own], rows)
    assert {len(set(rows)) for rows in np.hstack(list(episodes.rows.values()))} == {15}


@pytest.mark.parametrize("threshold", [1, 0.3])
def test_biased_points_are_the_gaussians_points_of_low_likelihood(threshold):
    gaussians, rng = draw_gaussians(0, "test"), np.random.default_rng(0)
    truth = stats.multivariate_normal(gaussians.means[3], gaussians.factors[3].T @ gaussians.factors[3])
    rejected = truth.rvs(20_000, rng)
    rejected = rejected[truth.pdf(rejected) / truth.pdf(truth.mean) < threshold]
    points = gaussians.sample(2000, threshold, rng)[3]
    assert (truth.pdf(points) / truth.pdf(truth.mean)).max() == pytest.approx(threshold, abs=0.01)
    for direction in ([1, 0], [0, 1], [1, 1]):
        assert stats.ks_2samp(points @ direction, rejected @ direction).pvalue > 0.001
    np.testing.assert_allclose(
        gaussians.log_densities(points, threshold)[:, 3] - np.log(2 * np.pi), truth.logpdf(points)
    )
    assert np.isfinite(gaussians.log_densities(truth.mean[None], threshold)[0, 3]) == (threshold == 1)
