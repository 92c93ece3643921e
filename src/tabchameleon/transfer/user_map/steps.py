"""What a map does to a table's cells: its lines as the steps and readings of a recipe."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array
from tabchameleon.stored.operators.codes import Pairs, blanked, find_codes
from tabchameleon.stored.operators.formulas import Formula
from tabchameleon.stored.operators.readings import Reading, ReadingRecipe
from tabchameleon.stored.operators.recipe import Step, converted, operand_values
from tabchameleon.tables import units
from tabchameleon.tables.columns import FEW_VALUES, Column, Name, categorical, spell, spell_cells, truth
from tabchameleon.tables.names import Spellings, listed, quoted
from tabchameleon.tables.numbers import parse_number
from tabchameleon.tables.schema import Coding, RawTable, Schema
from tabchameleon.transfer import words
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.user_map.ranges import bands_of, read_range
from tabchameleon.transfer.user_map.readings import codes_named, own_reading
from tabchameleon.transfer.user_map.rules import Rule


class Steps:
    """`column_named` finds a column of the table, and `reference` the source column that a line matches."""

    def __init__(
        self,
        table: RawTable,
        rules: Mapping[Name, Rule],
        column_named: Callable[[Name], Name],
        reference: Callable[[Rule], ColumnSummary | None],
    ) -> None:
        self.table, self.rules, self.column_named, self.reference = (
            table,
            dict(rules),
            column_named,
            reference,
        )
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.by_rank = frozenset[Name]()
        self.cells = dict(zip(table.names, table.vectors, strict=True))
        self.codings, self.readings = dict(table.codings), dict[Name, Reading]()
        for name in table.names:
            self._read(name)
        self.schema = Schema.infer(replace(table, vectors=list(self.cells.values()), codings=self.codings))
        self.raw = {column.name: column for column in self.schema.columns}
        self.given = dict(self.codings)  # before any conversion
        missing = {name: self._blank(name) for name in table.names if name in rules or name in self.codings}
        self.steps = [Step(name, codes) for name, codes in missing.items() if codes and name not in rules]
        for rule in list(self.rules.values()):
            with rule.blamed():
                self.steps.append(self._step(rule, missing.get(rule.column, rule.missing)))

    def recipe(self) -> ReadingRecipe | None:
        """None if no cell changes."""
        steps = tuple(step for step in self.steps if step.missing or step.formula or step.pairs)
        readings = tuple(self.readings.values())
        return ReadingRecipe(tuple(self.raw.values()), steps, readings) if steps or readings else None

    def applied(self, recipe: ReadingRecipe | None) -> RawTable:
        """Converted numbers are categories where the match's are."""
        mapped = recipe.apply(self.table, warn=False) if recipe else self.table
        declared = dict(zip(self.table.names, self.table.categorical, strict=True))
        vectors, identifiers = list(mapped.vectors), dict(self.table.identifiers)
        steps = {step.column: step for step in self.steps}
        for position, name in enumerate(mapped.names):
            step, reading = steps.get(name, Step(name)), self.readings.get(name, Reading(name))
            if step.formula or step.pairs or reading.bands:
                theirs = self.reference(self.rules[name])
                declared[name] = bool(theirs.column.levels) if theirs else bool(step.pairs and declared[name])
            if step.formula or step.pairs or reading.bands or reading.units:
                identifiers.pop(name, None)
            if declared[name] and vectors[position].dtype.kind == "f":
                vectors[position] = vectors[position].astype(object)
        flags, marks = [declared[name] for name in mapped.names], self.table.decimal_marks
        labelled = bool(recipe) or self.table.labelled
        return RawTable(mapped.names, vectors, labelled, mapped.rows, flags, marks, identifiers, self.codings)

    def order_of(self, name: Name) -> Array | None:
        """Numbers that grow as the column does in the user's table. None if it has no order there."""
        if name not in self.raw:
            return None
        return self.places(self.cells[name], self.raw[name], self.given.get(name, Coding()))

    @staticmethod
    def places(cells: Array, column: Column, coding: Coding) -> Array | None:
        if not column.worded:
            return Column(column.name, flag=column.flag, decimal=column.decimal).encode(cells)[0]
        positions, found = spell_cells(cells)
        known = [coding.order.index(word) for word in found] if {*found} <= {*coding.order} else None
        order = known or words.positions(found)
        return None if order is None else np.append(order, np.nan)[positions]

    def _read(self, name: Name) -> None:
        rule, given = self.rules.get(name), self.codings.get(name, Coding())
        reading, coding = own_reading(name, self.cells[name], given, self.table.decimal_marks.get(name, ""))
        if reading.units and rule and any(not read_range(code, False) for code, _ in rule.pairs):
            reading, coding = Reading(name), given  # the map pairs the cells as words
        if reading.labels or reading.units:
            self.readings[name], self.cells[name] = reading, reading.read(self.cells[name])
        if rule and rule.conversion == "categories":
            coding = replace(coding, holds="categories")
        if rule and (unit := units.typed_unit(rule.unit) if rule.unit and not reading.units else ""):
            coding = replace(coding, unit=unit)
        elif rule and rule.unit:
            fault = "The cells state their units" if reading.units else "It is not a unit that is known"
            self.warnings.append(rule.says(f"The unit {quoted(rule.unit)} is not used. {fault}."))
        if coding != Coding():
            self.codings[name] = coding

    def _reading(self, name: Name) -> Reading:
        """To add ranges to."""
        if self.cells[name].dtype.kind in "mM":
            raise InputError(self.rules[name].says("A range needs numbers, and these are dates."))
        return self.readings.get(name) or Reading(name, decimal=self.raw[name].decimal)

    def _blank(self, name: Name) -> tuple[str, ...]:
        """Takes the missing codes and ranges out of the column's cells, and gives the codes."""
        rule, column, coding = self.rules.get(name), self.raw[name], self.given.get(name, Coding())
        cells, codes, ranges = self.cells[name], [], []
        for word in rule.missing if rule else ():
            assert rule
            named = codes_named(word, coding)
            if len(_absent(named, cells, column)) < len(named):
                codes += named
            elif found := read_range(word, closed=True):
                ranges.append(found)
            else:
                codes += named
                # A number or a label that no row has may come later. Other text is likelier a mistake.
                is_code = named != [word] or parse_number(word, ".", False) is not None
                (self.notes if is_code else self.warnings).append(
                    rule.says(f"No row has the missing code {quoted(word)}.")
                    + " Separate codes with ; and write a range as -9..-1." * (not is_code)
                )
        paired = {code for word, _ in (rule.pairs if rule else ()) for code in codes_named(word, coding)}
        unanswered = [code for code in coding.missing if code not in {*codes, *paired}]
        if found_codes := [code for code in unanswered if not _absent([code], cells, column)]:
            labels = [f"{code} ({dict(coding.labels)[code]})" for code in found_codes]
            self.notes.append(
                f"In column {quoted(name)}, {listed(labels)} count as missing, by their labels."
            )
        if ranges:
            self.readings[name] = replace(self._reading(name), missing=tuple(ranges))
            cells = self.readings[name].read(cells)
        codes += unanswered
        self.cells[name] = cells = blanked(cells, tuple(codes), column) if codes else cells
        # Beside "not asked", yes and no were three categories. Without it they are a flag.
        if (codes or ranges) and column.levels and categorical(name, spell_cells(cells)[1]).flag:
            self.raw[name] = replace(column, flag=True)
        return tuple(codes)

    def _step(self, rule: Rule, missing: tuple[str, ...]) -> Step:
        """Also sets aside a conversion that an earlier run inferred, if it cannot be meant for this match."""
        name, theirs = rule.column, self.reference(rule)
        if rule.provisional or rule.conversion in ("", "ranks", "unknown", "categories"):
            return Step(name, missing)
        if name not in self.raw and any(read_range(code, closed=True) for code in missing):
            raise InputError("A new column cannot have a range of missing codes. Give it to its inputs.")
        formula = rule.formula and self._with_codes(rule.formula, name)
        step = Step(name, missing, formula, self._inputs(formula, name), self._pairs(rule, missing, theirs))
        if rule.conversion == "reversed":
            step = self._reversed(step, rule, theirs)
        if name in self.by_rank:
            return step
        if theirs:
            step = replace(step, pairs=self._respelled(step, theirs))
        if step.formula or step.pairs or self._is_banded(name):
            self.codings[name] = self._converted_coding(step, rule, theirs)
        if theirs is None or rule.untouched:
            return step
        result = converted(step, self.cells, self.raw, False)
        result = self.readings[name].banded(self.cells[name], result) if self._is_banded(name) else result
        misfit = _misfit(result, theirs, {spell(code) for code, other in rule.pairs if code == other})
        if misfit and rule.looks_inferred and not rule.inferred and name in self.raw:
            self.warnings.append(rule.set_aside(f"does not suit {quoted(rule.match)} ({misfit})"))
            self.rules[name], self.codings[name] = rule.unconverted(), self.given.get(name, Coding())
            return Step(name, missing)
        if misfit:
            self.warnings.append(
                rule.says(f"The conversion may not suit {quoted(rule.match)}: {misfit}. Check it.")
            )
        return step

    def _is_banded(self, name: Name) -> bool:
        return name in self.readings and bool(self.readings[name].bands)

    def _converted_coding(self, step: Step, rule: Rule, theirs: ColumnSummary | None) -> Coding:
        """The column's own name and labels no longer describe its values."""
        if theirs:
            return replace(theirs.coding, unit=theirs.unit, missing=())
        if rule.conversion == "reversed":
            return replace(self.given.get(step.column, Coding()), labels=(), missing=())
        bands = self.readings[step.column].bands if self._is_banded(step.column) else ()
        ordered = sorted(bands, key=lambda band: np.inf if band.high is None else band.high)
        order = tuple(dict.fromkeys(spell(band.becomes) for band in ordered))
        return Coding(order=order, unit=units.unit_in_name(str(rule.match or "")))

    def _pairs(self, rule: Rule, missing: tuple[str, ...], theirs: ColumnSummary | None) -> Pairs:
        """The pairs of single codes. A value label stands for its codes, and ranges become the bands."""
        name, coding = rule.column, self.given.get(rule.column, Coding())
        pairs, ranges = [], []
        for word, other in rule.pairs:
            named = codes_named(word, coding)
            is_absent = len(_absent(named, self.cells[name], self.raw[name])) == len(named)
            if is_absent and (found := read_range(word, closed=False)):
                ranges.append((word, found, _as_theirs(other, theirs) if theirs else other))
                continue
            if is_absent and not rule.untouched and named[0] not in missing:
                self._check_codes(named, name)
            pairs += [(code, other) for code in named]
        if ranges:
            singles = tuple((code, _as_theirs(other, theirs) if theirs else other) for code, other in pairs)
            self.readings[name] = reading = replace(self._reading(name), bands=bands_of(ranges, singles))
            numbers = reading.numbers(self.cells[name])
            outside = ~np.isnan(numbers) & ~np.any([band.holds(numbers) for band in reading.bands], axis=0)
            if outside.any():
                self.warnings.append(
                    rule.says(f"No range holds {listed(spell_cells(numbers[outside])[1], 3)}, so they stay.")
                    + " A range includes its upper end only."
                )
        # A map that speaks in labels, or whose match holds words, leaves the other labels as they are.
        by_labels = any(codes_named(word, coding) != [word] for word, _ in rule.pairs)
        if by_labels or (
            theirs and theirs.column.worded and not rule.formula and rule.conversion != "reversed"
        ):
            pairs += [pair for pair in coding.labels if pair[0] not in {*dict(pairs), *missing}]
        return tuple(pairs)

    def _reversed(self, step: Step, rule: Rule, theirs: ColumnSummary | None) -> Step:
        """Exactly, if both are scales of the same steps. Otherwise only the order is turned round."""
        name, before = step.column, self.order_of(step.column)
        if before is None or np.isnan(before).all():
            raise InputError("Its categories have no order that could be reversed. Pair them instead.")
        positions, found = spell_cells(self.cells[name])
        places = dict(zip(positions[positions >= 0].tolist(), before[positions >= 0].tolist(), strict=True))
        ours = [found[k] for k in sorted(places, key=places.__getitem__) if not np.isnan(places[k])]
        is_numeric = not self.raw[name].worded
        low, high = float(np.nanmin(before)), float(np.nanmax(before))
        if theirs and theirs.discrete and theirs.positions is not None:
            others = [theirs.words[k] for k in np.argsort(theirs.positions)]
            is_within = is_numeric and not theirs.column.worded and {*ours} <= {*others}
            if is_within:
                return self._mirrored(step, theirs.values[0] + theirs.values[-1])
            if len(ours) == len(others):
                return replace(step, pairs=tuple(zip(ours, others[::-1], strict=True)))
        if theirs:
            self.by_rank |= {name}
            self.codings[name] = Coding(order=() if is_numeric else tuple(ours[::-1]), unit="")
            return self._mirrored(step, low + high) if is_numeric else step
        if is_numeric and (len(ours) > FEW_VALUES or not self.raw[name].levels):
            return self._mirrored(step, low + high)
        return replace(step, pairs=tuple(zip(ours, ours[::-1], strict=True)))

    @staticmethod
    def _mirrored(step: Step, total: float) -> Step:
        return replace(step, formula=Formula(f"{spell(total)} - value"), inputs={None: step.column})

    def _with_codes(self, formula: Formula, name: Name) -> Formula:
        """`value == "Male"` compares with that label's code."""
        text = formula.text
        for operand in formula.operands.values():
            column = name if operand.column is None else self.column_named(operand.column)
            code = operand.word and codes_named(operand.word, self.given.get(column, Coding()))[0]
            if operand.word and code != operand.word:
                own = "value" if operand.column is None else re.escape(operand.column)
                test = rf"""((?<!\w)(?i:{own})`?\s*(?:[=!]?=|<>)\s*)(["']){re.escape(operand.word)}\2"""
                text = re.sub(test, rf"\g<1>{json.dumps(code).replace(chr(92), chr(92) * 2)}", text)
        return formula if text == formula.text else Formula(text)

    def _inputs(self, formula: Formula | None, own: Name) -> dict[str | None, Name]:
        inputs = {}
        for operand in formula.operands.values() if formula else ():
            name = inputs[operand.column] = (
                own if operand.column is None else self.column_named(operand.column)
            )
            if operand.word is not None:
                self._check_codes([operand.word], name)
                continue
            numbers, found = operand_values(operand, self.cells[name], self.raw[name])
            if found and (self.raw[name].levels or np.isnan(numbers).all()):
                raise InputError(
                    f"The formula needs numbers, but {quoted(name)} holds {listed(found, 3)}. "
                    'Pair such codes, list them as missing, or compare with one, as in value == "Male".'
                )
        return inputs

    def _check_codes(self, codes: list[str], name: Name) -> None:
        if absent := _absent(codes, self.cells[name], self.raw[name]):
            labels = dict(self.given.get(name, Coding()).labels).values()
            raise InputError(
                f"No row of {quoted(name)} has the code {quoted(absent[0])}. "
                f"{suggest(absent[0], [*spell_cells(self.cells[name])[1][:1000], *labels])} "
                "If it is rare, give more rows, such as unlabelled ones."
            )

    def _respelled(self, step: Step, theirs: ColumnSummary) -> Pairs:
        """The pairs, with results as the match spells them. Values in no pair are respelled too."""
        if not (theirs.column.worded or theirs.column.flag or theirs.coding.labels):
            return step.pairs
        pairs = [(ours, _as_theirs(other, theirs)) for ours, other in step.pairs]
        cells = converted(replace(step, pairs=()), self.cells, self.raw, False)
        column = self.raw.get(step.column, theirs.column)
        unpaired = cells[find_codes(cells, [ours for ours, _ in pairs], column) < 0]
        found = (
            ["0", "1"] if step.formula else [] if self._is_banded(step.column) else spell_cells(unpaired)[1]
        )
        return (*pairs, *((word, other) for word in found if (other := _as_theirs(word, theirs)) != word))


