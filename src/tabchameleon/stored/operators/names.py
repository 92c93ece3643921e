"""Names of columns and categories, as people type them."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

Name = str | int
"""A column's name, or its integer label if it has none."""
AnyName = TypeVar("AnyName", bound=Name)

UNNAMED = "Unnamed: "  # as pandas calls them, so that models fitted in Python agree with files
INVISIBLE = dict.fromkeys(map(ord, "\x00\x1a\u200b\ufeff"))


def as_text(value: object) -> str:
    """Bytes are UTF-8. One that is not stays visible as an escape, so distinct values stay distinct."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def tidy(text: str) -> str:
    """Without surrounding spaces and invisible marks, and with each accent in one form."""
    return unicodedata.normalize("NFC", text.translate(INVISIBLE).strip())


def folded(name: object) -> str:
    """What is left when letter case, letter width and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def distinct(names: Sequence[AnyName]) -> list[AnyName | str]:
    """Names the unnamed, and tells repeats apart by their order: `age`, `age (2)`."""
    taken, result = set(names), dict[AnyName | str, None]()
    repeats: dict[AnyName | str, int] = {}
    for position, given in enumerate(names):
        name = stem = f"{UNNAMED}{position}" if given == "" else given
        while name in result or (name != given and name in taken):
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem} ({repeats[stem]})"
        result[name] = None
    return list(result)


class Spellings:
    """Finds a known name: exactly, or else the only one that differs just in case or spacing."""

    def __init__(self, known: Iterable[str]) -> None:
        self._exact = set(known)
        self._near: dict[str, str | None] = {}
        for name in self._exact:
            self._near[folded(name)] = None if folded(name) in self._near else name

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._near.get(folded(name))


def find_names(wanted: Collection[Name], present: Collection[AnyName]) -> dict[Name, AnyName]:
    """Where each wanted column is: under its name, or under the only one that differs in case or spacing."""
    exact: dict[Name, AnyName] = {str(name): name for name in present} | {name: name for name in present}
    found = {name: exact[key] for name in wanted for key in (str(name), name) if key in exact}
    taken = set(found.values())
    lacking = {str(name): name for name in wanted if name not in found}
    spare = {str(name): name for name in present if name not in taken}
    ours, theirs = Spellings(lacking), Spellings(spare)
    for text, name in lacking.items():
        if (near := theirs.find(text)) is not None and ours.find(near) == text:
            found[name] = spare[near]
    return found
