"""The column map on the screen, and as a CSV file that the user corrects and hands back."""

import contextlib
import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from rich.cells import cell_len

from tabchameleon.cli.common import blaming
from tabchameleon.errors import InputError
from tabchameleon.tables.names import Spellings, distinct, folded, listed, tidy
from tabchameleon.tables.reading.read import read_columns
from tabchameleon.tables.reading.request import Request
from tabchameleon.tables.schema import RawTable, noting_decimal_marks
from tabchameleon.tables.spreadsheet import csv_text, unguard
from tabchameleon.tables.table import Table
from tabchameleon.transfer.quality.review import is_doubtful
from tabchameleon.transfer.user_map.binding import bind, columns_of, pairs_labels
from tabchameleon.transfer.user_map.rules import Rule, UserMap

NAMES = ("column", "match", "runner_up")
NO_MATCH = "(no match)"
SHOWN = ["column", "match", "confidence", "runner_up", "conversion"]


def map_lines(alignment: pd.DataFrame) -> list[str]:
    """An aligned table that, unlike a terminal's, never cuts a name short."""
    rows = _cells(alignment[SHOWN])
    for row, ignored in zip(rows[1:], alignment["ignore"], strict=True):
        row[1] = row[1] or ("(ignored)" if ignored else NO_MATCH)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def review_lines(alignment: pd.DataFrame) -> list[str]:
    doubtful = [row["column"] for row in alignment.to_dict("records") if is_doubtful(row)]
    return [f"To check, as the match or the conversion is a guess: {listed(doubtful)}."] if doubtful else []


def map_csv(alignment: pd.DataFrame) -> bytes:
    text = csv_text(_cells(alignment))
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
    with blaming(path):
        return UserMap.of_frame(pd.DataFrame(cells, dtype=object), lines)


def read_maps(files: Sequence[Path | None], tables: Sequence[Table], encoding: str | None) -> list[UserMap]:
    """For each source. Of one map for several, a source takes the lines whose columns it has."""
    read = {file: read_map(file, encoding) if file else UserMap() for file in dict.fromkeys(files)}
    if len(read) > 1 or len(tables) < 2:
        return [read[file] for file in files]
    shared = read[files[0]]
    fitting = [[rule for rule in shared.rules if _fits(rule, table)] for table in tables]
    # A line that fits no source stays, to be refused with its reason.
    strays = [rule for rule in shared.rules if not any(rule in rules for rules in fitting)]
    return [replace(shared, rules=(*strays, *rules)) for rules in fitting]


def in_shared_terms(table: Table, user_map: UserMap) -> tuple[Table, dict[str, str]]:
    """A source converted and renamed as its map says, and the map's pairs of labels."""
    if not user_map.rules:
        return table, {}
    mapped = bind(user_map, RawTable.of(table.features), target=table.target.name)
    for doubt in mapped.warnings:
        warnings.warn(doubt, stacklevel=2)
    raw, rules = mapped.table, mapped.rules
    shared = {name: str(match) for name, match in mapped.matches.items() if match is not None}
    others = [name for name in raw.names if name not in shared and not (name in rules and rules[name].ignore)]
    names = dict(zip([*shared, *others], distinct([*shared.values(), *map(str, others)]), strict=True))
    features = pd.DataFrame(
        {
            names[name]: pd.Categorical(cells) if declared else cells
            for name, cells, declared in zip(raw.names, raw.vectors, raw.categorical, strict=True)
            if name in names
        }
    )
    marks = {names[name]: mark for name, mark in raw.decimal_marks.items() if name in names}
    descriptions = {names.get(name, name): text for name, text in table.descriptions.items()}
    return Table(noting_decimal_marks(features, marks), table.target, descriptions), mapped.labels


def _fits(rule: Rule, table: Table) -> bool:
    columns = columns_of(table.features.columns)
    if pairs_labels(rule, columns, table.target.name):
        return True
    needed = (
        [operand.column or rule.column for operand in rule.formula.operands.values()] if rule.formula else []
    )
    return all(columns.get(name) is not None for name in needed or [rule.column])


def _cells(alignment: pd.DataFrame) -> list[list[str]]:
    rows = alignment.to_dict("records")
    return [list(alignment.columns), *([_cell(row[field], field) for field in row] for row in rows)]


def _cell(value: object, field: str) -> str:
    """A name that reading would tidy, or that has invisible characters, is written as a JSON string."""
    if pd.isna(value):
        return ""
    text = f"{value:.2f}" if isinstance(value, float) else str(value)
    if field in NAMES and (text != tidy(text) or text.startswith('"') or text == NO_MATCH):
        return json.dumps(text)
    return text if text.isprintable() else json.dumps(text) if field in NAMES else " ".join(text.split())


def _typed(cell: object, field: str) -> object:
    """The inverse of `_cell`."""
    if not isinstance(cell, str):
        return cell
    text = unguard(cell)
    if field in NAMES and text.startswith('"'):
        with contextlib.suppress(ValueError):
            return json.loads(text)
    return None if field == "match" and text == NO_MATCH else text
