"""The one reader of table files: CSV and its relatives, xlsx, Parquet and ARFF, packed or not.

What had to be guessed or left out is reported with `warnings.warn`; what cannot be told is an `InputError`.
"""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.names import UNNAMED, Spellings, positions
from tabchameleon.tables.numbers import MISSING, DecimalMark, decimal_marks
from tabchameleon.tables.reading.delimited import read_delimited
from tabchameleon.tables.reading.grid import Block, Grid, Layout
from tabchameleon.tables.reading.opening import as_text, head, open_bytes
from tabchameleon.tables.reading.text_columns import TextColumn
from tabchameleon.tables.reading.typed import arff_chunks, is_arff, parquet_chunks
from tabchameleon.tables.reading.workbook import read_workbook
from tabchameleon.tables.schema import noting_decimal_marks
from tabchameleon.tables.table import Table


def read_frame(
    path: Path | str, header: bool = True, *, verbatim: bool = False, encoding: str | None = None
) -> pd.DataFrame:
    """The whole file. Without a header, the columns are named "1", "2" and so on.

    With `verbatim`, a text file's cells stay text, and none stands for missing.
    """
    content = read_columns(Path(path), header, encoding)
    if isinstance(content, pd.DataFrame):
        return content
    if verbatim:
        return pd.DataFrame({name: column.verbatim() for name, column in content.items()})
    return _inferred(content)


def read_table(
    path: Path | str,
    target: str | int | None,
    header: bool = True,
    *,
    encoding: str | None = None,
    numeric_target: bool | None = None,
) -> Table:
    """`target` is a column's name; without a header it is a position, from 1, or from -1 at the end.

    With no `target`, every label is missing. `numeric_target` says whether a text file's target holds
    quantities or classes; by default, numbers that seldom repeat are quantities.
    """
    content = read_columns(Path(path), header, encoding)
    name = None if target is None else _target_column(list(content), str(target), header, path)
    labels = None if name is None else content.pop(name)
    if isinstance(labels, TextColumn):
        labels = labels.target(numeric_target).rename(name)
    features = content if isinstance(content, pd.DataFrame) else _inferred(content, labels)
    if labels is None:
        labels = pd.Series(np.nan, features.index)
    if not len(labels):
        raise InputError(f"{path} has a header, but no rows. Export it again, with its rows.")
    if name is not None and labels.isna().all():
        raise InputError(f"{path} has no label in its column {name!r}. Give a file with labelled rows.")
    row_names = f"{UNNAMED}0"
    if row_names in features and features[row_names].is_unique:
        warnings.warn(f"{path}: the unnamed first column only names the rows, and is left out.", stacklevel=2)
        features = features.drop(columns=row_names)
    return Table(features, labels)


def _inferred(columns: dict[str, TextColumn], labels: pd.Series | None = None) -> pd.DataFrame:
    index = None if labels is None else labels.index
    frame = pd.DataFrame({name: column.inferred() for name, column in columns.items()}, index)
    return noting_decimal_marks(frame, {name: column.mark for name, column in columns.items()})


def read_columns(
    path: Path, header: bool = True, encoding: str | None = None
) -> pd.DataFrame | dict[str, TextColumn]:
    """A typed file as a frame, or any other as columns whose types are still open."""
    with _opened(path, header, encoding) as source:
        if not isinstance(source, Grid):
            return _joined(list(source))
        blocks, marks = _blocks(source)
        columns = _columns(source.layout, Block.joined(list(blocks)), marks)
    for column in columns.values():
        column.warn_of_thousands_points()
    # Separators at the end of each row make a column that has neither a name nor a value.
    unnamed = [name for name in columns if name.startswith(UNNAMED)] if header else list(columns)[:0:-1]
    for name in unnamed:
        if not any(columns[name].cells.unique().to_pylist()):
            del columns[name]
        elif not header:
            break
    return columns


