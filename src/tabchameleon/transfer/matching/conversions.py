"""How a matched column's values stand to the source's: the same, in other units or codes, or by rank."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables import units
from tabchameleon.tables.names import listed
from tabchameleon.transfer import words
from tabchameleon.transfer.matching.categories import (
    Paired,
    both_flags,
    in_order,
    is_yes_or_no,
    pair_categories,
)
from tabchameleon.transfer.matching.meanings import category_cosines
from tabchameleon.transfer.matching.values import kolmogorov_distance
from tabchameleon.transfer.summary import ColumnSummary

ConversionKind = Literal["as_is", "rescaled", "recoded", "ranks", "reversed", "unknown"]

SAME_RANGE = 0.55
"""The Kolmogorov distance up to which two columns may have one unit."""
SAME_SPREAD = 4.0
"""And the ratio of their spreads. Amounts that are mostly 0 are close in any unit."""
SAME_MEDIAN = 1.25
"""The ratio of two medians that agree."""
PLAIN_FACTOR = 5.0
"""Two populations' typical values never differ by so much, but they can by the 2.2 of pounds."""
KNOWN_SHARE = 0.8
"""Of a column's rows, whose values the source must have for the two to use the same codes."""
UNPAIRED_SHARE = 0.1
"""Of a column's rows. If more have no partner while the source has categories left, a person should look."""


@dataclass(frozen=True)
class Conversion:
    """`ranks` is the same order in unknown units, and `reversed` the opposite one."""

    kind: ConversionKind
    scale: float = 1.0
    shift: float = 0.0
    codes: tuple[tuple[str, str], ...] = ()  # our word and theirs
    text: str = ""  # as it was written, if it was not inferred
    guessed: tuple[str, ...] = field(default=(), compare=False)
    """Our codes whose pair rests on no word. The model uses such pairs, and `harmonise` does not."""
    doubt: str = field(default="", compare=False)
    """Why a person should check it, as a clause. Empty if it is known."""

    def __str__(self) -> str:
        if self.text:
            return self.text
        if self.kind == "rescaled":
            shift = f" {'-' if self.shift < 0 else '+'} {abs(self.shift):.6g}" if self.shift else ""
            return f"rescaled: {self.scale:.6g} * value{shift}"
        if self.kind == "recoded":
            return f"{self.prefix}: " + ", ".join(f"{ours} -> {theirs}" for ours, theirs in self.codes)
        return "" if self.kind == "as_is" else self.kind

    @property
    def prefix(self) -> str:
        return "guessed" if self.guessed else self.kind


def infer_conversion(
    ours: ColumnSummary, theirs: ColumnSummary, suggested: Conversion | None, encoder: str | None = None
) -> Conversion:
    """`suggested` is a recoding that the labels and correlations support. Words and units overrule it."""
    numbers = not ours.column.worded and not theirs.column.worded
    if ours.discrete and theirs.discrete:
        worded = ours.has_words and theirs.has_words
        cosines = category_cosines(ours, theirs, encoder) if encoder and worded else None
        if _have_words(ours, theirs) and (paired := pair_categories(ours, theirs, cosines)):
            return _recoding(ours, theirs, paired)
        if numbers and ours.unit and theirs.unit:
            return _between_numbers(ours, theirs)
        if suggested:
            return _guess(suggested.codes) if suggested.codes else suggested
        ordered = ours.positions is not None and theirs.positions is not None
        if numbers and _is_shifted(ours, theirs):
            return _recoding(ours, theirs, Paired({}, in_order(ours, theirs)))
        if numbers and has_same_values(ours, theirs):
            return _same_codes(ours, theirs)
        if ordered and both_flags(ours, theirs):
            return _recoding(ours, theirs, Paired({}, in_order(ours, theirs)))
    if ours.positions is None or theirs.positions is None:
        return Conversion("unknown", doubt="its categories could not be paired")
    if numbers:
        return _between_numbers(ours, theirs)
    return Conversion("ranks", doubt="it is compared by rank, and the direction is not known")


