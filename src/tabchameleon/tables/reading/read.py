"""The one reader of table files: CSV and its relatives, xlsx, Parquet and ARFF, packed or not.

What had to be guessed or left out is reported with `warnings.warn`; what cannot be told is an `InputError`.
"""

import itertools
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.names import UNNAMED, Spellings, positions
from tabchameleon.tables.reading.delimited import read_delimited
from tabchameleon.tables.reading.grid import Block, Grid, Layout
from tabchameleon.tables.reading.numbers import MISSING, DecimalMark, decimal_marks
from tabchameleon.tables.reading.opening import as_text, head, open_bytes
from tabchameleon.tables.reading.text_columns import TextColumn
from tabchameleon.tables.reading.typed import arff_chunks, is_arff, parquet_chunks
from tabchameleon.tables.reading.workbook import read_workbook
from tabchameleon.tables.table import Table

Choose = Callable[[list[str]], tuple[Collection[str], Collection[str]]]
"""Given a file's column names, picks those to read as numbers and those to read as categories."""


def read_frame(path: Path | str, header: bool = True, *, verbatim: bool = False) -> pd.DataFrame:
    """The whole file. Without a header, the columns are named "1", "2" and so on.

    With `verbatim`, a text file's cells stay text, and none stands for missing.
    """
    content = read_columns(Path(path), header)
    if isinstance(content, pd.DataFrame):
        return content
    return pd.DataFrame({name: c.verbatim() if verbatim else c.inferred() for name, c in content.items()})


def read_table(path: Path | str, target: str | int, header: bool = True) -> Table:
    """`target` is a column's name; without a header it is a position, from 1, or from -1 at the end."""
    content = read_columns(Path(path), header)
    name = _target_column(list(content), str(target), header, path)
    if isinstance(content, pd.DataFrame):
        features, labels = content.drop(columns=name), content[name]
    else:
        labels = content.pop(name).labels().rename(name)
        features = pd.DataFrame({name: column.inferred() for name, column in content.items()}, labels.index)
    if labels.isna().all():
        cause = f"no label in its column {name!r}" if len(labels) else "a header, but no rows"
        raise InputError(f"{path} has {cause}. Give a file with labelled rows.")
    row_names = f"{UNNAMED}0"
    if row_names in features and features[row_names].is_unique:
        warnings.warn(f"{path}: the unnamed first column only names the rows, and is left out.", stacklevel=2)
        features = features.drop(columns=row_names)
    return Table(features, labels)


def read_columns(path: Path, header: bool = True) -> pd.DataFrame | dict[str, TextColumn]:
    """A typed file as a frame, or any other as columns whose types are still open."""
    with _opened(path, header) as source:
        if not isinstance(source, Grid):
            return _joined(list(source))
        blocks, marks = _blocks(source)
        columns = _columns(source.layout, Block.joined(list(blocks)), marks)
    # Separators at the end of each row make a column that has neither a name nor a value.
    unnamed = [name for name in columns if name.startswith(UNNAMED)] if header else list(columns)[:0:-1]
    for name in unnamed:
        if not any(columns[name].cells.unique().to_pylist()):
            del columns[name]
        elif not header:
            break
    return columns


def read_chunks(path: Path | str, choose: Choose, header: bool = True) -> Iterator[pd.DataFrame]:
    """The chosen columns, some rows at a time, in bounded memory. There is always at least one chunk.

    The caller fixes each column's type, so that a cell is read alike whichever rows are around it.
    """
    with _opened(Path(path), header) as source:
        if not isinstance(source, Grid):
            first = next(source)
            numeric, categorical = choose(list(first.columns))
            yield from (chunk[[*numeric, *categorical]] for chunk in itertools.chain([first], source))
            return
        blocks, marks = _blocks(source)
        numeric, categorical = choose(source.layout.names)
        reported = set()
        for block in blocks:
            columns = _columns(source.layout, block, marks)
            chunk = {}
            for name in numeric:
                chunk[name], is_text = columns[name].parsed()
                if is_text.any() and name not in reported:
                    reported.add(name)
                    columns[name].warn_of_strays(is_text)
            chunk |= {name: columns[name].words() for name in categorical}
            yield pd.DataFrame(chunk, pd.RangeIndex(len(block.lines)))


@contextmanager
def _opened(path: Path, header: bool) -> Iterator[Grid | Iterator[pd.DataFrame]]:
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
        elif is_arff(text := as_text(stream, path)):
            yield named(arff_chunks(text, path))
        else:
            yield read_delimited(text, path, header)


def _blocks(grid: Grid) -> tuple[Iterator[Block], list[DecimalMark]]:
    """At least one block, and each column's decimal mark, which the first block decides for all."""
    first = next(grid.blocks, None) or grid.layout.block_of_rows([])
    marks = decimal_marks(first.columns)
    for column in _columns(grid.layout, first, marks).values():
        column.warn_of_thousands_points()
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
