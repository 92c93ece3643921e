"""Which lines of a column map need a person's eye. The screen, the written map and the report agree on it."""

from collections.abc import Mapping

from tabchameleon.transfer.user_map.rules import SURE

__all__ = ["SURE", "is_doubtful"]


def is_doubtful(row: Mapping[str, object]) -> bool:
    """Of a row of `alignment_`: its match is unsure, or its conversion or its values are in doubt."""
    unsure = isinstance(row["confidence"], float) and row["confidence"] < SURE
    return bool(unsure or row["doubt"])
