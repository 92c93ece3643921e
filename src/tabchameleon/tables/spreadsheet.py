"""Writing CSV in which users' text stays text: a spreadsheet runs a cell that looks like a formula."""

import csv
import io
import re
from collections.abc import Iterable

# Apostrophes are part of the pattern so that `unguard` can tell ours from the user's.
FORMULA = re.compile(r"'*\s*[=+\-@].", re.DOTALL)
SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def guard(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def csv_line(cells: Iterable[object]) -> str:
    """One guarded row, without its line end."""
    line = io.StringIO()
    csv.writer(line).writerow(guard(str(cell)) for cell in cells)
    return line.getvalue().removesuffix("\r\n")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    return "".join(f"{csv_line(row)}\n" for row in rows)
