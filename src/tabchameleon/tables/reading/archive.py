"""What must be known about an xlsx or ods archive before calamine reads it.

Calamine reserves memory for the whole rectangle from A1 to a sheet's last cell, and ends the process if there
is not enough. It also cannot tell a formula that was never calculated from an empty cell.
"""

import bisect
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from typing import IO
from xml.etree import ElementTree

from tabchameleon.errors import InputError
from tabchameleon.tables.reading.opening import head
from tabchameleon.tables.reading.request import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, Request

UNCALCULATED = "#UNCALCULATED!"
"""Stands in a cell whose formula has no stored result. It is an error only if its column is used."""
SPARSE_CELLS = 1_000_000  # in a larger rectangle, long runs of empty rows and columns are closed up
LONGEST_GAP = 100  # of rows
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    ValueError,
)

Span = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last (row, column) of merged cells, from 0."""

_NS = rb"(?:\w+:)?"
_CELL = re.compile(rb"""<%sc\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>/]*>""" % _NS)  # with content
_ROW = re.compile(rb"""(<%srow\s[^<>]*?\br=["'])(\d+)""" % _NS)
_REFERENCE = re.compile(rb"""(<%s(?:c\s[^<>]*?\br|mergeCell\s[^<>]*?\bref)=["'])([A-Za-z\d:]+)""" % _NS)
_FORMULA = re.compile(
    rb"<(%s)c(\s[^<>]*)?>\s*<\1f\b(?:[^<>]*/>|[^<>]*>[^<]*</\1f>)\s*(?:<\1v\s*/>|<\1v>([^<]*)</\1v>)?\s*</\1c>"
    % _NS
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def inspected(stream: IO[bytes], request: Request) -> tuple[IO[bytes], dict[str, list[Span]]]:
    """The workbook made safe to read, and by sheet the merged cells that calamine does not report."""
    if head(stream, 2) != b"PK":  # xls, whose sheets are small
        return stream, {}
    with zipfile.ZipFile(stream) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{request.path} unpacks to more than {MAX_WORKBOOK_BYTES // 10**6:,} MB, the limit for a "
                "workbook. Save the table as CSV or Parquet."
            )
        parts = {part.filename: archive.read(part) for part in archive.infolist()}
    books = [content for name, content in parts.items() if name.lower().endswith("workbook.xml")]
    spans = {}
    if "content.xml" in parts:
        spans = _ods_spans(parts["content.xml"], request)
        mended = {"content.xml": _ods_marked(parts["content.xml"])}
    elif books:
        stale = re.search(rb"""fullCalcOnLoad=["'](1|true)""", books[0]) is not None
        sheets = {name: content for name, content in parts.items() if b"sheetData" in content}
        mended = {name: _marked(_closed_up(xml, request), stale) for name, xml in sheets.items()}
    else:
        raise zipfile.BadZipFile("it is a zip file of something else")
    if any(content is not parts[name] for name, content in mended.items()):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for name, content in (parts | mended).items():
                archive.writestr(name, content)
    stream.seek(0)
    return stream, spans


def _check_area(cells: int, request: Request) -> None:
    if cells > MAX_SHEET_CELLS:
        raise InputError(
            f"{request.path} has a sheet whose used area is past the limit of {MAX_SHEET_CELLS:,} cells. "
            "Delete the rows and columns beyond the table, or save it as CSV or Parquet."
        )


def _closed_up(sheet: bytes, request: Request) -> bytes:
    """A stray cell in a far corner is moved near the table."""
    _check_area(sheet.count(b"</c>"), request)
    references = set[bytes](), set[bytes]()
    for start in range(0, len(sheet), 1 << 24):  # in parts, to keep the lists short
        for found, column in zip(
            references, zip(*_CELL.findall(sheet, start, start + (1 << 24) + 1000), strict=True), strict=False
        ):
            found.update(column)
    columns, rows = set(map(_column_number, references[0])), set(map(int, references[1]))
    if not columns:  # a cell without a reference follows the one before it
        lines = re.split(rb"<%srow\b" % _NS, sheet)
        columns = set(range(1, 1 + max(len(re.findall(rb"</%sc>" % _NS, line)) for line in lines)))
        rows = {int(number) for _, number in _ROW.findall(sheet)} or set(range(1, len(lines)))
    if max(rows, default=0) * max(columns, default=0) <= SPARSE_CELLS:
        return sheet
    new_row, new_column = _renumbering(rows, LONGEST_GAP), _renumbering(columns, 1)
    _check_area(new_row(max(rows)) * new_column(max(columns)), request)
    if (new_row(max(rows)), new_column(max(columns))) == (max(rows), max(columns)):
        return sheet

    def moved(cell: re.Match[bytes]) -> bytes:
        return _column_letters(new_column(_column_number(cell[1]))) + b"%d" % new_row(int(cell[2]))

    sheet = _ROW.sub(lambda row: row[1] + b"%d" % new_row(int(row[2])), sheet)
    return _REFERENCE.sub(lambda found: found[1] + re.sub(rb"([A-Za-z]+)(\d+)", moved, found[2]), sheet)


def _renumbering(used: Iterable[int], longest_gap: int) -> Callable[[int], int]:
    old, new = [0, *sorted(used)], [0]
    for before, number in itertools.pairwise(old):
        new.append(new[-1] + min(number - before, longest_gap + 1))

    def renumbered(number: int) -> int:
        place = bisect.bisect_right(old, number) - 1
        return new[place] + min(number - old[place], longest_gap)

    return renumbered


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[:8].upper()[::-1]))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([ord("A") + (number - 1) % 26]) if number else b""


