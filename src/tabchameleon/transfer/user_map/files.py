"""A column map as a CSV file, and the forms in which a user may pass a map."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.tables.names import Spellings, folded, tidy
from tabchameleon.tables.reading.read import read_columns
from tabchameleon.tables.reading.request import Request
from tabchameleon.tables.spreadsheet import csv_text, unguard
from tabchameleon.transfer.user_map.rules import UserMap

NAMES = ("source", "column", "match", "runner_up")
NO_MATCH = "(no match)"


def given_map(column_map: Any) -> UserMap:
    """From a file's path, or from what `UserMap.of` takes."""
    return read_map(Path(column_map)) if isinstance(column_map, str | os.PathLike) else UserMap.of(column_map)


def map_csv(alignment: pd.DataFrame) -> bytes:
    text = csv_text(cells_of(alignment))
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read accents


def read_map(path: Path, encoding: str | None = None) -> UserMap:
    """Its rules know their lines in the file."""
    content = read_columns(Request(path, True, encoding, expected=["column"], verbatim=True))[0]
    if Spellings(map(str, content)).find("column") is None:
        raise InputError(f"{path} has no column 'column'. Start from a file written by --map-out.")
    if isinstance(content, pd.DataFrame):
        frame, lines = content, list(range(2, len(content) + 2))
    else:
        frame = pd.DataFrame({name: column.verbatim() for name, column in content.items()})
        lines = next(iter(content.values())).lines.tolist()
    cells = {name: [_typed(cell, folded(name)) for cell in frame[name]] for name in frame}
    try:
        return UserMap.of_frame(pd.DataFrame(cells, dtype=object), lines)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def cells_of(alignment: pd.DataFrame) -> list[list[str]]:
    rows = alignment.to_dict("records")
    return [list(alignment.columns), *([cell_of(row[field], field) for field in row] for row in rows)]


def cell_of(value: object, field: str) -> str:
    """A name that reading would tidy, or that has invisible characters, is written as a JSON string."""
    if pd.isna(value):
        return ""
    text = f"{value:.2f}" if isinstance(value, float) else str(value)
    if field in NAMES and (text != tidy(text) or text.startswith('"') or text == NO_MATCH):
        return json.dumps(text)
    return text if text.isprintable() else json.dumps(text) if field in NAMES else " ".join(text.split())


def _typed(cell: object, field: str) -> object:
    """The inverse of `cell_of`."""
    if not isinstance(cell, str):
        return cell
    text = unguard(cell)
    if field in NAMES and text.startswith('"'):
        with contextlib.suppress(ValueError):
            return json.loads(text)
    return None if field == "match" and text == NO_MATCH else text
