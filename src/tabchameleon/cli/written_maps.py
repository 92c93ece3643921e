"""The column map as --map-out writes it: with raw values as examples, and a line for the labels."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.tables.codes import write_pairs
from tabchameleon.tables.columns import Name, spell_label
from tabchameleon.tables.names import folded, quoted
from tabchameleon.tables.schema import RawTable, stack
from tabchameleon.tables.table import Table
from tabchameleon.transfer.column_map import Pairing, source_pairings, with_rules
from tabchameleon.transfer.doubts import odd_values, with_doubts
from tabchameleon.transfer.estimators import ChameleonEstimator
from tabchameleon.transfer.map_table import examples_of, map_table
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary, summaries_of
from tabchameleon.transfer.user_map.binding import bind, columns_of, names_no_column, pairs_labels
from tabchameleon.transfer.user_map.files import read_map
from tabchameleon.transfer.user_map.rules import LABELS, NO_COLUMN, OPEN, Rule, UserMap

MOST_NAMED = 5
FIELDS = [
    *("column", "match", "confidence", "runner_up", "conversion", "missing", "ignore"),
    *("review", "influence", "examples", "match_examples", "decided_by", "evidence", "sources", "inferred"),
    *("unit", "effect", "doubt", "confirmed"),
]


def raw_summaries(table: Table, more_rows: Sequence[pd.DataFrame] = ()) -> list[ColumnSummary]:
    """Of the table's usable columns as the user knows them, before any map."""
    mapped = bind(UserMap(), reduce(stack, map(RawTable.of, [table.features, *more_rows])))
    return summaries_of(mapped.table, mapped.schema, table.descriptions)


def site_map(model: ChameleonEstimator, table: Table, given: UserMap | None) -> pd.DataFrame:
    pairs = getattr(model, "label_map_", {}) if table.target.notna().any() else {}
    labels = [(spell_label(label), other) for label, other in pairs.items() if other is not None]
    return _written(model.alignment_, table, given or UserMap(), labels, model.notes_)


def source_rows(
    sources: Sources, name: str, table: Table, given: UserMap, settings: TransferSettings
) -> list[Pairing]:
    """One for each of a source's columns."""
    mapped = bind(given, RawTable.of(table.features), target=table.target.name)
    position = [part.name for part in sources.parts].index(name)
    found = {row.column: row for row in source_pairings(sources, position, settings)}
    # A line that the links went against was told to the matcher after all.
    rules = {
        column: replace(rule, provisional=rule.provisional and column not in sources.parts[position].declared)
        for column, rule in mapped.rules.items()
    }
    rows = with_rules([found.get(column, Pairing(column)) for column in mapped.table.names], rules)
    classes = sources.links.class_positions[position]
    return with_doubts(rows, sources.parts[position].summary, sources, classes)


def source_table(sources: Sources, name: str, rows: list[Pairing]) -> pd.DataFrame:
    """A column's influence is here its own effect on the target, as a source has no model."""
    columns = next(part for part in sources.parts if part.name == name).summary.columns
    effects: dict[Name, float] = {
        ours.column.name: float(np.sqrt(ours.shares @ ours.effects**2).mean())
        for ours in columns
        if ours.effects.size
    }
    return map_table(rows, effects, columns, sources)


def source_labels(sources: Sources, name: str) -> list[tuple[str, str]]:
    position = [part.name for part in sources.parts].index(name)
    classes = [sources.links.classes[k] for k in sources.links.class_positions[position]]
    return list(zip(sources.parts[position].classes, classes, strict=True))


def label_doubts(sources: Sources, name: str) -> list[str]:
    return [
        doubt.removeprefix(f"{name}: ") for doubt in sources.links.doubts if doubt.startswith(f"{name}: ")
    ]


