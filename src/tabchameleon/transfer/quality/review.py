"""Which lines of a column map need a person's eye. The screen, the written map and the report agree on it."""

from collections.abc import Mapping

SURE = 0.9
"""A choice of less confidence is doubtful."""


def is_doubtful(row: Mapping[str, object]) -> bool:
    """Of a row of `alignment_`. A sure match may still have a guessed unit or a guessed recoding."""
    unsure = isinstance(row["confidence"], float) and row["confidence"] < SURE
    guessed = row["conversion"] and row["inferred"] and row["decided_by"] != "user"
    return bool(unsure or guessed or row["conversion"] in ("ranks", "unknown"))
