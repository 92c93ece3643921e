"""A user's table and labels as matrices of numbers, in an order that does not depend on theirs."""

import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.columns import Column, Name, describe, spell

MAX_COLUMNS = 2000
MAX_CLASSES = 200
BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Cells:
    """A frame or an array, taken apart into columns."""

    names: list[Name]
    vectors: list[Array]
    categorical: list[bool]  # declared so by the dtype
    labelled: bool  # whether `names` are a frame's labels rather than positions
    rows: int

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, pd.DataFrame):
            series = [column for _, column in X.items()]
            declared = [isinstance(column.dtype, pd.CategoricalDtype) for column in series]
            return cls(
                _distinct(list(X.columns)), [_vector(column) for column in series], declared, True, len(X)
            )
        if hasattr(X, "to_pandas"):  # Arrow and Polars tables
            return cls.of(X.to_pandas())
        if sparse.issparse(X):
            raise InputError("X is a sparse matrix, and dense data is required. Pass X.toarray().")
        if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu"):
            if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
                X = np.array(X, dtype=object)  # or NumPy would turn the numbers into text
            try:
                X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
            except ValueError as error:
                raise InputError(str(error)) from error
        return cls(list(range(X.shape[1])), list(X.T), [False] * X.shape[1], False, len(X))


@dataclass(frozen=True)
class Schema:
    """The columns seen at fit, in the user's order."""

    columns: tuple[Column, ...]
    used: tuple[int, ...]
    """Positions in `columns` of the columns of the encoded matrix."""

    @property
    def features(self) -> list[Column]:
        return [self.columns[position] for position in self.used]

    def notes(self) -> list[str]:
        return [f"Column {c.name!r} was left out: {c.left_out}." for c in self.columns if c.left_out]

    def select(self, cells: Cells) -> dict[int, Array]:
        """The cells of each column that was seen at fit, by its position then. Frames are read by name."""
        found = dict(zip(cells.names, cells.vectors, strict=True))
        expected = [column.name for column in self.columns]
        named_then, named_now = (any(isinstance(n, str) for n in names) for names in (expected, cells.names))
        if cells.labelled and ((named_then and named_now) or found.keys() >= set(expected)):
            if missing := [c.name for c in self.columns if c.name not in found and not c.left_out]:
                added = [name for name in cells.names if name not in expected]
                raise InputError(
                    f"The rows lack columns that the model was fitted with: {_listed(missing)}. "
                    + (f"They have these instead: {_listed(added)}. " if added else "")
                    + "Rename or add them; a column may be empty."
                )
            return {position: found[name] for position, name in enumerate(expected) if name in found}
        if len(cells.names) != len(expected):
            raise InputError(
                f"X has {len(cells.names)} features, but ChameleonClassifier is expecting {len(expected)} "
                "features as input. Without names, columns must be those of fit, in the same order."
            )
        return dict(enumerate(cells.vectors))

    def encode_in_blocks(self, cells: Cells, warn: bool = True) -> Iterator[Array]:
        """float64 [rows, used columns], NaN for missing; in blocks, so a large table is never copied."""
        vectors, size = self.select(cells), BLOCK_CELLS // max(len(self.used), 32)
        strangers: dict[int, set[str]] = {}
        for start in range(0, max(cells.rows, 1), size):
            values = np.empty((len(self.used), min(size, cells.rows - start)))
            for index, position in enumerate(self.used):
                values[index], unknown = self.columns[position].encode(
                    vectors[position][start : start + size]
                )
                if unknown:
                    strangers.setdefault(position, set()).update(unknown)
            yield values.T
        if strangers and warn:
            found = (
                f"{_listed(sorted(words), 3)} in column {self.columns[p].name!r}"
                for p, words in sorted(strangers.items())
            )
            warnings.warn(f"Values not seen at fit count as missing: {'; '.join(found)}.", stacklevel=4)


@dataclass(frozen=True)
class Sample:
    """A labelled table. Rows and columns are sorted by a hash of their content, so in effect shuffled."""

    schema: Schema
    values: Array  # [rows, features]
    labels: Array  # [rows], positions in `classes`
    classes: Array
    unlabelled: Array  # [other rows, features]

    @classmethod
    def of(cls, X: Any, y: Any, X_unlabelled: Any = None) -> Self:
        cells = Cells.of(X)
        if not 0 < len(cells.names) <= MAX_COLUMNS:
            raise InputError(
                f"A table needs from 1 to {MAX_COLUMNS:,} columns besides its target, and this one has "
                f"{len(cells.names):,}. Select the columns that matter."
            )
        classes, labels = _encode_labels(y, cells.rows)
        if X_unlabelled is not None:
            cells = _stack(cells, Cells.of(X_unlabelled))
        columns = tuple(map(describe, cells.names, cells.vectors, cells.categorical))
        used = [position for position, column in enumerate(columns) if not column.left_out]
        values = np.vstack(list(Schema(columns, tuple(used)).encode_in_blocks(cells, warn=False)))
        labels = np.append(labels, np.full(cells.rows - len(labels), -1))
        rows, order = _content_order(values, labels, [columns[position] for position in used])
        values, labels = values[np.ix_(rows, order)], labels[rows]
        schema = Schema(columns, tuple(used[index] for index in order))
        return cls(schema, values[labels >= 0], labels[labels >= 0], classes, values[labels < 0])


