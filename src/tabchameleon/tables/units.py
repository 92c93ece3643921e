"""Units: reading them from a header, a description or a cell, and the factor between two of them.

A unit is held as text that Pint reads, such as "milligram / deciliter". The facts are in units.toml. Pint
takes most of a second to load, so it is loaded only when two units differ.
"""

import math
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

MAX_CHARACTERS = 300
MOST_WORDS = 4
"""Of one unit's spelling, as in "degrees Celsius" or "cm H2O"."""
PER = ("/", "per")
_PIECE = re.compile(r"°?[^\W\d_]+(?:[23](?![^\W_]))?|\d+(?:\.\d+)?|[/%‰$€£₹]")
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_POWER_OF_TEN = re.compile(r"[x\u00d7*]?\s*10\s*(?:\^|\*\*?|e)\s*(\d\d?)")
_THOUSANDS = re.compile(
    r"(?:in )?(?:(?:k|thousands?(?: of)?) ?(?P<after>\S+)"
    r"|(?P<before>[^\d\s,]+?)[ ,]*(?:k|1,?000s?|'?000s?|thousands))"
)
_SUPERSCRIPT_POWER = re.compile("(?<=10)(?=[\u00b2\u00b3\u00b9\u2070-\u2079])")


@dataclass(frozen=True, eq=False)
class Quantity:
    """What a column's name can tell that it measures. units.toml explains the fields."""

    words: str
    usual: Mapping[str, Sequence[float]] = field(default_factory=dict)
    grams_a_mole: float | None = None
    charge: int | None = None
    equation: Mapping[str, Any] | None = None

    def unit_of(self, median: float) -> str:
        """The usual unit in which a site would have this median, or nothing."""
        return next((unit for unit, fit in self.usual.items() if fit and fit[0] <= median <= fit[1]), "")


@lru_cache(maxsize=16384)
def quantity_named(text: str) -> Quantity | None:
    pieces = _pieces(text)
    words = {*pieces, *re.findall(r"[^\W_]+", text[:MAX_CHARACTERS].casefold())}
    for quantity, spellings in _quantities():
        if any(spelling <= words for spelling in spellings):
            return quantity
    return None


@lru_cache(maxsize=16384)
def unit_in_name(name: str) -> str:
    """
    >>> [unit_in_name(name) for name in ("CRP (mg/dL)", "temp_f", "LotSqFt", "temp_min", "visits_12_months")]
    ['milligram / deciliter', 'degree_Fahrenheit', 'foot ** 2', '', '']
    """
    if unit := _in_brackets(name):
        return unit
    pieces, quantity = _pieces(name), quantity_named(name)
    for start in range(len(pieces)):
        unit, end = _unit_at(pieces, start)
        before = pieces[start - 1] if start else ""
        is_counted = before[:1].isdigit() and not re.search(rf"[^\W\d_]{before}[\W_]", name)  # unlike FEV1
        if not unit or before in PER or is_counted:  # "per year" and "at 6 months" are no units
            continue
        if len(pieces) == 1 and unit in _facts()["currencies"]:  # CHF is also a heart failure
            continue
        is_last = start > 0 and end == len(pieces)
        is_usual = quantity is not None and unit in quantity.usual
        is_ratio = "/" in unit and (is_last or any(piece in PER for piece in pieces[start:end]))
        if "".join(pieces[start:end]) in _spellings("units", "currencies") or is_ratio:
            return unit
        if is_last and (is_usual or (before == "in" and len(pieces[start]) > 2)):
            return unit
    return ""


def possible_unit(name: str) -> str:
    """What may be a unit, but needs more evidence: a short spelling at the end, or any word in brackets."""
    pieces, inside = _pieces(name), _BRACKETS.findall(name[:MAX_CHARACTERS])
    if inside and inside[-1].isalpha():
        return typed_unit(inside[-1])
    return _spellings("short_units").get(pieces[-1], "") if len(pieces) > 1 else ""


@lru_cache(maxsize=16384)
def unit_in_description(text: str) -> str:
    """A sentence may mention any unit, so only one in brackets, after "in" or after the last comma counts.

    >>> unit_in_description("Floor space in square metres"), unit_in_description("Ill for days or weeks")
    ('meter ** 2', '')
    """
    if unit := _in_brackets(text) or ("," in text and spelled_unit(text.rpartition(",")[2])):
        return unit
    pieces = _pieces(text)
    for start in range(1, len(pieces)):
        unit, end = _unit_at(pieces, start)
        is_plain = end == len(pieces) or "".join(pieces[start:end]) in _spellings("units") or "/" in unit
        if unit and is_plain and (pieces[start - 1] == "in" or "/" in pieces[start:end]):
            return unit
    return ""


