"""Columns on their way into an output: as CSV text, or with a type for Parquet."""

from decimal import Decimal
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.tables.columns import spell_label
from tabchameleon.tables.spreadsheet import csv_line

PLAIN = r"^([\pL\pN][^\x22,\r\n]*)?$"
"""Cells that need neither quotes nor a guard, as nearly all ids do."""
NEGATIVE_NUMBER = r"^-[0-9.]*,[0-9.,]+$"
"""With a comma. It is no formula, and a guard would turn it into text."""


Cells: TypeAlias = pd.Series | pa.Array
"""A user's own cells, or those that a model has computed."""


def csv_cells(column: Cells) -> pa.Array:
    """A user's cells are as they were typed, except that a formula is made text."""
    if isinstance(column, pa.DictionaryArray):
        return pa.array([csv_line([label]) for label in column.dictionary.to_pylist()]).take(column.indices)
    if isinstance(column, pa.Array):
        return column.cast(pa.string())
    cells = _words(column)
    awkward = pc.invert(pc.match_substring_regex(cells, PLAIN))
    found = cells.filter(awkward)
    numbers = pc.match_substring_regex(found, NEGATIVE_NUMBER).to_pylist()
    quoted = [
        f'"{word}"' if number else csv_line([word])
        for word, number in zip(found.to_pylist(), numbers, strict=True)
    ]
    return pc.replace_with_mask(cells, awkward, pa.array(quoted, pa.string()))


def typed_cells(column: Cells) -> pa.Array:
    """Of one type for every chunk of a file: the type that the input declared, or else text."""
    if isinstance(column, pd.Series) and not (
        isinstance(column.dtype, pd.ArrowDtype) or column.dtype == float
    ):
        words = _words(column)
        return pc.if_else(pc.equal(words, ""), None, words)
    cells = pa.array(column) if isinstance(column, pd.Series) else column
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def _words(column: pd.Series) -> pa.Array:
    words = ["" if gone else _word(cell) for cell, gone in zip(column.tolist(), column.isna(), strict=True)]
    return pa.array(words, pa.string())


def _word(cell: object) -> str:
    if isinstance(cell, Decimal):  # databases pad whole numbers, such as identifiers, with decimals
        return str(int(cell)) if cell == cell.to_integral_value() else f"{cell:f}"
    return str(cell) if isinstance(cell, str | int) else spell_label(cell)
