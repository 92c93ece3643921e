"""Finding a map's codes among a column's cells, and replacing them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import Column, spell, truth
from tabchameleon.stored.operators.names import Spellings

Pairs = tuple[tuple[str, str], ...]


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


def find_codes(cells: Array, codes: Sequence[str], column: Column) -> Array:
    """Each cell's position among the codes, or -1. Letter case and a number's spelling do not matter."""
    spelled = [spell(code) or code for code in codes]
    by_number = {
        number: k
        for k, number in reversed(list(enumerate(_numbers(spelled, Column("")))))
        if number == number
    }
    by_truth = {truth(code): k for k, code in enumerate(spelled) if column.flag and truth(code) is not None}
    if cells.dtype.kind in "fiu":  # without spelling every distinct number
        by_number = {float(bool(answer)): k for answer, k in by_truth.items()} | by_number
        found = np.full(len(cells), -1)
        for number, k in by_number.items():
            found[cells == number] = k
        return found
    positions, distinct = pd.factorize(cells)
    words, known = [spell(value) for value in distinct], Spellings(spelled)
    by_word = {word: k for k, word in enumerate(spelled)}
    # Where 007 and 7 are two categories, neither stands for the other.
    distinct_codes = set(column.levels) if any(code in column.levels for code in spelled) else set()
    numbers = _numbers(list(distinct), column)

    def position(word: str, number: float) -> int:
        if (same := known.find(word)) is not None and (same == word or not {same, word} <= distinct_codes):
            return by_word[same]
        k = by_number.get(number, by_truth.get(truth(word), -1))
        return -1 if k < 0 or {spelled[k], word} <= distinct_codes else k

    return np.asarray(np.array([*map(position, words, numbers), -1])[positions])


def as_cell(code: str) -> str | float:
    """A number if it is plainly one. The empty code is missing."""
    if not code:
        return np.nan
    number = _numbers([code], Column(""))[0]
    return number if number == number and spell(number) == spell(code) else code


def _numbers(values: Sequence[object], column: Column) -> list[float]:
    cells = np.fromiter(values, object, len(values))
    return list(Column(column.name, decimal=column.decimal).encode(cells)[0].tolist())
