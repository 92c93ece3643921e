"""Past a limit, a file is refused with one short message."""

import gzip
import warnings
import zipfile

import openpyxl
import pandas as pd
import pytest

from tabchameleon.analysis.scores import read_scores
from tabchameleon.errors import InputError
from tabchameleon.tables.columns import Column
from tabchameleon.tables.reading import archive, opening, request
from tabchameleon.tables.reading.read import read_table
from tabchameleon.tables.reading.rows import read_rows
from tabchameleon.tables.schema import RawTable, Schema

TABLE = "x,y\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(30))


def refused(path, message, read=lambda path: read_table(path, "y")):
    with pytest.raises(InputError, match=message) as raised:
        read(path)
    assert len(str(raised.value)) < 600


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: TABLE + "1," + "a" * 10_000_001, "a line of more than 10,000,000 characters"),
        (lambda: TABLE + '1,"' + f"{'a' * 999}\n" * 15_000, "line 32: a quote is not closed within"),
        (lambda: ("x," * 99_999 + "y\n") * 3, "100,000 columns, and the limit is 20,000"),
        (
            lambda: "@relation r\n" + "".join(f"@attribute a{n} real\n" for n in range(30_000)),
            "limit is 20,000",
        ),
    ],
    ids=["line", "cell", "columns", "attributes"],
)
def test_text_past_a_limit(folder, build, message):
    (folder / "t").write_text(build())
    refused(folder / "t", message)


def test_a_compressed_file_that_unpacks_too_far(folder, monkeypatch):
    monkeypatch.setattr(opening, "UNPACKED_BYTES", 10**6)
    (folder / "t").write_bytes(gzip.compress(b"x,y\n" + b"1,a\n" * 10**6))
    refused(folder / "t", "unpacks to more than 1 MB")


def test_too_many_rows_are_refused_whole_but_streamed(folder, monkeypatch):
    monkeypatch.setattr(request, "MAX_ROWS", 10)
    (folder / "t").write_text(TABLE)
    pd.read_csv(folder / "t").to_parquet(folder / "p")
    for path in (folder / "t", folder / "p"):
        refused(path, "past the limit of 10 rows")
        assert sum(map(len, read_rows(path, [Column("x")]))) == 30


def test_a_workbook_past_a_limit(folder, monkeypatch):
    book = openpyxl.Workbook()
    for n in range(1, 5002):
        book.active.cell(n, n, 1)
    book.save(folder / "t")
    refused(folder / "t", "used area is past the limit of 25,000,000 cells")
    monkeypatch.setattr(archive, "MAX_WORKBOOK_BYTES", 10**6)
    with zipfile.ZipFile(folder / "t", "a", zipfile.ZIP_DEFLATED) as parts:
        parts.writestr("padding", b" " * 10**6)
    refused(folder / "t", "unpacks to more than 1 MB")


def test_a_long_cell_is_never_printed_whole(folder):
    long = "w" * 100_000
    (folder / "t").write_text(TABLE.replace("x", long) + f"{long},{long}\n3,{long.upper()}\n")
    with warnings.catch_warnings(record=True, action="always") as caught:
        schema = Schema.infer(RawTable.of(read_table(folder / "t", "y").features))
        list(schema.encode_in_blocks(RawTable.of(pd.DataFrame({long: [long]}))))
    assert [len(str(warning.message)) < 600 for warning in caught] == [True] * 3
    refused(folder / "t", "has no column", lambda path: read_table(path, "z"))
    (folder / "t").write_text(f"dataset,a,{long}\niris,0.5,0.6\n")
    refused(folder / "t", "past the limit of 500 characters", read_scores)


def test_too_many_methods(folder):
    pd.DataFrame(0.5, ["iris"], [f"m{n}" for n in range(201)]).to_csv(folder / "t")
    refused(folder / "t", "201 methods, and the limit is 200", read_scores)
