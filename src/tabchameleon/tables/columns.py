"""One column of a user's table: what it holds, and its values as numbers."""

import datetime
import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.records import Array

Name = str | int
"""A column's name, or its integer label if it has none."""

MAX_CATEGORIES = 1000
FEW_VALUES = 12
"""Numbers with no more distinct values than this may be the codes of categories."""
LARGEST_NUMBER = 1e100
"""Anything larger counts as infinite, so that squares stay finite."""

_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T].*)?")
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|Id|ID)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Column:
    name: Name
    levels: tuple[str, ...] = ()
    """The categories, spelled; none if the column is numeric."""
    worded: bool = False
    """Whether a category is encoded as its position in `levels`. Otherwise it is the number it spells."""
    left_out: str = ""
    """Why the column is not used, if it is not."""

    def encode(self, cells: Array) -> tuple[Array, list[str]]:
        """The cells as float64 with NaN for missing, and the values that it does not know."""
        if not self.levels and cells.dtype.kind in "fiub":
            return _finite(cells), []
        codes, words = spell_cells(cells)
        if self.levels:
            known = {word: i if self.worded else float(word) for i, word in enumerate(self.levels)}
            numbers = [known.get(word, math.nan) for word in words]
        else:
            numbers = [_number(word) for word in words]
        unknown = [word for word, number in zip(words, numbers, strict=True) if math.isnan(number)]
        return np.array([*numbers, math.nan])[codes], unknown


def spell(value: Any) -> str:
    """One spelling for 1, 1.0 and "1.0". Empty for a value that stands for missing."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        return text
    if not abs(number) <= LARGEST_NUMBER:
        return ""
    if "_" in text or (abs(number) > 2**53 and text.isdigit()):  # float() would merge distinct codes
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def spell_cells(cells: Array) -> tuple[Array, list[str]]:
    """Each cell's position among the sorted distinct spellings (-1 if missing), and those spellings."""
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(f"Each cell of the X argument must be a string or a number: {error}.") from error
    spelled = [spell(value) for value in distinct]
    words = sorted(set(spelled) - {""})
    position = {word: index for index, word in enumerate(words)}
    return np.array([*(position.get(word, -1) for word in spelled), -1])[codes], words


def describe(name: Name, cells: Array, declared_categorical: bool) -> Column:
    """Decides from its cells whether a column is numeric, categorical or of no use."""
    if cells.dtype.kind in "fiu":
        return _describe_numbers(name, _finite(cells))
    if cells.dtype.kind in "mM":
        return Column(name, left_out="it holds dates or times")
    codes, words = spell_cells(cells)
    present = int((codes >= 0).sum())
    if len(words) < 2:
        return Column(name, left_out="it is constant" if words else "it is empty")
    first = cells[np.argmax(codes >= 0)]
    if isinstance(first, datetime.date | datetime.time) or all(_DATE.fullmatch(word) for word in words):
        return Column(name, left_out="it holds dates or times")
    numbers = np.array([*map(_number, words), math.nan])
    numeric = int(np.isfinite(numbers).sum())
    if numeric == len(words):
        spelled_codes = (
            not isinstance(first, Real) and 2 * numeric <= present and not (numbers[:-1] % 1).any()
        )
        if numeric <= FEW_VALUES and (declared_categorical or spelled_codes):
            return Column(name, tuple(words))
        return _describe_numbers(name, numbers[codes])
    if numeric > FEW_VALUES // 2 and numeric >= 0.8 * len(words):  # numbers with a stray "?" or "<5"
        return _describe_numbers(name, numbers[codes])
    if present >= 8 and len(words) > 0.8 * present:
        return Column(name, left_out="nearly every row has its own text, like an identifier or free text")
    if len(words) > MAX_CATEGORIES:
        return Column(name, left_out=f"it has {len(words):,} categories, and the limit is {MAX_CATEGORIES:,}")
    return Column(name, tuple(words), worded=True)


def _describe_numbers(name: Name, numbers: Array) -> Column:
    seen = numbers[~np.isnan(numbers)]
    if not len(seen):
        return Column(name, left_out="it is empty")
    span = seen.max() - seen.min()
    if span == 0:
        return Column(name, left_out="it is constant")
    if isinstance(name, str) and len(seen) >= 8:
        suspect = (span == len(seen) - 1 and len(seen) > FEW_VALUES) or _IDENTIFIER.fullmatch(name)
        if suspect and not (seen % 1).any() and len(np.unique(seen)) == len(seen):
            return Column(name, left_out="it numbers the rows, like an identifier")
    return Column(name)


def _finite(cells: Array) -> Array:
    numbers = cells.astype(np.float64)
    numbers[np.abs(numbers) > LARGEST_NUMBER] = np.nan
    return numbers


def _number(word: str) -> float:
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan
