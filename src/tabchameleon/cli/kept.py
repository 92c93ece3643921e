"""A user's own cells, on their way back into CSV."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.tables.columns import spell_label
from tabchameleon.tables.spreadsheet import csv_line

PLAIN = r"^([\pL\pN][^\x22,\r\n]*)?$"
"""Cells that need neither quotes nor a guard, as nearly all ids do."""
NEGATIVE_NUMBER = r"^-[0-9.]*,[0-9.,]+$"
"""With a comma. It is no formula, and a guard would turn it into text."""


def csv_cells(column: pd.Series) -> pa.Array:
    """As they were typed, except that a formula is made text."""
    words = ["" if gone else _word(cell) for cell, gone in zip(column.tolist(), column.isna(), strict=True)]
    cells = pa.array(words, pa.string())
    awkward = pc.invert(pc.match_substring_regex(cells, PLAIN))
    found = cells.filter(awkward)
    numbers = pc.match_substring_regex(found, NEGATIVE_NUMBER).to_pylist()
    quoted = [
        f'"{word}"' if number else csv_line([word])
        for word, number in zip(found.to_pylist(), numbers, strict=True)
    ]
    return pc.replace_with_mask(cells, awkward, pa.array(quoted, pa.string()))


def _word(cell: object) -> str:
    if isinstance(cell, Decimal):  # databases pad whole numbers, such as identifiers, with decimals
        return str(int(cell)) if cell == cell.to_integral_value() else f"{cell:f}"
    return str(cell) if isinstance(cell, str | int) else spell_label(cell)
