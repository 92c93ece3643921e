"""The operator that applies the user's map to raw rows: missing codes, formulas and pairs of codes."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tabchameleon.errors import listed, quoted
from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import Column, spell_cells
from tabchameleon.stored.operators.codes import Pairs, blanked, find_codes, recoded
from tabchameleon.stored.operators.encoder import Encoder, NamedCells
from tabchameleon.stored.operators.formulas import Formula, Operand
from tabchameleon.stored.operators.names import Name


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
    def finder(self) -> Encoder:
        """Of the user's own columns."""
        return Encoder(self.raw, tuple(i for i, column in enumerate(self.raw) if not column.left_out))

    def apply(
        self, table: NamedCells, estimator: str = "ChameleonClassifier", warn: bool = True
    ) -> NamedCells:
        """The raw columns in their order at fit, converted, and after them the new ones."""
        found, nothing = self.finder.select(table, estimator), np.full(table.rows, np.nan)
        columns = {column.name: column for column in self.raw}
        cells = {column.name: found.get(i, nothing) for i, column in enumerate(self.raw)}
        for step in self.steps:
            if step.missing and step.column in cells:
                cells[step.column] = blanked(cells[step.column], step.missing, columns[step.column])
        mapped = dict(cells)  # a formula sees the other columns in their own units
        for step in self.steps:
            mapped[step.column] = converted(step, cells, columns, warn)
        return NamedCells(list(mapped), list(mapped.values()), True, table.rows)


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