def _as_theirs(word: str, theirs: ColumnSummary) -> str:
    """1 may be the match's "yes", "MALE" its "male", and a label its code."""
    column, word = theirs.column, codes_named(word, theirs.coding)[0]
    by_truth = {truth(level): level for level in column.levels or ("0", "1")} if column.flag else {}
    return Spellings(column.levels).find(spell(word)) or by_truth.get(truth(spell(word))) or word


def _absent(codes: Iterable[str], cells: Array, column: Column) -> list[str]:
    wanted = list(codes)
    found = set(find_codes(cells, wanted, column).tolist())
    return [code for k, code in enumerate(wanted) if k not in found]


def _misfit(cells: Array, theirs: ColumnSummary, kept: set[str]) -> str:
    """Why converted cells cannot pass for the source's, or nothing. `kept` are paired with themselves."""
    if not theirs.rows:
        return ""
    column = theirs.column if theirs.column.worded else Column(theirs.column.name)
    numbers, foreign = column.encode(cells)
    if foreign := [word for word in foreign if word not in kept]:
        return f"it gives {listed(foreign, 3)}, which the prior lacks"
    if column.worded or np.isnan(numbers).all():
        return ""
    middle, low, high = np.nanmedian(numbers), theirs.values[0], theirs.values[-1]
    if low <= middle <= high:
        return ""
    return f"a typical value is {middle:.4g}, and the prior's lie from {low:.4g} to {high:.4g}"