@lru_cache(maxsize=4096)
def spelled_unit(text: str) -> str:
    """The unit, if the text is one and nothing else.

    >>> spelled_unit("umol/l"), spelled_unit("L/100 km"), spelled_unit("left")
    ('micromole / liter', 'liter / (100 * kilometer)', '')
    """
    text = _SUPERSCRIPT_POWER.sub("^", text.strip())
    if re.search("[<>=+]", text):  # "<10 years" is a category
        return ""
    if thousands := _THOUSANDS.fullmatch(text.casefold()):
        currency = _spellings("currencies").get(thousands["after"] or thousands["before"])
        if currency:
            return f"1000 * {currency}"
    if molar := re.fullmatch(r"([m\u00b5\u03bcunp])M", text):  # only the capital tells mM from mm
        text = f"{molar[1]}mol/l"
    factor = ""
    if power := _POWER_OF_TEN.match(unicodedata.normalize("NFKC", text)):  # counts, as in 10^9/L
        factor, text = f"1e{power[1]}", unicodedata.normalize("NFKC", text)[power.end() :]
    pieces = _pieces(text, split_capitals=False)
    if pieces[:1] == ("in",) and len(pieces) > 1:
        pieces = pieces[1:]
    if pieces[:1] in (("/",), ("cells",)) or factor:
        below = pieces[pieces.index("/") + 1 :] if "/" in pieces else ()
        unit, end = _single_unit(below, 0)
        return f"{factor or 1} / {_grouped(unit)}" if unit and end == len(below) else ""
    if len(pieces) > 1 and re.fullmatch(r"10+", pieces[0]):  # thousands, as in 1000 USD
        factor, pieces = f"{pieces[0]} * ", pieces[1:]
    unit, end = _unit_at(pieces, 0)
    return factor + unit if unit and end == len(pieces) else ""


def typed_unit(text: str) -> str:
    """A map's unit: one of our spellings, or any single name that Pint knows. Nothing if it is neither."""
    if unit := spelled_unit(text):
        return unit
    return text if re.fullmatch(r"[A-Za-z_]{1,40}", text) and text in _registry() else ""


def symbol(unit: str) -> str:
    """A short spelling that `typed_unit` reads back.

    >>> symbol("milligram / deciliter"), symbol("degree_Celsius"), symbol("mile / hour")
    ('mg/dl', '°c', 'mph')
    """
    for table in ("units", "currencies", "short_units"):
        spellings = _facts()[table].get(unit)
        if spellings and ("/" not in unit or unit.endswith(("hour", "gallon"))):
            return str(spellings.split()[0])
    above, slash, below = unit.partition(" / ")
    if slash:
        short = _facts()["short_units"]
        sides = [short.get(side, "").split()[:1] or [symbol(side)] for side in (above, below.strip("()"))]
        return re.sub(r"^1e(?=\d)", "10^", "/".join(side[0] for side in sides)).removeprefix("1/")
    factor, times, rest = unit.partition(" * ")
    return f"{factor} {symbol(rest)}" if times else unit


@lru_cache(maxsize=4096)
def factor_between(unit: str, other: str, quantity: Quantity | None = None) -> tuple[float, float] | None:
    """The scale and shift that turn a number in `unit` into `other`. None if they do not convert.

    >>> [round(number, 4) for number in factor_between("degree_Celsius", "degree_Fahrenheit")]
    [1.8, 32.0]
    """
    if unit == other:
        return 1.0, 0.0
    if quantity and (equation := quantity.equation):
        scale, shift = equation["scale"], equation["shift"]
        known = {(equation["from"], equation["to"]): (scale, shift)}
        return (known | {(equation["to"], equation["from"]): (1 / scale, -shift / scale)}).get((unit, other))
    import pint

    registry = _registry()
    bridges = [registry.Quantity(1)]
    if quantity and quantity.grams_a_mole:
        bridges.append(quantity.grams_a_mole * registry("gram / mole"))
        if quantity.charge:
            bridges.append(quantity.charge * registry("milliequivalent / millimole"))
            bridges.append(bridges[1] / bridges[2])
    try:
        ours, theirs = registry.Quantity(registry(unit)), registry.Quantity(registry(other))
        if ours.check("[temperature]") and theirs.check("[temperature]"):
            zero, one = (registry.Quantity(x, ours.units).to(theirs.units).magnitude for x in (0.0, 1.0))
            return one - zero, zero
        for ratio in (ours / theirs * bridge**sign for bridge in bridges for sign in (1, -1)):
            if ratio.dimensionless and math.isfinite(scale := float(ratio.to("dimensionless").magnitude)):
                return scale, 0.0
    except (pint.PintError, ZeroDivisionError):
        pass
    return None