def _marked(sheet: bytes, stale: bool) -> bytes:
    """With UNCALCULATED for formulas without a result. A `stale` book asks to be calculated on opening."""
    if not (re.search(rb"<f[ >/]", sheet) or re.search(rb":f[ >/]", sheet)):
        return sheet
    # XlsxWriter stores 0 as the result of every formula.
    placeholders = stale and all(found[3] in (None, b"", b"0") for found in _FORMULA.finditer(sheet))

    def marked(found: re.Match[bytes]) -> bytes:
        prefix, attributes, result = found[1], found[2] or b"", found[3]
        is_empty_text = b'"str"' in attributes and found[0].count(b"<") > 3 and not stale
        if not placeholders and (result or is_empty_text):
            return found[0]
        attributes = re.sub(rb"""\st=["']\w*["']""", b"", attributes)
        return b'<%sc%s t="str"><%sv>%s</%sv></%sc>' % (
            prefix,
            attributes,
            prefix,
            UNCALCULATED.encode(),
            prefix,
            prefix,
        )

    return _FORMULA.sub(marked, sheet)


def _ods_marked(content: bytes) -> bytes:
    uncalculated = rb"<table:table-cell(?=[^<>]*\stable:formula=)(?![^<>]*\soffice:value-type=)(?=[^<>]*/>)"
    marked = b'\\g<0> office:value-type="string" office:string-value="%s"' % UNCALCULATED.encode()
    return re.sub(uncalculated, marked, content)


def _ods_spans(content: bytes, request: Request) -> dict[str, list[Span]]:
    """Also checks each sheet's area, which the format can make vast by repeating one row or cell."""
    spans: dict[str, list[Span]] = {}
    merged: list[Span] = []
    row = width = 0
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag == f"{_TABLE}table":
            spans[element.get(f"{_TABLE}name", "")], merged, row, width = merged, [], 0, 0
        elif element.tag == f"{_TABLE}table-row":
            column = used = 0
            for cell in element:
                down, across = (
                    int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns")
                )
                if down * across > 1:
                    merged.append(((row, column), (row + down - 1, column + across - 1)))
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if len(cell) or any("value" in key or "formula" in key for key in cell.attrib):
                    used = column
            row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
            width = max(width, used)
            _check_area(row * width if used else 0, request)
            element.clear()
    return spans
