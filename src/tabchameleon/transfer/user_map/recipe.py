"""What a map does to the raw columns. A model keeps it, and does the same to every later row."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.tables.columns import Column, Name, spell_cells
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.user_map.codes import Pairs, as_cell, find_codes
from tabchameleon.transfer.user_map.formulas import Formula, Operand

UNREAD = "nothing uses it"


@dataclass(frozen=True)
class Step:
    """For one column, in this order: missing codes, the formula, the pairs."""

    column: Name  # a raw column, or a new one
    missing: tuple[str, ...] = ()
    formula: Formula | None = None
    inputs: Mapping[str | None, Name] = field(default_factory=dict)  # the raw column of each operand
    pairs: Pairs = ()


@dataclass(frozen=True)
class Recipe:
    raw: tuple[Column, ...]
    """How the user's own columns are read. Those that are left out may be absent later."""
    steps: tuple[Step, ...]

    @property
    def schema(self) -> Schema:
        return Schema(self.raw, tuple(i for i, column in enumerate(self.raw) if not column.left_out))

    def apply(self, table: RawTable, estimator: str = "ChameleonClassifier", warn: bool = True) -> RawTable:
        """The raw columns in their order at fit, converted, and after them the new ones."""
        found, nothing = self.schema.select(table, estimator), np.full(table.rows, np.nan)
        columns = {column.name: column for column in self.raw}
        cells = {column.name: found.get(i, nothing) for i, column in enumerate(self.raw)}
        for step in self.steps:
            if step.missing and step.column in cells:
                cells[step.column] = blanked(cells[step.column], step.missing, columns[step.column])
        mapped = dict(cells)  # a formula sees the other columns in their own units
        for step in self.steps:
            mapped[step.column] = converted(step, cells, columns, warn)
        return RawTable(list(mapped), list(mapped.values()), [False] * len(mapped), True, table.rows)

    def reading(self, schema: Schema) -> "Recipe":
        """Asks later rows only for what the mapped `schema` uses. An untouched column is read as it says."""
        used = {column.name: column for column in schema.features}
        steps = {step.column: step for step in self.steps}
        inputs = {name for step in self.steps if step.column in used for name in step.inputs.values()}
        raw = []
        for column in self.raw:
            step = steps.get(column.name)
            if column.name in inputs or (step and column.name in used and not step.formula):
                raw.append(replace(column, left_out=""))
            elif column.name in used and not step:
                raw.append(used[column.name])
            else:
                raw.append(replace(column, left_out=column.left_out or UNREAD))
        return replace(self, raw=tuple(raw))


def converted(step: Step, cells: Mapping[Name, Array], columns: Mapping[Name, Column], warn: bool) -> Array:
    """`cells` are the raw columns', without their missing codes."""
    if not step.formula:
        own = cells[step.column]
        return recoded(own, step.pairs, columns[step.column]) if step.pairs else own
    vectors = {}
    for operand in step.formula.operands.values():
        name = step.inputs[operand.column]
        vectors[operand], words = operand_values(operand, cells[name], columns[name])
        if words and warn:
            found = f"{listed(words, 3)} in column {quoted(name)}"
            warnings.warn(f"Text in a formula's column counts as missing: {found}.", stacklevel=2)
    result, column = step.formula.evaluate(vectors), Column(step.column)
    if step.missing and step.column not in cells:
        result = blanked(result, step.missing, column)
    return recoded(result, step.pairs, column) if step.pairs else result


def operand_values(operand: Operand, cells: Array, column: Column) -> tuple[Array, list[str]]:
    """Numbers, with yes as 1 and no as 0, and the words that are none."""
    if operand.word is None:
        return Column(column.name, flag=column.flag, decimal=column.decimal).encode(cells)
    present = spell_cells(cells)[0] >= 0
    return np.where(present, find_codes(cells, [operand.word], column) == 0, np.nan), []


def blanked(cells: Array, missing: tuple[str, ...], column: Column) -> Array:
    return recoded(cells, tuple((code, "") for code in missing), column)


def recoded(cells: Array, pairs: Pairs, column: Column) -> Array:
    """A value that is in no pair stays as it is."""
    found = find_codes(cells, [ours for ours, _ in pairs], column)
    theirs = np.array([as_cell(code) for _, code in pairs], object)
    numeric = not any(isinstance(cell, str) for cell in theirs)
    if numeric and cells.dtype.kind in "fiu":
        return np.where(found < 0, cells, theirs.astype(np.float64)[found])
    result = np.where(found < 0, cells.astype(object), theirs[found])
    present = ~pd.isna(result)
    if pd.api.types.infer_dtype(result[present]) in ("floating", "integer", "mixed-integer-float", "empty"):
        return np.where(present, result, np.nan).astype(np.float64)
    return result
