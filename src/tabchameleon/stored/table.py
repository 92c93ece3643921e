"""The rows that a model is given, from a frame or an array."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.declared import from_plain, to_plain
from tabchameleon.stored.operators.cells import Column, spell
from tabchameleon.stored.operators.encoder import NamedCells
from tabchameleon.stored.operators.names import Name, as_text, distinct, folded
from tabchameleon.stored.operators.numbers import DecimalMark

_DECIMAL_MARKS, _CODINGS = "tabchameleon.decimal_marks", "tabchameleon.codings"


@dataclass(frozen=True)
class Coding:
    """What a file, a data type or a map declares about a column. Values are spelled as by `spell`."""

    labels: tuple[tuple[str, str], ...] = ()  # a code, and its value label
    order: tuple[str, ...] = ()  # the categories from least to most
    missing: tuple[str, ...] = ()  # the codes whose label says that there is no answer
    unit: str | None = None  # None leaves it to the column's name and description, and "" is unknown
    holds: Literal["", "categories", "dates"] = ""  # where numbers are no quantity

    @property
    def tells_apart(self) -> bool:
        """Whether there are value labels, and each means one code and could not be taken for another."""
        codes = {folded(spell(label)): code for code, label in self.labels}
        is_plain = all(label == code or not re.fullmatch(r"-?[\d.]+", label) for label, code in codes.items())
        others = any(folded(code) in codes and codes[folded(code)] != code for code, _ in self.labels)
        return bool(codes) and len(codes) == len(self.labels) and is_plain and not others


def noting_codings(frame: pd.DataFrame, codings: Mapping[str, Coding]) -> pd.DataFrame:
    """The frame, carrying to `RawTable.of` what its file declares."""
    if codings:
        frame.attrs[_CODINGS] = json.dumps(to_plain(codings))
    return frame


def codings_of(frame: pd.DataFrame | pd.Series) -> dict[Name, Coding]:
    return {name: from_plain(Coding, own) for name, own in json.loads(frame.attrs.get(_CODINGS, "[]"))}


def noting_decimal_marks(frame: pd.DataFrame, marks: Mapping[str, DecimalMark]) -> pd.DataFrame:
    """The frame, carrying to `Schema.infer` how its file wrote each column's numbers."""
    if known := {name: mark for name, mark in marks.items() if mark}:
        # As one string, because pandas copies `attrs` deeply for every column that is taken out.
        frame.attrs[_DECIMAL_MARKS] = json.dumps(known)
    return frame


@dataclass(frozen=True)
class RawTable(NamedCells):
    """The cells of a frame or an array, with what else it tells about its columns."""

    categorical: list[bool]  # declared so by the dtype
    decimal_marks: Mapping[Name, DecimalMark] = field(default_factory=dict)
    identifiers: Mapping[Name, Column] = field(default_factory=dict)
    """Columns that were known for identifiers before `stack` made their values repeat."""
    codings: Mapping[Name, Coding] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, pd.DataFrame):
            series = [column for _, column in X.items()]
            declared = [isinstance(column.dtype, pd.CategoricalDtype) for column in series]
            names = distinct(
                [int(name) if isinstance(name, Integral) else as_text(name) for name in X.columns]
            )
            marks = json.loads(X.attrs.get(_DECIMAL_MARKS, "{}"))
            codings = codings_of(X)
            for name, column, is_declared in zip(names, series, declared, strict=True):
                if is_declared and column.dtype.ordered:
                    codings[name] = Coding(order=tuple(map(spell, column.dtype.categories)))
            return cls(names, list(map(_vector, series)), True, len(X), declared, marks, codings=codings)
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
        return cls(list(range(X.shape[1])), list(X.T), False, len(X), [False] * X.shape[1])


def _vector(series: pd.Series) -> Array:
    vector: Array
    if isinstance(series.dtype, np.dtype):
        vector = series.to_numpy()
    elif pd.api.types.is_numeric_dtype(series.dtype) and not pd.api.types.is_bool_dtype(series.dtype):
        vector = series.to_numpy(np.float64, na_value=np.nan)
    else:
        vector = series.to_numpy(object)
    return vector
