"""Columns that would flatter a model: they give the outcome away, or only number the rows.

They are warned of by name and never dropped, because only the user knows when a column is recorded.
"""

import itertools
import math
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import gammaln

from tabchameleon.records import Array
from tabchameleon.tables.columns import FEW_VALUES, Column
from tabchameleon.tables.names import Name, quoted
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.metrics import ranks_of
from tabchameleon.transfer.targets import ClassTarget, Target

PERFECT, NEARLY, TELLING = 0.995, 0.95, 0.7
"""A column's strength is its own AUC or, for a numeric target, a like function of its rank correlation."""
FALSE_ALARMS = 0.001
"""The chance that any column of noise is called a leak."""
ENOUGH_ROWS = 25
"""Of each class. In fewer, an honest column that the sources have may well part the classes completely."""
EXPECTED_REPEATS = 8
"""Whole numbers that never repeat are identifiers, if measurements would have repeated this often."""
ADVICE = (
    "leave it out: set its `ignore` to yes in the map, or drop it. To keep it without this warning, "
    "set its `conversion` to value."
)


def leaks(
    columns: Sequence[Column], pairings: Sequence[Pairing], values: Array, target: Target, has_prior: bool
) -> dict[Name, str]:
    """A warning for each such column. `values` are the labelled rows, encoded, in the user's order."""
    strengths = np.array(
        [_strength(v, bool(c.levels), target) for c, v in zip(columns, values.T, strict=True)]
    )
    found, advice = {}, ADVICE if has_prior else "drop it."  # a map needs a prior
    for column, pairing, vector, strength in zip(columns, pairings, values.T, strengths, strict=True):
        if pairing.given == "value" and not pairing.confirmed:
            continue
        name, is_new = f"Column {quoted(column.name)}", pairing.match is None
        # Without a prior every column is new, and an easy task has many strong ones.
        stands_out = is_new and (has_prior or (strengths > strength - 0.05).sum() == 1)
        is_label = len(np.unique(vector)) <= max(target.outputs, 2)
        is_sure = stands_out or is_label or np.bincount(target.strata).min() >= ENOUGH_ROWS
        is_real = _chance(strength, target) * len(columns) < FALSE_ALARMS
        later = f"If it is not known at the time of a prediction, {advice}"
        if not column.levels and _numbers_the_rows(vector) and (is_new or strength >= NEARLY):
            found[column.name] = (
                f"{name} seems to number the rows, like a record number. If the rows were numbered in the "
                f"order of their labels, the model learns only that order. If it is no measurement, {advice}"
            )
        elif is_real and is_sure and strength >= PERFECT:
            found[column.name] = f"{name} gives the outcome away, for all rows or nearly all. {later}"
        elif is_real and stands_out and strength >= NEARLY:
            what = "separates the classes" if isinstance(target, ClassTarget) else "gives the target"
            found[column.name] = f"{name} alone nearly {what}{', and no source has it' * has_prior}. {later}"
        elif is_real and strength >= TELLING and target.outputs == 2 and _is_a_time(column):
            found[column.name] = (
                f"{name} goes with the label, and is named like a follow-up time, which ends when the "
                f"outcome occurs. {later}"
            )
    return found


def _strength(vector: Array, categorical: bool, target: Target) -> float:
    """The larger of what the column's order tells, and what its categories or its missing values do."""
    seen = ~np.isnan(vector)
    levels = np.unique(vector, return_inverse=True)[1]
    if not categorical and 2 * levels.max() >= len(vector):
        levels = seen.astype(int)
    strength = 0.5
    if levels.min() < levels.max():
        # Each row gets the mean of the others with its value, so that a rare value proves nothing.
        outcome = target.indicators if isinstance(target, ClassTarget) else target.latent()
        outcome, sums = outcome - outcome.mean(axis=0), np.zeros((levels.max() + 1, outcome.shape[1]))
        np.add.at(sums, levels, outcome)
        others = (sums[levels] - outcome) / (np.bincount(levels)[levels, None] - 1).clip(1)
        if isinstance(target, ClassTarget):
            present = np.flatnonzero(target.counts)
            strength = float(np.mean([_auc(others[:, k].round(9), target.labels == k) for k in present]))
        else:
            strength = _of_correlation(others[:, 0], target.scores, signed=True)
    if categorical or seen.mean() < 0.5:
        return strength
    vector, known = vector[seen], target.take(np.flatnonzero(seen))
    if not isinstance(known, ClassTarget):
        return max(strength, _of_correlation(vector, known.scores))
    if (known.counts > 0).sum() < 2:
        return strength
    # Each class against the next, in the order of their mean ranks.
    means = np.bincount(known.labels, ranks_of(vector), known.outputs) / known.counts.clip(1)
    order = [k for k in means.argsort() if known.counts[k]]
    pairs = [((known.labels == a) | (known.labels == b), b) for a, b in itertools.pairwise(order)]
    return max(strength, float(np.mean([_auc(vector[rows], known.labels[rows] == b) for rows, b in pairs])))


def _auc(scores: Array, members: Array) -> float:
    return float((ranks_of(scores)[members].mean() - (members.sum() + 1) / 2) / max((~members).sum(), 1))


def _of_correlation(first: Array, second: Array, signed: bool = False) -> float:
    """On the scale of an AUC: a rank correlation of 0.975 is `NEARLY`."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.5
    correlation = float(np.corrcoef(ranks_of(first), ranks_of(second))[0, 1])
    return max(2 * (correlation if signed else abs(correlation)) - 1, 0.5)


def _chance(strength: float, target: Target) -> float:
    """Roughly, that a column of noise is this strong."""
    if not isinstance(target, ClassTarget):
        return float((1 - ((1 + strength) / 2) ** 2 + 1 / len(target)) ** (len(target) / 2 - 1))
    counts = target.counts[target.counts > 0]
    if strength >= PERFECT:  # the orders of the rows that keep each class together, among all orders
        return math.exp(gammaln(len(counts) + 1) + gammaln(counts + 1).sum() - gammaln(counts.sum() + 1))
    most, others = counts.max(), counts.sum() - counts.max()
    return math.erfc((strength - 0.5) * math.sqrt(6 * most * others / (counts.sum() + 1)))


def _numbers_the_rows(vector: Array) -> bool:
    """Whole numbers that hardly repeat, and either count up through the file or lie too close for that."""
    numbers = vector[~np.isnan(vector)]
    distinct = np.unique(numbers)
    if len(distinct) <= FEW_VALUES or (distinct % 1).any():
        return False
    repeats, steps = len(numbers) - len(distinct), np.sign(np.diff(numbers))
    if repeats <= 0.02 * len(numbers) and abs(steps.mean()) >= 0.85:
        return True
    # Among numbers that lie g apart on average, about one in 2g repeats another.
    expected = float((5 / (distinct[5:] - distinct[:-5])).sum()) / 2
    return expected >= EXPECTED_REPEATS and repeats <= expected / 20


def _is_a_time(column: Column) -> bool:
    return not column.levels and not column.flag and bool(_follow_up().search(str(column.name)))


@cache
def _follow_up() -> re.Pattern[str]:
    lines = files(__package__).joinpath("follow_up.txt").read_text("utf-8").splitlines()
    return re.compile("|".join(line for line in lines if not line.startswith("#")), re.IGNORECASE)
