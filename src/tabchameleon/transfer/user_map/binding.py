"""A map held against a table and, for a new site, against the prior. What cannot be obeyed is refused."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array
from tabchameleon.stored.operators.codes import Pairs, blanked, find_codes
from tabchameleon.stored.operators.encoder import NamedCells
from tabchameleon.stored.operators.recipe import Recipe, Step, converted, operand_values
from tabchameleon.tables.columns import Column, Name, categorical, no_identifier, spell, spell_cells, truth
from tabchameleon.tables.names import Spellings, folded, listed, quoted
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary, Summary
from tabchameleon.transfer.user_map.rules import LABELS, Rule, UserMap

T = TypeVar("T")
IGNORED = "the map ignores it"


@dataclass(frozen=True)
class Mapped:
    """A table after its map."""

    table: RawTable
    schema: Schema
    recipe: Recipe | None = None  # None if the map changes no cell
    rules: dict[Name, Rule] = field(
        default_factory=dict
    )  # with columns and matches spelled as they are known
    labels: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def matches(self) -> dict[Name, Name | None]:
        """Those that the user has decided."""
        return {name: rule.match for name, rule in self.rules.items() if rule.decided}

    def recipe_for(self, schema: Schema) -> Recipe | None:
        """It asks later rows only for what the mapped `schema` uses, and reads an untouched column so."""
        if self.recipe is None:
            return None
        used = {column.name: column for column in schema.features}
        steps = {step.column: step for step in self.recipe.steps}
        inputs = {name for step in self.recipe.steps if step.column in used for name in step.inputs.values()}
        raw = []
        for column in self.recipe.raw:
            step = steps.get(column.name)
            if column.name in inputs or (step and column.name in used and not step.formula):
                raw.append(replace(column, left_out=""))
            elif column.name in used and not step:
                raw.append(used[column.name])
            else:
                raw.append(replace(column, left_out=column.left_out or "nothing uses it"))
        return replace(self.recipe, raw=tuple(raw))

    def conversions(self, summary: Summary) -> dict[int, Conversion]:
        """What is left for the matcher to do, where that is decided."""
        left = {}
        for j, ours in enumerate(summary.columns):
            rule = self.rules.get(ours.column.name)
            if rule is None or rule.match is None:
                continue
            if rule.conversion in ("ranks", "unknown"):
                left[j] = Conversion("ranks" if rule.conversion == "ranks" else "unknown")
            # Codes are inferred by sampling, which could undo what the user saw and let stand.
            elif rule.conversion or (rule.untouched and ours.discrete and not rule.missing):
                left[j] = Conversion("as_is")
        return left


class Finder(Generic[T]):
    """Finds a column by its name, in any letter case and spacing."""

    def __init__(self, known: Mapping[str, T], where: str) -> None:
        self._known, self._spellings, self._where = known, Spellings(known), where

    def get(self, name: Name) -> T | None:
        found = self._spellings.find(str(name))
        return self._known.get(spell(name) if found is None else found)

    def __getitem__(self, name: Name) -> T:
        if (found := self.get(name)) is None:
            raise InputError(
                f"{quoted(name)} is not a column of {self._where}. {suggest(str(name), self._known)}"
            )
        return found


def columns_of(names: Iterable[Name]) -> Finder[Name]:
    return Finder({str(name): name for name in names}, "the table")


def pairs_labels(rule: Rule, columns: Finder[Name], target: object) -> bool:
    return columns.get(rule.column) is None and folded(rule.column) in (LABELS, folded(target or LABELS))


def bind(user_map: UserMap, table: RawTable, sources: Sources | None = None, target: object = None) -> Mapped:
    """Without `sources` the table is a source itself, and a match may be any name. `target` names y."""
    schema = Schema.infer(table)
    if not user_map.rules:
        return Mapped(table, schema)
    binder = _Binder(table, schema, sources)
    labels: dict[str, str] = {}
    for rule in user_map.rules:
        with rule.blamed():
            if not pairs_labels(rule, binder.columns, target):
                binder.add(rule)
            elif rule.formula or rule.missing or rule.ignore:
                raise InputError("The labels can only be paired, as in Cad -> 1, Normal -> 0.")
            else:
                labels |= dict(rule.pairs)
    return replace(binder.finish(user_map.first_release), labels=labels)


class _Binder:
    def __init__(self, table: RawTable, schema: Schema, sources: Sources | None) -> None:
        self.table, self.sources = table, sources
        self.columns, self.raw = columns_of(table.names), {column.name: column for column in schema.columns}
        self.cells = dict(zip(table.names, table.vectors, strict=True))
        self.shared = Finder(sources.positions, "the prior") if sources else None
        self.rules: dict[Name, Rule] = {}
        self.matched: dict[str, Name] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def add(self, rule: Rule) -> None:
        if rule.outdated or rule.ignore:
            if rule.outdated and rule.match is not None and not rule.ignore:
                self._set_aside(rule, "was inferred for another match")
            derived = rule.formula and self.columns.get(rule.column) is None
            rule = rule if derived else rule.unconverted()
        name = self.columns.get(rule.column)
        if name is None:
            is_new = rule.formula and all(operand.column for operand in rule.formula.operands.values())
            name = rule.column if is_new else self.columns[rule.column]
        rule = replace(
            rule,
            column=name,
            match=None if rule.ignore else self._match(rule.match),
            decided=rule.decided or rule.ignore,
        )
        if name in self.rules:
            earlier = self.rules[name]
            if any(
                getattr(earlier, f) != getattr(rule, f) for f in ("match", "conversion", "missing", "ignore")
            ):
                raise InputError(
                    "The map gives this column two matches or conversions. Keep one of its lines."
                )
            return
        if rule.match is not None and (other := self.matched.setdefault(str(rule.match), name)) != name:
            raise InputError(
                f"The map matches two columns to {quoted(rule.match)}: this one and {quoted(other)}. "
                "Leave one of them empty."
            )
        self.rules[name] = rule

    def finish(self, first_release: bool) -> Mapped:
        given = dict(self.cells)
        for name, rule in self.rules.items():
            if rule.missing and name in given:
                self._blank(rule, given[name])
        steps = []
        for rule in list(self.rules.values()):
            with rule.blamed():
                steps.append(self._step(rule))
        if first_release and (kept := [name for name, rule in self.rules.items() if rule.looks_inferred]):
            self.warnings.append(
                f"The column map's conversions of {listed(kept)} are obeyed. Where you have changed a match, "
                "empty the conversion beside it."
            )
        table, recipe = self.table, None
        if steps := [step for step in steps if step.missing or step.formula or step.pairs]:
            recipe = Recipe(tuple(self.raw.values()), tuple(steps))
            table = self._typed(recipe.apply(table, warn=False))
        columns = list(map(self._as_told, Schema.infer(table).columns, table.vectors))
        schema = Schema(tuple(columns), tuple(i for i, column in enumerate(columns) if not column.left_out))
        return Mapped(table, schema, recipe, self.rules, {}, self.notes, self.warnings)

    def _as_told(self, column: Column, cells: Array) -> Column:
        """A match or a conversion overrules the guess that a column is an identifier."""
        rule = self.rules.get(column.name)
        if rule and rule.ignore:
            return replace(column, left_out=IGNORED)
        return (
            no_identifier(column, cells) if rule and (rule.match is not None or rule.conversion) else column
        )

    def _match(self, match: Name | None) -> Name | None:
        if match is None:
            return None
        return self.sources.links.names[self.shared[match]] if self.sources and self.shared else match

    def _theirs(self, rule: Rule) -> ColumnSummary | None:
        """The source column whose units and codes the match has."""
        if not (self.sources and self.shared) or rule.match is None:
            return None
        return self.sources.summary_of(self.sources.origins[self.shared[rule.match]][0])

    def _blank(self, rule: Rule, cells: Array) -> None:
        column = self.raw[rule.column]
        if absent := _absent(rule.missing, cells, column):
            self.notes.append(rule.says(f"No row has the missing code {listed(absent, 5)}."))
        self.cells[rule.column] = cells = blanked(cells, rule.missing, column)
        # Beside "not asked", yes and no were three categories. Without it they are a flag.
        if column.levels and categorical(column.name, spell_cells(cells)[1]).flag:
            self.raw[rule.column] = replace(column, flag=True)

    def _step(self, rule: Rule) -> Step:
        """Also sets aside a conversion that an earlier run inferred, if it cannot be meant for this match."""
        step = Step(rule.column, rule.missing, rule.formula, self._inputs(rule), rule.pairs)
        if rule.pairs and not rule.untouched:
            self._check_codes([code for code, _ in rule.pairs if code not in rule.missing], rule.column)
        theirs = self._theirs(rule)
        if theirs is None or rule.conversion in ("", "ranks", "unknown"):
            return step
        step = replace(step, pairs=self._respelled(step, theirs.column))
        misfit = "" if rule.untouched else _misfit(converted(step, self.cells, self.raw, False), theirs)
        if misfit and rule.looks_inferred and not rule.inferred and rule.column in self.raw:
            self._set_aside(rule, f"does not suit {quoted(rule.match)} ({misfit})")
            self.rules[rule.column] = rule.unconverted()
            return Step(rule.column, rule.missing)
        if misfit:
            self.warnings.append(
                rule.says(f"The conversion may not suit {quoted(rule.match)}: {misfit}. Check it.")
            )
        return step

    def _inputs(self, rule: Rule) -> dict[str | None, Name]:
        inputs = {}
        for operand in rule.formula.operands.values() if rule.formula else ():
            name = inputs[operand.column] = (
                rule.column if operand.column is None else self.columns[operand.column]
            )
            if operand.word is not None:
                self._check_codes([operand.word], name)
                continue
            numbers, words = operand_values(operand, self.cells[name], self.raw[name])
            if words and (self.raw[name].levels or np.isnan(numbers).all()):
                raise InputError(
                    f"The formula needs numbers, but {quoted(name)} holds {listed(words, 3)}. "
                    'Pair such codes, list them as missing, or compare with one, as in value == "Male".'
                )
        return inputs

    def _check_codes(self, codes: list[str], name: Name) -> None:
        if absent := _absent(codes, self.cells[name], self.raw[name]):
            raise InputError(
                f"No row of {quoted(name)} has the code {quoted(absent[0])}. "
                f"{suggest(absent[0], spell_cells(self.cells[name])[1][:1000])} "
                "If it is rare, give more rows, such as unlabelled ones."
            )

    def _respelled(self, step: Step, theirs: Column) -> Pairs:
        """The pairs, with results as the match spells them: 1 may be its "yes", and "MALE" its "male"."""
        if not theirs.worded and not theirs.flag:
            return step.pairs
        levels, known = theirs.levels or ("0", "1"), Spellings(theirs.levels)
        by_truth = {truth(level): level for level in levels} if theirs.flag else {}

        def respelled(word: str) -> str:
            return known.find(spell(word)) or by_truth.get(truth(spell(word))) or word

        pairs = [(ours, respelled(other)) for ours, other in step.pairs]
        cells = converted(replace(step, pairs=()), self.cells, self.raw, False)
        unpaired = cells[
            find_codes(cells, [ours for ours, _ in pairs], self.raw.get(step.column, theirs)) < 0
        ]
        words = ["0", "1"] if step.formula else spell_cells(unpaired)[1]
        return (*pairs, *((word, respelled(word)) for word in words if respelled(word) != word))

    def _set_aside(self, rule: Rule, reason: str) -> None:
        self.warnings.append(
            rule.says(f"The conversion {quoted(rule.conversion)} {reason}, so it was inferred anew. ")
            + "To keep it, write it without its prefix."
        )

    def _typed(self, mapped: NamedCells) -> RawTable:
        """Converted numbers are categories where the match's are."""
        declared = dict(zip(self.table.names, self.table.categorical, strict=True))
        vectors, identifiers = list(mapped.vectors), dict(self.table.identifiers)
        for position, name in enumerate(mapped.names):
            if (rule := self.rules.get(name)) and (rule.formula or rule.pairs):
                identifiers.pop(name, None)
                theirs = self._theirs(rule)
                declared[name] = bool(theirs.column.levels) if theirs else bool(rule.pairs and declared[name])
            if declared[name] and vectors[position].dtype.kind == "f":
                vectors[position] = vectors[position].astype(object)
        flags, marks = [declared[name] for name in mapped.names], self.table.decimal_marks
        return RawTable(
            mapped.names, vectors, True, mapped.rows, flags, marks, identifiers, self.table.codings
        )


def _absent(codes: Iterable[str], cells: Array, column: Column) -> list[str]:
    wanted = list(codes)
    found = set(find_codes(cells, wanted, column).tolist())
    return [code for k, code in enumerate(wanted) if k not in found]


def _misfit(cells: Array, theirs: ColumnSummary) -> str:
    """Why converted cells cannot pass for the source's, or nothing."""
    if not theirs.rows:
        return ""
    column = theirs.column if theirs.column.worded else Column(theirs.column.name)
    numbers, foreign = column.encode(cells)
    if foreign:
        return f"it gives {listed(foreign, 3)}, which the prior lacks"
    if column.worded or np.isnan(numbers).all():
        return ""
    middle, low, high = np.nanmedian(numbers), theirs.values[0], theirs.values[-1]
    if low <= middle <= high:
        return ""
    return f"a typical value is {middle:.4g}, and the prior's lie from {low:.4g} to {high:.4g}"
