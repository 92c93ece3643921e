"""Workbooks: xlsx, xls and ods, with each cell as the spreadsheet shows it."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any

import python_calamine as calamine

from tabchameleon.errors import InputError
from tabchameleon.tables.names import quoted
from tabchameleon.tables.numbers import AMBIGUOUS
from tabchameleon.tables.reading.archive import DAMAGE, Span, inspected
from tabchameleon.tables.reading.grid import Block, Grid, Layout
from tabchameleon.tables.reading.header import SAMPLE_ROWS, Row
from tabchameleon.tables.reading.request import Request, brief

BLOCK_CELLS = 500_000
_AMBIGUOUS = re.compile(AMBIGUOUS)

Cells = list[list[Any]]


def read_workbook(stream: IO[bytes], request: Request) -> Grid:
    """The visible sheet with the most in its first rows, so that a cover sheet is passed over."""
    with _reading(request):
        stream, known_spans = inspected(stream, request)
        with calamine.CalamineWorkbook.from_filelike(stream) as book:
            sheet = _fullest_sheet(book, request)
        cells: Cells = sheet.to_python(skip_empty_area=False)
    request.check_size(len(cells), len(cells[0]))
    spans = [
        span for span in _spans(sheet, known_spans) if span[0][0] < len(cells) and span[0][1] < len(cells[0])
    ]
    # While the header is sought, a title or a group's name must stay one cell.
    for (top, left), (bottom, _) in spans:
        for row in cells[top + 1 : bottom + 1] if _has_neighbour(cells[top], left) else ():
            row[left] = cells[top][left]
    layout = Layout.find(_rows(cells, 0, SAMPLE_ROWS), request)
    for (top, left), (bottom, right) in spans:
        if top + 1 >= layout.first_line and right > left and _has_neighbour(cells[top], left):
            for row in cells[top : bottom + 1]:
                row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])
    return Grid(layout, _blocks(cells, layout))


@contextmanager
def _reading(request: Request) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError as error:
        raise InputError(f"{request.path} is protected by a password. Save a copy without one.") from error
    except BaseException as error:
        # A panic in the library's Rust code is no Exception, and its class cannot be imported.
        damage = (
            isinstance(error, (calamine.CalamineError, *DAMAGE)) or type(error).__name__ == "PanicException"
        )
        if not damage or isinstance(error, InputError):
            raise
        raise InputError(
            f"{request.path} is damaged, encrypted or no workbook ({brief(error)}). Save it as xlsx or CSV."
        ) from error


def _fullest_sheet(book: calamine.CalamineWorkbook, request: Request) -> calamine.CalamineSheet:
    fullest, most, in_use = None, 0, 0
    for about in book.sheets_metadata:
        if (
            about.typ == calamine.SheetTypeEnum.WorkSheet
            and about.visible == calamine.SheetVisibleEnum.Visible
        ):
            sheet = book.get_sheet_by_name(about.name)
            size = sum(row.filled for row in _rows(sheet.to_python(nrows=SAMPLE_ROWS), 0, SAMPLE_ROWS))
            in_use += size > 0
            if size > most:
                fullest, most = sheet, size
    if fullest is None:
        raise InputError(f"{request.path} is empty. Export it again.")
    if in_use > 1:
        request.warn(
            f"it has several sheets, and only {quoted(fullest.name)} was read. To use another, save it alone."
        )
    return fullest


def _spans(sheet: calamine.CalamineSheet, known: Mapping[str, Sequence[Span]]) -> Sequence[Span]:
    return sheet.merged_cell_ranges or known.get(sheet.name, ())


def _has_neighbour(row: list[Any], place: int) -> bool:
    """A merged cell that is alone in its row is a title or a note."""
    return len(row) - row.count("") > (row[place] != "") or len(row) == 1


def _blocks(cells: Cells, layout: Layout) -> Iterator[Block]:
    size = BLOCK_CELLS // layout.width + 1
    for start in range(layout.first_line - 1, len(cells), size):
        yield layout.block_of_rows(_rows(cells, start, size))


def _rows(cells: Cells, start: int, count: int) -> list[Row]:
    some = enumerate(cells[start : start + count], start + 1)
    return [Row(line, list(map(_text, row))) for line, row in some if row.count("") < len(row)]


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return f"{text}0" if _AMBIGUOUS.fullmatch(text) else text  # a fourth decimal rules out thousands
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
