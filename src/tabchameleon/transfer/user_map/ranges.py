"""Ranges as a map spells them: `-9..-1` among the missing codes, and `20..50 -> medium` among the pairs."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from tabchameleon.errors import InputError
from tabchameleon.stored.operators.codes import Pairs
from tabchameleon.stored.operators.readings import Range
from tabchameleon.tables.names import quoted

_NUMBER = r"[+-]?(?:\d{1,100}(?:\.\d+)?|\.\d+)(?:e[+-]?\d\d?)?"
_BETWEEN = re.compile(
    rf"(?:({_NUMBER})|lo|low|lowest)?\s*(?:\.\.\.?|\u2026|\s(?:thru|through|to)\s)\s*(?:({_NUMBER})|hi|high|highest)?"
    rf"|({_NUMBER})\s*[-\u2013:]\s*({_NUMBER})"
)
_BEYOND = re.compile(rf"([<>]=?|[\u2264\u2265])\s*({_NUMBER})")


def read_range(code: str, closed: bool) -> Range | None:
    """None if it is no range. `a..b` includes b, and a too if it is `closed`.

    >>> read_range("20..50", closed=False), read_range("..20", closed=False)
    (Range(low=20.0, high=50.0, becomes=''), Range(low=None, high=20.0, becomes=''))
    """
    text = code.lower().replace("\u2212", "-")
    if beyond := _BEYOND.fullmatch(text):
        sign, limit = beyond[1], float(beyond[2])
        edge = limit if sign in ("<=", "\u2264", ">") else _just_below(limit)
        return Range(None, edge) if sign[0] in "<\u2264" else Range(edge, None)
    between = _BETWEEN.fullmatch(text)
    if not between or not any(between.groups()) or re.fullmatch(r"-\d+\s*-\d+", text):  # -9 -8 is a list
        return None
    low, high = (
        None if end is None else float(end) for end in (between[1] or between[3], between[2] or between[4])
    )
    if low is not None and high is not None and low > high:
        if not closed:
            raise InputError(f"The range {quoted(code)} is empty. Write its lower end first.")
        low, high = high, low  # -1..-9 is how such codes are often listed
    return Range(_just_below(low) if low is not None and (closed or between[3]) else low, high)


def bands_of(ranges: Sequence[tuple[str, Range, str]], codes: Pairs) -> tuple[Range, ...]:
    """`ranges` are each as typed, as read, and what it becomes. A single code comes before any range."""
    ordered = sorted(ranges, key=lambda band: -math.inf if band[1].low is None else band[1].low)
    for (typed, lower, _), (following, upper, _) in pairwise(ordered):
        if lower.high is None or upper.low is None or upper.low < lower.high:
            raise InputError(
                f"The ranges {quoted(typed)} and {quoted(following)} overlap. Write them as in "
                "..20, 20..50, where a range includes its upper end only."
            )
    singles = [(float(code), word) for code, word in codes if re.fullmatch(_NUMBER, code)]
    return (
        *(Range(_just_below(number), number, word) for number, word in singles),
        *(Range(band.low, band.high, word) for _, band, word in ordered),
    )


def _just_below(number: float) -> float:
    return math.nextafter(number, -math.inf)
