"""CSV and its relatives."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import positions
from tabchameleon.tables.reading.grid import Block, Grid, Layout
from tabchameleon.tables.reading.header import SAMPLE_ROWS, Row, commonest
from tabchameleon.tables.reading.request import LONGEST_LINE, Request

BLOCK_CHARACTERS = 1 << 22
SEPARATORS = "\t;|,"  # the comma loses ties, because it is also a decimal mark
_EDGE = r"[^\t;|, \n]"  # what cannot stand just outside a cell's quotes
_QUOTED = re.compile(rf"""(?<!{_EDGE})(?:"(?>(?:[^"]|"")*)"|'[^'\n]*+')(?!{_EDGE})""")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    backslashes: bool  # a quote inside a value is written \", as R's write.table does, and not ""

    @classmethod
    def of(cls, text: str, separator: str | None) -> Self:
        """From the start of a file."""
        separator = separator or _separator("".join(_first_lines(text)))
        start, end = rf"(?<![^{re.escape(separator)}\n]) ?", rf" ?(?![^{re.escape(separator)}\n])"
        quote = '"'
        if "'" in text and not re.search(f'{start}"', text):
            # Apostrophes quote only if every cell that begins with one also ends with one.
            closed = re.findall(rf"{start}'(?:((?>(?:[^'\\\n]|''|\\.)*)'){end})?", text)
            quote = "'" if closed and all(closed) else quote
        inside = rf"\\{quote}(?!{quote}{quote}|{end})"
        # In standard CSV a backslash may precede a doubled quote; then no quote stands alone after one.
        backslashes = f"\\{quote}" in text and bool(re.search(rf"{inside}(?!{quote})", text))
        return cls(separator, quote, backslashes and bool(re.search(start + quote, text)))

    def standard(self, text: str) -> str:
        return text.replace(f"\\{self.quote}", self.quote * 2) if self.backslashes else text

    def rows(self, lines: Iterable[str], strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row's cells, after the number of lines read so far."""
        reader = csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True, strict=strict
        )
        return ((reader.line_num, cells) for cells in reader)


def read_delimited(texts: Iterator[str], request: Request) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))  # our own limit comes first
    text = next(texts, "")
    while text.count("\n") < SAMPLE_ROWS and len(text) < LONGEST_LINE and (more := next(texts, "")):
        text += more
    text = text.removeprefix("\ufeff")
    if re.match(r'\s*+(\[\s*+[{\[]|\{\s*+"|<[?!]|<html|<table)', text, re.IGNORECASE):
        raise InputError(f"{request.path} holds JSON, XML or HTML. Save the table as CSV, xlsx or Parquet.")
    if declared := re.match(r""""?sep=([^\n"'])"?[ \t]*(?=\n|$)""", text, re.IGNORECASE):  # for Excel
        text = text[declared.end() :]
    dialect = Dialect.of(text, declared[1] if declared else _separator_of_map(text, request))
    lines = _first_lines(text)
    sample = []
    for line, cells in dialect.rows(map(dialect.standard, lines), strict=False):
        request.check_size(0, len(cells))
        sample.append(Row(line, cells))
    layout = Layout.find(sample, request)
    rest = text[sum(map(len, lines[: layout.first_line - 1])) :]
    return Grid(layout, _blocks(map(dialect.standard, itertools.chain([rest], texts)), dialect, layout))


def _first_lines(text: str) -> list[str]:
    return list(itertools.islice(_lines(text), SAMPLE_ROWS))


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _separator_of_map(text: str, request: Request) -> str | None:
    """A map's few lines are full of separators, so the one beside a heading that it must have decides."""
    header = text.partition("\n")[0].casefold()
    names = request.expected if request.verbatim else ()
    return next((own for own in SEPARATORS if own in header and {*names} & {*header.split(own)}), None)


