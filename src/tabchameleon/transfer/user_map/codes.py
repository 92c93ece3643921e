"""Codes as text (`Male -> 1, Fmale -> 0` and `0; -9`), and finding them among a column's cells."""

import json
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import Column, spell, truth
from tabchameleon.tables.names import Spellings, quoted, tidy

Pairs = tuple[tuple[str, str], ...]

ARROW = re.compile("->|=>|\u2192")
_TOKEN = re.compile(
    rf'(\s*"(?>(?:[^"\\]|\\.)*)"\s*(?=$|[,;]|{ARROW.pattern}))|((?:(?!{ARROW.pattern})[^,;])*)'
)
_SEPARATOR = re.compile(rf"[,;]|{ARROW.pattern}|$")


def read_pairs(text: str) -> Pairs:
    """A pair ends at the first comma or semicolon after its arrow. Either side may be in double quotes.

    >>> read_pairs('Male -> 1, a, b -> "c, d"; 9 ->')
    (('Male', '1'), ('a, b', 'c, d'), ('9', ''))
    """
    sides: list[list[str]] = [[]]  # what stands between the arrows: words, and the separators after them
    for word, separator in _tokens(text.rstrip(",; ")):
        sides[-1].append(word)
        if ARROW.match(separator):
            sides.append([])
        else:
            sides[-1].append(separator)
    ours = [sides[0], *(side[2:] for side in sides[1:-1])]
    theirs = [*(side[:1] for side in sides[1:-1]), sides[-1]]
    pairs = tuple((_word("".join(a)), _word("".join(b))) for a, b in zip(ours, theirs, strict=True))
    if len(sides) < 2 or not all(code for code, _ in pairs):
        raise InputError(f"{quoted(text)} is no list of pairs, such as Male -> 1, Female -> 0.")
    seen: dict[str, str] = {}
    for code, other in pairs:
        if seen.setdefault(code, other) != other:
            raise InputError(f"{quoted(code)} is paired twice. Keep one of its pairs.")
    return tuple(seen.items())


def write_pairs(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{write_word(ours)} -> {write_word(theirs)}".rstrip() for ours, theirs in pairs)


def read_list(text: str) -> tuple[str, ...]:
    """
    >>> read_list('0; -9, "not asked; refused"')
    ('0', '-9', 'not asked; refused')
    """
    tokens = _tokens(text)
    for (word, separator), (following, _) in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
        if separator == "," and word[-1:].isdigit() and following[:1].isdigit():
            raise InputError(
                f"{quoted(text)} may be a list or a decimal. Put ; between codes, and a point in a number."
            )
        if ARROW.match(separator):
            raise InputError(f"{quoted(text)} has an arrow. List the codes that mean missing, as in 0; -9.")
    return tuple(dict.fromkeys(filter(None, (_word(word) for word, _ in tokens))))


def write_list(codes: Iterable[str]) -> str:
    return "; ".join(map(write_word, codes))


def write_word(word: str) -> str:
    is_plain = word == tidy(word) and word.isprintable() and not re.search(f'[,;"]|{ARROW.pattern}', word)
    return word if is_plain else json.dumps(word, ensure_ascii=not word.isprintable() or word != tidy(word))


def _tokens(text: str) -> list[tuple[str, str]]:
    """Each word as it was typed, with the separator that follows it."""
    tokens, start = [], 0
    while True:
        word = _TOKEN.match(text, start)
        separator = word and _SEPARATOR.match(text, word.end())
        assert word
        assert separator
        tokens.append((word[0], separator[0]))
        if not separator[0]:
            return tokens
        start = separator.end()


def _word(typed: str) -> str:
    word = tidy(typed)
    if len(word) > 1 and word[0] == word[-1] == '"':
        try:
            return str(json.loads(word))
        except ValueError:
            return word[1:-1]
    return word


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
