"""The operator that applies a map with ranges, and reads value labels and units in cells as numbers."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import Column, numbers_of, spell
from tabchameleon.stored.operators.codes import Pairs, as_cell, recoded
from tabchameleon.stored.operators.encoder import NamedCells
from tabchameleon.stored.operators.names import Name, folded
from tabchameleon.stored.operators.numbers import DecimalMark
from tabchameleon.stored.operators.recipe import Recipe

WITH_UNIT = re.compile(r"([+-]?[\d.,]*\d)\s*([^\d\s.,+-].{0,40})")


@dataclass(frozen=True)
class Range:
    """The numbers above `low`, up to and including `high`. None is no limit."""

    low: float | None
    high: float | None
    becomes: str = ""  # a category, or nothing for missing

    def holds(self, numbers: Array) -> Array:
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        return np.asarray((numbers > low) & (numbers <= high))


@dataclass(frozen=True)
class CellUnit:
    """A number in this unit is `scale * number + shift` in the column's."""

    spelling: str  # as `folded` gives it
    scale: float = 1.0
    shift: float = 0.0


@dataclass(frozen=True)
class Reading:
    """For one raw column. Its labels, units and missing ranges come before the steps, and its bands after."""

    column: Name
    labels: Pairs = ()  # a value label, and its code
    units: tuple[CellUnit, ...] = ()
    decimal: DecimalMark = ""
    missing: tuple[Range, ...] = ()
    bands: tuple[Range, ...] = ()  # the first that holds a number counts

    def read(self, cells: Array) -> Array:
        if self.labels and cells.dtype.kind not in "fiu":
            cells = recoded(cells, self.labels, Column(self.column, decimal=self.decimal))
        if self.units and cells.dtype.kind not in "fiu":
            cells = self._without_units(cells)
        for missing in self.missing:
            cells = np.where(missing.holds(self.numbers(cells)), np.nan, cells)
        return cells

    def banded(self, cells: Array, converted: Array) -> Array:
        """`converted` are the `cells` after their step. What that has made missing stays so."""
        numbers, result = np.where(pd.isna(converted), np.nan, self.numbers(cells)), converted.astype(object)
        for band in reversed(self.bands):
            result[band.holds(numbers)] = as_cell(band.becomes)
        return (
            result if any(isinstance(cell, str) for cell in pd.unique(result)) else result.astype(np.float64)
        )

    def numbers(self, cells: Array) -> Array:
        return Column(self.column, decimal=self.decimal).encode(cells)[0]

    def _without_units(self, cells: Array) -> Array:
        """A cell in another unit stays text, which the encoder then reports."""
        positions, distinct = pd.factorize(cells)
        known, values = (
            {unit.spelling: unit for unit in self.units},
            np.append(distinct.astype(object), np.nan),
        )
        found = {n: parts for n, cell in enumerate(distinct) if (parts := WITH_UNIT.fullmatch(spell(cell)))}
        numbers = numbers_of([parts[1] for parts in found.values()], self.decimal)[0]
        for (n, parts), number in zip(found.items(), numbers.tolist(), strict=True):
            if unit := known.get(folded(parts[2])):
                values[n] = unit.scale * number + unit.shift
        plain, is_word = numbers_of(values, self.decimal)
        return np.asarray((np.where(is_word, values, plain) if is_word.any() else plain)[positions])


@dataclass(frozen=True)
class ReadingRecipe(Recipe):
    """A `Recipe` with readings. It also takes a 32-bit float for the decimal that it was typed as."""

    kind: ClassVar[str] = "recipe_with_readings"
    readings: tuple[Reading, ...] = ()

    def apply(
        self, table: NamedCells, estimator: str = "ChameleonClassifier", warn: bool = True
    ) -> NamedCells:
        found, nothing = self.finder.select(table, estimator), np.full(table.rows, np.nan)
        cells = {column.name: widened(found.get(i, nothing)) for i, column in enumerate(self.raw)}
        for reading in self.readings:
            cells[reading.column] = reading.read(cells[reading.column])
        mapped = super().apply(
            NamedCells(list(cells), list(cells.values()), True, table.rows), estimator, warn
        )
        vectors = dict(zip(mapped.names, mapped.vectors, strict=True))
        for reading in self.readings:
            if reading.bands:
                vectors[reading.column] = reading.banded(cells[reading.column], vectors[reading.column])
        return NamedCells(mapped.names, list(vectors.values()), True, table.rows)


def widened(cells: Array) -> Array:
    """32-bit floats as their shortest decimals. A plain cast makes 5.7 into 5.69999981, which is under 5.7.

    >>> widened(np.array([5.7], np.float32)).tolist()
    [5.7]
    """
    if cells.dtype != np.float32:
        return cells
    return np.asarray(pa.array(cells).cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False))
