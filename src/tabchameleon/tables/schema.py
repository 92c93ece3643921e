"""A table's columns, decided once: files, frames and studies all pass through `Schema`."""

import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import OWN_NUMBER, OWN_TEXT, Column, describe
from tabchameleon.tables.names import Name, as_text, distinct, find_names, listed, quoted
from tabchameleon.tables.numbers import DecimalMark

MAX_COLUMNS = 2000
BLOCK_CELLS = 2_000_000
_DECIMAL_MARKS = "tabchameleon.decimal_marks"


def noting_decimal_marks(frame: pd.DataFrame, marks: Mapping[str, DecimalMark]) -> pd.DataFrame:
    """The frame, carrying to `Schema.infer` how its file wrote each column's numbers."""
    if known := {name: mark for name, mark in marks.items() if mark}:
        # As one string, because pandas copies `attrs` deeply for every column that is taken out.
        frame.attrs[_DECIMAL_MARKS] = json.dumps(known)
    return frame


@dataclass(frozen=True)
class RawTable:
    """A frame or an array, taken apart into columns."""

    names: list[Name]
    vectors: list[Array]
    categorical: list[bool]  # declared so by the dtype
    labelled: bool  # whether `names` are a frame's labels rather than positions
    rows: int
    decimal_marks: Mapping[Name, DecimalMark] = field(default_factory=dict)
    identifiers: Mapping[Name, Column] = field(default_factory=dict)
    """Columns that were known for identifiers before `stack` made their values repeat."""

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, pd.DataFrame):
            series = [column for _, column in X.items()]
            declared = [isinstance(column.dtype, pd.CategoricalDtype) for column in series]
            names = distinct(
                [int(name) if isinstance(name, Integral) else as_text(name) for name in X.columns]
            )
            marks = json.loads(X.attrs.get(_DECIMAL_MARKS, "{}"))
            return cls(names, [_vector(column) for column in series], declared, True, len(X), marks)
        if hasattr(X, "to_pandas"):  # Arrow and Polars tables
            return cls.of(X.to_pandas())
        # Imported here, so that reading a file does not wait for them.
        from scipy import sparse
        from sklearn.utils.validation import check_array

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

    @classmethod
    def infer(cls, table: RawTable) -> Self:
        if not 0 < len(table.names) <= MAX_COLUMNS:
            raise InputError(
                f"A table needs from 1 to {MAX_COLUMNS:,} columns besides its target, and this one has "
                f"{len(table.names):,}. Select the columns that matter."
            )
        marks = [table.decimal_marks.get(name, "") for name in table.names]
        described = map(describe, table.names, table.vectors, table.categorical, marks)
        columns = tuple(table.identifiers.get(column.name, column) for column in described)
        return cls(columns, tuple(i for i, column in enumerate(columns) if not column.left_out))

    @property
    def features(self) -> list[Column]:
        return [self.columns[position] for position in self.used]

    def notes(self) -> list[str]:
        return [f"Column {quoted(c.name)} was left out: {c.left_out}." for c in self.columns if c.left_out]

    def select(self, table: RawTable, estimator: str = "ChameleonClassifier") -> dict[int, Array]:
        """The cells of each column that was seen at fit, by its position then. Frames are read by name."""
        vectors = dict(zip(table.names, table.vectors, strict=True))
        expected = [column.name for column in self.columns]
        found = find_names(expected, table.names)
        named_then, named_now = (any(isinstance(n, str) for n in names) for names in (expected, table.names))
        if table.labelled and ((named_then and named_now) or len(found) == len(expected)):
            if missing := [c.name for c in self.columns if c.name not in found and not c.left_out]:
                added = [name for name in table.names if name not in found.values()]
                raise InputError(
                    f"The rows lack columns that the model was fitted with: {listed(missing)}. "
                    + (f"They have these instead: {listed(added)}. " if added else "")
                    + "Rename or add them; a column may be empty."
                )
            return {position: vectors[found[name]] for position, name in enumerate(expected) if name in found}
        if len(table.names) != len(expected):
            raise InputError(
                f"X has {len(table.names)} features, but {estimator} is expecting {len(expected)} "
                "features as input. Without names, columns must be those of fit, in the same order."
            )
        return dict(enumerate(table.vectors))

    def encode_in_blocks(
        self, table: RawTable, warn: bool = True, estimator: str = "ChameleonClassifier"
    ) -> Iterator[Array]:
        """float64 [rows, used columns], NaN for missing; in blocks, so a large table is never copied."""
        vectors, size = self.select(table, estimator), BLOCK_CELLS // max(len(self.used), 32)
        strangers: dict[int, set[str]] = {}
        for start in range(0, max(table.rows, 1), size):
            values = np.empty((len(self.used), min(size, table.rows - start)))
            for index, position in enumerate(self.used):
                values[index], unknown = self.columns[position].encode(
                    vectors[position][start : start + size]
                )
                if unknown:
                    strangers.setdefault(position, set()).update(unknown)
            yield values.T
        if strangers and warn:
            found = (
                f"{listed(sorted(words), 3)} in column {quoted(self.columns[p].name)}"
                for p, words in sorted(strangers.items())
            )
            warnings.warn(f"Values not seen at fit count as missing: {'; '.join(found)}.", stacklevel=4)


def _vector(series: pd.Series) -> Array:
    vector: Array
    if isinstance(series.dtype, np.dtype):
        vector = series.to_numpy()
    elif pd.api.types.is_numeric_dtype(series.dtype) and not pd.api.types.is_bool_dtype(series.dtype):
        vector = series.to_numpy(np.float64, na_value=np.nan)
    else:
        vector = series.to_numpy(object)
    return vector


def stack(table: RawTable, more: RawTable) -> RawTable:
    """The rows of both, under the columns of the first."""
    found = Schema(tuple(Column(name) for name in table.names), ()).select(more)
    vectors, identifiers = [], {}
    for position, (name, vector) in enumerate(zip(table.names, table.vectors, strict=True)):
        parts = [vector, found[position]]
        # The labelled rows are often among the unlabelled ones too, or each file numbers its rows from 1.
        if all(pd.Series(part).dropna().is_unique for part in sorted(parts, key=len)):
            column = describe(name, max(parts, key=len), table.categorical[position])
            if column.left_out in (OWN_NUMBER, OWN_TEXT):
                identifiers[name] = column
        alike = all(part.dtype.kind in "fiu" for part in parts) or parts[0].dtype == parts[1].dtype
        vectors.append(np.concatenate(parts if alike else [part.astype(object) for part in parts]))
    return replace(table, vectors=vectors, rows=table.rows + more.rows, identifiers=identifiers)
