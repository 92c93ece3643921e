"""The column map as users read it, and as they hand it back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.transfer.columns import Column, Name, spell
from tabchameleon.transfer.matching import Match, Sources
from tabchameleon.transfer.readings import AS_IS, RESCALED, Reading, plain_name
from tabchameleon.transfer.schema import Sample, Schema


@dataclass(frozen=True)
class Pairing:
    """One row of `alignment_`."""

    column: Name
    match: Name | None = None
    confidence: float = 1.0
    runner_up: Name | None = None
    conversion: str = ""


def pairings(schema: Schema, sources: Sources, found: Match, readings: dict[int, Reading]) -> list[Pairing]:
    """One for each of the user's columns, in their order."""
    rows = [Pairing(column.name) for column in schema.columns]
    marginals = found.marginals(len(sources.columns))
    for j, position in enumerate(schema.used):
        column, options, reading = schema.columns[position], found.options[j], readings.get(j)
        k = reading.source if reading else -1
        rivals = options.sources[options.sources != k]  # best first, which breaks ties among unsampled ones
        rows[position] = Pairing(
            column.name,
            sources.columns[k].name if reading else None,
            min(float(marginals[j, k]), 1.0),
            sources.columns[rivals[marginals[j, rivals].argmax()]].name if len(rivals) else None,
            describe_conversion(reading, column, sources.columns[k]) if reading else "",
        )
    return rows


def describe_conversion(reading: Reading, column: Column, source: Column) -> str:
    if reading.kind == AS_IS:
        return ""
    if reading.kind == RESCALED:
        sign = "-" if reading.shift < 0 else "+"
        return f"rescaled: {reading.scale:.3g} * value {sign} {abs(reading.shift):.3g}"
    pairs = zip(reading.keys, reading.values, strict=True)
    return "recoded: " + ", ".join(f"{_word(column, key)} -> {_word(source, value)}" for key, value in pairs)


def name_warnings(sample: Sample, sources: Sources, readings: dict[int, Reading]) -> list[str]:
    """A sentence for each column that has a source column's name but none of its values."""
    named = [(j, column) for j, column in enumerate(sample.schema.features) if isinstance(column.name, str)]
    known = {plain_name(a): k for k, aliases in enumerate(sources.aliases) for a in aliases} if named else {}
    notes = []
    for j, column in named:
        k = known.get(plain_name(column.name)) if plain_name(column.name) else None
        if k is None:
            continue
        source, theirs, ours = sources.columns[k], sources.profile.levels(k), sample.values[:, j]
        if column.worded or source.worded:
            words = {_word(source, value).casefold() for value in theirs}
            disjoint = not any(_word(column, v).casefold() in words for v in np.unique(ours[~np.isnan(ours)]))
        else:
            disjoint = not (ours >= theirs[0]).any() or not (ours <= theirs[-1]).any()
        if disjoint:
            outcome = "It was not matched to it"
            if j in readings and readings[j].source == k:
                outcome = (
                    f"It was matched to it ({describe_conversion(readings[j], column, source) or 'as it is'})"
                )
            notes.append(
                f"Column {column.name!r} has the name of the source column {source.name!r}, but their values "
                f"do not overlap. {outcome}; check the units or the coding."
            )
    return notes


def read_column_map(column_map: Any, schema: Schema, sources: Sources) -> dict[int, int | None]:
    """The user's choices, as positions among the features and the source columns."""
    if isinstance(column_map, pd.DataFrame) and {"column", "match"} <= set(column_map.columns):
        pairs = list(zip(column_map["column"], column_map["match"], strict=True))
    elif isinstance(column_map, Mapping | pd.Series):
        pairs = list(column_map.items())
    else:
        raise InputError("A column map is a dict, or a table with the columns 'column' and 'match'.")
    ours = {str(column.name): position for position, column in enumerate(schema.columns)}
    theirs = {alias: k for k, aliases in enumerate(sources.aliases) for alias in aliases}
    theirs |= {str(column.name): k for k, column in enumerate(sources.columns)}
    chosen: dict[int, int | None] = {}
    for name, target in pairs:
        position = _find(name, ours, "the labelled rows")
        k = None if pd.isna(target) or not str(target).strip() else _find(target, theirs, "the prior")
        if chosen.get(position, k) != k:
            raise InputError(f"The column map gives {name!r} two matches. Keep one of them.")
        if k is not None and position not in chosen and k in chosen.values():
            raise InputError(f"The column map matches two columns to {target!r}. Leave one of them empty.")
        chosen[position] = k
    return {j: chosen[position] for j, position in enumerate(schema.used) if position in chosen}


def _find(name: Any, known: dict[str, int], where: str) -> int:
    for text in (str(name), spell(name)):  # a CSV turns the position 3 into 3.0
        if text in known:
            return known[text]
    raise InputError(
        f"The column map names {name!r}, which is not a column of {where}. {suggest(str(name), known)}"
    )


def _word(column: Column, value: float) -> str:
    return column.levels[int(value)] if column.worded else spell(value)
