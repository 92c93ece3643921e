"""What a caller asks of the reader, and the limits past which a file is refused."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabchameleon.errors import InputError
from tabchameleon.tables.names import Spellings, positions

# docs/guide/files.md states these.
LONGEST_LINE = 10_000_000  # characters; also of a cell that runs over several lines
MAX_COLUMNS = 20_000
SPARE_COLUMNS = 100
"""The target, row names and empty margins, which a header does not tell from the usable columns."""
MAX_ROWS = 20_000_000  # this and MAX_CELLS, of a table that is held in memory
MAX_CELLS = 200_000_000
MAX_SHEET_CELLS = 25_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
UNPACKED_BYTES = 250_000_000  # a compressed file may unpack to this, or to UNPACKED_RATIO times its size
UNPACKED_RATIO = 200


@dataclass(frozen=True)
class Request:
    path: Path
    header: bool = True
    encoding: str | None = None
    expected: Collection[str] = ()
    """Names that the header should have. They tell it from other rows of text around it."""
    verbatim: bool = False
    """Every row under the header counts, as in a column map, where `total` is a name like any other."""
    skip_subheaders: bool = True
    """Whether words above a column of numbers are units or questions. Among scores they are failed runs."""
    worded: Collection[str] = ()
    """The columns whose value labels replace their codes, because a model knows them by those."""
    streamed: bool = False
    usable_columns: int | None = None
    """The most that the caller can use. A file with far more is refused from its header."""
    kept: Collection[str] = ()
    """The columns that will be copied to an output. As floats, long identifiers would lose digits."""

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"There is no text encoding called {self.encoding!r}. Name one such as utf-8 or cp1250."
            ) from None

    def kept_among(self, names: Sequence[str]) -> set[str]:
        """Of a typed file's own names. Without a header, its columns are asked for by position."""
        own = dict(zip(names if self.header else positions(len(names)), names, strict=True))
        return {own[found] for found in map(Spellings(own).find, self.kept) if found is not None}

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.path}: {message}", stacklevel=2)

    def check_size(self, rows: int, columns: int) -> None:
        if self.usable_columns and columns > self.usable_columns + SPARE_COLUMNS:
            raise InputError(
                f"{self.path} has {columns:,} columns, and the limit is {self.usable_columns:,}. "
                "Keep the columns that matter."
            )
        if columns > MAX_COLUMNS:
            raise InputError(
                f"{self.path} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Keep the columns that matter."
            )
        if not self.streamed and (rows > MAX_ROWS or rows * columns > MAX_CELLS):
            raise InputError(
                f"{self.path} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells for a table "
                "that is read whole. Give a sample of its rows."
            )


def brief(error: BaseException) -> str:
    """A library's message, which may quote any amount of the file, as part of ours."""
    return " ".join(str(error)[:200].split())
