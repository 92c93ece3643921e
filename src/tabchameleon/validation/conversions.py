"""Scores for how a method converts the columns that it matched: units, directions and code pairs.

A method is judged by the values that it gives a column in the source's terms, however it came by them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabchameleon.validation.family import TrueMap
from tabchameleon.validation.meaning import Meaning, TrueValues
from tabchameleon.validation.scoring import Match, is_right, spearman

Verdict = Literal["right", "wrong", "open"]
"""`open` if the method gave no answer, which is better than a wrong one."""

KINDS = ("same_unit", "other_unit", "same_direction", "reversed", "codes")
METRICS = {
    "units_right": ("same_unit", "other_unit"),
    "directions_right": ("same_direction", "reversed"),
    "codes_right": ("codes",),
}
UNIT_TOLERANCE = 0.02
"""Of the values' mean size. It lets 2.2 pass for the pounds in a kilogram."""


def conversion_counts(
    matches: Sequence[Match], rows: pd.DataFrame, site: str, true_map: TrueMap, values: TrueValues
) -> Counter[str]:
    """Counts such as `other_unit/wrong`, over the right matches whose true values are certain."""
    counts = Counter[str]()
    for match in matches:
        if not is_right(match, site, true_map):
            continue
        concept = true_map[site][match.column]
        own, source = (values.get(name, {}).get(concept) for name in (site, match.source))
        if own and source and own.certain and source.certain:
            cells = rows[match.column]
            converted = match.converted() if match.converted else np.full(len(cells), np.nan)
            in_units = np.full(len(cells), np.nan) if match.order_only else converted
            verdicts = [
                *_unit(cells, in_units, own, source),
                *_direction(cells, converted, own, source),
                *_codes(cells, converted, own, source),
            ]
            counts.update(f"{kind}/{verdict}" for kind, verdict in verdicts)
    return counts


def conversion_scores(counts: Mapping[str, int]) -> dict[str, float]:
    """The share of right answers among all that were asked for. A share of nothing is left out."""
    scores = {}
    for metric, kinds in METRICS.items():
        if asked := sum(count for name, count in counts.items() if name.partition("/")[0] in kinds):
            scores[metric] = sum(counts.get(f"{kind}/right", 0) for kind in kinds) / asked
    return scores


def _unit(cells: Any, converted: Any, own: Meaning, source: Meaning) -> Iterator[tuple[str, Verdict]]:
    if own.unit is None or (own.unit, own.direction) != (source.unit, source.direction):
        return
    expected = (own.scale * own.numbers(cells) + own.shift - source.shift) / source.scale
    if not np.nansum(np.abs(expected)):  # zero is zero in most units
        return
    kind = "same_unit" if (own.scale, own.shift) == (source.scale, source.shift) else "other_unit"
    errors = np.abs(Meaning().numbers(converted) - expected)
    answered = ~np.isnan(errors)
    if not answered.any():
        yield kind, "open"
    else:
        right = errors[answered].mean() <= UNIT_TOLERANCE * np.abs(expected[answered]).mean()
        yield kind, "right" if right else "wrong"


def _direction(cells: Any, converted: Any, own: Meaning, source: Meaning) -> Iterator[tuple[str, Verdict]]:
    true = own.amounts(cells)
    if source.codes is not None or pd.Series(true).nunique() < 2:
        return
    kind = "reversed" if _sense(own) * _sense(source) < 0 else "same_direction"
    given = source.amounts(converted)
    answered = ~np.isnan(true + given)
    agreement = spearman(given[answered], true[answered]) if answered.any() else 0.0
    yield kind, "right" if agreement > 0 else "wrong" if agreement < 0 else "open"


def _sense(meaning: Meaning) -> float:
    """1 if larger numbers mean more of the concept, -1 if they mean less, and 0 for words."""
    if not meaning.order:
        return meaning.direction
    numbers = meaning.numbers(meaning.order)
    return 0 if np.isnan(numbers).any() else float(np.sign(numbers[-1] - numbers[0]))


def _codes(cells: Any, converted: Any, own: Meaning, source: Meaning) -> Iterator[tuple[str, Verdict]]:
    """A verdict for each of the site's codes that has a counterpart at the source."""
    on_offer = set(source.shared_words.values())
    given = source.words(converted).map(source.shared_words)
    for code, words in given.groupby(own.words(cells)):
        if (true := own.shared_words.get(code)) in on_offer:
            answers = set(words.dropna())
            yield "codes", "open" if not answers else "right" if answers == {true} else "wrong"
