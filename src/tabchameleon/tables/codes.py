"""Codes as a map spells them: `Male -> 1, Female -> 0` and `0; -9`."""

import json
import re
from collections.abc import Iterable

from tabchameleon.errors import InputError
from tabchameleon.stored.operators.codes import Pairs
from tabchameleon.tables.names import quoted, tidy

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
