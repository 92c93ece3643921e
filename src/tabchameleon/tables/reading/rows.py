"""More rows of a table whose columns are already known."""

import itertools
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.columns import EMPTY, Column, describe, spell_cells
from tabchameleon.tables.names import Name, Spellings, find_names, listed, positions, quoted
from tabchameleon.tables.numbers import DecimalMark, ambiguous_cells, parse_numbers
from tabchameleon.tables.reading.parquet import plain_series
from tabchameleon.tables.reading.read import read_chunks
from tabchameleon.tables.reading.request import Request
from tabchameleon.tables.reading.text_columns import TextColumn
from tabchameleon.tables.schema import RawTable

PLAUSIBLE_FACTOR = 10
"""How far beyond the sizes seen before a number may lie and still be taken for one of that column's."""


def read_rows(
    path: Path,
    columns: Sequence[Column] | Mapping[Name, Collection[str]],
    header: bool = True,
    unused: Collection[Name] = (),
    *,
    keep: Sequence[str] = (),
    optional: Collection[Name] = (),
    encoding: str | None = None,
) -> Iterator[pd.DataFrame]:
    """Chunks with exactly these columns, found whatever their order, letter case and spacing in the file.

    `columns` are a model's, or each name's categories (none if it is numeric). They fix how a cell is read,
    whichever rows are around it. Those that are left out, or `unused`, come back empty, and so do
    `optional` ones that are absent.

    After them come the columns to `keep`, as they were typed. Take those by position: a name may repeat.
    """
    if isinstance(columns, Mapping):
        columns = [Column(name, tuple(levels), worded=bool(levels)) for name, levels in columns.items()]
    names = [column.name for column in columns]
    worded = [str(column.name) for column in columns if column.worded]
    expected = list(map(str, names))
    chunks = read_chunks(Request(path, header, encoding, expected, worded=worded, streamed=True, kept=keep))
    first = next(chunks)
    found = find_names(names, list(first)) if header else _by_position(list(first), names, path)
    needed = [column for column in columns if not column.left_out and column.name not in unused]
    needed = [column for column in needed if column.name in found or column.name not in optional]
    _check_found(needed, found, list(first), path)
    kept = [_kept_name(name, list(first), path) for name in keep]
    readers = [_ColumnReader(column, first[found[column.name]]) for column in needed]
    for chunk in itertools.chain([first], chunks):
        index = pd.RangeIndex(len(chunk if isinstance(chunk, pd.DataFrame) else next(iter(chunk.values()))))
        values = {reader.column.name: reader.read(chunk[found[reader.column.name]]) for reader in readers}
        rows = pd.DataFrame(values, index).reindex(columns=names)
        if kept:
            rows = pd.concat([rows, *(_as_typed(chunk[name], path).rename(name) for name in kept)], axis=1)
        yield rows


def read_rows_like(
    path: Path, features: pd.DataFrame, header: bool = True, *, encoding: str | None = None
) -> pd.DataFrame:
    """A whole file with the columns of `features`, read as those were."""
    table = RawTable.of(features)
    columns, optional, empty = [], set[Name](), set[Name]()
    for name, cells, declared in zip(table.names, table.vectors, table.categorical, strict=True):
        column = describe(name, cells, declared, table.decimal_marks.get(name, ""))
        if column.left_out:  # more rows may show that it is of use after all
            (empty if column.left_out == EMPTY else optional).add(name)
        if cells.dtype.kind not in "fiu":  # text stays text, whatever these few rows make of it
            column = replace(column, levels=tuple(spell_cells(cells)[1]), worded=True)
        elif (coding := table.codings.get(name)) and {*spell_cells(cells)[1]} <= {*dict(coding.labels)}:
            column = (
                replace(column, levels=(*dict(coding.labels).values(),), worded=True)
                if coding.tells_apart
                else column
            )
        columns.append(replace(column, left_out=""))
    chunks = read_rows(path, columns, header, empty, optional=optional, encoding=encoding)
    return pd.concat(chunks, ignore_index=True)


