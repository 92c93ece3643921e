"""Excel workbooks."""

import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from tabchameleon.errors import InputError
from tabchameleon.tables.numbers import AMBIGUOUS
from tabchameleon.tables.reading.grid import SAMPLE_ROWS, Block, Grid, Layout, Row

BLOCK_CELLS = 500_000
DAMAGE = (zipfile.BadZipFile, KeyError, SyntaxError, OSError)  # XML's ParseError is a SyntaxError


def read_workbook(stream: IO[bytes], path: Path, header: bool) -> Grid:
    """The visible sheet with the most in its first rows, so that a cover sheet is passed over."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    except DAMAGE as error:
        raise _unreadable(path) from error
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    samples = {sheet: list(itertools.islice(_rows(sheet, path), SAMPLE_ROWS)) for sheet in sheets}
    sizes = {sheet: sum(row.filled for row in rows) for sheet, rows in samples.items()}
    if not any(sizes.values()):
        raise InputError(f"{path} is empty. Export it again.")
    sheet = max(sizes, key=sizes.__getitem__)
    if sum(map(bool, sizes.values())) > 1:
        warnings.warn(
            f"{path} has several sheets, and only {sheet.title!r} was read. To use another, save it alone.",
            stacklevel=2,
        )
    width = max(len(row.cells) for row in samples[sheet])
    layout = Layout.find(path, _padded(iter(samples[sheet]), width), header)
    return Grid(layout, _blocks(sheet, layout))


def _blocks(sheet: Any, layout: Layout) -> Iterator[Block]:
    rows = _padded(itertools.islice(_rows(sheet, layout.path), layout.first_line - 1, None), layout.width)
    while some := list(itertools.islice(rows, BLOCK_CELLS // layout.width + 1)):
        yield layout.block_of_rows(some)


def _padded(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """A sheet does not store the empty cells at the end of a row."""
    return (Row(line, cells + [""] * (width - len(cells))) for line, cells in rows)


def _rows(sheet: Any, path: Path) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs write wrong ones
    try:
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield Row(line, [_text(value) for value in values])
    except DAMAGE as error:
        raise _unreadable(path) from error


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and re.fullmatch(AMBIGUOUS, repr(value)):
        return f"{value!r}0"  # a fourth decimal, so that it is never taken for thousands
    return "" if value is None else str(value)


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or a zip file that is no xlsx workbook. Save it as xlsx or CSV.")
