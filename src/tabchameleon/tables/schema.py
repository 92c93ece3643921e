"""A table's columns, decided once: files, frames and studies all pass through `Schema`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.encoder import Encoder
from tabchameleon.stored.operators.readings import widened
from tabchameleon.stored.table import Coding, RawTable, codings_of, noting_codings, noting_decimal_marks
from tabchameleon.tables.columns import (
    CONSTANT,
    DATES,
    EMPTY,
    MAX_CATEGORIES,
    OWN_NUMBER,
    OWN_TEXT,
    Column,
    categorical,
    describe,
    spell_cells,
    too_many_categories,
)
from tabchameleon.tables.names import quoted

__all__ = [
    "MAX_COLUMNS",
    "Coding",
    "RawTable",
    "Schema",
    "codings_of",
    "noting_codings",
    "noting_decimal_marks",
    "stack",
]

MAX_COLUMNS = 2000


@dataclass(frozen=True)
class Schema(Encoder):
    """The columns seen at fit, in the user's order."""

    @classmethod
    def infer(cls, table: RawTable) -> Self:
        if not 0 < len(table.names) <= MAX_COLUMNS:
            raise InputError(
                f"A table needs from 1 to {MAX_COLUMNS:,} columns besides its target, and this one has "
                f"{len(table.names):,}. Select the columns that matter."
            )
        marks = [table.decimal_marks.get(name, "") for name in table.names]
        described = map(describe, table.names, table.vectors, table.categorical, marks)
        columns = tuple(
            _as_declared(table.identifiers.get(column.name, column), cells, table.codings.get(column.name))
            for column, cells in zip(described, table.vectors, strict=True)
        )
        return cls(columns, tuple(i for i, column in enumerate(columns) if not column.left_out))

    def notes(self) -> list[str]:
        return [f"Column {quoted(c.name)} was left out: {c.left_out}." for c in self.columns if c.left_out]


def _as_declared(column: Column, cells: Array, coding: Coding | None) -> Column:
    if coding and coding.holds == "dates":
        return Column(column.name, left_out=DATES)
    if not coding or coding.holds != "categories" or column.levels or column.left_out in (EMPTY, CONSTANT):
        return column
    words = spell_cells(cells)[1]
    if len(words) > MAX_CATEGORIES:
        return Column(column.name, left_out=too_many_categories(len(words)))
    return replace(categorical(column.name, words), decimal=column.decimal)


def stack(table: RawTable, more: RawTable) -> RawTable:
    """The rows of both, under the columns of the first."""
    found = Schema(tuple(Column(name) for name in table.names), ()).select(more)
    vectors, identifiers = [], {}
    for position, (name, vector) in enumerate(zip(table.names, table.vectors, strict=True)):
        parts = [widened(vector), widened(found[position])]
        # The labelled rows are often among the unlabelled ones too, or each file numbers its rows from 1.
        if all(pd.Series(part).dropna().is_unique for part in sorted(parts, key=len)):
            column = describe(name, max(parts, key=len), table.categorical[position])
            if column.left_out in (OWN_NUMBER, OWN_TEXT):
                identifiers[name] = column
        alike = all(part.dtype.kind in "fiu" for part in parts) or parts[0].dtype == parts[1].dtype
        vectors.append(np.concatenate(parts if alike else [part.astype(object) for part in parts]))
    return replace(table, vectors=vectors, rows=table.rows + more.rows, identifiers=identifiers)
