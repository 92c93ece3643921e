"""A text file or a sheet as a grid of text: where its header is, and its rows in blocks."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import distinct, positions, tidy
from tabchameleon.tables.numbers import MISSING, PLAIN

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 50


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Block:
    """Some rows, column by column, with each row's line in the file."""

    columns: list[pa.Array]
    lines: Array

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        parts = zip(*(block.columns for block in blocks), strict=True)
        return cls([pa.concat_arrays(part) for part in parts], np.concatenate([b.lines for b in blocks]))


@dataclass(frozen=True)
class Layout:
    path: Path
    header: list[str] | None
    width: int
    first_line: int  # of the data

    @classmethod
    def find(cls, path: Path, sample: Iterable[Row], header: bool) -> Self:
        """From the first rows. Titles, notes and names of groups above the header are passed over."""
        rows = [row for row in sample if row.filled]
        if not rows:
            raise InputError(f"{path} is empty. Export it again.")
        width = usual_width(rows)[0]
        if header:
            line, cells = _header(rows, width)
            names = [tidy(cell) for cell in cells]
            while not names[-1] and len(names) > width:
                names.pop()
            return cls(path, names, len(names), line + 1)
        first = next((row for row in rows if not _is_title(row, width)), rows[0])
        if first is not rows[0]:
            warnings.warn(f"{path}: what is above line {first.line} was taken for a title.", stacklevel=2)
        return cls(path, None, width, first.line)

    @property
    def names(self) -> list[str]:
        return positions(self.width) if self.header is None else distinct(self.header)

    def block_of_rows(self, rows: Iterable[Row]) -> Block:
        kept = [row if len(row.cells) == self.width else self._fitted(row) for row in rows]
        columns = zip(*(row.cells for row in kept), strict=True) if kept else [()] * self.width
        lines = np.array([row.line for row in kept], np.int64)
        return self.block([pa.array(column, pa.string()) for column in columns], lines)

    def block(self, columns: list[pa.Array], lines: Array) -> Block:
        """Trims the cells. Drops empty rows, and the header where files that were joined repeat it."""
        columns = [pc.utf8_trim(column, " \t\n\x00\x1a\u00a0\u200b\u3000\ufeff") for column in columns]
        unwanted = _rows_equal(columns, [""] * self.width)
        if self.header and any(re.search(r"[^\W\d]", name) for name in self.header) and self.width > 1:
            unwanted |= _rows_equal(columns, self.header)
        if unwanted.any():
            return Block([column.filter(~unwanted) for column in columns], lines[~unwanted])
        return Block(columns, lines)

    def _fitted(self, row: Row) -> Row:
        """Separators at the end of a row may be too many, or too few for columns that have no name."""
        absent = (self.header or self.names)[len(row.cells) :]
        if row.filled and (any(absent) or any(cell.strip() for cell in row.cells[self.width :])):
            raise InputError(
                f"{self.path}, line {row.line}: the table has {self.width} columns, and this row has "
                f"{len(row.cells)} (it begins {row.cells[0][:40]!r}). Remove the line if it is not data, "
                "complete it, or put quotes around a value that holds the separator."
            )
        return Row(row.line, (row.cells + [""] * self.width)[: self.width])


class Grid(NamedTuple):
    layout: Layout
    blocks: Iterator[Block]


def usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts.items(), key=lambda item: item[::-1], default=(1, 0))


def _header(rows: list[Row], width: int) -> Row:
    """The fullest row above the first one with a number. If there is none, the names are numbers."""
    in_use = len({place for row in rows for place, cell in enumerate(row.cells) if cell.strip()})

    def fullness(row: Row) -> int:
        return row.filled + (not row.cells[0].strip())  # a column of row names often has no name

    wide = [row for row in rows[:MAX_TITLE_ROWS] if fullness(row) > min(in_use, width) / 2] or rows
    data = next((n for n, row in enumerate(wide) if len(row.cells) >= width and _has_number(row)), None)
    above = wide[:data] or wide[:1]
    best, last = max(above, key=fullness), above[-1]
    # A title with separators in it can be as full as the header, but an empty row sets it apart.
    set_apart = all(row.line != last.line - 1 for row in rows) and MISSING.isdisjoint(map(tidy, last.cells))
    return last if data and set_apart and fullness(last) == fullness(best) else best


def _has_number(row: Row) -> bool:
    return any(re.fullmatch(PLAIN, cell.strip().replace(",", ".")) for cell in row.cells)


def _is_title(row: Row, width: int) -> bool:
    alone = row.filled == 1 and bool(row.cells[0].strip()) and width > 2
    return (len(row.cells) < width or alone) and not _has_number(row)


def _rows_equal(columns: Sequence[pa.Array], cells: Sequence[str]) -> Array:
    equal = np.ones(len(columns[0]), bool)
    for column, cell in zip(columns, cells, strict=True):
        equal &= pc.equal(column, cell).to_numpy(zero_copy_only=False)
        if not equal.any():
            break
    return equal
