"""A text file or a sheet as a grid of text: its shape, and its rows in blocks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import distinct, positions, quoted
from tabchameleon.tables.numbers import may_hold
from tabchameleon.tables.reading.header import Row, commonest, find_header
from tabchameleon.tables.reading.request import Request

BLANKS = " \t\r\n\x00\x1a\u00a0\u200b\u3000\ufeff"
SHORT_SHARE = 0.2
"""If this share of the first rows end early, the program that wrote them omits empty cells at the end."""


@dataclass(frozen=True)
class Block:
    """Some rows, column by column, with each row's line in the file."""

    columns: list[pa.Array]
    lines: Array
    misfits: Mapping[int, int] = field(default_factory=dict)
    """The lines with too few or too many cells, and how many they have. Only a footnote may."""

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        if len(blocks) == 1:
            return blocks[0]
        parts = zip(*(block.columns for block in blocks), strict=True)
        misfits = {line: cells for block in blocks for line, cells in block.misfits.items()}
        lines = np.concatenate([block.lines for block in blocks])
        return cls([pa.concat_arrays(part) for part in parts], lines, misfits)

    def without(self, unwanted: Array) -> "Block":
        if not unwanted.any():
            return self
        gone = set(self.lines[unwanted].tolist()) if self.misfits else set()
        misfits = {line: cells for line, cells in self.misfits.items() if line not in gone}
        wanted = pa.array(~unwanted)
        return Block([column.filter(wanted) for column in self.columns], self.lines[~unwanted], misfits)


@dataclass(frozen=True)
class Layout:
    request: Request
    header: list[str] | None
    width: int
    first_line: int  # of the records
    shortest: int  # the fewest cells that a record may have

    @classmethod
    def find(cls, sample: Iterable[Row], request: Request) -> Self:
        """From the first rows."""
        rows = [row for row in sample if any(cell.strip(BLANKS) for cell in row.cells)]
        if not rows:
            raise InputError(f"{request.path} is empty. Export it again.")
        width = commonest((len(row.cells) for row in rows), 1)
        if not request.header:
            first = next((row for row in rows if not _is_title(row, width)), rows[0])
            if first is not rows[0]:
                request.warn(f"what is above line {first.line} was taken for a title.")
            return cls(request, None, width, first.line, width)
        names, line = find_header(rows, width, request)
        records = [row for row in rows if row.line > line]
        if _have_row_names(records, len(names)):
            names.insert(0, "")
        while len(names) > width and not names[-1]:
            names.pop()
        named = max((place + 1 for place, name in enumerate(names) if name), default=0)
        lengths = Counter(len(row.cells) for row in records if len(row.cells) > 1)
        usual = [length for length, count in lengths.items() if count >= max(3, SHORT_SHARE * len(records))]
        shortest = 1 if request.verbatim else min([named, *usual, *(lengths if len(lengths) == 1 else ())])
        if shortest < named and not request.verbatim:
            request.warn(f"rows end after {shortest} of {named} columns. Their last cells count as empty.")
        return cls(request, names, len(names), line + 1, shortest)

    @cached_property
    def names(self) -> list[str]:
        return positions(self.width) if self.header is None else distinct(self.header)

    def block_of_rows(self, rows: Sequence[Row]) -> Block:
        uneven = [row for row in rows if len(row.cells) != self.width and "".join(row.cells).strip(BLANKS)]
        misfits = {row.line: len(row.cells) for row in uneven if not self._fits(row)}
        self.request.check_size(len(rows), self.width)
        blank = [""] * self.width
        cells = [
            row.cells if len(row.cells) == self.width else (row.cells + blank)[: self.width] for row in rows
        ]
        columns = zip(*cells, strict=True) if rows else [()] * self.width
        lines = np.array([row.line for row in rows], np.int64)
        return self.block([pa.array(column, pa.string()) for column in columns], lines, misfits)

    def block(self, columns: list[pa.Array], lines: Array, misfits: Mapping[int, int] | None = None) -> Block:
        """Trims the cells. Drops empty rows, and the header where files that were joined repeat it."""
        columns = [
            pc.utf8_trim(column, BLANKS) if may_hold(column, *BLANKS) else column for column in columns
        ]
        unwanted = _rows_equal(columns, [""] * self.width)
        if misfits:
            unwanted &= ~np.isin(lines, list(misfits))
        if self.header and any(re.search(r"[^\W\d]", name) for name in self.header) and self.width > 1:
            unwanted |= _rows_equal(columns, self.header)
        return Block(columns, lines, misfits or {}).without(unwanted)

    def check_fit(self, block: Block) -> None:
        if block.misfits:
            line = min(block.misfits)
            start = block.columns[0][int(np.searchsorted(block.lines, line))].as_py()
            raise InputError(
                f"{self.request.path}, line {line}: the table has {self.width} columns, and this row has "
                f"{block.misfits[line]} (it begins {quoted(start, 40)}). Remove the line if it is not data, "
                "complete it, or put quotes around a value that holds the separator."
            )

    def _fits(self, row: Row) -> bool:
        return len(row.cells) >= self.shortest and not any(cell.strip() for cell in row.cells[self.width :])


class Grid(NamedTuple):
    layout: Layout
    blocks: Iterator[Block]


def _have_row_names(records: Sequence[Row], names: int) -> bool:
    """R writes each row's name first, and nothing above it in the header."""
    longer = [row for row in records if len(row.cells) == names + 1]
    return (
        len(longer) == len(records) == len({row.cells[0] for row in records})
        and all(row.cells[-1].strip() for row in longer)  # R writes NA, so this is no separator at the end
        and bool(records)
    )


def _is_title(row: Row, width: int) -> bool:
    alone = row.filled == 1 and bool(row.cells[0].strip()) and width > 2
    return (len(row.cells) < width or alone) and not row.has_number


def _rows_equal(columns: Sequence[pa.Array], cells: Sequence[str]) -> Array:
    equal = np.ones(len(columns[0]), bool)
    for column, cell in zip(columns, cells, strict=True):
        equal &= pc.equal(column, cell).to_numpy(zero_copy_only=False)
        if not equal.any():
            break
    return equal