class _ColumnReader:
    """Reads one known column, chunk after chunk."""

    def __init__(self, column: Column, first: pd.Series | TextColumn) -> None:
        self.column = column
        self._shown = first.mark if isinstance(first, TextColumn) else ""
        # With nothing to weigh the file's mark against, or no quarrel with it, there is nothing to decide.
        is_settled = not column.largest or (self._shown and column.decimal == self._shown)
        self._mark = (column.decimal or self._shown) if is_settled else None
        self._levels = Spellings(column.levels)
        self._warned = False

    def read(self, cells: pd.Series | TextColumn) -> pd.Series:
        if not isinstance(cells, TextColumn):
            cells = plain_series(cells)
            return self._respelled(cells) if self.column.levels else cells
        cells.check_calculated()
        if self.column.levels:
            return self._respelled(
                replace(cells, mark=self._shown or self.column.decimal).words(set(self.column.levels))
            )
        if self._mark is None:
            self._mark = self._decimal_mark(cells)
        cells = replace(cells, mark=self._mark or self.column.decimal or self._shown)
        numbers, is_text = cells.parsed()
        if self.column.flag and is_text.any():
            numbers[is_text] = self.column.encode(cells.verbatim().to_numpy()[is_text])[0]
            is_text &= np.isnan(numbers)
        if is_text.any() and not self._warned:
            self._warned = True
            cells.warn_of_strays(is_text)
        return pd.Series(numbers)

    def _decimal_mark(self, cells: TextColumn) -> DecimalMark | None:
        """How to read 1.234 and 1,234. None while there is no such cell, for others need no mark.

        They are read as in the labelled rows. The exception is a file that was plainly saved in the other
        style, if that style also gives numbers of this column's size.
        """
        doubtful = ambiguous_cells(cells.cells)
        if not len(doubtful):
            return None
        marks: tuple[DecimalMark, ...] = (".", ",")
        low, high = self.column.smallest / PLAUSIBLE_FACTOR, self.column.largest * PLAUSIBLE_FACTOR
        fitting = [m for m in marks if low <= np.median(np.abs(parse_numbers(doubtful, m)[0])) <= high]
        if self._shown in fitting:
            return self._shown
        return self.column.decimal or (fitting[0] if len(fitting) == 1 else self._shown)

    def _respelled(self, cells: pd.Series) -> pd.Series:
        """A category in another letter case comes back as it is known."""
        words = [word for word in cells.unique() if isinstance(word, str)]
        known = {word: self._levels.find(word) or word for word in words}
        if all(word == spelling for word, spelling in known.items()):
            return cells
        return cells.map(known).astype(object).fillna(cells.astype(object))


def _as_typed(cells: pd.Series | TextColumn, path: Path) -> pd.Series:
    if isinstance(cells, TextColumn):
        cells.check_calculated()
        return cells.verbatim()
    if cells.dtype.kind == "f" and cells.abs().between(2**53, np.inf, "left").any():
        warnings.warn(
            f"{path} stores {quoted(cells.name)} as floating point, which holds about 16 digits, and it has "
            "longer numbers. If they are identifiers, their last digits may be wrong: save them as text.",
            stacklevel=2,
        )
    return cells


def _kept_name(name: str, names: list[str], path: Path) -> str:
    if (found := Spellings(names).find(name)) is None:
        raise InputError(f"{path} has no column {quoted(name)} to keep. {suggest(name, names)}")
    return found


def _check_found(needed: Sequence[Column], found: Mapping[Name, str], names: list[str], path: Path) -> None:
    if lacking := [column.name for column in needed if column.name not in found]:
        taken = set(found.values())
        others = [name for name in names if name not in taken]
        raise InputError(
            f"{path} lacks columns that the labelled rows have: {listed(lacking)}. "
            + (f"Its other columns are {listed(others)}. " if others else "")
            + "Rename or add them; a column may be empty. If the file has no header, pass --no-header."
        )


def _by_position(names: list[str], wanted: Collection[Name], path: Path) -> dict[Name, str]:
    if len(names) == len(wanted):
        return dict(zip(wanted, names, strict=True))
    if set(wanted) <= set(positions(len(wanted) + 1)) and len(names) == len(wanted) + 1:
        return {name: str(name) for name in wanted}  # the target's column is still there
    raise InputError(
        f"Without a header, {path} needs the {len(wanted)} columns of the labelled rows in their order, "
        f"and it has {len(names)}. Add a header, or remove the other columns."
    )
