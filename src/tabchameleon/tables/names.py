"""Names of columns and categories, as people type them."""

import unicodedata
from collections.abc import Iterable, Sequence

UNNAMED = "Unnamed: "  # as pandas calls them, so that models fitted in Python agree with files
INVISIBLE = dict.fromkeys(map(ord, "\x00\x1a\u200b\ufeff"))


def tidy(text: str) -> str:
    """Without surrounding spaces and invisible marks, and with each accent in one form."""
    return unicodedata.normalize("NFC", text.translate(INVISIBLE).strip())


def folded(name: object) -> str:
    """What is left when letter case, letter width and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def distinct(names: Sequence[str]) -> list[str]:
    """Names the unnamed, and tells repeats apart as `age`, `age (2)`, like the estimator."""
    taken, result = set(names), dict[str, None]()
    for position, given in enumerate(names):
        name = stem = given or f"{UNNAMED}{position}"
        repeat = 1
        while name in result or (name != given and name in taken):
            repeat += 1
            name = f"{stem} ({repeat})"
        result[name] = None
    return list(result)


def positions(count: int) -> list[str]:
    """The names of columns in a file without a header."""
    return [str(position + 1) for position in range(count)]


class Spellings:
    """Finds a known name: exactly, or else the only one that differs just in case or spacing."""

    def __init__(self, known: Iterable[str]) -> None:
        self._exact = set(known)
        self._near: dict[str, str | None] = {}
        for name in self._exact:
            self._near[folded(name)] = None if folded(name) in self._near else name

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._near.get(folded(name))
