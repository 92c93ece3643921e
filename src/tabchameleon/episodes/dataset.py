"""A table as the matrix of numbers that episodes are drawn from."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array, Record
from tabchameleon.tables.columns import Column, categorical, describe, spell_cells, spell_label
from tabchameleon.tables.names import Name, as_text, distinct, find_names, quoted
from tabchameleon.tables.schema import RawTable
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


def encode(
    tables: Sequence[Table],
    encoding: Encoding = "one_hot",
    min_max: bool = False,
    *,
    coded_like: Sequence[Table] = (),
) -> Dataset:
    """Stacks the tables by column name, and turns their categories into numbers.

    With `one_hot` each indicator is a feature, as in the paper. With `codes` a category is its own number
    if it is spelled as one, and otherwise its rank; one that the tables `coded_like` also have gets their
    code. Categories and classes are sorted, so the result does not depend on the file format. Rows without
    a label are left out.
    """
    table = _stacked(tables)
    target = pd.concat([table.target.astype(object) for table in tables], ignore_index=True)
    sites = np.repeat(np.arange(len(tables), dtype=np.int32), [len(table.target) for table in tables])
    known = _categories_by_name(_stacked(coded_like), table.names) if coded_like else {}
    columns = [
        feature
        for name, cells in zip(table.names, table.vectors, strict=True)
        for feature in _features(str(name), cells, encoding, known.get(name))
    ]
    if not columns:
        raise InputError("The table has no column besides its target.")
    names, vectors, coded = zip(*columns, strict=True)
    with np.errstate(over="ignore"):
        values = np.stack(vectors, axis=1).astype(np.float32)
    values[np.isinf(values)] = np.nan
    if min_max:
        values = np.nan_to_num(values)
        span = np.ptp(values, axis=0)
        values = (values - values.min(axis=0)) / np.where(span > 0, span, np.float32(1))
    positions, classes = spell_cells(target.to_numpy(), spell_label)
    labels = positions.astype(np.int32)
    dataset = Dataset(values, labels, sites, np.array(coded) & (not min_max), names, tuple(classes))
    return dataset.take(np.flatnonzero(labels >= 0), np.arange(len(names)))


def _stacked(tables: Sequence[Table]) -> RawTable:
    """A column takes the name that the first table with it gives it."""
    names: list[Name] = []
    frames = []
    for table in tables:
        own = distinct([as_text(name) for name in table.features.columns])
        earlier = {mine: theirs for theirs, mine in find_names(names, own).items()}
        frames.append(table.features.set_axis([earlier.get(name, name) for name in own], axis=1))
        names += [name for name in own if name not in earlier]
    return RawTable.of(pd.concat(frames, ignore_index=True))


def _categories_by_name(table: RawTable, names: Sequence[Name]) -> dict[Name, Column]:
    vectors = dict(zip(table.names, table.vectors, strict=True))
    return {
        name: categorical(name, spell_cells(vectors[found])[1])
        for name, found in find_names(names, table.names).items()
        if vectors[found].dtype.kind not in "fiu"
    }


def _features(
    name: str, cells: Array, encoding: Encoding, known: Column | None
) -> list[tuple[str, Array, bool]]:
    """Each feature's name and values, and whether those are codes.

    Unlike the estimator, a study keeps a constant column: the paper counts it among the features.
    """
    if cells.dtype.kind in "fiu":
        return [(name, cells.astype(np.float64), False)]
    column = categorical(name, spell_cells(cells)[1])
    if len(column.levels) > MAX_CATEGORIES:
        if reason := describe(name, cells, declared_categorical=True).left_out:
            warnings.warn(f"Column {quoted(name)} was left out: {reason}.", stacklevel=2)
            return []
        if encoding == "one_hot":
            raise InputError(
                f"One-hot encoding takes at most {MAX_CATEGORIES} categories, and {quoted(name)} has "
                f"{len(column.levels)}. Remove the column, or set `encoding: codes`."
            )
    values = column.encode(cells)[0]
    if encoding == "one_hot":
        levels = zip(column.levels, column.codes, strict=True)
        return [(f"{name}={level}", values == code, False) for level, code in levels]
    if known is not None and (known.worded or column.worded):
        values = _recoded(values, known.encode(cells)[0], max(known.codes, default=0) + 1)
    return [(name, values, True)]


def _recoded(own: Array, theirs: Array, first_free: float) -> Array:
    """The other table's codes, and new ones for the categories that it lacks. Ours if it knows none."""
    if np.isnan(theirs).all():
        return own
    is_new = np.isnan(theirs) & ~np.isnan(own)
    theirs[is_new] = first_free + np.unique(own[is_new], return_inverse=True)[1]
    return theirs
