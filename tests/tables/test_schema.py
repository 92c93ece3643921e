import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabchameleon.errors import InputError
from tabchameleon.tables.columns import Column, describe
from tabchameleon.tables.reading.read import read_table
from tabchameleon.tables.reading.rows import read_rows, read_rows_like
from tabchameleon.tables.schema import RawTable, Schema, stack

pytestmark = pytest.mark.filterwarnings("error")
FLAGS = [(False, True), ("FALSE", "true"), ("no", "Yes"), ("N", "Y"), (0, 1), ("0", "1"), (0.0, 1.0)]


def column_of(cells):
    return Schema.infer(RawTable.of(pd.DataFrame({"c": cells}))).columns[0]


def encoded(column, cells):
    values, unknown = column.encode(RawTable.of(pd.DataFrame({"c": cells})).vectors[0])
    return [None if np.isnan(value) else value for value in values], unknown


def predicted_from(folder, labelled, rows, **options):
    """The columns learned from one file, and the values that they make of another."""
    (folder / "labelled").write_text(labelled)
    (folder / "rows").write_text(rows)
    schema = Schema.infer(RawTable.of(read_table(folder / "labelled", "y").features))
    columns = [Column.from_json(json.loads(json.dumps(column.to_json()))) for column in schema.columns]
    assert tuple(columns) == schema.columns
    frame = pd.concat(read_rows(folder / "rows", columns, **options))
    return frame, np.concatenate(list(schema.encode_in_blocks(RawTable.of(frame)))).tolist()


@pytest.mark.parametrize("then", FLAGS, ids=str)
@pytest.mark.parametrize("now", FLAGS, ids=str)
def test_a_flag_is_one_flag_in_any_spelling(folder, then, now):
    assert encoded(column_of(list(then) * 3), list(now)) == ([0, 1], [])
    labelled = "c,y\n" + "{},a\n{},b\n".format(*then) * 3
    assert predicted_from(folder, labelled, "c\n{}\n{}\n".format(*now))[1] == [[0], [1]]


def test_spellings_of_a_flag_may_be_mixed_but_yes_is_no_age():
    assert column_of(["yes", "0", "1", "no"]).levels == ("no", "yes")
    assert encoded(column_of([31, 45]), ["yes", "50"]) == ([None, 50], ["yes"])


def test_codes_stay_as_typed(folder):
    assert column_of(["007", "7", "2E3", "x"]).levels == ("007", "2E3", "7", "x")
    assert encoded(column_of(["0420", "420"] * 3), ["420", "0420", "00420"]) == ([1, 0, None], ["00420"])
    assert predicted_from(folder, "c,y\n" + "0420,a\n420,b\n" * 3, "c\n420\n0420\n")[1] == [[1], [0]]


def test_a_code_that_lost_its_zeros_is_known_if_no_other_has_its_number():
    column = column_of(["007", "012"] * 3)
    assert column.levels == ("007", "012")
    assert encoded(column, [7, 12, 8]) == ([7, 12, None], ["8"])


def test_bytes_are_text_and_empty_text_is_missing():
    column = column_of(["Zürich".encode(), b"Bern", b""])
    assert column.levels == ("Bern", "Zürich")
    assert encoded(column, ["zürich", b"Bern", "", None]) == ([1, 0, None, None], [])


@pytest.mark.parametrize(
    ("cells", "levels", "value"),
    [(["east"] * 4, ("east",), 0), ([2.5] * 4, (), 2.5), ([True] * 4, ("True",), 0)],
)
def test_a_constant_column_keeps_its_type(cells, levels, value):
    column = column_of(cells)
    assert (column.left_out, column.levels) == ("it is constant", levels)
    assert encoded(replace(column, left_out=""), cells[:1]) == ([value], [])


def test_a_frame_of_text_is_typed_like_a_file():
    column = column_of(["1,5", "1.234,5", "?", "2"])
    assert (column.levels, column.decimal) == ((), ",")
    assert encoded(column, ["2.850", 2.851, "NA", "$3"]) == ([2850, 2.851, None, 3], [])
    assert describe("c", np.array(["1", "2", "NA"], object), True).levels == ("1", "2", "NA")


def test_a_frame_is_searched_for_names_like_a_file():
    fitted = RawTable.of(pd.DataFrame({"Blood  pressure": [1, 2], "age": [3, 4]}))
    later = RawTable.of(pd.DataFrame({"AGE": [5], " blood pressure": [6]}))
    assert [vector.tolist() for vector in stack(fitted, later).vectors] == [[1, 2, 6], [3, 4, 5]]


def test_a_column_stored_before_newer_keys_loads():
    assert Column.from_json({"name": 3, "levels": ["a"], "worded": True}) == Column(3, ("a",), True)


GERMAN = "dose;level;y\n10,5;2.232;a\n11,7;1.695;b\n"
POINTS = "dose;level;y\n10.5;2.232;a\n11.7;1.695;b\n"
WHOLE = "dose;level;y\n10;2232;a\n11;1695;b\n"


@pytest.mark.parametrize("neighbour", ["", "12;1\n", "12,5;1\n", "12.5;1\n", "12;1,5\n", "12;1.5\n"])
@pytest.mark.parametrize(("labelled", "level"), [(GERMAN, 2852), (POINTS, 2.852), (WHOLE, 2852)])
def test_other_cells_do_not_change_a_number(folder, labelled, level, neighbour):
    assert predicted_from(folder, labelled, f"dose;level\n11;2.852\n{neighbour}")[1][0] == [11, level]
    like = read_rows_like(folder / "rows", read_table(folder / "labelled", "y").features)
    assert like["level"][0] == level


def test_rows_saved_in_the_other_style_are_read_in_it(folder):
    assert predicted_from(folder, POINTS, "dose;level\n11,5;2,852\n")[1] == [[11.5, 2.852]]
    assert predicted_from(folder, GERMAN, "dose;level\n11.5;2,852\n")[1] == [[11.5, 2852]]


def test_kept_columns_come_as_typed(folder):
    frame, _ = predicted_from(folder, POINTS, "id,dose,level\n007,1.50,2\nNA,,3\n", keep=["ID", "dose"])
    assert list(frame.columns) == ["dose", "level", "id", "dose"]
    assert frame.iloc[:, 2:].to_numpy().tolist() == [["007", "1.50"], ["NA", ""]]
    with pytest.raises(InputError, match=r"no column 'idd' to keep. Did you mean 'id'"):
        predicted_from(folder, POINTS, "id,dose,level\n", keep=["idd"])


def test_a_target_of_quantities_is_floats_and_one_of_grades_is_classes(folder):
    (folder / "t").write_text("x;price;grade\n" + "".join(f"1;1.2{n:02},5 €;{n % 2},5\n" for n in range(20)))
    assert read_table(folder / "t", "price").target.tolist() == [1200.5 + n for n in range(20)]
    assert read_table(folder / "t", "grade").target[:2].tolist() == ["0,5", "1,5"]
    assert read_table(folder / "t", "grade", numeric_target=True).target[:2].tolist() == [0.5, 1.5]
    unlabelled = read_table(folder / "t", None)
    assert (unlabelled.features.shape, unlabelled.target.count()) == ((20, 3), 0)
