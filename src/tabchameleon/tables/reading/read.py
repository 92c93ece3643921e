"""The one reader of table files. docs/guide/files.md lists the forms that it takes.

What had to be guessed or left out is reported with `warnings.warn`; what cannot be told is an `InputError`.
"""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.columns import spell
from tabchameleon.tables.names import UNNAMED, Spellings, listed, positions, quoted
from tabchameleon.tables.numbers import MISSING, MISSING_AMONG_NUMBERS, DecimalMark, decimal_marks, may_hold
from tabchameleon.tables.reading import delimited
from tabchameleon.tables.reading.arff import arff_chunks, is_arff
from tabchameleon.tables.reading.footer import records
from tabchameleon.tables.reading.grid import Block, Grid, Layout
from tabchameleon.tables.reading.header import NUMBER_WITH_MORE
from tabchameleon.tables.reading.opening import head, open_bytes, text_blocks
from tabchameleon.tables.reading.parquet import parquet_chunks
from tabchameleon.tables.reading.request import Request
from tabchameleon.tables.reading.statistical import read_statistical, statistical_reader
from tabchameleon.tables.reading.text_columns import TextColumn
from tabchameleon.tables.reading.workbook import read_workbook
from tabchameleon.tables.schema import Coding, codings_of, noting_codings, noting_decimal_marks
from tabchameleon.tables.table import Table

Content: TypeAlias = pd.DataFrame | dict[str, TextColumn]
"""A typed file's rows as a frame, or any other's as columns whose types are still open."""


class MissingTargetError(InputError):
    """The file has no column of the target's name."""


class _Typed(NamedTuple):
    chunks: Iterator[pd.DataFrame]
    descriptions: dict[str, str]


def read_frame(
    path: Path | str, header: bool = True, *, verbatim: bool = False, encoding: str | None = None
) -> pd.DataFrame:
    """The whole file. Without a header, the columns are named "1", "2" and so on.

    With `verbatim`, a text file's cells stay text, none stands for missing, and no row is taken for a total
    or a note.
    """
    content = read_columns(Request(Path(path), header, encoding, verbatim=verbatim))[0]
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
    usable_columns: int | None = None,
) -> Table:
    """`target` is a column's name; without a header it is a position, from 1, or from -1 at the end.

    With no `target`, every label is missing. `numeric_target` says whether a text file's target holds
    quantities or classes; by default, numbers that seldom repeat are quantities.
    """
    expected = [] if target is None else [str(target)]
    request = Request(Path(path), header, encoding, expected, usable_columns=usable_columns)
    content, descriptions = read_columns(request)
    name = None if target is None else _target_column(list(content), str(target), header, path)
    labels = None if name is None else content.pop(name)
    if isinstance(labels, TextColumn):
        labels = labels.target(numeric_target).rename(name)
    elif labels is not None and (coding := codings_of(labels).get(str(name))):
        labels = _labelled_target(labels, coding, numeric_target, request)
    features = content if isinstance(content, pd.DataFrame) else _inferred(content, labels)
    if labels is None:
        labels = pd.Series(np.nan, features.index)
    if not len(labels):
        raise InputError(f"{path} has a header, but no rows. Export it again, with its rows.")
    if name is not None and labels.isna().all():
        raise InputError(f"{path} has no label in its column {name!r}. Give a file with labelled rows.")
    features = features.drop(columns=list(_margins(features, request)))
    return Table(features, labels, {name: text for name, text in descriptions.items() if name in features})


def _labelled_target(codes: pd.Series, coding: Coding, numeric: bool | None, request: Request) -> pd.Series:
    """Classes go by their value labels, if each has its own. A numeric target keeps its codes."""
    spelled, labels = codes.map(spell, na_action="ignore"), dict(coding.labels)
    present = [labels.get(code) for code in spelled.dropna().unique()]
    if not numeric and None not in present and len(set(present)) == len(present):
        return spelled.map(labels).astype("category")
    if (unanswered := spelled.isin(coding.missing)).any():
        found = listed([labels[code] for code in spelled[unanswered].unique()])
        request.warn(
            f"the target is labelled {found} in {unanswered.sum():,} rows, which count as unlabelled."
        )
    return codes.mask(unanswered)


def read_columns(request: Request) -> tuple[Content, dict[str, str]]:
    """The whole file, and what it says that its columns mean."""
    with _opened(request) as source:
        parts, rows = [], 0
        for part in records(source) if isinstance(source, Grid) else source.chunks:
            parts.append(part)
            rows += len(part.lines if isinstance(part, Block) else part)
            request.check_size(rows, len(part.columns))
    if not isinstance(source, Grid):
        return _joined(parts), source.descriptions
    _check_first_row(source.layout, parts[0])
    columns = _columns(source.layout, Block.joined(parts), decimal_marks(parts[0].columns))
    for column in columns.values():
        column.check_calculated()
        column.warn_of_thousands_points()
    # Separators at the end of each row make a column that has neither a name nor a value.
    unnamed = (
        [name for name in columns if name.startswith(UNNAMED)] if request.header else list(columns)[:0:-1]
    )
    for name in unnamed:
        if not pc.any(pc.not_equal(columns[name].cells, "")).as_py():
            del columns[name]
        elif not request.header:
            break
    return columns, {}


def read_chunks(request: Request) -> Iterator[Content]:
    """Some rows at a time, in bounded memory if the format allows. There is always at least one chunk."""
    with _opened(request) as source:
        if not isinstance(source, Grid):
            yield from source.chunks
            return
        blocks = records(source)
        first = next(blocks)
        _check_first_row(source.layout, first)
        marks = decimal_marks(first.columns)
        yield from (_columns(source.layout, block, marks) for block in itertools.chain([first], blocks))


