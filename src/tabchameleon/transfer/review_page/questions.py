"""What a reviewer is asked, the most valuable question first."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.tables.columns import Name
from tabchameleon.transfer.map_table import UNSURE
from tabchameleon.transfer.matching.names import plain_names
from tabchameleon.transfer.sources import Sources

# How likely an answer is to change something. These only order the questions.
NOT_FOUND = 0.5
"""For a column of the sources that has no match: the table may have it under a name that says nothing."""
IN_DOUBT = 0.5
"""For a match whose conversion or values are in doubt."""
OTHER_NAME = 0.2
"""For a sure match of another name, which may still count the other way."""
ANY = 0.02
WORTH_ASKING = 0.015
"""The least value of a question that matters."""
FIRST, LEAST_VALUE = 5, 0.002
"""So many of the first questions matter at a lower value too, since a wide table spreads its value thinly."""


@dataclass(frozen=True)
class Question:
    """About a column of the table, or else: which of the table's columns is this column of the sources?"""

    column: Name | None
    match: Name | None
    value: float
    """The share of the predictions that is at stake, times the chance that the answer changes something."""


def strengths(sources: Sources) -> dict[Name, float]:
    """Each shared column's share of all that single columns explain of the target at the sources."""
    explained = np.array(
        [
            sum(sources.summary_of(own).explained for own in origins if sources.parts[own.part].informative)
            for origins in sources.origins
        ]
    )
    return dict(zip(sources.links.names, (explained / (explained.sum() or 1)).tolist(), strict=True))


def questions(alignment: pd.DataFrame, strength: Mapping[Name, float]) -> list[Question]:
    """One for each row of an `alignment_`, and one for each shared column in `strength` that has no match."""
    rows = [row for row in alignment.to_dict("records") if not row["ignore"]]
    rows = [row | {"doubt": row["doubt"].removeprefix(UNSURE)} for row in rows]  # its confidence says that
    # Without labels, a column that has no match moves no prediction, whatever is odd about it.
    least = 0.5 / max(len(rows), 1)
    unmatched = least if any(row["match"] is None and row["influence"] > 0 for row in rows) else least * ANY
    matched = {row["match"] for row in rows}
    found = [
        Question(
            row["column"], row["match"], _value(row, strength, unmatched if row["match"] is None else least)
        )
        for row in rows
    ]
    if any(row["match"] is None and row["decided_by"] != "user" for row in rows):
        found += [
            Question(None, name, NOT_FOUND * own) for name, own in strength.items() if name not in matched
        ]
    return sorted(found, key=lambda question: -question.value)


def that_matter(values: Iterable[float]) -> int:
    """How many of the first questions are worth a person's time, given the values of all in their order."""
    worth = np.array(list(values))
    return int(max((worth >= WORTH_ASKING).sum(), (worth[:FIRST] >= LEAST_VALUE).sum()))


def _value(row: Mapping[str, Any], strength: Mapping[Name, float], least: float) -> float:
    """A column in doubt counts as having the `least` influence, which the fault itself may have hidden."""
    influence = max(float(np.nan_to_num(row["influence"])), least * bool(row["doubt"]))
    if row["match"] is None:  # whether it has a match is asked from the sources' side
        return max(influence, least) * (IN_DOUBT if row["doubt"] else ANY)
    is_renamed = len(set(plain_names([str(row["column"]), str(row["match"])]))) > 1
    chances = [1 - row["confidence"], IN_DOUBT * bool(row["doubt"]), ANY]
    chances += [OTHER_NAME * (is_renamed and row["decided_by"] != "user")]
    return max(influence, strength.get(row["match"], 0.0)) * float(1 - np.prod(1 - np.array(chances)))
