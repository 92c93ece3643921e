"""Numbers and missing values as they are written in text."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.records import Array

DecimalMark = Literal[".", ",", ""]
"""Empty if nothing in the file tells."""

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
MISSING_AMONG_NUMBERS = frozenset(
    {"None", "none", "na", "Null", "missing", "-", "--", "\u2013", "\u2014", "."}
)
"""Elsewhere these can be categories."""

LONGEST_NUMBER = 400  # characters; longer cells are not searched for one
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # thousands, or three decimals
PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '\u2019])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")
_ALL_MISSING = pa.array(sorted(MISSING | MISSING_AMONG_NUMBERS))


class AmbiguousNumberError(ValueError):
    """Its argument is a cell like 1,234 in a file that does not show which mark is decimal."""


def parse_number(text: str, mark: DecimalMark, strict: bool = True) -> float | None:
    """The number that a tidy cell spells, if it does."""
    if len(text) > LONGEST_NUMBER:
        return None
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-") if text.isprintable() else text
    text = re.sub(r"[\u00a0\u202f]", " ", text)
    if negative := re.fullmatch(r"\(([^-+]+)\)|([^-+]+)-", text):  # as accountants write them
        text = f"-{negative[1] or negative[2]}"
    percent = text.endswith("%")
    text = re.sub(r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$", r"\1", text)
    if re.fullmatch(AMBIGUOUS, text):
        if "," in text and not mark:
            if strict:
                raise AmbiguousNumberError(text)
            return None
        text = text.replace("." if mark == "," else ",", "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    if not re.fullmatch(rf"{PLAIN}|[+-]?inf(inity)?", text, re.IGNORECASE | re.ASCII):
        return None
    return float(text) / 100 if percent else float(text)


def parse_numbers(cells: pa.Array, mark: DecimalMark, strict: bool = True) -> tuple[Array, Array]:
    """Trimmed cells as float64, and a mask of those that are neither a number nor missing.

    Gives what `parse_number` gives for each cell, but calls it only for the unusual ones. Unless
    `strict`, an ambiguous number counts as text.
    """
    if pc.any(is_missing := pc.is_in(cells, _ALL_MISSING)).as_py():
        cells = pc.if_else(is_missing, None, cells)
    plain = cells
    if mark == ",":  # a point may be for thousands, so such a cell is not plain
        plain = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    is_text = np.zeros(len(cells), bool)
    try:
        _floats(plain[:20])  # a failing cast is slow, so try a few first
        return _floats(plain), is_text
    except pa.ArrowInvalid:
        is_plain = matches(plain, PLAIN).fill_null(True)
    numbers = _floats(pc.if_else(is_plain, plain, None))
    unusual = ~is_plain.to_numpy(zero_copy_only=False)
    words = cells.filter(unusual).dictionary_encode()
    parsed = [parse_number(word, mark, strict) for word in words.dictionary.to_pylist()]
    codes = words.indices.to_numpy()
    numbers[unusual] = np.array(parsed, float)[codes]
    is_text[unusual] = np.array([number is None for number in parsed], bool)[codes]
    return numbers, is_text


def _floats(cells: pa.Array) -> Array:
    numbers: Array = cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    return numbers


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({pattern})$")
