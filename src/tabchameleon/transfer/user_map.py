"""What the user says about a table's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.columns import spell
from tabchameleon.tables.names import Name, quoted

T = TypeVar("T")


@dataclass(frozen=True)
class UserMap:
    matches: dict[Name, Name | None] = field(default_factory=dict)
    """For some of the table's columns: the shared column that it is, or None for no match."""

    @classmethod
    def of(cls, column_map: Any, columns: Sequence[Name]) -> Self:
        """From None, a dict, or a frame with `column` and `match`, for a table with these `columns`."""
        if column_map is None:
            return cls()
        if isinstance(column_map, pd.DataFrame) and {"column", "match"} <= set(column_map.columns):
            pairs = list(zip(column_map["column"], column_map["match"], strict=True))
        elif isinstance(column_map, Mapping | pd.Series):
            pairs = list(column_map.items())
        else:
            raise InputError("A column map is a dict, or a table with the columns 'column' and 'match'.")
        known = {str(name): name for name in columns}
        matches: dict[Name, Name | None] = {}
        for given, target in pairs:
            name = find_column(given, known, "the labelled rows")
            match = None if pd.isna(target) or not str(target).strip() else target
            if matches.get(name, match) != match:
                raise InputError(f"The column map gives {quoted(given)} two matches. Keep one of them.")
            if match is not None and name not in matches and match in matches.values():
                raise InputError(
                    f"The column map matches two columns to {quoted(target)}. Leave one of them empty."
                )
            matches[name] = match
        return cls(matches)


def find_column(name: Any, known: Mapping[str, T], where: str) -> T:
    for text in (str(name), spell(name)):  # a CSV turns the position 3 into 3.0
        if text in known:
            return known[text]
    raise InputError(
        f"The column map names {quoted(name)}, which is not a column of {where}. {suggest(str(name), known)}"
    )
