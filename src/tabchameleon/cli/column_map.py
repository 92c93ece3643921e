"""The column map on the screen, and as a CSV file that the user corrects and hands back."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from rich.cells import cell_len

from tabchameleon.tables.names import distinct, listed
from tabchameleon.tables.schema import RawTable, noting_codings, noting_decimal_marks
from tabchameleon.tables.table import Table
from tabchameleon.transfer.quality.review import is_doubtful
from tabchameleon.transfer.user_map.binding import bind, columns_of, names_no_column, pairs_labels
from tabchameleon.transfer.user_map.files import NO_MATCH, cells_of, read_map
from tabchameleon.transfer.user_map.rules import Rule, UserMap

SHOWN = ["column", "match", "confidence", "runner_up", "conversion"]


def map_lines(alignment: pd.DataFrame) -> list[str]:
    """An aligned table that, unlike a terminal's, never cuts a name short."""
    rows = cells_of(alignment[SHOWN])
    for row, ignored in zip(rows[1:], alignment["ignore"], strict=True):
        row[1] = row[1] or ("(ignored)" if ignored else NO_MATCH)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def review_lines(alignment: pd.DataFrame, page: Path | None = None) -> list[str]:
    doubtful = [row["column"] for row in alignment.to_dict("records") if is_doubtful(row)]
    advice = f"open {page} in a browser" if page else "add --review PAGE.html"
    return (
        [f"In doubt: {listed(doubtful)}. To settle {'it' if len(doubtful) == 1 else 'them'}, {advice}."]
        if doubtful
        else []
    )


def read_maps(
    files: Sequence[Path | None], names: Sequence[str], tables: Sequence[Table], encoding: str | None
) -> list[UserMap]:
    """For each source. Of one map for several, it takes the lines that name it, or whose columns it has."""
    read = {file: read_map(file, encoding) if file else UserMap() for file in dict.fromkeys(files)}
    maps = [read[file].of_source(name, names) for file, name in zip(files, names, strict=True)]
    if len(read) > 1 or len(tables) < 2:
        return maps
    fitting = [
        [rule for rule in own.rules if rule.source or _fits(rule, table)]
        for own, table in zip(maps, tables, strict=True)
    ]
    # A line that fits no source stays, to be refused with its reason.
    strays = [rule for rule in read[files[0]].rules if not any(rule in rules for rules in fitting)]
    return [replace(own, rules=(*strays, *rules)) for own, rules in zip(maps, fitting, strict=True)]


def in_shared_terms(table: Table, user_map: UserMap) -> tuple[Table, dict[str, str]]:
    """A source converted and renamed as its map says, and the map's pairs of labels."""
    firm = replace(user_map, insisted=True).insisting(())
    mapped = bind(firm, RawTable.of(table.features), target=table.target.name)
    if not user_map.rules and mapped.recipe is None:
        return table, {}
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
    noting_codings(features, {names[name]: coding for name, coding in raw.codings.items() if name in names})
    return Table(noting_decimal_marks(features, marks), table.target, descriptions), mapped.labels


def _fits(rule: Rule, table: Table) -> bool:
    columns = columns_of(table.features.columns)
    if pairs_labels(rule, columns, table.target.name) or names_no_column(rule, columns):
        return True
    needed = (
        [operand.column or rule.column for operand in rule.formula.operands.values()] if rule.formula else []
    )
    return all(columns.get(name) is not None for name in needed or [rule.column])
