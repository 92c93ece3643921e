"""One column of a user's table: what it holds, how its values are spelled, and those values as numbers.

Files, frames and studies all decide these things here.
"""

import datetime
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabchameleon.records import Array
from tabchameleon.tables.names import Name, Spellings, as_text, tidy
from tabchameleon.tables.numbers import DecimalMark, decimal_marks, parse_numbers

__all__ = ["FEW_VALUES", "Column", "Name", "describe", "spell", "spell_cells"]

MAX_CATEGORIES = 1000
FEW_VALUES = 12
"""Numbers with no more distinct values than this may be the codes of categories."""
FEW_NUMBERS = 6
"""With no more distinct numbers than this, a word among them is one more category, like "5+"."""
STRAY_SHARE = 0.2
"""Of a column's distinct values, the share that may be words while it still counts as numeric."""
ROWS_TO_TELL_IDENTIFIERS = 8
IDENTIFIER_SHARE = 0.8
"""Text of which more than this share is distinct names the rows."""
LARGEST_NUMBER = 1e100
"""Anything larger counts as infinite, so that squares stay finite."""

CONSTANT = "it is constant"
EMPTY = "it is empty"
DATES = "it holds dates or times"
OWN_NUMBER = "it numbers the rows, like an identifier"
OWN_TEXT = "nearly every row has its own text, like an identifier or free text"
TRUTH = {
    **dict.fromkeys(("true", "yes", "t", "y", "1"), True),
    **dict.fromkeys(("false", "no", "f", "n", "0"), False),
}
CODE = r"0\d[\d.]*"
"""A leading zero is no part of a number: it makes a code, such as 007."""

_AS_TYPED = re.compile(rf"{CODE}|\d+[eE]\d+|.*_.*|\d{{16,}}")  # float() would merge distinct codes
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T].*)?")
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|Id|ID)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Column:
    """What was learned about a column from the rows at hand. Later rows are read by this alone.

    >>> smoker = describe("smoker", np.array(["yes", "no"], object), False)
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
            return _finite(cells), []
        positions, distinct = _factorize(cells)
        if self.levels:
            words = [spell(value) for value in distinct]
            numbers = self._category_codes(words)
            is_unknown = np.isnan(numbers) & np.array([bool(word) for word in words], bool)
        else:
            numbers, is_unknown = _numbers(distinct, self.decimal)
        if self.flag:
            by_truth = self._codes_by_truth()
            for index in np.flatnonzero(is_unknown):
                numbers[index] = by_truth.get(truth(spell(distinct[index])), math.nan)
        unknown = {spell(value) for value in distinct[is_unknown & np.isnan(numbers)]}
        return np.append(numbers, math.nan)[positions], sorted(unknown)

    def to_json(self) -> dict[str, Any]:
        """These keys are part of the format of priors and models."""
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
            numbers, _ = _numbers([words[index] for index in unseen], self.decimal)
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


def spell_label(value: Any) -> str:
    """A class as text. Text stays as it is, so that distinct labels stay distinct."""
    return as_text(value) if isinstance(value, str | bytes) else spell(value)


def spell_cells(cells: Array, spelling: Callable[[Any], str] = spell) -> tuple[Array, list[str]]:
    """Each cell's position among the sorted distinct spellings (-1 if missing), and those spellings."""
    codes, distinct = _factorize(cells)
    spelled = [spelling(value) for value in distinct]
    words = sorted(set(spelled) - {""})
    position = {word: index for index, word in enumerate(words)}
    return np.array([*(position.get(word, -1) for word in spelled), -1])[codes], words


def truth(word: str) -> bool | None:
    """What a spelled value means if it is part of a flag."""
    return TRUTH.get(word.lower())


def is_numeric(numbers: int, words: int) -> bool:
    """Whether text with so many distinct numbers and other words is numbers, with strays such as "<5"."""
    return numbers > 0 if not words else numbers > FEW_NUMBERS and words <= STRAY_SHARE * (numbers + words)


def are_codes(words: Sequence[str], numbers: Array) -> bool:
    """Whether distinct spellings of `numbers` must stay text, because as numbers two would become one."""
    if len(np.unique(numbers)) == len(words):
        return False
    # Among many numbers, 07 beside 7 is one more way to type a month or an age.
    code = re.compile(CODE if len(words) <= FEW_VALUES else r"0\d\d[\d.]*")
    is_code = np.array([bool(code.fullmatch(word)) for word in words]) | (np.abs(numbers) >= 2**53)
    return bool((is_code & pd.Series(numbers).duplicated(keep=False).to_numpy()).any())


