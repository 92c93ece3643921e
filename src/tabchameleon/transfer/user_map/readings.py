"""What a table says about its own columns: value labels in place of codes, and units in the cells."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import texts_of
from tabchameleon.stored.operators.readings import WITH_UNIT, CellUnit, Reading
from tabchameleon.tables import units
from tabchameleon.tables.columns import FEW_NUMBERS, STRAY_SHARE, Column, Name, spell, spell_cells
from tabchameleon.tables.names import Spellings, folded
from tabchameleon.tables.numbers import DecimalMark, decimal_marks, parse_number
from tabchameleon.tables.schema import Coding, codings_of

SAMPLED_CELLS = 200


def own_reading(name: Name, cells: Array, coding: Coding, mark: DecimalMark) -> tuple[Reading, Coding]:
    """How the cells become codes or numbers, and the coding that they then have."""
    if coding.labels:
        return _of_labels(name, cells, coding, mark), coding
    if cells.dtype == object and (found := _of_units(name, cells, mark)):
        return found[0], replace(coding, unit=found[1])
    return Reading(name, decimal=mark), coding


def as_text(column: Column, reading: Reading) -> Column:
    """The raw column as a file's reader must take it, so that the `reading` gets to see the cells' words."""
    words = [*(word for pair in reading.labels for word in pair), *(unit.spelling for unit in reading.units)]
    return replace(column, levels=tuple(sorted(set(words))), worded=True) if words else column


def codes_named(word: str, coding: Coding) -> list[str]:
    """The codes that a map means by a word: those that have it as their label, or else the word itself."""
    label = None if spell(word) in dict(coding.labels) else Spellings(dict(coding.labels).values()).find(word)
    return [code for code, own in coding.labels if own == label] or [word]


def by_value_labels(pairs: dict[str, str], y: object) -> dict[str, str]:
    """A target's classes go by their value labels, and a label map may name their codes."""
    coding = codings_of(y).get(str(y.name)) if isinstance(y, pd.Series) and y.dtype == "category" else None
    labels = dict(coding.labels) if coding and coding.tells_apart else {}
    return {labels.get(label, label): other for label, other in pairs.items()}


def _of_labels(name: Name, cells: Array, coding: Coding, mark: DecimalMark) -> Reading:
    """Later rows may then hold the labels or the codes, and another file may number the labels otherwise."""
    pairs = tuple((spell(label), code) for code, label in coding.labels)
    is_complete = {*spell_cells(cells)[1]} <= {word for pair in pairs for word in pair}
    return Reading(name, pairs if is_complete and coding.tells_apart else (), decimal=mark)


def _of_units(name: Name, cells: Array, mark: DecimalMark) -> tuple[Reading, str] | None:
    """If most cells are a number and a unit, such as "5 kg": their reading, and the commonest unit."""
    sample = cells[~pd.isna(cells)][:SAMPLED_CELLS]
    if not any(isinstance(cell, str) and WITH_UNIT.fullmatch(cell.strip()) for cell in sample):
        return None
    positions, words = spell_cells(cells)
    rows, numbers, plain = Counter[str](), [], 0
    for word, count in zip(words, np.bincount(positions[positions >= 0]).tolist(), strict=True):
        if parse_number(word, mark or ".", False) is not None:
            plain += 1
        elif (parts := WITH_UNIT.fullmatch(word)) and units.spelled_unit(parts[2]):
            rows[parts[2]] += count
            numbers.append(parts[1])
    is_measured = len(numbers) > max(FEW_NUMBERS, plain) and len(numbers) + plain >= (1 - STRAY_SHARE) * len(
        words
    )
    if not is_measured:  # a few values, such as "36 months" and "60 months", are categories
        return None
    usual, quantity = units.spelled_unit(rows.most_common(1)[0][0]), units.quantity_named(str(name))
    factors = {word: units.factor_between(units.spelled_unit(word), usual, quantity) for word in rows}
    if None in factors.values():  # as in the seats 12C and 14G
        return None
    known = {folded(word): CellUnit(folded(word), *factor) for word, factor in factors.items() if factor}
    # Seat 12F is no temperature, and flat 3G no mass.
    if all(len(word) == 1 and word.isupper() for word in rows) and not (quantity and usual in quantity.usual):
        return None
    return Reading(
        name, units=tuple(known.values()), decimal=decimal_marks([texts_of(numbers)])[0] or mark
    ), usual