@contextmanager
def _opened(request: Request) -> Iterator[Grid | _Typed]:
    def typed(chunks: Iterable[pd.DataFrame], descriptions: dict[str, str] | None = None) -> _Typed:
        if request.header:
            return _Typed(iter(chunks), descriptions or {})
        return _Typed(map(_by_position, chunks), {})

    with open_bytes(request.path) as stream:
        start = head(stream, 32)
        if start.startswith(b"PAR1\x15"):  # its first structure follows; a CSV may have a column PAR1
            yield typed(parquet_chunks(stream, request))
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            yield read_workbook(stream, request)
        elif reader := statistical_reader(start):
            frame, descriptions = read_statistical(stream, reader, request)
            yield typed([frame], descriptions)
        else:
            texts = text_blocks(stream, request, delimited.BLOCK_CHARACTERS)
            first = next(texts, "")
            texts = itertools.chain([first], texts)
            if is_arff(first):
                yield typed(arff_chunks(texts, request))
            else:
                yield delimited.read_delimited(texts, request)


def _by_position(frame: pd.DataFrame) -> pd.DataFrame:
    names, codings = dict(zip(frame, positions(frame.shape[1]), strict=True)), codings_of(frame)
    return noting_codings(frame.rename(columns=names), {names[name]: own for name, own in codings.items()})


def _inferred(columns: dict[str, TextColumn], labels: pd.Series | None = None) -> pd.DataFrame:
    index = None if columns or labels is None else labels.index  # a target alone still has its rows
    frame = pd.DataFrame({name: column.inferred() for name, column in columns.items()}, index)
    # 57% was read as 0.57, whatever unit the header names.
    shares = [
        name for name, column in columns.items() if frame[name].dtype == float and may_hold(column.cells, "%")
    ]
    noting_codings(frame, dict.fromkeys(shares, Coding(unit="dimensionless")))
    return noting_decimal_marks(frame, {name: column.mark for name, column in columns.items()})


def _margins(features: pd.DataFrame, request: Request) -> Iterator[str]:
    """The unnamed columns that are no predictors: the rows' names, and remarks beside a few rows."""
    for name in features.columns:
        if name == f"{UNNAMED}0" and features[name].is_unique:
            request.warn("the unnamed first column only names the rows, and is left out.")
            yield name
        elif name.startswith(UNNAMED) and 2 * features[name].count() < len(features):
            request.warn(f"column {name!r} has no name and is mostly empty, like remarks. It is left out.")
            yield name


def _check_first_row(layout: Layout, block: Block) -> None:
    """A first row with words where every other row has numbers may be part of a header, not a record."""
    if layout.request.verbatim or not layout.request.skip_subheaders:
        return
    odd, path = [], layout.request.path
    first = {cell.strip() for cells in block.columns for cell in cells[:1].to_pylist()} - MISSING
    if first and first <= MISSING_AMONG_NUMBERS:  # a dash stands for "no unit" too
        _warn_of_units(layout, block)
        return
    for name, cells in zip(layout.names, block.columns, strict=True):
        column = TextColumn(path, name, cells[:50], block.lines[:50], ".")
        numbers, is_text = column.parsed()
        if len(numbers) < 3 or not np.isnan(numbers[0]) or NUMBER_WITH_MORE.search(cells[0].as_py()):
            return
        if cells[0].as_py() not in MISSING and not is_text[1:].any() and not np.isnan(numbers).all():
            odd.append((column, is_text))
    if len(odd) > 1:
        fix = "Remove that row of units or names." if layout.header else "Leave out --no-header."
        for column, is_text in odd:
            if is_text[0]:
                raise InputError(f"{path}, {column.place(is_text)} stands above numbers. {fix}")
        _warn_of_units(layout, block)


def _warn_of_units(layout: Layout, block: Block) -> None:
    doubt = f"line {block.lines[0]} has no number, and counts as a record with missing values"
    layout.request.warn(f"{doubt}. If it is a row of units, remove it.")


def _columns(layout: Layout, block: Block, marks: list[DecimalMark]) -> dict[str, TextColumn]:
    parts = zip(layout.names, block.columns, marks, strict=True)
    path = layout.request.path
    return {name: TextColumn(path, name, cells, block.lines, mark) for name, cells, mark in parts}


def _joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat([chunk for chunk in chunks if len(chunk)] or chunks[:1], ignore_index=True)
    # Joining chunks whose categories differ loses the type.
    frame = frame.astype(dict.fromkeys(chunks[0].select_dtypes("category"), "category"))
    frame.attrs = chunks[0].attrs
    return frame


def _target_column(names: list[str], target: str, header: bool, path: Path | str) -> str:
    if header:
        if (name := Spellings(names).find(target)) is None:
            raise MissingTargetError(
                f"{path} has no column {quoted(target)}. {suggest(target, names)} "
                "If the file has no header, pass --no-header and give the target's position."
            )
        if (repeat := f"{name} (2)") in names:
            warnings.warn(f"{path}: {repeat!r} may be a copy of the target. If so, remove it.", stacklevel=2)
        return name
    places = {str(number): name for n, name in enumerate(names) for number in (n + 1, n - len(names))}
    if target not in places:
        raise InputError(
            f"Without a header the target is a position: 1 to {len(names)} in {path}, or -1 for the last. "
            f"It cannot be {quoted(target)}."
        )
    return places[target]
