"""Names of a table's columns. They are tidied and compared as stored models do it."""

from tabchameleon.errors import listed, quoted
from tabchameleon.stored.operators.names import (
    UNNAMED,
    Name,
    Spellings,
    as_text,
    distinct,
    find_names,
    folded,
    tidy,
)

__all__ = [
    "UNNAMED",
    "Name",
    "Spellings",
    "as_text",
    "distinct",
    "find_names",
    "folded",
    "listed",
    "positions",
    "quoted",
    "tidy",
]


def positions(count: int) -> list[str]:
    """The names of columns in a file without a header."""
    return [str(position + 1) for position in range(count)]