def usual_units(quantity: Quantity | None) -> list[str]:
    """To choose from: the quantity's own, and then all that have a spelling."""
    amounts = ("gram", "milligram", "microgram", "nanogram", "millimole", "micromole", "nanomole", "picomole")
    ratios = [f"{amount} / {volume}" for amount in amounts for volume in ("liter", "deciliter", "milliliter")]
    ratios = [unit for unit in ratios if "gram" in unit or unit.endswith("/ liter")]
    return list(dict.fromkeys([*(quantity.usual if quantity else ()), *_facts()["units"], *ratios]))


def are_reciprocal(unit: str, other: str) -> bool:
    """As miles a gallon and litres per 100 km are: more of one is less of the other."""
    return "/" in unit and "/" in other and factor_between(unit, f"1 / ({other})") is not None


def _in_brackets(text: str) -> str:
    quantity = quantity_named(text)
    for found in reversed(list(_BRACKETS.finditer(text[:MAX_CHARACTERS]))):
        unit = spelled_unit(found[1]) or spelled_unit(found[1].rpartition(",")[2])
        is_usual = quantity is not None and unit in quantity.usual
        # f(g) is a formula, "urban (U)" a code, and "Temperature (min)" the lowest temperature.
        is_letter = len(found[1]) == 1 and found[1].isalpha()
        is_odd = (is_letter and (found.start() < 3 or (found[1].isupper() and found[1] != "L"))) or (
            unit == "minute" and quantity
        )
        if unit and (is_usual or not is_odd):
            return unit
    return ""


def _unit_at(pieces: Sequence[str], start: int) -> tuple[str, int]:
    """The longest unit that begins at this piece, and the piece after it."""
    unit, end = _single_unit(pieces, start)
    while unit and end < len(pieces):
        # In a name the slash is often an underscore, as in chol_mg_dl and speed_km_h.
        at = end + (pieces[end] in PER)
        count = pieces[at] if at < len(pieces) and re.fullmatch(r"[1-9]\d{0,5}", pieces[at]) else ""
        below, after = _single_unit(pieces, at + bool(count))
        if not below or (at == end and (count or not _is_usual_ratio(unit, below))):
            # "mg/dose" and "hours per visit" are not the unit that they begin with.
            return ("", start) if at > end else (unit, end)
        unit, end = f"{unit} / {_grouped(f'{count} * {below}' if count else below)}", after
    return unit, end


def _single_unit(pieces: Sequence[str], start: int) -> tuple[str, int]:
    known = _spellings("units", "short_units", "currencies")
    for end in range(min(start + MOST_WORDS, len(pieces)), start, -1):
        spelling = "".join(pieces[start:end])
        # m_s is a speed, not milliseconds.
        if spelling in known and (end == start + 1 or spelling not in _spellings("short_units")):
            return known[spelling], end
    return "", start


def _is_usual_ratio(above: str, below: str) -> bool:
    is_amount = above.endswith(("gram", "mole", "equivalent", "enzyme_unit", "katal"))
    return (is_amount and below.endswith(("liter", "mole", "** 2", "** 3"))) or (
        above.endswith(("meter", "mile", "liter")) and below in ("hour", "minute", "second")
    )


def _grouped(unit: str) -> str:
    return f"({unit})" if " * " in unit or "/" in unit else unit


def _pieces(text: str, split_capitals: bool = True) -> tuple[str, ...]:
    text = text[:MAX_CHARACTERS].replace("\u00ba", "°")  # the ordinal sign is often typed for degrees
    text = unicodedata.normalize("NFKD", text).replace("\u03bc", "u").replace("^", "")
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    if split_capitals:
        text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)  # LotSqFt, but not mIU
    return tuple(_PIECE.findall(re.sub(r"°\s+", "°", text).casefold().replace("h2o", " h 2 o ")))


@cache
def _facts() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("units.toml").read_text("utf-8"))


@cache
def _spellings(*tables: str) -> dict[str, str]:
    return {
        word: unit for table in tables for unit, words in _facts()[table].items() for word in words.split()
    }


@cache
def _quantities() -> list[tuple[Quantity, list[set[str]]]]:
    quantities = [Quantity(**entry) for entry in _facts()["quantities"]]
    return [(own, [set(word.split("+")) for word in own.words.split()]) for own in quantities]


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("milliequivalent = [equivalents]")
    for currency in _facts()["currencies"]:
        registry.define(f"{currency} = [{currency}]")
    return registry