def has_same_values(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    """Whether our values can be read as theirs, as they stand."""
    if ours.discrete and theirs.discrete:
        known = {word.casefold() for word in theirs.words}
        return float(ours.shares @ [word.casefold() in known for word in ours.words]) >= KNOWN_SHARE
    if ours.column.worded or theirs.column.worded:
        return False
    return _distance(ours.quantiles, theirs.quantiles) <= SAME_RANGE


def carry(ours: ColumnSummary, theirs: ColumnSummary, conversion: Conversion) -> Array | None:
    """[our bins, their bins]: which of the source's rows stand for the rows of each of our bins."""
    if conversion.kind == "unknown" or _contrast_is_opposite(ours, theirs, conversion):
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
    ranks = 1 - ours.ranks[:, ::-1] if conversion.kind == "reversed" else ours.ranks
    low = np.maximum(ranks[:, :1], theirs.ranks[:, 0])
    high = np.minimum(ranks[:, 1:], theirs.ranks[:, 1])
    return np.asarray((high - low).clip(0) / ours.shares[:, None])


def quantity_of(ours: ColumnSummary, theirs: ColumnSummary) -> units.Quantity | None:
    """What the two columns measure, if a name tells it and the other name tells nothing else."""
    told = {quantity for quantity in (ours.quantity, theirs.quantity) if quantity}
    if len(told) == 2 and len({quantity.grams_a_mole for quantity in told} - {None}) == 1:
        return next(quantity for quantity in (ours.quantity, theirs.quantity) if quantity in told)
    return told.pop() if len(told) == 1 else None


def unit_of(column: ColumnSummary, quantity: units.Quantity | None) -> str:
    """The unit that is stated, or else the usual unit of the quantity that the column's median fits."""
    if quantity and quantity.grams_a_mole and re.fullmatch(r"\w+mole", column.unit):  # as in glucose_mmol
        return f"{column.unit} / liter"
    return column.unit or (quantity.unit_of(_median(column.quantiles)) if quantity else "")


def _between_numbers(ours: ColumnSummary, theirs: ColumnSummary) -> Conversion:
    quantity = quantity_of(ours, theirs)
    unit, other = unit_of(ours, quantity), unit_of(theirs, quantity)
    stated = bool(ours.unit and theirs.unit)
    factor = units.factor_between(unit, other, quantity) if unit and other else None
    is_known = factor and (stated or _fits_clearly(ours.quantiles, theirs.quantiles, *factor))
    if factor := factor if is_known else None if stated else _by_possible_units(ours, theirs):
        # Six digits, as the map shows them, so that the written map is the one that was applied.
        scale, shift = (float(f"{number:.6g}") for number in factor)
        return Conversion("as_is") if (scale, shift) == (1, 0) else Conversion("rescaled", scale, shift)
    # "Hours" beside "hours a week" leaves the period unsaid, which the values must then tell.
    if stated and not (unit.startswith(f"{other} / ") or other.startswith(f"{unit} / ")):
        both = f"{units.symbol(unit)} and {units.symbol(other)}"
        if units.are_reciprocal(unit, other):
            return Conversion("reversed", doubt=f"{both} are inverse units, so it is compared by rank")
        return Conversion("ranks", doubt=f"no factor is known between {both}, so it is compared by rank")
    if has_same_values(ours, theirs) and _spread_alike(ours.quantiles, theirs.quantiles):
        return Conversion("as_is")
    return Conversion("ranks", doubt="its unit is not known, so it is compared by rank")


def _by_possible_units(ours: ColumnSummary, theirs: ColumnSummary) -> tuple[float, float] | None:
    """`sleep_h` and `sleep_min` are in hours and minutes if the values then agree."""
    names = [str(column.column.name) for column in (ours, theirs)]
    if words.name_words(names[0])[-1:] == words.name_words(names[1])[-1:]:
        return None
    unit = ours.unit or units.possible_unit(names[0])
    other = unit and (theirs.unit or units.possible_unit(names[1]))
    factor = units.factor_between(unit, other) if other and unit != other else None
    return factor if factor and _fits_clearly(ours.quantiles, theirs.quantiles, *factor) else None


def _fits_clearly(ours: Array, theirs: Array, scale: float, shift: float) -> bool:
    """Whether units that were told from two columns' quantiles can be trusted."""
    converted = scale * ours + shift
    if scale == 1 or not _spread_alike(converted, theirs):
        return scale == 1
    if not 1 / PLAIN_FACTOR < scale < PLAIN_FACTOR:
        return True
    low, high = sorted(map(_median, (converted, theirs)))
    return _distance(converted, theirs) <= SAME_RANGE or high <= SAME_MEDIAN * low


def _spread_alike(ours: Array, theirs: Array) -> bool:
    narrow, wide = sorted(float(np.ptp(quantiles)) for quantiles in (ours, theirs))
    return wide <= SAME_SPREAD * narrow or not narrow


def _have_words(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    """Whether there is more to go by than two sets of numbers."""
    told = [column.has_words or is_yes_or_no(column) for column in (ours, theirs)]
    return all(told) or ours.column.worded or theirs.column.worded


def _recoding(ours: ColumnSummary, theirs: ColumnSummary, paired: Paired) -> Conversion:
    pairs = dict(sorted((paired.known | paired.guessed).items()))
    codes = tuple((ours.words[i], theirs.words[k]) for i, k in pairs.items())
    if paired.guessed:
        return _guess(codes, tuple(ours.words[i] for i in sorted(paired.guessed)))
    left = [i for i in range(len(ours.values)) if i not in pairs]
    doubt = ""
    both_have_spare = ours.shares[left].sum() > UNPAIRED_SHARE and len({*pairs.values()}) < len(theirs.values)
    if both_have_spare and not is_yes_or_no(ours):
        doubt = f"no partner was found for {listed([ours.texts[i] for i in left], 3)}"
    taken = {word.casefold() for word in theirs.words}
    # An unpaired code must not pass for one of theirs that is spelled alike.
    is_same = all(a.casefold() == b.casefold() for a, b in codes)
    if is_same and taken.isdisjoint(ours.words[i].casefold() for i in left):
        return Conversion("as_is", doubt=doubt)
    return Conversion("recoded", codes=codes, doubt=doubt)


def _guess(codes: tuple[tuple[str, str], ...], guessed: tuple[str, ...] = ()) -> Conversion:
    guessed = guessed or tuple(code for code, _ in codes)
    return Conversion("recoded", codes=codes, guessed=guessed, doubt="its codes were paired by a guess")


def _is_shifted(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    """As a scale of 0 to 4 is against one of 1 to 5."""
    if len(ours.values) != len(theirs.values):
        return False
    steps = ours.values - theirs.values
    return bool(steps[0] and (steps == steps[0]).all() and (np.diff(ours.values) == 1).all())


def _same_codes(ours: ColumnSummary, theirs: ColumnSummary) -> Conversion:
    """Two tables may number the sexes either way, unless they are one table's columns under one name."""
    names = [words.plain(str(column.column.name)) for column in (ours, theirs)]
    same = Conversion("as_is")
    if names[0] != names[1] and any(words.asks_for(words.SEXES, name) for name in names):
        return replace(same, doubt="nothing says that its codes mean the same")
    return same


def _contrast_is_opposite(ours: ColumnSummary, theirs: ColumnSummary, conversion: Conversion) -> bool:
    """Normal against hypertension says nothing about normal against hypotension."""
    if not (both_flags(ours, theirs) and ours.has_words and theirs.has_words and conversion.doubt):
        return False
    a, b = set(ours.meanings) - set(theirs.meanings), set(theirs.meanings) - set(ours.meanings)
    return len(a) == len(b) == 1 and not conversion.guessed and words.are_opposites(a.pop(), b.pop())


def _distance(ours: Array, theirs: Array) -> float:
    return float(kolmogorov_distance(ours[None], theirs[None])[0])


def _median(quantiles: Array) -> float:
    return float(quantiles[len(quantiles) // 2])
