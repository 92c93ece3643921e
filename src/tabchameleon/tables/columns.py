"""Deciding what a column of a user's table holds: numbers, categories, or nothing of use.

Files, frames and studies all decide that here. The result is a `Column`, which stored models encode by.
"""

import datetime
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, quoted, suggest
from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import (
    CODE,
    LARGEST_NUMBER,
    Column,
    factorize,
    finite,
    numbers_of,
    spell,
    spell_cells,
    texts_of,
    truth,
)
from tabchameleon.tables.names import Name, as_text
from tabchameleon.tables.numbers import DecimalMark, decimal_marks

__all__ = ["CODE", "LARGEST_NUMBER", "Column", "Name", "spell", "spell_cells", "truth"]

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

CONSTANT = "it is constant"
EMPTY = "it is empty"
DATES = "it holds dates or times"
OWN_NUMBER = "it numbers the rows, like an identifier"
OWN_TEXT = "nearly every row has its own text, like an identifier or free text"

_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T].*)?")
_TIME = re.compile(r"(-?\d+ days?,? )?\d\d?:\d\d:\d\d(\.\d+)?")  # of day, or a duration as Python spells it
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|Id|ID)|.*[a-z](Id|ID)")


def spell_label(value: Any) -> str:
    """A class as text. Text stays as it is, so that distinct labels stay distinct."""
    return as_text(value) if isinstance(value, str | bytes) else spell(value)


def find_label(label: str, known: list[str], what: str, culprit: str = "The label map") -> int:
    """As it is spelled, or else in another letter case or spelling of its number."""
    if label in known:
        return known.index(label)
    folded = [spell(text).casefold() for text in known]
    if folded.count(spell(label).casefold()) != 1:
        raise InputError(f"{culprit} names {quoted(label)}, which is not {what}. {suggest(label, known)}")
    return folded.index(spell(label).casefold())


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
        return _describe_numbers(name, finite(cells), decimal)
    if cells.dtype.kind in "mM":
        return Column(name, left_out=DATES)
    positions, distinct = factorize(cells)
    spelled = np.array([spell(value) for value in distinct], object)
    is_present = spelled != ""
    words, present = sorted(set(spelled) - {""}), int(np.append(is_present, False)[positions].sum())
    if not words:
        return Column(name, left_out=EMPTY)
    first = distinct[is_present.argmax()]
    is_time = isinstance(first, datetime.date | datetime.time | datetime.timedelta)
    if is_time or all(_DATE.fullmatch(word) or _TIME.fullmatch(word) for word in words):
        return Column(name, left_out=DATES)

    decimal = decimal or decimal_marks([texts_of([v for v in distinct if isinstance(v, str)])])[0]
    numbers, is_word = numbers_of(distinct, decimal)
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
        return Column(name, left_out=too_many_categories(len(words)))
    column = categorical(name, words)
    return replace(column, decimal=decimal, left_out=CONSTANT if len(column.levels) < 2 else "")


def no_identifier(column: Column, cells: Array) -> Column:
    """The column as it would be if it had not been taken for an identifier."""
    if column.left_out == OWN_TEXT and len(words := sorted(spell_cells(cells)[1])) <= MAX_CATEGORIES:
        return categorical(column.name, words)
    return replace(column, left_out="") if column.left_out == OWN_NUMBER else column


def too_many_categories(count: int) -> str:
    return f"it has {count:,} categories, and the limit is {MAX_CATEGORIES:,}"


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


def _plain_number(word: str) -> float | None:
    try:
        return float(word) if "_" not in word and abs(float(word)) <= LARGEST_NUMBER else None
    except ValueError:
        return None
