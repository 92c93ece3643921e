"""CSV and its relatives."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tabchameleon.errors import InputError
from tabchameleon.tables.names import positions
from tabchameleon.tables.reading.grid import SAMPLE_ROWS, Block, Grid, Layout, Row, usual_width

BLOCK_CHARACTERS = 1 << 22
LONGEST_CELL = 1 << 24
SEPARATORS = "\t;|,"  # the comma loses ties, because it is also a decimal mark


def read_delimited(text: IO[str], path: Path, header: bool) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    lines = list(itertools.islice(text, SAMPLE_ROWS))
    if re.match(r'\s*(\[\s*[{\[]|\{\s*"|<[?!]|<html|<table)', "".join(lines[:3]), re.IGNORECASE):
        raise InputError(f"{path} holds JSON, XML or HTML. Save the table as CSV, xlsx or Parquet.")
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0] if lines else "", re.IGNORECASE):  # for Excel
        lines[0] = "\n"
    separator = declared[1] if declared else _separator(lines)
    layout = Layout.find(path, _sample(lines, separator), header)
    return Grid(layout, _blocks(text, separator, layout))


def _sample(lines: list[str], separator: str) -> list[Row]:
    """Each row with the line that it ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row for cells in reader if (row := Row(reader.line_num, cells)).filled]


def _separator(lines: list[str]) -> str:
    """The one that cuts most rows into the same number of cells."""
    shapes = {separator: usual_width(_sample(lines, separator)) for separator in SEPARATORS}
    rows_cut = {separator: rows for separator, (width, rows) in shapes.items() if width > 1}
    if rows_cut:
        return max(rows_cut, key=rows_cut.__getitem__)
    spaced = _sample(lines, " ")
    width, rows = usual_width(spaced)
    return " " if width > 2 and rows == len(spaced) > 1 else ","


def _blocks(text: IO[str], separator: str, layout: Layout) -> Iterator[Block]:
    text.seek(0)
    for _ in range(layout.first_line - 1):
        text.readline()
    line = layout.first_line
    while lines := text.readlines(BLOCK_CHARACTERS):
        if columns := _parse_regular(lines, separator, layout.width):
            yield layout.block(columns, np.arange(line, line + len(lines)))
            line += len(lines)
        else:
            rows, line = _parse(lines, iter(text.readline, ""), separator, line, layout.path)
            yield layout.block_of_rows(rows)


def _parse_regular(lines: list[str], separator: str, width: int) -> list[pa.Array] | None:
    """Several times faster than `_parse`, for the usual block in which each line is one full row."""
    content = "".join(lines).encode()
    if b'"' in content and (content.count(b'"') % 2 or f'{separator} "'.encode() in content):
        return None
    if separator == " " or not separator.isascii():
        return None
    names = positions(width)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns] if len(table) == len(lines) else None


def _parse(
    lines: list[str], rest: Iterable[str], separator: str, first: int, path: Path
) -> tuple[list[Row], int]:
    """The rows that begin in `lines`, and the next line's number. A quoted cell may run on into `rest`."""
    reader = csv.reader(itertools.chain(lines, rest), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    while (done := reader.line_num) < len(lines):
        try:
            rows.append(Row(first + done, next(reader)))
        except csv.Error as error:
            raise InputError(
                f"{path}, line {first + done}: a quote is not closed where its value ends ({error}). "
                'Close it, and write a quote inside a value as "".'
            ) from error
    return rows, first + reader.line_num