def categorical(name: Name, words: Sequence[str]) -> Column:
    """The column whose categories are these sorted spellings."""
    truths = [truth(word) for word in words]
    if flag := bool(words) and None not in truths:
        # One level for each answer, no before yes. Of several spellings a word is kept, not a digit.
        spelling = dict(zip(map(bool, truths), words, strict=True))
        words = [spelling[answer] for answer in sorted(spelling)]
    numbers = {_plain_number(word) for word in words} - {None}
    return Column(name, tuple(words), worded=len(numbers) < len(words), flag=flag)


def describe(name: Name, cells: Array, declared_categorical: bool, decimal: DecimalMark = "") -> Column:
    """Decides from its cells whether a column is numeric, categorical or of no use."""
    if cells.dtype.kind in "fiu":
        return _describe_numbers(name, _finite(cells), decimal)
    if cells.dtype.kind in "mM":
        return Column(name, left_out=DATES)
    positions, distinct = _factorize(cells)
    spelled = np.array([spell(value) for value in distinct], object)
    is_present = spelled != ""
    words, present = sorted(set(spelled) - {""}), int(np.append(is_present, False)[positions].sum())
    if not words:
        return Column(name, left_out=EMPTY)
    first = distinct[is_present.argmax()]
    if isinstance(first, datetime.date | datetime.time) or all(_DATE.fullmatch(word) for word in words):
        return Column(name, left_out=DATES)

    decimal = decimal or decimal_marks([_texts([v for v in distinct if isinstance(v, str)])])[0]
    numbers, is_word = _numbers(distinct, decimal)
    is_number = ~np.isnan(numbers)
    if declared_categorical:  # then NA and ? are categories too
        is_word = is_present & ~is_number
    number_of = dict(zip(spelled[is_number], numbers[is_number], strict=True))
    values, strays = np.array(list(number_of.values())), len(set(spelled[is_word]))
    if is_numeric(len(values), strays) and not are_codes(list(number_of), values):
        repeated_whole_text = (
            not isinstance(first, Real) and 2 * len(values) <= present and not (values % 1).any()
        )
        if strays or len(values) > FEW_VALUES or not (declared_categorical or repeated_whole_text):
            return _describe_numbers(name, np.append(numbers, math.nan)[positions], decimal)
        words = sorted(number_of)
    elif present >= ROWS_TO_TELL_IDENTIFIERS and len(words) > IDENTIFIER_SHARE * present:
        return Column(name, left_out=OWN_TEXT)
    elif len(words) > MAX_CATEGORIES:
        return Column(name, left_out=f"it has {len(words):,} categories, and the limit is {MAX_CATEGORIES:,}")
    column = categorical(name, words)
    return replace(column, decimal=decimal, left_out=CONSTANT if len(column.levels) < 2 else "")


def _describe_numbers(name: Name, numbers: Array, decimal: DecimalMark) -> Column:
    seen = numbers[~np.isnan(numbers)]
    if not len(seen):
        return Column(name, left_out=EMPTY)
    low, high = float(seen.min()), float(seen.max())
    size = max(-low, high)
    column = Column(
        name,
        flag=low >= 0 and high <= 1 and not (seen % 1).any(),
        decimal=decimal,
        smallest=10.0 ** math.floor(math.log10(low)) if low > 0 else 0.0,
        largest=10.0 ** math.ceil(math.log10(size)) if size > 0 else 0.0,
    )
    if low == high:
        return replace(column, left_out=CONSTANT)
    if isinstance(name, str) and len(seen) >= ROWS_TO_TELL_IDENTIFIERS:
        suspect = (high - low == len(seen) - 1 and len(seen) > FEW_VALUES) or _IDENTIFIER.fullmatch(name)
        if suspect and not (seen % 1).any() and len(np.unique(seen)) == len(seen):
            return replace(column, left_out=OWN_NUMBER)
    return column


def _factorize(cells: Array) -> tuple[Array, Array]:
    try:
        positions, distinct = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(f"Each cell of the X argument must be a string or a number: {error}.") from error
    return positions, distinct


def _numbers(values: Sequence[Any] | Array, decimal: DecimalMark) -> tuple[Array, Array]:
    """Values of any type as float64, and a mask of those that are neither a number nor missing."""
    numbers, is_word = parse_numbers(_texts(values), decimal, strict=False)
    for index, value in enumerate(values):
        if not isinstance(value, str | bytes) and not is_word[index]:  # a number has no style of writing
            numbers[index] = float(value)
    return _finite(numbers), is_word


def _texts(values: Sequence[Any] | Array) -> pa.Array:
    return pa.array([tidy(as_text(value)).encode(errors="replace") for value in values], pa.string())


def _finite(cells: Array) -> Array:
    numbers = cells.astype(np.float64)
    numbers[np.abs(numbers) > LARGEST_NUMBER] = np.nan
    return numbers


def _plain_number(word: str) -> float | None:
    try:
        return float(word) if "_" not in word and abs(float(word)) <= LARGEST_NUMBER else None
    except ValueError:
        return None
