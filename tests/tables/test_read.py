import bz2
import gzip
import lzma
import os
import threading
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tabchameleon.errors import InputError
from tabchameleon.tables.reading import delimited
from tabchameleon.tables.reading.read import read_frame, read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = (
    "age,chol,city,smoker,outcome\n"
    "63,233.5,Zürich,True,yes\n"
    "41,1204.25,Basel,False,no\n"
    "57,,Genève,True,no\n"
    "49,-0.125,New York,False,yes\n"
)
HEADER, BODY = CLEAN.split("\n", 1)
VALUES = {
    "age": [63, 41, 57, 49],
    "chol": [233.5, 1204.25, None, -0.125],
    "city": ["Zürich", "Basel", "Genève", "New York"],
    "smoker": ["True", "False", "True", "False"],
    "outcome": ["yes", "no", "no", "yes"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ARFF = """% A comment, with a 'quote
@RELATION\tthe patients
@attribute age INTEGER % in years
@attribute\t'chol'\treal
@attribute city {Zürich, Basel, "Genève", 'New York'}
@attribute smoker{True,False}
@attribute outcome {yes,no}

@DATA
63,233.5,Zürich,True,yes
% between rows
41, 1204.25, Basel, False, no
57,?,"Genève",True,no
49,-0.125,'New York',False,yes
"""

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",?,").replace("New York", '"New York"').replace(",", "  "),
    "decimal commas": GERMAN,
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
    "thousands points": GERMAN.replace("1204", "1.204"),
    "thousands spaces": GERMAN.replace("1204", "1\u00a0204"),
    "thousands commas": CLEAN.replace("1204.25", '"1,204.25"'),
    "typographic minus": CLEAN.replace("-0", "\u22120"),
    "accountant's minus": CLEAN.replace("-0.125", "(0.125)"),
    "currency": CLEAN.replace("233.5", "$233.50"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16, big end first": CLEAN.encode("utf-16-be"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "a space that does not break": CLEAN.replace("New York", "New\u00a0York"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": f"Patients\n\n{CLEAN}",
    "padded title": f"Patients,,,,\n,,,,\n{CLEAN}",
    "title as wide as the header": f"Patients, wards A, B, C, and D\n\n{CLEAN}",
    "export details": f"Exported,2024-01-31\nRows,4\n{CLEAN}",
    "group names": f"Body,,Life,,Result\n{CLEAN}",
    "sep line": f"sep=;\n{GERMAN}",
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n  \n,,,,\n") + "\n\n",
    "repeated header": CLEAN.replace("57,", f"{HEADER}\n57,"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace(",New York", ', "New York"'),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after the data only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "boolean case": CLEAN.replace("True", "TRUE").replace("False", "false"),
    **{f"missing as {mark}": CLEAN.replace(",,", f",{mark},") for mark in ("?", "NA", "n/a", "-", "#N/A")},
    "gzip": gzip.compress(GERMAN.encode("utf-16"), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "arff": ARFF,
    "gzipped arff": gzip.compress(ARFF.replace("\n", "\r\n").encode()),
    "parquet": pd.DataFrame(VALUES).to_parquet(),
    "parquet with shuffled row numbers": pd.DataFrame(VALUES, index=[7, 2, 9, 4]).to_parquet(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def values(frame):
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in frame.items()}


def whole(table):
    return values(table.features.assign(**{table.target.name: table.target}))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(saved, form):
    table = read_table(saved(FORMS[form]), "outcome")
    assert whole(table) == VALUES
    assert list(table.features.select_dtypes("number")) == ["age", "chol"]


def test_windows_1252_gives_the_clean_table_and_a_warning(saved):
    with pytest.warns(UserWarning, match="read as Windows-1252"):
        assert whole(read_table(saved(CLEAN.encode("cp1252")), "outcome")) == VALUES


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [["Patients"], [], list(VALUES), *zip(*VALUES.values(), strict=True)]:
        sheet.append([{"True": True, "False": False}.get(cell, cell) for cell in row])
    book.save(tmp_path / "book.xlsx")
    with pytest.warns(UserWarning, match="only 'Data' was read"):
        assert whole(read_table(tmp_path / "book.xlsx", "outcome")) == VALUES


def test_a_number_in_a_workbook_is_never_taken_for_thousands(tmp_path):
    pd.DataFrame({"number": [1.234, 5.678], "typed": ["1,5", "2,5"]}).to_excel(
        tmp_path / "b.xlsx", index=False
    )
    assert values(read_frame(tmp_path / "b.xlsx")) == {"number": [1.234, 5.678], "typed": [1.5, 2.5]}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(CLEAN.encode(),), daemon=True).start()
    assert values(read_frame(tmp_path / "pipe")) == VALUES


def test_the_target_is_found_whatever_its_case_and_spacing(saved):
    table = read_table(saved(CLEAN.replace("outcome", " OUTCOME ")), "outcome")
    assert list(table.target) == VALUES["outcome"]


@pytest.mark.parametrize("target", ["5", 5, "-1"])
@pytest.mark.parametrize("body", [BODY, GERMAN.split("\n", 1)[1], BODY.replace("\n", ",\n")])
def test_without_a_header_the_target_is_a_position(saved, target, body):
    table = read_table(saved(body), target, header=False)
    assert whole(table) == dict(zip("12345", VALUES.values(), strict=True))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,234;0,5\n", {"a": [1.234], "b": [0.5]}),
        ("a;b\n1,234;0.5\n", {"a": [1234], "b": [0.5]}),
        ("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        ("a;b\n1.234;5\n", {"a": [1.234], "b": [5]}),
        ("a,b\n12%,1e3\n", {"a": [0.12], "b": [1000]}),
        ("a,a,a\n1,2,3\n", {"a": [1], "a (2)": [2], "a (3)": [3]}),
        ("0,1,2\n3,4,5\n", {"0": [3], "1": [4], "2": [5]}),
        ("PAR1,b\n1,2\n", {"PAR1": [1], "b": [2]}),
        ("one column\n1\n2\n", {"one column": [1, 2]}),
        ("a,b\nx,None\ny,-\n", {"a": ["x", "y"], "b": ["None", "-"]}),
        ('a,b\n"x\r\ny",5" nail\n"1;2",""""\n', {"a": ["x\ny", "1;2"], "b": ['5" nail', '"']}),
        ("a\n9007199254740992\n9007199254740993\n", {"a": ["9007199254740992", "9007199254740993"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("@relation r\n@attribute a integer\n@attribute b real\n@data\n{0 1.5}\n", {"a": [1.5], "b": [0]}),
        ('@relation r\n@attribute d date "yyyy"\n@data\n2024\n', {"d": ["2024"]}),
    ],
)
def test_cells(saved, content, expected):
    assert values(read_frame(saved(content))) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "1.0", "-3"], [1, 1, -3]),
        (["01", "02", "10"], ["01", "02", "10"]),
        (["1.10", "1.1", "2"], ["1.10", "1.1", "2"]),
        (["TRUE", " FALSE ", "NA"], ["TRUE", "FALSE", None]),
        (["None", "Mouthwash", "-"], ["None", "Mouthwash", "-"]),
        (["1", "", "0"], [1, None, 0]),
    ],
)
def test_labels_are_the_users_own(saved, labels, expected):
    table = read_table(saved("x,y\n" + "".join(f"1,{label}\n" for label in labels)), "y")
    assert whole(table)["y"] == expected


def test_labels_that_differ_in_case_are_reported_and_kept_apart(saved):
    with pytest.warns(UserWarning, match="'hid' and 'hId'"):
        assert list(read_table(saved("x,y\n1,hid\n2,hId\n"), "y").target) == ["hid", "hId"]


def test_typed_files_are_taken_as_they_are(saved):
    frame = pd.DataFrame({" a ": ["NA", " x", "X", ""], "code": pd.Categorical(["1", "01", "1", "2"])})
    pd.testing.assert_frame_equal(read_frame(saved(frame.to_parquet())), frame)


def test_a_stray_word_among_numbers_is_missing_and_reported(saved):
    path = saved("a,b\n" + "".join(f"{n},x\n" for n in range(9)) + "\nabout 9,x\n")
    with pytest.warns(UserWarning, match="line 12, column 'a': 'about 9' is not a number"):
        assert values(read_frame(path))["a"] == [*range(9), None]


def test_a_word_among_a_few_numbers_is_a_category(saved):
    with pytest.warns(UserWarning, match="read as categories"):
        assert values(read_frame(saved("doors\n2\n3\n4\n5more\n")))["doors"] == ["2", "3", "4", "5more"]


def test_a_doubtful_first_row_and_doubtful_points_are_reported(saved):
    with pytest.warns(UserWarning, match="line 2 has no number"):
        assert len(read_frame(saved(f"{HEADER}\n-,-,,,\n{BODY}"))) == 5
    with pytest.warns(UserWarning, match="'1.234' was read with a decimal point"):
        assert values(read_frame(saved("a;b\n987;x\n1.234;y\n")))["a"] == [987, 1.234]


@pytest.mark.parametrize("units", [",-,,,", ",,,,-", "--,,NA,,"])
def test_a_first_row_of_dashes_alone_is_reported(saved, units):
    with pytest.warns(UserWarning, match="line 2 has no number.*a row of units"):
        read_frame(saved(f"{HEADER}\n{units}\n{BODY}"))


def test_an_unknown_unit_in_every_cell_is_reported(saved):
    with pytest.warns(UserWarning, match="'0.5 bags' is text.*remove the units"):
        read_frame(saved("weight,b\n" + "".join(f"{n}.5 bags,1\n" for n in range(9))))


def test_row_names_are_not_a_predictor(saved):
    with pytest.warns(UserWarning, match="only names the rows"):
        assert whole(read_table(saved(pd.DataFrame(VALUES).to_csv()), "outcome")) == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (f"{HEADER}\n", "a header, but no rows"),
        ("x,outcome\n1,\n2,NA\n", "no label in its column 'outcome'"),
        (CLEAN.replace("outcome", "outcomes"), "Did you mean 'outcomes'"),
        (BODY, "--no-header"),
        (CLEAN.replace("New York", "York, New"), "line 5: the table has 5 columns, and this row has 6"),
        (CLEAN + "52,18", "line 6: the table has 5 columns, and this row has 2"),
        (CLEAN.replace("Basel", '"Basel'), "line 3: a quote is not closed"),
        (f"{HEADER}\n-,mg/dl,-,-,-\n{BODY}", "line 2, column 'chol': 'mg/dl' stands above numbers"),
        ("a;outcome\n7;x\n1,234;y\n", "line 3, column 'a': '1,234' is ambiguous"),
        ('[{"a": 1}]', "JSON"),
        (np.random.default_rng(0).bytes(999), "is not a table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "damaged, encrypted or no workbook"),
        (b"PK\x03\x04 cut", "damaged"),
        (FORMS["gzip"][:-20], "cut short"),
        (FORMS["bzip2"][:30] + b"x" * 99, "damaged"),
        (FORMS["parquet"][:-20], "damaged Parquet"),
        (ARFF.replace("41, 1204.25", "41%"), "not valid ARFF.*line 12"),
        (ARFF.replace("63,233.5,Zürich", "63,233.5,Bern"), "not valid ARFF.*Bern.*line 10"),
    ],
    # Not from the content: compressed bytes hold the time, and each pytest worker must find the same ids.
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "content",
)
def test_what_cannot_be_read_is_explained(saved, content, message):
    with pytest.raises(InputError, match=rf"table\.dat.*{message}"):
        read_table(saved(content), "outcome")


def test_a_missing_file_and_a_wrong_position_are_explained(saved, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.csv"):
        read_frame(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="1 to 5"):
        read_table(saved(BODY), "0", header=False)


def test_lines_are_counted_across_blocks(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 8)
    with pytest.raises(InputError, match="line 10:"):
        read_frame(saved('a,b\n1,x\n2,"long,\nand\nlonger"\n\n3,x\n4,x\n5,x\n6\n'))


@pytest.mark.parametrize(
    ("name", "target", "classes", "twins"),
    [("307_vowel", "Class", {"hid", "hId"}, True), ("469_analcatdata_dmft", "Prevention", {"None"}, False)],
)
def test_real_tables_keep_their_classes_also_as_csv(shared, saved, name, target, classes, twins):
    path = shared / "data" / "openml" / f"{name}.parquet"
    typed = read_table(path, target)
    with warnings.catch_warnings(record=True, action="always") as caught:
        text = read_table(saved(pd.read_parquet(path).to_csv(index=False)), target)
    assert classes <= set(typed.target)
    assert list(text.target) == list(typed.target)
    assert any("letter case" in str(warning.message) for warning in caught) == twins
    numeric = typed.features.select_dtypes("number")
    assert values(text.features[numeric.columns]) == values(numeric)
