"""Text files whose header, quotes or last rows are not those of a plain table."""

import warnings

import numpy as np
import pandas as pd
import pytest

from tabchameleon.errors import InputError
from tabchameleon.tables.reading import delimited
from tabchameleon.tables.reading.read import read_frame, read_table
from tabchameleon.tables.reading.rows import read_rows_like

NAMES = ["ward", "dose", "level", "outcome"]
ROWS = [
    [("east", "west")[n % 2], 10.5 + n, 2000 + 7 * n * n, ("went home", "ill")[n % 3 == 0]] for n in range(12)
]
HEADER = ",".join(NAMES) + "\n"


def lines(pattern, rows=ROWS):
    return "".join(pattern.format(*row, n=n + 1) + "\n" for n, row in enumerate(rows))


BODY = lines("{},{},{},{}")
DOSES, LEVELS = (sum(row[place] for row in ROWS) for place in (1, 2))


def read(folder, text, target="outcome"):
    """The table, and what was said about it."""
    (folder / "t").write_text(text, "utf-8")
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = read_table(folder / "t", target)
    frame = table.features if target is None else table.features.assign(**{target: table.target})
    return frame, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('"ward" "dose" "level" "outcome"\n' + lines('"{n}" "{}" {} {} "{}"'), "only names the rows"),
        (
            '"ward" "dose" "level" "outcome"\n' + lines('"{n}" "{}" {} {} "{}"').replace(".", ","),
            "names the rows",
        ),
        ('"ward" "dose" "level" "outcome"\n' + lines('"{}" {} {} "{}"'), ""),
        (HEADER.replace(",", "\t") + lines("p{n}\t{}\t{}\t{}\t{}"), "only names the rows"),
        (HEADER + lines("'{}',{},{},'{}'"), ""),
        (f"{HEADER}-,mg,U/l,-\n{BODY}", "line 2 describes the columns"),
        (
            f'{HEADER}Which ward?,What dose?,What level?,The end?\n"{{""Id"":""Q1""}}",QB,QC,QD\n{BODY}',
            "line 2 describes the columns.*line 3 describes",
        ),
        (f"Place,Blood,Blood,Result\n{HEADER}{BODY}", ""),
        (f"ward,Blood,,outcome\n,dose,level,\n{BODY}", ""),
        (f"Wards, doses, levels, and outcomes\n{HEADER}{BODY}", ""),
        (f"{HEADER}{BODY}Total,{DOSES},{LEVELS},\n", "line 14, 'Total' is a summary"),
        (f"{HEADER}{BODY},{DOSES},{LEVELS},Total\n", "is a summary"),
        (f"{HEADER}{BODY}Yhteensä,{DOSES},{LEVELS},\n", "is a summary"),
        (f"{HEADER}{BODY},{DOSES},{LEVELS},\n", "is a summary"),
        (f"{HEADER}{BODY}Total,{DOSES},{LEVELS},12\n", "is a summary"),
        (
            f"{HEADER}{BODY}Mean,16,2295,\nSD,3.6,283,\n\nSource: wards A, B\n",
            "'Mean' is a summary.*is a note",
        ),
        (f"{HEADER}{BODY}* doses in mg,,,\n(12 rows)\n", "line 14.* is a note.*line 15.* is a note"),
        (f"{HEADER}{BODY}\nConfidential\n", "is a note"),
        (
            HEADER
            + lines("{},{},{},{}", ROWS[:3])
            + "Subtotal,34.5,6035,\n"
            + lines("{},{},{},{}", ROWS[3:]),
            "line 5, 'Subtotal' is a summary",
        ),
        (f"{HEADER}1. Ward?,2. Dose in 0.5 mg?,Level (1-5),End\n{BODY}", "line 2 describes"),
        (f"Rows,12,Columns,4\n\n{HEADER}{BODY}", ""),
        (f"{HEADER}{BODY},,,n = 12\nRows:,12,,\n,,,Confidential\n", "note.*note.*note"),
        (f"{HEADER}{BODY}\x1a" + "\x00" * 20, ""),
    ],
    ids=range(23),
)
def test_the_records_are_found(folder, text, said):
    frame, warned = read(folder, text)
    assert frame.to_dict("split", index=False) == {"columns": NAMES, "data": ROWS}
    assert pd.Series([warned]).str.contains(said).item() if said else not warned


@pytest.mark.parametrize(
    "last",
    [
        "Total,12,2100,ill",
        "Average,16,2295,ill",
        "NA,,,",
        "east,,,",
        ",12,,",
        "east,12,2100,Total",
    ],
)
def test_a_last_record_is_not_taken_for_a_footer(folder, last):
    frame, warned = read(folder, f"{HEADER}{BODY}{last}\n")
    assert (len(frame), warned) == (13, "")


def test_a_first_record_without_numbers_is_not_taken_for_a_header(folder):
    assert len(read(folder, f"{HEADER}east,,,ill\n{BODY}")[0]) == 13
    assert len(read(folder, f"{HEADER}north,<5,>9000,lost\n{BODY}")[0]) == 13


