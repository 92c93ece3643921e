"""How a matched column's values stand to the source's: the same, in other units or codes, or by rank."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.matching.categories import both_flags, in_order, pair_numerals, pair_words
from tabchameleon.transfer.matching.values import kolmogorov_distance
from tabchameleon.transfer.summary import ColumnSummary

ConversionKind = Literal["as_is", "rescaled", "recoded", "ranks", "unknown"]

UNIT_FACTORS = (
    *(2.20462, 28.3495, 453.592),  # pounds a kilogram; grams an ounce and a pound
    *(2.54, 39.3701, 3.28084, 1.60934),  # centimetres an inch; inches and feet a metre; kilometres a mile
    *(10.7639, 43560.0, 3.78541),  # square feet a square metre and an acre; litres a gallon
    *(18.016, 38.67, 88.4),  # between mg/dL and SI units: glucose, cholesterol and creatinine
    *(7.0, 12.0, 24.0, 60.0, 365.25, 3600.0),  # time
)
UNIT_TOLERANCE, ROUND_TOLERANCE, SPREAD_TOLERANCE = math.log(1.08), math.log(1.4), math.log(1.6)
"""How far two sites' means may differ after a unit's factor or a power of ten, and their spreads."""
HOTTEST = 50.0
"""In Celsius. Above it, a factor near 2 is far more often pounds a kilogram than degrees."""
SAME_RANGE = 0.55
"""The Kolmogorov distance up to which two columns are taken to have one unit."""
KNOWN_SHARE = 0.8
"""Of a column's rows, whose values the source must have for the two to use the same codes."""


@dataclass(frozen=True)
class Conversion:
    """`ranks` means the same order in unknown units; `unknown` means categories that could not be paired."""

    kind: ConversionKind
    scale: float = 1.0
    shift: float = 0.0
    codes: tuple[tuple[str, str], ...] = ()  # our word and theirs
    text: str = ""  # as it was written, if it was not inferred
    guessed: bool = field(default=False, compare=False)  # no word says that these codes are the same

    def __str__(self) -> str:
        if self.text:
            return self.text
        if self.kind == "rescaled":
            shift = f" {'-' if self.shift < 0 else '+'} {abs(self.shift):.6g}" if self.shift else ""
            return f"rescaled: {self.scale:.6g} * value{shift}"
        if self.kind == "recoded":
            return "recoded: " + ", ".join(f"{ours} -> {theirs}" for ours, theirs in self.codes)
        return "" if self.kind == "as_is" else self.kind


def infer_conversion(ours: ColumnSummary, theirs: ColumnSummary, suggested: Conversion | None) -> Conversion:
    """`suggested` is a recoding that the labels and correlations support. Words overrule it."""
    numbers = not ours.column.worded and not theirs.column.worded
    if ours.discrete and theirs.discrete:
        if not numbers and (found := _by_words(ours, theirs)):
            return found
        if suggested:
            return suggested
        if numbers and has_same_values(ours, theirs):
            return Conversion("as_is")
        if ours.positions is not None and theirs.positions is not None and both_flags(ours, theirs):
            return Conversion("recoded", codes=tuple(in_order(ours, theirs).items()))
    if ours.positions is None or theirs.positions is None:
        return Conversion("unknown")
    return _units(ours, theirs) if numbers else Conversion("ranks")


def has_same_values(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    """Whether our values can be read as theirs, as they stand."""
    if ours.discrete and theirs.discrete:
        known = {word.casefold() for word in theirs.words}
        return float(ours.shares @ [word.casefold() in known for word in ours.words]) >= KNOWN_SHARE
    if ours.column.worded or theirs.column.worded:
        return False
    return bool(kolmogorov_distance(ours.quantiles[None], theirs.quantiles[None])[0] <= SAME_RANGE)


def carry(ours: ColumnSummary, theirs: ColumnSummary, conversion: Conversion) -> Array | None:
    """[our bins, their bins]: which of the source's rows stand for the rows of each of our bins."""
    if conversion.kind == "unknown":
        return None
    if ours.discrete and theirs.discrete and conversion.kind in ("as_is", "recoded"):
        if conversion.kind == "as_is" and not ours.column.worded and not theirs.column.worded:
            nearest = np.abs(ours.values[:, None] - theirs.values).argmin(axis=1)
            return np.asarray(np.eye(len(theirs.values))[nearest])
        codes = dict(conversion.codes)
        translated = [codes.get(word, "" if codes else word).casefold() for word in ours.words]
        return np.equal.outer(translated, [word.casefold() for word in theirs.words]).astype(np.float64)
    if ours.positions is None or theirs.positions is None:
        return None
    # By rank, even in one unit: an effect is how a column bears on the target within its own site.
    low = np.maximum(ours.ranks[:, :1], theirs.ranks[:, 0])
    high = np.minimum(ours.ranks[:, 1:], theirs.ranks[:, 1])
    return np.asarray((high - low).clip(0) / ours.shares[:, None])


def _by_words(ours: ColumnSummary, theirs: ColumnSummary) -> Conversion | None:
    paired = pair_words(ours, theirs)
    codes = paired.codes or pair_numerals(ours, theirs)
    if not codes:
        return None
    if all(word.casefold() == other.casefold() for word, other in codes.items()):
        return Conversion("as_is")
    return Conversion("recoded", codes=tuple(codes.items()), guessed=paired.guessed)


def _units(ours: ColumnSummary, theirs: ColumnSummary) -> Conversion:
    """Only round factors and known units: an older population is not another unit of age."""
    if has_same_values(ours, theirs):
        return Conversion("as_is")
    a, b = ours.quantiles, theirs.quantiles
    if a.std() == 0 or b.std() == 0:
        return Conversion("ranks")
    stretch = math.log(b.std() / a.std())
    for scale, shift in ((1.8, 32.0), (1 / 1.8, -32 / 1.8)):  # Celsius and Fahrenheit
        fits = (
            abs(scale * a.mean() + shift - b.mean()) < 0.2 * b.std() and abs(stretch - math.log(scale)) < 0.1
        )
        if fits and min(a.mean(), b.mean()) < HOTTEST:
            return Conversion("rescaled", scale, shift)
    if a.mean() * b.mean() > 0:
        ratio = math.log(b.mean() / a.mean())
        error = 2 * a.std() / abs(a.mean()) / math.sqrt(ours.rows)
        unit = min(
            (sign * math.log(f) for f in UNIT_FACTORS for sign in (1, -1)), key=lambda f: abs(f - ratio)
        )
        power = round(ratio / math.log(10)) * math.log(10)
        for factor, tolerance in ((power, ROUND_TOLERANCE), (unit, UNIT_TOLERANCE + min(error, 0.05))):
            if abs(ratio - factor) <= tolerance and abs(stretch - factor) <= SPREAD_TOLERANCE:
                return Conversion("rescaled", math.exp(factor)) if factor else Conversion("as_is")
    return Conversion("ranks")
