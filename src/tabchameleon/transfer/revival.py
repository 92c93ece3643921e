"""Columns whose few rows hide what the sources know: a rare flag that is never set, a category never met."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import CONSTANT, Column
from tabchameleon.tables.names import Name
from tabchameleon.tables.schema import Schema
from tabchameleon.transfer.matching.names import plain_names
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.user_map.binding import Mapped

FEW_ROWS = 200
"""In more rows than this, a category that does not occur is taken not to exist at the site."""


@dataclass(frozen=True)
class Revived:
    schema: Schema
    imagined: dict[Name, Array]  # the source's values that the rows lack, encoded


def revive(mapped: Mapped, sources: Sources, matches: Mapping[Name, int | None]) -> Revived:
    """Columns take what they lack from the source column that has their name, or that the user matched."""
    table, schema = mapped.table, mapped.schema
    columns, imagined = list(schema.columns), {}
    for index, (column, plain) in enumerate(zip(schema.columns, plain_names(table.names), strict=True)):
        position = matches.get(column.name, sources.plain_positions.get(plain))
        if position is None:
            continue
        theirs, cells = sources.summary_of(sources.origins[position][0]), table.vectors[index]
        if column.left_out == CONSTANT and _reads_as(cells, theirs, column.name in matches):
            columns[index] = replace(theirs.column, name=column.name, decimal=column.decimal)
            imagined[column.name] = theirs.values
        elif column.left_out and column.name in matches:
            raise InputError(
                mapped.rules[column.name].says(f"It is matched, but cannot be used: {column.left_out}. ")
                + "Give rows in which it varies, such as unlabelled ones, or leave its match empty."
            )
        elif table.rows <= FEW_ROWS and (lacking := _lacking_levels(column, theirs)):
            columns[index] = replace(column, levels=tuple(sorted([*column.levels, *lacking])))
            imagined[column.name] = columns[index].encode(np.array(lacking, object))[0]
    used = tuple(index for index, column in enumerate(columns) if not column.left_out)
    return Revived(Schema(tuple(columns), used), imagined)


def _reads_as(cells: Array, theirs: ColumnSummary, declared: bool) -> bool:
    """Whether a constant column's one value is among the source's."""
    values = theirs.column.encode(cells)[0]
    values = values[~np.isnan(values)]
    return bool(len(values) and (declared or theirs.values[0] <= values[0] <= theirs.values[-1]))


def _lacking_levels(column: Column, theirs: ColumnSummary) -> list[str]:
    """The source's other categories, if it has all of ours."""
    if column.left_out or column.flag or not column.levels or not theirs.column.levels:
        return []
    ours = {word.casefold() for word in column.levels}
    if column.worded != theirs.column.worded or not ours <= {
        word.casefold() for word in theirs.column.levels
    }:
        return []
    return [word for word in theirs.words if word.casefold() not in ours]