def read_chunks(
    path: Path, header: bool = True, encoding: str | None = None
) -> Iterator[pd.DataFrame | dict[str, TextColumn]]:
    """Like `read_columns`, some rows at a time, in bounded memory. There is always at least one chunk."""
    with _opened(path, header, encoding) as source:
        if not isinstance(source, Grid):
            yield from source
            return
        blocks, marks = _blocks(source)
        yield from (_columns(source.layout, block, marks) for block in blocks)


@contextmanager
def _opened(path: Path, header: bool, encoding: str | None) -> Iterator[Grid | Iterator[pd.DataFrame]]:
    def named(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return chunks if header else (chunk.set_axis(positions(chunk.shape[1]), axis=1) for chunk in chunks)

    with open_bytes(path) as stream:
        start = head(stream, 8)
        if start.startswith(b"PAR1\x15"):  # its first structure follows; a CSV may have a column PAR1
            yield named(parquet_chunks(stream, path))
        elif start.startswith(b"PK\x03\x04"):
            yield read_workbook(stream, path, header)
        elif start.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"{path} is an old (xls) or encrypted workbook. Save it as plain xlsx or CSV.")
        elif is_arff(text := as_text(stream, path, encoding)):
            yield named(arff_chunks(text, path))
        else:
            yield read_delimited(text, path, header)


def _blocks(grid: Grid) -> tuple[Iterator[Block], list[DecimalMark]]:
    """At least one block, and each column's decimal mark, which the first block decides for all."""
    first = next(grid.blocks, None) or grid.layout.block_of_rows([])
    marks = decimal_marks(first.columns)
    top = Block([column[:50] for column in first.columns], first.lines[:50])
    _check_first_row(grid.layout, _columns(grid.layout, top, ["."] * len(marks)).values())
    return itertools.chain([first], grid.blocks), marks


def _check_first_row(layout: Layout, columns: Iterable[TextColumn]) -> None:
    """A first row with words where every other row has numbers is part of a header, not a record."""
    odd = []
    for column in columns:
        numbers, is_text = column.parsed()
        if len(numbers) < 3 or not np.isnan(numbers[0]):
            return
        if column.cells[0].as_py() not in MISSING and not is_text[1:].any() and not np.isnan(numbers).all():
            odd.append((column, is_text))
    if len(odd) > 1:
        fix = "Remove that row of units or names." if layout.header else "Leave out --no-header."
        for column, is_text in odd:
            if is_text[0]:
                raise InputError(f"{layout.path}, {column.place(is_text)} stands above numbers. {fix}")
        doubt = f"line {column.lines[0]} has no number, and counts as a record with missing values"
        warnings.warn(f"{layout.path}, {doubt}. If it is a row of units, remove it.", stacklevel=2)


def _columns(layout: Layout, block: Block, marks: list[DecimalMark]) -> dict[str, TextColumn]:
    parts = zip(layout.names, block.columns, marks, strict=True)
    return {name: TextColumn(layout.path, name, cells, block.lines, mark) for name, cells, mark in parts}


def _joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat([chunk for chunk in chunks if len(chunk)] or chunks[:1], ignore_index=True)
    # Joining chunks whose categories differ loses the type.
    return frame.astype(dict.fromkeys(chunks[0].select_dtypes("category"), "category"))


def _target_column(names: list[str], target: str, header: bool, path: Path | str) -> str:
    if header:
        if (name := Spellings(names).find(target)) is None:
            raise InputError(
                f"{path} has no column {target!r}. {suggest(target, names)} "
                "If the file has no header, pass --no-header and give the target's position."
            )
        if (repeat := f"{name} (2)") in names:
            warnings.warn(f"{path}: {repeat!r} may be a copy of the target. If so, remove it.", stacklevel=2)
        return name
    places = {str(number): name for n, name in enumerate(names) for number in (n + 1, n - len(names))}
    if target not in places:
        raise InputError(
            f"Without a header the target is a position: 1 to {len(names)} in {path}, or -1 for the last. "
            f"It cannot be {target!r}."
        )
    return places[target]