def balanced_weights(labels: Array, within: Array | None = None) -> Array:
    """Row weights with a mean of 1 that give every class the same total, shared out as `within` is."""
    weights: Array = (1 if within is None else within) / np.bincount(labels, within)[labels]
    return weights / float(weights.mean())


def turns(labels: Array) -> Array:
    """For each row, how many rows of its class come before it."""
    order = np.argsort(labels, kind="stable")
    turn = np.empty(len(labels), np.int64)
    turn[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return turn


def even_subset(labels: Array, size: int) -> Array:
    """At most `size` rows, taken from the classes in turn."""
    return np.sort(np.argsort(turns(labels), kind="stable")[:size])


def _encode_labels(y: Any, rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them: -1 if its label is missing."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series | pd.Categorical | pd.Index):
        y = y.to_numpy() if isinstance(y.dtype, np.dtype) else y.to_numpy(object)
    elif isinstance(y, list) and pd.isna(y).any():
        y = np.array(y, dtype=object)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise InputError(f"X has {rows} rows and y has {len(y)} labels. Give one label for each row.")
    present = ~pd.isna(y)
    known = y[present]
    if known.dtype == object and not all(isinstance(label, str) for label in pd.unique(known)):
        known = np.array(known.tolist())  # numbers or booleans; a mixture with text becomes text
    if known.dtype.kind == "f" and not (np.isfinite(known).all() and (known == known.round()).all()):
        raise InputError("Unknown label type: continuous. The target must hold classes; bin it first.")
    classes, codes = np.unique(known, return_inverse=True)
    if len(classes) < 2:
        found = f"one class, {classes.tolist()[0]!r}" if len(classes) else "no labelled row"
        raise InputError(f"The target has {found}. Label rows of at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Check that it is the right column, or merge rare classes."
        )
    labels = np.full(rows, -1)
    labels[present] = codes
    return classes, labels


def _vector(series: pd.Series) -> Array:
    vector: Array
    if isinstance(series.dtype, np.dtype):
        vector = series.to_numpy()
    elif pd.api.types.is_numeric_dtype(series.dtype) and not pd.api.types.is_bool_dtype(series.dtype):
        vector = series.to_numpy(np.float64, na_value=np.nan)
    else:
        vector = series.to_numpy(object)
    return vector


def _distinct(labels: list[Any]) -> list[Name]:
    """Repeats are told apart by their order: a, a (2), a (3)."""
    originals: list[Name] = [int(label) if isinstance(label, Integral) else str(label) for label in labels]
    names: dict[Name, None] = {}
    for original in originals:
        name, count = original, 1
        while name in names or (count > 1 and name in originals):
            count += 1
            name = f"{original} ({count})"
        names[name] = None
    return list(names)


def _stack(cells: Cells, more: Cells) -> Cells:
    found = Schema(tuple(Column(name) for name in cells.names), ()).select(more)
    vectors = []
    for position, vector in enumerate(cells.vectors):
        parts = [vector, found[position]]
        alike = all(part.dtype.kind in "fiu" for part in parts) or parts[0].dtype == parts[1].dtype
        vectors.append(np.concatenate(parts if alike else [part.astype(object) for part in parts]))
    return Cells(cells.names, vectors, cells.categorical, cells.labelled, cells.rows + more.rows)


def _content_order(values: Array, labels: Array, columns: list[Column]) -> tuple[Array, Array]:
    """Orders of the rows and of the columns that are the same however the table was shuffled."""
    cells = _scramble((np.nan_to_num(values, nan=np.pi) + 0.0).view(np.uint64))
    row_keys = _scramble((labels + 2).astype(np.uint64))
    spellings = [repr(("", column.levels)) for column in columns]
    column_keys = np.array([zlib.crc32(text.encode()) for text in spellings], np.uint64)
    for _ in range(2):  # the second round tells apart columns that hold the same values in different rows
        column_keys += _scramble(cells + row_keys[:, None]).sum(axis=0)
        row_keys += _scramble(cells + column_keys).sum(axis=1)
    # Names only break ties, so that respelling a header does not change the random draws.
    names = np.array([column.name if isinstance(column.name, str) else "" for column in columns])
    return np.argsort(row_keys, kind="stable"), np.lexsort((names, column_keys))


def _scramble(keys: Array) -> Array:
    mixed: Array = keys ^ (keys >> np.uint64(31))
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed


def _listed(items: Sequence[Name], most: int = 20) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + rest


def spell_classes(classes: Array) -> list[str]:
    """Labels as text. Text stays as it is, so that distinct labels stay distinct."""
    return [label if isinstance(label, str) else spell(label) for label in classes.tolist()]
