import numpy as np
import pandas as pd
import pytest

from tabchameleon.episodes.bank import BankSettings, draw_bank
from tabchameleon.episodes.dataset import encode
from tabchameleon.episodes.distortion import distort
from tabchameleon.episodes.sampling import width_range
from tabchameleon.episodes.split import SplitSettings, split_table, without_small_classes
from tabchameleon.errors import InputError
from tabchameleon.study.tabular.sources import Entry
from tabchameleon.tables.table import Table
from tests.support.studies import blobs


def encoded(frame, **options):
    return encode([Table(frame.drop(columns="label"), frame["label"])], **options)


DATA = encoded(blobs(rows=600, features=30))


def bank_of(mode, episodes=64, data=DATA):
    split = split_table(data, mode, 0, SplitSettings())
    return split, draw_bank(data.labels, split, mode, 0, 10, BankSettings(episodes=episodes))


def test_categories_become_indicators_and_numbers_stay_unscaled():
    frame = pd.DataFrame({"n": [500, np.inf, 7], "c": ["b", "a", None], "label": ["y", "x", "y"]})
    data = encoded(frame)
    assert data.features == ("n", "c=a", "c=b")
    np.testing.assert_array_equal(data.values, [[500, 0, 1], [np.nan, 1, 0], [7, 0, 0]])
    assert (data.classes, data.labels.tolist()) == (("x", "y"), [1, 0, 1])
    np.testing.assert_array_equal(
        encoded(frame.assign(c=["7", "3", None]), encoding="codes").values[:, 1], [7, 3, np.nan]
    )


@pytest.mark.parametrize(
    ("features", "widths"), [(1, (1, 2)), (4, (1, 2)), (5, (2, 3)), (15, (6, 9)), (30, (12, 18))]
)
def test_widths(features, widths):
    assert width_range(features) == widths


def test_rows_are_split_by_class_and_anew_for_each_seed():
    split, other = (split_table(DATA, "split", seed, SplitSettings()) for seed in (0, 1))
    assert np.bincount(DATA.labels[split.test_rows]).tolist() == [50, 50, 50]
    assert sorted([*split.train_rows, *split.test_rows]) == list(range(600))
    assert (len(split.train_columns), len(split.held_back)) == (24, 6)
    assert set(split.test_rows) != set(other.test_rows)


def test_validation_banks_come_from_the_training_rows():
    real, dev = (split_table(DATA, "split", 0, SplitSettings(validation=flag)) for flag in (False, True))
    assert sorted([*dev.train_rows, *dev.test_rows]) == list(real.train_rows)


def test_a_split_episode_has_test_rows_and_some_held_back_columns():
    split, bank = bank_of("split")
    for support, query, columns in zip(bank.support, bank.query, bank.columns, strict=True):
        assert len({*support, *query}) == 60
        assert {*support, *query} <= set(split.test_rows)
        known = np.isin(columns, split.train_columns).sum()
        assert 9 <= known < 14
        assert np.isin(columns, split.held_back).sum() == known // 5
    assert len({tuple(row) for row in DATA.labels[bank.query]}) == 64


def test_a_small_bank_is_the_start_of_a_large_one():
    np.testing.assert_array_equal(bank_of("split", 20)[1].query, bank_of("split", 64)[1].query[:20])


def test_tiny_classes_are_dropped_and_named():
    frame = blobs(rows=600)
    frame.loc[:29, "label"] = "a rare one"
    data, dropped = without_small_classes(encoded(frame), SplitSettings())
    assert dropped == ["a rare one"]
    assert np.bincount(data.labels).tolist() == [190] * 3


def test_an_identifier_column_is_left_out_by_name():
    with pytest.warns(UserWarning, match="'id' was left out: nearly every row"):
        data = encoded(blobs(rows=600).assign(id=[f"p{i}" for i in range(600)]))
    assert data.features == encoded(blobs(rows=600)).features


def test_too_many_categories_for_indicators_are_refused_by_name():
    frame = blobs(rows=600).assign(town=[f"t{i % 250}" for i in range(600)])
    with pytest.raises(InputError, match="'town' has 250"):
        encoded(frame)
    assert encoded(frame, encoding="codes").features[-1] == "town"


@pytest.mark.parametrize(
    ("source", "test", "codes"),
    [
        (["high", "low", "mid"], ["low", "mid", "Low"], [1, 2, 1]),
        (["high", "low", "mid"], ["absent", "mid", None], [3, 2, np.nan]),
        (["1", "2", "2"], ["2", "5more", "1"], [2, 3, 1]),
        (["male", "female", "male"], ["w", "m", "w"], [1, 0, 1]),
    ],
)
def test_a_word_has_one_code_in_the_source_and_the_test_table(folder, source, test, codes):
    for name, words in (("source", source), ("test", test)):
        pd.DataFrame({"c": words, "y": list("aba")}).to_parquet(name)
    sides = {side: {"file": side, "target": "y"} for side in ("source", "test")}
    entry = Entry(name="pair", encoding="codes", **sides)
    np.testing.assert_array_equal(entry.dataset((entry.test,)).values[:, 0], codes)


def test_distortion_changes_units_and_codes_but_no_information():
    data = encoded(blobs(rows=600, features=4).assign(c=list("pqr") * 200), encoding="codes")
    split = split_table(data, "no_split", 0, SplitSettings())
    episodes, _ = next(
        draw_bank(data.labels, split, "no_split", 0, 10, BankSettings(column_share=1)).batches(data)
    )
    changed = distort(episodes, np.random.default_rng(0))
    for before, after, categorical in zip(episodes.query, changed.query, episodes.categorical, strict=True):
        assert (before != after).any(axis=0)[~categorical].sum() == 2
        for column in np.flatnonzero(~categorical):
            assert np.corrcoef(before[:, column], after[:, column])[0, 1] > 0.9999
        assert len({*zip(before[:, categorical].flat, after[:, categorical].flat, strict=True)}) == 3