def _separator(text: str) -> str:
    """The one that cuts most lines into the same number of cells, outside quotes."""
    lines = [line for line in _QUOTED.sub('"', text.replace('\\"', "")).split("\n") if line.strip()]
    if lines and re.fullmatch(r'"( ")+', lines[0]):  # quoted names with spaces between, as R writes them
        return " "
    agreeing = {}
    for separator in SEPARATORS:
        counts = [line.count(separator) for line in lines]
        if usual := commonest(counts, 0):
            # The header may name more columns than the rows fill.
            agreeing[separator] = counts.count(usual) + (counts[0] > usual)
    if agreeing:
        return max(agreeing, key=agreeing.__getitem__)
    words = [len(line.split(maxsplit=100_000)) for line in lines]
    widths = Counter(words[1:])
    # Above a column of row names there is no name.
    return " " if len(widths) == 1 and words[0] > 2 and words[1] - words[0] in (0, 1) else ","


def _blocks(texts: Iterator[str], dialect: Dialect, layout: Layout) -> Iterator[Block]:
    line, unfinished = layout.first_line, ""
    for text in texts:
        text, unfinished = unfinished + text, ""
        if not text or text.isspace():
            line += text.count("\n")
        elif regular := _parse_regular(text, dialect, layout.width):
            columns, offsets = regular
            yield layout.block(columns, line + offsets)
            line += text.count("\n")
        else:
            rows, line, unfinished = _parse(text, line, dialect, layout)
            if len(unfinished) > LONGEST_LINE:
                raise _quote_error(layout, line, f"is not closed within {LONGEST_LINE:,} characters")
            yield layout.block_of_rows(rows)
    if unfinished:
        raise _quote_error(layout, line, "is not closed")


def _parse_regular(text: str, dialect: Dialect, width: int) -> tuple[list[pa.Array], Array] | None:
    """The columns, and each row's line from 0, if each line is empty or one full row.

    That is the usual block, and this is several times faster than `_parse`.
    """
    separator, quote = dialect.separator, dialect.quote
    if quote in text and (text.count(quote) % 2 or f"{separator} {quote}" in text):
        return None
    if separator in " \x00" or not separator.isascii():
        return None
    content, names = text.encode(), positions(width)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    ends = np.append(np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")), len(content))
    offsets = np.flatnonzero(np.diff(ends, prepend=-1) > 1)
    return (
        ([column.combine_chunks() for column in table.columns], offsets)
        if len(table) == len(offsets)
        else None
    )


def _parse(text: str, first: int, dialect: Dialect, layout: Layout) -> tuple[list[Row], int, str]:
    """The complete rows, the next line's number, and the text of a last row whose quote is still open."""
    lines = io.StringIO(text, newline="\n").readlines()
    rows, done = [], 0
    try:
        for end, cells in dialect.rows(lines, strict=True):
            if end > done + 1 and _swallows_rows(lines[done:end], cells, dialect.separator, layout.width):
                raise _quote_error(layout, first + done, f"swallows the rows up to line {first + end - 1}")
            if cells:
                rows.append(Row(first + done, cells))
            done = end
    except csv.Error as error:
        if "unexpected end" not in str(error):
            raise _quote_error(layout, first + done, "is not closed where its value ends") from error
    return rows, first + done, "".join(lines[done:])


def _swallows_rows(lines: list[str], cells: list[str], separator: str, width: int) -> bool:
    """Whether a value of several lines is really rows between two stray quotes, such as ditto marks."""
    lines = [line for line in lines if line.strip()]
    like_rows = sum(line.count(separator) == width - 1 for line in lines)
    holds_a_row = any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells)
    # In a table of two columns, one comma in a note of two lines is too little to go by.
    telling = width > 2 or len(lines) > 2 or lines[0].rstrip().endswith(('"', "'"))
    return holds_a_row and telling and 3 * like_rows > 2 * len(lines)


def _quote_error(layout: Layout, line: int, fault: str) -> InputError:
    return InputError(
        f"{layout.request.path}, line {line}: a quote {fault}. Close or remove it, and write a quote inside "
        'a quoted value as "".'
    )
