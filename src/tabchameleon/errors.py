"""The error that users can cause, and help with wording it."""

import difflib
from collections.abc import Iterable, Sequence

LONGEST_CHOICE = 80


class InputError(ValueError):
    """A bad file, table or setting. The message names the cause and the fix; commands exit with status 2.

    >>> from tabchameleon import Prior
    >>> Prior.learn([])
    Traceback (most recent call last):
    tabchameleon.errors.InputError: Prior.learn takes a list of one or more pairs, such as [(X, y)].
    """


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them."""
    known = [
        choice if len(choice) <= LONGEST_CHOICE else f"{choice[:LONGEST_CHOICE]}..." for choice in choices
    ]
    close = difflib.get_close_matches(word[:LONGEST_CHOICE], known, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."


def listed(items: Sequence[object], most: int = 20) -> str:
    """For a message: the first few, each cut short."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def quoted(item: object, most: int = 60) -> str:
    return repr(f"{item[:most]}..." if isinstance(item, str) and len(item) > most else item)