def test_a_total_is_found_after_many_blocks_of_rows_to_predict(folder, monkeypatch):
    features = read(folder, HEADER + BODY)[0].drop(columns="outcome")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
    body = lines("{},{},{}") * 500
    (folder / "rows").write_text(f"ward,dose,level\n{body}Total,{500 * DOSES},{500 * LEVELS}\n")
    with pytest.warns(UserWarning, match="line 6002, 'Total' is a summary"):
        assert len(read_rows_like(folder / "rows", features)) == 6000


def test_a_last_row_to_predict_may_hold_just_a_new_category(folder):
    features = read(folder, HEADER + BODY)[0].drop(columns="outcome")
    (folder / "rows").write_text(f"{HEADER}{BODY}New York,,,\n")
    assert len(read_rows_like(folder / "rows", features)) == 13


def test_a_map_keeps_every_row(folder):
    (folder / "map").write_text("column,match,conversion\nage,years,\nsex,sex\ntotal,,\n")
    assert read_frame(folder / "map", verbatim=True)["column"].tolist() == ["age", "sex", "total"]


@pytest.mark.parametrize("target", ["outcome", None])
def test_a_survey_with_options_under_its_questions(folder, target):
    text = "id,ward,dose,level,outcome,travel,\n,Response,Open,Open,Response,bus,foot\n"
    frame, _ = read(folder, text + lines("{n},{},{},{},{},bus,foot"), target)
    assert set(frame) == {"id", *NAMES, "bus", "foot"}
    assert frame[NAMES].to_numpy().tolist() == ROWS


@pytest.mark.parametrize("target", ["outcome", None])
def test_a_remark_beside_a_table_of_words_is_no_header(folder, target):
    body = lines("{0},{3},").splitlines()
    body[5] += "ask again"
    frame, warned = read(folder, "\n".join(["ward,outcome,", *body]), target)
    assert frame.to_numpy().tolist() == [[row[0], row[3]] for row in ROWS]
    assert "like remarks" in warned


def test_separators_inside_quotes_do_not_count(folder):
    text = '"tags","ward","dose","level","outcome","more"\n' + lines('"a:1;b:2;","{}","{}","{}","{}"')
    frame, warned = read(folder, text)
    assert frame[NAMES].to_numpy().tolist() == ROWS
    assert "rows end after 5 of 6 columns" in warned


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('"a" "b"\n"1" "say \\"no\\"" 1\n"2" "x" 2\n', ['say "no"', "x"]),
        ('a,b\n"C:\\",1\n"say \\""no",2\n', ["C:\\", 'say \\"no']),
        ("a,b\n'x, y',1\n'it\\'s',2\n", ["x, y", "it's"]),
        ("a,b\n't Hooft,1\n'x',2\nsons',3\n", ["'t Hooft", "'x'", "sons'"]),
        ('a,b,c\n"one, two\nthree",1,2\nx,1,2\n', ["one, two\nthree", "x"]),
    ],
)
def test_quotes(folder, text, cells):
    assert read(folder, text, None)[0]["a"].tolist() == cells


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize(
    ("opening", "closing", "last"), [('"', '"', 9), ('"', '"', 3), ('"as before', '5"', 9)]
)
def test_stray_quotes_never_swallow_rows(folder, separator, opening, closing, last):
    rows = [[*map(str, row), {2: opening, last: closing}.get(n, "seen")] for n, row in enumerate(ROWS)]
    with pytest.raises(InputError, match=f"line 4: a quote swallows the rows up to line {last + 2}"):
        read(folder, "\n".join(map(separator.join, [[*NAMES, "note"], *rows])))


def states(rows, last, flags=False):
    rng = np.random.default_rng(0)
    numbers = rng.integers(2, size=(rows, 2)) if flags else rng.normal(50, 9, (rows, 2)).round(1)
    body = "".join(f"{('TX', 'NY', 'CA')[n % 3]},{a},{b}\n" for n, (a, b) in enumerate(numbers))
    return f"state,dose,level\n{body}{last}\n"


@pytest.mark.parametrize("block", [10**6, 2000])
@pytest.mark.parametrize("word", ["SD", "Max", "ALL", "Total", "Min", "Median", "Count"])
@pytest.mark.parametrize(("numbers", "flags"), [("41.5,63.2", False), ("1,1", True), ("0,0", True)])
def test_a_last_record_may_be_called_like_a_statistic(folder, monkeypatch, block, word, numbers, flags):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    (folder / "rows").write_text(states(1500, f"{word},{numbers}", flags))
    features = read_frame(folder / "rows")
    assert len(features) == len(read_rows_like(folder / "rows", features)) == 1501


def test_a_row_to_predict_is_dropped_only_if_its_numbers_are_the_statistic_that_it_names(folder):
    features = read(folder, HEADER + BODY)[0].drop(columns="outcome")
    (folder / "rows").write_text(f"{HEADER}{BODY}SD,16,2295,\n")  # these are the means
    assert len(read_rows_like(folder / "rows", features)) == 13
    (folder / "rows").write_text(f"{HEADER}{BODY}Mean,16,2295,\nSD,3.6,288,\n")
    with pytest.warns(UserWarning, match="is a summary"):
        assert len(read_rows_like(folder / "rows", features)) == 12
