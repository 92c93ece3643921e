"""A site's rows in the prior's names, units and codes."""

import warnings

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.codes import find_codes, recoded
from tabchameleon.stored.operators.formulas import Operand
from tabchameleon.stored.operators.readings import widened
from tabchameleon.stored.operators.recipe import operand_values
from tabchameleon.tables.columns import Column, Name, spell
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.user_map.rules import Rule


def harmonise(fitted: Fitted, table: RawTable, estimator: str) -> pd.DataFrame:
    """The matched columns, in the site's order."""
    findings, sources = fitted.findings, fitted.findings.sources
    if sources is None:
        raise InputError(
            "This model was fitted without a prior, so there is no shared schema to harmonise to."
        )
    cells = fitted.scorer.encoder.select(fitted.scorer.mapped(table, estimator), estimator)
    cells = {position: widened(vector) for position, vector in cells.items()}
    summaries = {ours.column.name: ours for ours in fitted.columns}
    shared: dict[Name, Array] = {}
    for position, pairing in enumerate(findings.pairings):
        if pairing.match is None:
            continue
        ours, conversion = fitted.scorer.encoder.columns[position], pairing.conversion
        theirs = sources.summary_of(sources.reference(pairing.match))
        if conversion.kind in ("ranks", "reversed", "unknown"):
            vector = _by_rank(cells[position], summaries[ours.name], theirs, conversion, pairing)
        else:
            vector = _converted(cells[position], ours, theirs.column, pairing.conversion)
        shared[pairing.match] = _spelled(vector, ours, theirs.column)
    if not shared:
        raise InputError(
            "No column matches the prior's, so there is nothing to harmonise. Give a column map."
        )
    return pd.DataFrame(shared)


def _converted(cells: Array, ours: Column, theirs: Column, conversion: Conversion) -> Array:
    if conversion.kind == "as_is":
        return cells
    pairs, formula = conversion.codes, None
    if conversion.text:  # format 1 kept only the description
        try:
            rule = Rule("", ours.name).converting(conversion.text)
        except InputError as error:
            raise InputError(
                f"This model has format 1, whose conversion of {quoted(ours.name)} cannot be read back. "
                "Adapt the prior again, and harmonise with the new model."
            ) from error
        pairs, formula = rule.pairs, rule.formula
    if conversion.kind == "rescaled":
        numbers, words = operand_values(Operand(None), cells, ours)
        _warn_of_lost(words, ours)
        return (
            formula.evaluate({Operand(None): numbers})
            if formula
            else conversion.scale * numbers + conversion.shift
        )
    if conversion.guessed:
        warnings.warn(
            f"Column {quoted(ours.name)} has codes whose partners are a guess, so they are not converted: "
            f"{listed(conversion.guessed, 3)}. Pair them in the map.",
            stacklevel=4,
        )
        pairs = tuple(pair for pair in pairs if pair[0] not in conversion.guessed)
        if not theirs.worded:  # among numbers, no word of the site's can stay
            pairs += tuple((code, "") for code in conversion.guessed)
    # A code without a counterpart must not pass for one of the prior's that is spelled alike.
    unpaired = find_codes(cells, [code for code, _ in pairs], ours) < 0
    unpaired &= ~np.isnan(theirs.encode(cells)[0])
    _warn_of_lost(sorted({spell(cell) for cell in pd.unique(cells[unpaired & ~pd.isna(cells)])} - {""}), ours)
    cells = np.where(unpaired, np.nan, cells.astype(object))
    return recoded(cells, pairs, ours) if pairs else cells


def _by_rank(
    cells: Array, ours: ColumnSummary, theirs: ColumnSummary, conversion: Conversion, pairing: Pairing
) -> Array:
    """The source's value at the same share of the rows."""
    names = f"Column {quoted(pairing.column)} matches {quoted(pairing.match)}"
    if conversion.kind == "unknown" or ours.positions is None or theirs.positions is None:
        warnings.warn(f"{names} in unknown codes, so it is left empty. Pair them in the map.", stacklevel=4)
        return np.full(len(cells), np.nan)
    warnings.warn(
        f"{names} in unknown units, so its values are estimated from their ranks. "
        "Give its conversion in the map.",
        stacklevel=4,
    )
    values = ours.column.encode(cells)[0]
    shares = np.interp(values, ours.values, ours.ranks.mean(axis=1))
    shares = 1 - shares if conversion.kind == "reversed" else shares
    if not theirs.discrete:
        return np.asarray(np.interp(shares, theirs.ranks.mean(axis=1), theirs.values))
    order = np.argsort(theirs.ranks[:, 1])
    words = np.array(theirs.words, object)[order[np.searchsorted(theirs.ranks[order[:-1], 1], shares)]]
    return np.where(np.isnan(values), np.nan, words)


def _spelled(cells: Array, ours: Column, theirs: Column) -> Array:
    """Numbers as floats, and categories as the prior spells them. One that it lacks stays as it is."""
    if theirs.worded or any(
        spell(code) != word for code, word in zip(theirs.codes, theirs.levels, strict=True)
    ):
        codes, foreign = theirs.encode(cells)
        if foreign:
            message = (
                f"Column {quoted(ours.name)} has categories that the prior lacks, which stay as they are"
            )
            warnings.warn(f"{message}: {listed(foreign, 3)}.", stacklevel=4)
        words = pd.Series(codes).map(dict(zip(theirs.codes, theirs.levels, strict=True)))
        own = pd.Series(cells, dtype=object).map(spell, na_action="ignore")
        return np.asarray(words.astype(object).fillna(own.where(own != "")), object)
    numbers, lost = Column(ours.name, flag=ours.flag, decimal=ours.decimal).encode(cells)
    _warn_of_lost(lost, ours)
    return numbers


def _warn_of_lost(words: list[str], ours: Column) -> None:
    if words:
        warnings.warn(
            f"Column {quoted(ours.name)} has values without a counterpart, which are left empty: "
            f"{listed(words, 3)}.",
            stacklevel=5,
        )