def source_map(
    sources: Sources, name: str, table: Table, given: UserMap, rows: list[Pairing]
) -> pd.DataFrame:
    """A column that no other source was found to have is left open, so that another's map can name it."""
    frame = source_table(sources, name, rows)
    alone = [len(row.sources) == 1 and row.decided_by != "user" for row in rows]
    frame.loc[alone, ["match", "match_examples", "inferred"]] = [OPEN, "", ""]
    # Labels that were merged are known only by their shared names.
    own = {spell_label(label) for label in table.target.dropna().unique()}
    labels = [pair for pair in source_labels(sources, name) if pair[0] in own]
    return _written(frame, table, given, labels, label_doubts(sources, name))


def warn_of_odd_values(sources: Sources, name: str, given: UserMap) -> None:
    """Of a source's likely missing codes, unless its map lets them stand."""
    seen = {folded(rule.column) for rule in given.rules if rule.seen}
    columns = next(part for part in sources.parts if part.name == name).summary.columns
    odd = [own for own in columns if own.odd and folded(own.column.name) not in seen]
    if odd:
        found = [f"in column {quoted(own.column.name)}, {odd_values(own)}" for own in odd[:MOST_NAMED]]
        more = f"; and so in {len(odd) - MOST_NAMED:,} more columns" * (len(odd) > MOST_NAMED)
        warnings.warn(f"{name}: {'; '.join(found)}{more}. If so, say it in a map.", stacklevel=2)


def keep_corrections(path: Path, given: Iterable[Rule]) -> None:
    """Before a written map replaces one with corrections that this run was not given, that one is copied."""
    if not path.is_file():
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            corrected = {_meaning(rule) for rule in read_map(path).rules if not rule.as_written}
    except InputError:
        corrected = {("a map that cannot be read",)} if b"column" in path.read_bytes()[:200] else set()
    if corrected - set(map(_meaning, given)):
        copies = (path.with_name(f"{path.name}.{number}.bak") for number in range(1, 10_000))
        copy = next(copy for copy in copies if not copy.exists())
        write_atomically(copy, path.read_bytes())
        warnings.warn(f"{path} had corrections, and is replaced. They are kept in {copy}.", stacklevel=2)


def _meaning(rule: Rule) -> tuple[object, ...]:
    return rule.column, rule.match, rule.conversion, rule.missing, rule.ignore, rule.unit, rule.expected


def _written(
    alignment: pd.DataFrame, table: Table, given: UserMap, labels: list[tuple[str, str]], notes: Sequence[str]
) -> pd.DataFrame:
    rows, raw = alignment.to_dict("records"), {own.column.name: own for own in raw_summaries(table)}
    for row in rows:
        row["examples"] = examples_of(raw[row["column"]]) if row["column"] in raw else row["examples"]
    columns = columns_of(table.features.columns)
    told = [rule for rule in given.rules if pairs_labels(rule, columns, table.target.name)]
    rows += [{"column": rule.column, "conversion": rule.conversion, "decided_by": "user"} for rule in told]
    rows += [{"column": NO_COLUMN, "match": name, "decided_by": "user"} for name in lacked(given, table)]
    if labels and not told and columns.get(LABELS) is None:
        pairs, doubt = write_pairs(labels), label_doubt(notes)
        line = {
            "column": LABELS,
            "conversion": pairs,
            "inferred": pairs,
            "decided_by": "matcher",
            "doubt": doubt,
        }
        rows.append(line | {"review": "1 doubtful and influential" if doubt else ""})
    return pd.DataFrame(rows, columns=FIELDS, dtype=object)


def lacked(given: UserMap, table: Table) -> list[Name]:
    """The shared columns that the map says the table does not have."""
    columns = columns_of(table.features.columns)
    return [rule.match for rule in given.rules if rule.match is not None and names_no_column(rule, columns)]


def label_doubt(notes: Sequence[str]) -> str:
    """The reason of the warning that asks for a pairing of the labels, if there was one."""
    return next((note.partition(". ")[0] for note in notes if '--labels "' in note), "")
