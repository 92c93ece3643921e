import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, ChameleonRegressor
from tabchameleon.errors import InputError
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.copies import interpolated
from tabchameleon.transfer.folds import Folds, group_numbers
from tabchameleon.transfer.site import Labels, Site
from tabchameleon.transfer.targets import ClassTarget

pytestmark = pytest.mark.filterwarnings("error")


def folds_of(X, y, groups=None):
    table = RawTable.of(X)
    site = Site.of(table, Schema.infer(table), Labels.of(y, table.rows, "classification"))
    return Folds.of(site, group_numbers(groups, table.rows)), site


def patients(rows, seed, signal=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    return X, (signal * X[:, 0] + rng.normal(size=rows) > 0.5).astype(int)


def twice(X, y, rng):
    return np.repeat(np.arange(len(y)), 2), 0


def visits(X, y, rng):
    rows = np.repeat(np.arange(len(y)), 3)
    return rows, rng.normal(size=(len(rows), 8)) * (np.arange(8) > 5)


def measured_again(X, y, rng):
    rows = np.repeat(np.arange(len(y)), rng.integers(1, 5, len(y)))
    return rows, 0.05 * rng.normal(size=(len(rows), 8))


def oversampled(X, y, rng):
    return np.append(np.arange(len(y)), rng.choice(np.flatnonzero(y), 80)), 0


@pytest.mark.parametrize("signal", [0, 1])
@pytest.mark.parametrize("copy", [twice, visits, measured_again, oversampled])
def test_copies_are_named_and_the_interval_holds_the_auc_on_new_rows(copy, signal):
    (X, y), (later, truth) = patients(50, 0, signal), patients(3000, 1, signal)
    rows, noise = copy(X, y, np.random.default_rng(2))
    with pytest.warns(UserWarning, match="copies of other rows"):
        model = ChameleonClassifier().fit(X[rows] + noise, y[rows])
    low, high = model.performance_.interval
    assert low < roc_auc_score(truth, model.predict_proba(later)[:, 1]) < high


def test_prediction_intervals_hold_although_each_row_is_given_twice():
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(UserWarning, match="50 of the 100 labelled rows are copies"):
        model = ChameleonRegressor().fit(np.tile(X[:50], (2, 1)), np.tile(y[:50], 2))
    low, high = model.predict_interval(X[50:]).T
    assert np.mean((low <= y[50:]) & (y[50:] <= high)) > 0.8
    stated = model.performance_.metrics["mae"]
    assert stated.low < np.abs(model.predict(X[50:]) - y[50:]).mean() < stated.high


@pytest.mark.parametrize(("rows", "flags"), [(60, 4), (60, 10), (400, 6)])
def test_flags_that_repeat_by_chance_are_no_copies_but_doubled_ones_are(rows, flags):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(rows, flags))
    for y in (rng.integers(2, size=rows), X[:, 0] ^ X[:, 1]):
        assert not folds_of(X, y)[0].warnings
        assert f"of the {2 * rows} labelled" in folds_of(np.tile(X, (2, 1)), np.tile(y, 2))[0].warnings[0]


def test_rows_made_by_smote_are_named():
    (X, y), rng = patients(100, 0), np.random.default_rng(1)
    rare = X[y == 1]
    first = rng.integers(len(rare), size=60)
    second = ((rare[:, None] - rare) ** 2).sum(axis=2).argsort(axis=1)[first, rng.integers(1, 6, 60)]
    made = rare[first] + rng.random((60, 1)) * (rare[second] - rare[first])
    assert not interpolated(X, np.zeros(8, bool), ClassTarget(y, 2))
    assert interpolated(np.vstack([X, made]), np.zeros(8, bool), ClassTarget(np.append(y, [1] * 60), 2))


def test_a_group_is_never_on_both_sides_of_a_fold_and_every_row_is_scored_once():
    X, y = patients(200, 0)
    groups = pd.Series(np.random.default_rng(1).integers(30, size=200)).map("ward {}".format)
    y = pd.Series(y).mask(np.arange(200) % 7 == 0)
    folds, site = folds_of(X, y, groups)
    wards = groups.to_numpy()[site.positions]
    for train, test in folds.splits:
        assert set(wards[train]).isdisjoint(wards[test])
        assert len(train) + len(test) == y.count()
    assert sorted(np.concatenate([test for _, test in folds.splits])) == list(range(y.count()))


def test_named_groups_need_no_warning_and_bad_ones_are_refused():
    X, y = patients(30, 0)
    rows, noise = visits(X, y, np.random.default_rng(0))
    assert not folds_of(X[rows] + noise, y[rows], rows)[0].warnings
    with pytest.raises(InputError, match="one value for each of the 30 rows"):
        ChameleonClassifier().fit(X, y, groups="patient")
    with pytest.raises(InputError, match="All labelled rows are in one group"):
        ChameleonClassifier().fit(X, y, groups=["north"] * 30)


def test_of_very_many_rows_some_are_scored_at_the_true_prevalence_and_all_others_train():
    rng = np.random.default_rng(0)
    folds, _ = folds_of(rng.normal(size=(200_000, 2)), rng.random(200_000) < 0.01)
    assert 20_000 <= len(folds.rows) < 41_000
    assert folds.target.labels.mean() == pytest.approx(0.01, abs=0.001)
    assert all(len(train) + len(test) == 200_000 for train, test in folds.splits)
