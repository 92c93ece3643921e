"""A table as the matrix of numbers that episodes are drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array, Record
from tabchameleon.tables.table import Table

Encoding = Literal["one_hot", "codes"]
MAX_CATEGORIES = 200


@dataclass(frozen=True)
class Dataset:
    values: Array  # float32 [rows, features]; NaN is missing
    labels: Array  # int32 [rows], positions in `classes`
    sites: Array  # int32 [rows], which of several stacked tables a row is from
    categorical: Array  # bool [features], true where the values are codes of categories
    features: tuple[str, ...]
    classes: tuple[str, ...]

    def take(self, rows: Array, columns: Array) -> Self:
        return replace(
            self,
            values=np.ascontiguousarray(self.values[np.ix_(rows, columns)]),
            labels=self.labels[rows],
            sites=self.sites[rows],
            categorical=self.categorical[columns],
            features=tuple(self.features[column] for column in columns),
        )

    def to_record(self) -> Record:
        arrays = {name: getattr(self, name) for name in ("values", "labels", "sites", "categorical")}
        return Record({"features": list(self.features), "classes": list(self.classes)}, arrays)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        meta = record.meta
        return cls(**record.arrays, features=tuple(meta["features"]), classes=tuple(meta["classes"]))


def encode(tables: Sequence[Table], encoding: Encoding = "one_hot", min_max: bool = False) -> Dataset:
    """Stacks the tables by column name, and turns their categories into numbers.

    With `one_hot` each indicator is a feature, as in the paper. With `codes` a category is its own number
    if it is spelled as one, and otherwise its rank. Categories and classes are sorted, so the result does
    not depend on the file format. Rows without a label are left out.
    """
    frame = pd.concat([table.features for table in tables], ignore_index=True)
    target = pd.concat([table.target.astype(object) for table in tables], ignore_index=True)
    sites = np.repeat(np.arange(len(tables), dtype=np.int32), [len(table.target) for table in tables])
    columns = [column for name, series in frame.items() for column in _columns(str(name), series, encoding)]
    if not columns:
        raise InputError("The table has no column besides its target.")
    names, vectors, categorical = zip(*columns, strict=True)
    with np.errstate(over="ignore"):
        values = np.stack(vectors, axis=1).astype(np.float32)
    values[np.isinf(values)] = np.nan
    if min_max:
        values = np.nan_to_num(values)
        span = np.ptp(values, axis=0)
        values = (values - values.min(axis=0)) / np.where(span > 0, span, np.float32(1))
    labels, classes = _levels(target)
    dataset = Dataset(values, labels, sites, np.array(categorical) & (not min_max), names, tuple(classes))
    return dataset.take(np.flatnonzero(labels >= 0), np.arange(len(names)))


def _columns(name: str, series: pd.Series, encoding: Encoding) -> list[tuple[str, Array, bool]]:
    if pd.api.types.is_numeric_dtype(series) and not pd.api.types.is_bool_dtype(series):
        return [(name, series.to_numpy(np.float64, na_value=np.nan), False)]
    codes, levels = _levels(series)
    if len(levels) > MAX_CATEGORIES:
        raise InputError(
            f"A column may have at most {MAX_CATEGORIES} categories, and {name!r} has {len(levels)}. "
            "If it is an identifier, a date or free text, remove it."
        )
    if encoding == "one_hot":
        return [(f"{name}={level}", codes == code, False) for code, level in enumerate(levels)]
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(np.float64)
    if np.isnan(numbers).any():
        numbers = np.arange(len(levels), dtype=np.float64)
    return [(name, np.append(numbers, np.nan)[codes], True)]


def _levels(series: pd.Series) -> tuple[Array, list[str]]:
    """Each value's position among the sorted distinct values (-1 if missing), and those values as text."""
    codes, distinct = pd.factorize(series.astype(object))
    spelled = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in distinct]
    levels = sorted(set(spelled))
    position = {level: index for index, level in enumerate(levels)}
    return np.array([*(position[text] for text in spelled), -1], np.int32)[codes], levels
