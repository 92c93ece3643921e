"""The column map on the screen, and as a CSV file that the user corrects and hands back."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from rich.cells import cell_len

from tabchameleon.errors import InputError
from tabchameleon.tables.names import Spellings, tidy
from tabchameleon.tables.reading.read import read_frame
from tabchameleon.tables.spreadsheet import csv_text, unguard

NO_MATCH = "(no match)"
SHOWN = ["column", "match", "confidence", "runner_up", "conversion"]


def map_lines(alignment: pd.DataFrame) -> list[str]:
    """An aligned table that, unlike a terminal's, never cuts a name short."""
    rows = _cells(alignment[SHOWN])
    for row in rows[1:]:
        row[1] = row[1] or NO_MATCH
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def map_csv(alignment: pd.DataFrame) -> bytes:
    text = csv_text(_cells(alignment))
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read accents


def read_map(
    path: Path, columns: Iterable[object], matches: Iterable[object], encoding: str | None = None
) -> pd.DataFrame:
    """The columns `column` and `match`, respelled as among `columns` and `matches` where they are found."""
    frame = read_frame(path, verbatim=True, encoding=encoding)
    headings = Spellings(frame.columns)
    chosen = {}
    for heading, names in (("column", columns), ("match", matches)):
        if (found := headings.find(heading)) is None:
            raise InputError(f"{path} has no column {heading!r}. Start from a file written by --map-out.")
        known = Spellings(map(str, names))
        chosen[heading] = [_name(cell, known) for cell in frame[found]]
    if None in chosen["column"]:
        raise InputError(f"{path}: row {chosen['column'].index(None) + 1} names no column. Remove it.")
    return pd.DataFrame(chosen, dtype=object)


def _cells(alignment: pd.DataFrame) -> list[list[str]]:
    rows = alignment.assign(confidence=alignment["confidence"].map("{:.2f}".format)).to_numpy(object)
    return [list(alignment.columns), *([_cell(value) for value in row] for row in rows)]


def _cell(name: object) -> str:
    """A name that reading would tidy, or that has invisible characters, is written as a JSON string."""
    if pd.isna(name):
        return ""
    text = str(name)
    return (
        text if text == tidy(text) and text.isprintable() and not text.startswith('"') else json.dumps(text)
    )


def _name(cell: object, known: Spellings) -> str | None:
    text = "" if pd.isna(cell) else unguard(str(cell))
    if text.startswith('"'):
        with contextlib.suppress(ValueError):
            text = json.loads(text)
    return known.find(text) or (None if text in ("", NO_MATCH) else text)
