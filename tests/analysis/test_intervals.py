import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabchameleon.analysis.intervals import mean_interval, standard_error


def cells(values, error=np.nan):
    """From an array [data sets, seeds]."""
    datasets = np.repeat(np.arange(len(values)), len(values[0]))
    return pd.DataFrame({"dataset": datasets, "value": np.ravel(values), "error": error})


def test_two_data_sets_give_welchs_interval():
    one, other = np.array([0.7, 0.74, 0.69]), np.array([0.5, 0.6, 0.41])
    found = mean_interval(cells([one, other]))
    welch = stats.ttest_ind(one, -other, equal_var=False).confidence_interval()
    assert (2 * found.low, 2 * found.high, found.over) == (*map(pytest.approx, welch), "seeds")


def test_the_interval_covers_the_true_mean_19_times_in_20():
    rng, truth = np.random.default_rng(0), np.array([[0.6], [0.9], [0.75]])
    draws = truth + rng.normal(size=(400, 3, 4)) * [[0.01], [0.03], [0.02]]
    covered = [found.low < truth.mean() < found.high for found in (mean_interval(cells(d)) for d in draws)]
    assert 0.92 < np.mean(covered) < 0.98


def test_one_seed_falls_back_on_the_episodes_if_they_were_kept():
    scores = np.random.default_rng(0).random(200)
    found = mean_interval(cells([[scores.mean()]], standard_error(scores)))
    assert (found.high - found.mean, found.over) == (
        pytest.approx(1.96 * stats.sem(scores), 1e-4),
        "episodes",
    )
    unknown = mean_interval(cells([[0.5], [0.7]], [0.01, standard_error(None)]))
    assert unknown.mean == pytest.approx(0.6)
    assert np.isnan(unknown.low)


def test_equal_seeds_give_an_interval_without_width():
    found = mean_interval(cells([[1.0, 1.0]]))
    assert found.low == found.high == 1
