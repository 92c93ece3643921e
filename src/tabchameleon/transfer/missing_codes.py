"""Numbers that probably stand for "missing", such as -9 or 9999, told from a column's values alone."""

import re

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.columns import FEW_VALUES

_HIGH_CODE = re.compile(r"9+[5-9]?|9{2,}\.9+|7+|8+")
_LOW_CODE = re.compile(r"-(\d|9+\d|9+\.9+|77+|88+)")
LEAST_ROWS = 3
"""A code of one or two digits must fill this many rows. In fewer it may well be a real value."""
GAP = 0.5
"""How far a high code lies above the other values, as a share of their range."""
ZERO_GAP = 6
"""How far 0 lies below the other values, in typical steps between the lowest of them."""


def missing_codes(values: Array) -> list[float]:
    """The values, in increasing order, that are spelled like a missing code and stand apart from the rest.

    `values` are one numeric column's, with NaN for an empty cell. The result is a suspicion, not a fact.

    >>> missing_codes(np.array([-9, -9, -9, 1, 2, 2, 3, 4, 99, 99, 99]))
    [-9.0, 99.0]
    >>> missing_codes(np.repeat([-2, -1, 0, 1, 2], 5))
    []
    """
    distinct, counts = np.unique(values[np.isfinite(values)].astype(np.float64), return_counts=True)
    if len(distinct) < 3:
        return []
    low = _low_codes(distinct, counts)
    high = _high_codes(distinct[low:], counts[low:])
    rest = slice(low, len(distinct) - high)
    low += _zero_is_a_code(distinct[rest], counts[rest])
    return [*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist()]


def _spelled_like(code: re.Pattern[str], values: Array) -> int:
    """How many of the first values are spelled like such a code."""
    spelled = (code.fullmatch(f"{value:.15g}") for value in values[:10].tolist())
    return next((n for n, found in enumerate(spelled) if not found), min(len(values), 10))


def _filled(codes: Array, counts: Array) -> bool:
    return bool(counts.sum() >= LEAST_ROWS or np.abs(codes).min() > 900)


def _low_codes(distinct: Array, counts: Array) -> int:
    """How many of the lowest values are codes."""
    for n in range(min(_spelled_like(_LOW_CODE, distinct), len(distinct) - 2), 0, -1):
        rest, gap = distinct[n:], distinct[n] - distinct[n - 1]
        if rest[0] < 0 or gap > 50:  # beside real negative values, a code lies far below them
            apart = gap > 5 and (rest[0] >= 0 or gap > GAP * (rest[-1] - rest[0]))
        elif -distinct[0] == rest[-1]:  # a scale such as -2 to 2
            apart = False
        elif (rest % 1).any():
            apart = True
        else:  # degrees thin out towards 0 and run on through it. Counts and codes start abruptly.
            abrupt = counts[n : n + 3].sum() > 0.03 * counts.sum()
            spike = counts[:n].max() > 3 * counts[n]
            apart = spike or (abrupt and (gap > 1 or (n <= 3 and rest[-1] > 3 * n)))
        if apart and _filled(distinct[:n], counts[:n]):
            return n
    return 0


def _high_codes(distinct: Array, counts: Array) -> int:
    """How many of the highest values are codes."""
    for n in range(min(_spelled_like(_HIGH_CODE, distinct[::-1]), len(distinct) - 2), 0, -1):
        rest, gap = distinct[:-n], distinct[-n] - distinct[-n - 1]
        if distinct[-1] < 10:  # 8 and 9 beside a short scale, but not the tail of a count
            apart = distinct[-1] == 9 and distinct[-n] >= 7 and gap >= 3 and not (rest % 1).any()
        else:  # far above the rest, or a spike some way above them
            spike = counts[-n:].sum() > 5 * counts[-n - 3 : -n].max() and gap > 3 * np.diff(rest[-10:]).mean()
            apart = distinct[-n] >= 77 and (gap > GAP * (rest[-1] - rest[0]) or spike)
        if apart and _filled(distinct[-n:], counts[-n:]):
            return n
    return 0


def _zero_is_a_code(distinct: Array, counts: Array) -> bool:
    """A blood pressure of 0 is a code. An amount of 0 is not: small amounts lead down to it."""
    if len(distinct) <= FEW_VALUES or distinct[0] != 0:
        return False
    up_to = counts[1:].cumsum() / counts[1:].sum()
    low, middle, high = distinct[1:][np.searchsorted(up_to, [0.05, 0.5, 0.95])]
    steps = distinct[1] / np.median(np.diff(distinct[1:FEW_VALUES]))
    return bool(low > 0.55 * middle and high < 1.6 * middle and steps > ZERO_GAP)
