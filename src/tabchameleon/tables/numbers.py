"""Which decimal mark a table's numbers have. Given that mark, they are parsed as stored models do it."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.stored.operators.numbers import (
    AMBIGUOUS,
    MISSING,
    MISSING_AMONG_NUMBERS,
    PLAIN,
    AmbiguousNumberError,
    DecimalMark,
    matches,
    parse_number,
    parse_numbers,
)

__all__ = [
    "AMBIGUOUS",
    "MISSING",
    "MISSING_AMONG_NUMBERS",
    "PLAIN",
    "AmbiguousNumberError",
    "DecimalMark",
    "matches",
    "parse_number",
    "parse_numbers",
]

_SHOWS = {  # cells that only make sense with that decimal mark
    mark: rf"[+-]?(\d*[{mark}]\d+([eE][+-]?\d+)?|[1-9]\d?\d?([{other} \x{{a0}}]\d{{3}})+[{mark}]\d+"
    rf"|[1-9]\d?\d?([{other}]\d{{3}}){{2,}})"
    for mark, other in (".,", ",.")
}
_SIGNS = " $€£¥%()-\u2212\u00a0"


def decimal_marks(columns: Sequence[pa.Array]) -> list[DecimalMark]:
    """Each column's decimal mark, by its own cells or else by the other columns'."""
    shown = [_marks_shown(column) for column in columns]
    in_file = set[DecimalMark]().union(*shown)
    return [next((min(marks) for marks in (own, in_file) if len(marks) == 1), "") for own in shown]


def may_hold(cells: pa.Array, *parts: str) -> bool:
    """False if no cell has any of the `parts`. Much faster than looking at each cell."""
    content = (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
    # Looking for one byte is faster again.
    return any(part[:1] in content and part in content for part in map(str.encode, parts))


def ambiguous_cells(cells: pa.Array) -> pa.Array:
    """Those whose value depends on the decimal mark, such as 1.234 or $1,234."""
    if not may_hold(cells, ".", ","):
        return cells[:0]
    bare = pc.utf8_trim(cells, _SIGNS)
    return bare.filter(matches(bare, AMBIGUOUS))


def _marks_shown(cells: pa.Array) -> set[DecimalMark]:
    if not may_hold(cells, ".", ","):
        return set()
    bare = pc.utf8_trim(cells.unique(), _SIGNS)
    telling = bare.filter(pc.invert(matches(bare, AMBIGUOUS)))
    marks: tuple[DecimalMark, ...] = (".", ",")
    return {mark for mark in marks if pc.any(matches(telling, _SHOWS[mark])).as_py()}
