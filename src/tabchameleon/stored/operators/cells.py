"""One column's cells as numbers, by what was learned about the column when the model was fitted."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabchameleon.records import Array
from tabchameleon.stored.operators.names import Name, Spellings, as_text, tidy
from tabchameleon.stored.operators.numbers import DecimalMark, parse_numbers

LARGEST_NUMBER = 1e100
"""Anything larger counts as infinite, so that squares stay finite."""
TRUTH = {
    **dict.fromkeys(("true", "yes", "t", "y", "1"), True),
    **dict.fromkeys(("false", "no", "f", "n", "0"), False),
}
CODE = r"0\d[\d.]*"
"""A leading zero is no part of a number: it makes a code, such as 007."""

_AS_TYPED = re.compile(rf"{CODE}|\d+[eE]\d+|.*_.*|\d{{16,}}")  # float() would merge distinct codes


@dataclass(frozen=True)
class Column:
    """What was learned about a column from the rows at hand. Later rows are read by this alone.

    >>> smoker = Column("smoker", ("no", "yes"), worded=True, flag=True)
    >>> smoker.encode(np.array(["No", True, 1, "often"], object))
    (array([ 0.,  1.,  1., nan]), ['often'])
    """

    name: Name
    levels: tuple[str, ...] = ()
    """The categories, spelled; none if the column is numeric."""
    worded: bool = False
    """Whether a category is encoded as its position in `levels`. Otherwise it is the number it spells."""
    left_out: str = ""
    """Why the column is not used, if it is not. A constant column keeps its type and its one level."""
    flag: bool = False
    """Whether it holds only yes and no, which may then be spelled true/false, yes/no or 1/0."""
    decimal: DecimalMark = ""
    """The decimal mark that its numbers were written with, if that is known."""
    smallest: float = 0.0
    largest: float = 0.0
    """Powers of ten around the sizes of its numbers. They tell 1.234 from 1234 in a file of another style."""

    @property
    def codes(self) -> list[float]:
        """The number that each of the `levels` is encoded as."""
        return [float(position if self.worded else word) for position, word in enumerate(self.levels)]

    def encode(self, cells: Array) -> tuple[Array, list[str]]:
        """The cells as float64 with NaN for missing, and the values that it does not know."""
        if not self.levels and cells.dtype.kind in "fiub":
            return finite(cells), []
        positions, distinct = factorize(cells)
        if self.levels:
            words = [spell(value) for value in distinct]
            numbers = self._category_codes(words)
            is_unknown = np.isnan(numbers) & np.array([bool(word) for word in words], bool)
        else:
            numbers, is_unknown = numbers_of(distinct, self.decimal)
        if self.flag:
            by_truth = self._codes_by_truth()
            for index in np.flatnonzero(is_unknown):
                numbers[index] = by_truth.get(truth(spell(distinct[index])), math.nan)
        unknown = {spell(value) for value in distinct[is_unknown & np.isnan(numbers)]}
        return np.append(numbers, math.nan)[positions], sorted(unknown)

    def to_json(self) -> dict[str, Any]:
        """As priors, and models of format 2, have it."""
        return {
            "name": self.name,
            "levels": list(self.levels),
            "worded": self.worded,
            "left_out": self.left_out,
            "flag": self.flag,
            "decimal": self.decimal,
            "smallest": self.smallest,
            "largest": self.largest,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            name=stored["name"],
            levels=tuple(stored.get("levels", ())),
            worded=stored.get("worded", False),
            left_out=stored.get("left_out", ""),
            flag=stored.get("flag", False),
            decimal=stored.get("decimal", ""),
            smallest=stored.get("smallest", 0.0),
            largest=stored.get("largest", 0.0),
        )

    def _category_codes(self, words: Sequence[str]) -> Array:
        code_of = dict(zip(self.levels, self.codes, strict=True))
        codes = np.array([code_of.get(word, math.nan) for word in words], np.float64)
        if not (unseen := [index for index, word in enumerate(words) if word and word not in code_of]):
            return codes
        if self.worded:  # in another letter case or spacing
            known = Spellings(self.levels)
            codes[unseen] = [code_of.get(known.find(words[index]) or "", math.nan) for index in unseen]
        else:  # in any spelling of the number: a spreadsheet saves 007 as 7
            numbers, _ = numbers_of([words[index] for index in unseen], self.decimal)
            codes[unseen] = np.where(np.isin(numbers, self.codes), numbers, math.nan)
        return codes

    def _codes_by_truth(self) -> dict[bool | None, float]:
        if not self.levels:
            return {False: 0.0, True: 1.0}
        return dict(zip(map(truth, self.levels), self.codes, strict=True))


def spell(value: Any) -> str:
    """One spelling for each value; empty for one that stands for missing.

    >>> [spell(value) for value in (1, 1.0, "1.0", "007", b"east", " ", "TRUE", float("inf"))]
    ['1', '1', '1', '007', 'east', '', 'True', '']
    """
    text = tidy(as_text(value)).replace("\u00a0", " ")  # a space that does not break looks like any other
    if text.lower() in ("true", "false"):
        return text.capitalize()
    try:
        number = float(text)
    except ValueError:
        return text
    if isinstance(value, str | bytes | int | np.integer) and _AS_TYPED.fullmatch(text):
        return text
    if not abs(number) <= LARGEST_NUMBER:
        return ""
    return str(int(number)) if number.is_integer() else repr(number)


def spell_cells(cells: Array, spelling: Callable[[Any], str] = spell) -> tuple[Array, list[str]]:
    """Each cell's position among the sorted distinct spellings (-1 if missing), and those spellings."""
    codes, distinct = factorize(cells)
    spelled = [spelling(value) for value in distinct]
    words = sorted(set(spelled) - {""})
    position = {word: index for index, word in enumerate(words)}
    return np.array([*(position.get(word, -1) for word in spelled), -1])[codes], words


def truth(word: str) -> bool | None:
    """What a spelled value means if it is part of a flag."""
    return TRUTH.get(word.lower())


def factorize(cells: Array) -> tuple[Array, Array]:
    try:
        positions, distinct = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(f"Each cell of the X argument must be a string or a number: {error}.") from error
    return positions, distinct


def numbers_of(values: Sequence[Any] | Array, decimal: DecimalMark) -> tuple[Array, Array]:
    """Values of any type as float64, and a mask of those that are neither a number nor missing."""
    numbers, is_word = parse_numbers(texts_of(values), decimal, strict=False)
    for index, value in enumerate(values):
        if not isinstance(value, str | bytes) and not is_word[index]:  # a number has no style of writing
            numbers[index] = float(value)
    return finite(numbers), is_word


def texts_of(values: Sequence[Any] | Array) -> pa.Array:
    return pa.array([tidy(as_text(value)).encode(errors="replace") for value in values], pa.string())


def finite(cells: Array) -> Array:
    numbers = cells.astype(np.float64)
    numbers[np.abs(numbers) > LARGEST_NUMBER] = np.nan
    return numbers
