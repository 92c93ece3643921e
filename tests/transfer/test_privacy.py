"""What a prior's file holds, as docs/guide/maps.md states it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.errors import InputError


def revealing(site, outlier=7e6, code=9):
    X, y = site(300, 0)
    X["town"] = np.where(X.index < 4, "Smallville", np.where(X.index % 3, "Rome", "Oslo"))
    X["children"] = np.where(X.index == 7, code, X.index % 3)
    X["seldom"] = np.where(X.index < 4, 123.25 + X.index, np.nan)
    X.loc[10, "weight"], X.loc[11, "weight"] = outlier, -outlier
    return X, np.where(X.index >= 296, "leprosy", y)


def summarised(X, y):
    with pytest.warns(UserWarning, match="The class 'leprosy' was left out"):
        return Prior.learn([(X, y)], summary_only=True).to_record()


def test_a_summary_names_nothing_rare_and_has_no_network(site):
    record = summarised(*revealing(site))
    text = record.to_bytes().decode("latin-1")
    assert "Rome" in text
    assert "Smallville" not in text
    assert "leprosy" not in text
    assert Prior.from_record(record).sources.parts[0].network is None


def test_a_summary_holds_no_extreme_or_rare_number(site):
    X, y = revealing(site)
    part = Prior.from_record(summarised(X, y)).sources.parts[0]
    columns = {summary.column.name: summary for summary in part.summary.columns}
    for name in ("weight", "enzyme"):
        ordered = np.sort(X[name][:296])
        assert ordered[4] <= columns[name].values.min()
        assert columns[name].values.max() <= ordered[-5]
        assert columns[name].column.largest == 0
    assert list(columns["children"].values) == [0, 1, 2]
    assert "seldom" not in columns


def test_a_summary_does_not_depend_on_how_extreme_a_row_is(site):
    first, second = (Prior.from_record(summarised(*revealing(site, *odd))) for odd in ((7e6, 9), (500, 4)))
    for name in ("weight", "children"):
        a, b = (
            p.sources.summary_of(p.sources.origins[p.sources.positions[name]][0]) for p in (first, second)
        )
        assert a.column == b.column
        np.testing.assert_allclose(a.values, b.values)
        np.testing.assert_allclose(a.effects, b.effects)


def test_a_class_of_one_row_is_in_no_prior(site):
    X, y = site(60, 0)
    X.loc[0, "weight"] = 333.25
    with pytest.warns(UserWarning, match="The class 'leprosy' was left out"):
        record = Prior.learn([(X, np.where(X.index == 0, "leprosy", y))]).to_record()
    assert b"leprosy" not in record.to_bytes()
    assert not any((array == 333.25).any() for array in record.arrays.values())


@pytest.mark.filterwarnings("ignore:.*was left out")
def test_a_table_of_small_classes_alone_is_refused(site):
    with pytest.raises(InputError, match="No class has 5 rows"):
        Prior.learn([site(8, 0)], summary_only=True)


def test_summaries_that_were_made_apart_predict_a_new_site(site, many):
    prior = Prior.combine([Prior.learn([site(rows, rows)], summary_only=True) for rows in (12, 200, 300)])
    model = ChameleonClassifier(prior).fit(many[0], None)
    assert roc_auc_score(many[1] == "well", model.predict_proba(many[0])[:, 1]) > 0.85


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("summary_only", "least"), [(True, 5), (False, 3)])
@pytest.mark.parametrize("labelled", [40, 1000])
def test_every_bin_rests_on_enough_labelled_rows(summary_only, least, labelled):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "level": rng.lognormal(size=1000),
            "children": rng.poisson(1.2, 1000).clip(0, 7),
            "ward": np.where(np.arange(1000) % 170 == 0, "small", rng.choice(["east", "west"], 1000)),
        }
    )
    y = np.where(np.arange(len(X)) < labelled, rng.normal(size=len(X)), np.nan)
    summary = Prior.learn([(X, y)], summary_only=summary_only).sources.parts[0].summary
    for column in summary.columns:
        values = column.column.encode(X[column.column.name].to_numpy())[0]
        if column.column.levels:
            counts = [(values[:labelled] == code).sum() for code in column.values]
        else:  # a bin is a stretch of all rows' ranks
            ends = np.round(column.shares.cumsum() * len(X)).astype(int)
            counts = [(rows < labelled).sum() for rows in np.split(np.argsort(values), ends[:-1])]
        assert len(counts) > 1
        assert min(counts) >= least, column.column.name


def test_a_summary_of_release_0_2_says_if_it_must_be_withdrawn(recwarn):
    folder = Path(__file__).parents[1] / "releases/86d27b8"
    Prior.load(folder / "summary.prior")
    assert not recwarn
    with pytest.warns(UserWarning, match="'west' .* may reveal single rows' labels. Withdraw"):
        old = Prior.load(folder / "partly_labelled.prior")
    joined = Prior.from_record(Prior.combine([old, Prior.load(folder / "summary.prior")]).to_record())
    assert len(joined.sources.privacy_warnings) == 1
