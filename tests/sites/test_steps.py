import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from tabchameleon.study.sites.catalogue.preparing import checksum, prepare
from tabchameleon.study.sites.catalogue.steps import AnyStep


def prepared(columns, *steps, other=None):
    steps = TypeAdapter(list[AnyStep]).validate_python(steps)
    return prepare([pd.DataFrame(columns)], steps, "y", lambda site: pd.DataFrame(other))


def test_the_first_condition_gives_the_label_and_rows_without_one_go():
    columns = {"y": [1, 1, 0, 0], "days": [10, 900, 900, 10]}
    cases = [["y == 1 and days <= 365", "early"], ["days >= 365", "free"]]
    table = prepared(columns, {"step": "classify", "column": "y", "cases": cases})
    assert table.to_dict("list") == {"days": [10, 900, 900], "y": ["early", "free", "free"]}
    assert list(table) == ["days", "y"]


def test_the_next_day_is_the_calendars_and_its_readings_add_up():
    columns = {"date": ["2020-02-28", "2020-02-29", "2020-02-29", "2020-03-02"], "rain": [9, 1, 2, 4]}
    table = prepared(columns, {"step": "next_day", "column": "y", "of": "rain", "day": "date"})
    assert table.to_dict("list") == {"date": ["2020-02-28"], "rain": [9], "y": [3]}


def test_widening_keeps_the_chosen_option_and_leaves_one_that_is_not_on_offer_empty():
    columns = {"id": [1, 1, 2], "y": ["air", "car", "car"], "took": [1, 0, 1], "cost": [90, 20, 30]}
    step = {"step": "widen", "case": "id", "option": "y", "chosen": "took == 1", "columns": ["cost"]}
    table = prepared(columns, step)
    np.testing.assert_equal(table[["cost.air", "cost.car"]].to_numpy(), [[90, 20], [np.nan, 30]])
    assert list(table["y"]) == ["air", "car"]


def test_repeats_and_another_sites_rows_are_dropped():
    columns = {"a": ["1", "1", "1", "?", "5"], "b": [2, 2, 2, np.nan, 6], "y": [0, 0, 0, 1, 1]}
    assert list(prepared(columns, {"step": "drop_repeats", "keep": [2]})["a"]) == ["1", "1", "?", "5"]
    shared = {"step": "drop_shared", "site": "other", "columns": ["a", "b"], "least": 2}
    assert list(prepared(columns, shared, other={"a": [1, np.nan, 5], "b": [2, np.nan, 7]})["a"]) == [
        "?",
        "5",
    ]


def test_a_sample_is_of_labelled_rows_in_the_files_order():
    columns = {"id": np.arange(100) // 10, "y": np.where(np.arange(100) % 2, np.arange(100), np.nan)}
    sample = prepared(columns, {"step": "sample", "rows": 40})["y"]
    assert (len(sample), sample.is_monotonic_increasing) == (40, True)
    assert list(prepared(columns, {"step": "sample", "rows": 1, "of_each": "id"})["id"]) == list(range(10))


TABLE = pd.DataFrame({"a": [1, 2], "b": [0.5, np.nan], "c": ["x", None]})


def test_a_checksum_ignores_how_values_are_stored():
    assert checksum(TABLE.astype({"a": float, "c": "category"})) == checksum(TABLE)


@pytest.mark.parametrize(
    "changed",
    [
        TABLE[::-1],
        TABLE[["b", "a", "c"]],
        TABLE.rename(columns=str.upper),
        TABLE.astype({"a": str}),
        TABLE.assign(b=[0.5, 0]),
    ],
)
def test_a_checksum_follows_names_order_and_values(changed):
    assert checksum(changed) != checksum(TABLE)
