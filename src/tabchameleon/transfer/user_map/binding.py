"""A map held against a table and, for a new site, against the prior. What cannot be obeyed is refused."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array
from tabchameleon.stored.operators.readings import ReadingRecipe, widened
from tabchameleon.stored.operators.recipe import Recipe
from tabchameleon.tables.columns import DATES, Column, Name, describe, no_identifier, spell
from tabchameleon.tables.names import Spellings, folded, listed, quoted
from tabchameleon.tables.schema import Coding, RawTable, Schema
from tabchameleon.transfer import words
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary, Summary
from tabchameleon.transfer.user_map.readings import as_text
from tabchameleon.transfer.user_map.rules import LABELS, NEW_WORDS, NO_COLUMN, Rule, UserMap
from tabchameleon.transfer.user_map.steps import Steps

T = TypeVar("T")
IGNORED = "the map ignores it"


@dataclass(frozen=True)
class Mapped:
    """A table after its map."""

    table: RawTable
    schema: Schema
    recipe: ReadingRecipe | None = None  # None if the map changes no cell
    rules: dict[Name, Rule] = field(default_factory=dict)
    """With columns and matches spelled as they are known."""
    labels: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    by_rank: frozenset[Name] = frozenset()
    """The columns that were reversed, but whose units or codes are still not the match's."""
    effects: dict[Name, int] = field(default_factory=dict)
    """1 or -1: what a larger value of the converted column is expected to do to the target."""

    given: UserMap = UserMap()  # noqa: RUF009 (it is frozen)
    lacks: tuple[Name, ...] = ()  # the shared columns that the table does not have

    @property
    def matches(self) -> dict[Name, Name | None]:
        """Those that the matcher is told."""
        return {
            name: rule.match for name, rule in self.rules.items() if rule.decided and not rule.provisional
        }

    def recipe_for(self, schema: Schema) -> Recipe | None:
        """It asks later rows only for what the mapped `schema` uses, and reads an untouched column so."""
        if self.recipe is None:
            return None
        used = {column.name: column for column in schema.features}
        steps = {step.column: step for step in self.recipe.steps}
        readings = {reading.column: reading for reading in self.recipe.readings}
        inputs = {name for step in self.recipe.steps if step.column in used for name in step.inputs.values()}
        raw = []
        for column in self.recipe.raw:
            step, reading = steps.get(column.name), readings.get(column.name)
            is_changed = not step.formula if step else reading is not None
            if column.name in inputs or (is_changed and column.name in used):
                raw.append(replace(as_text(column, reading) if reading else column, left_out=""))
            elif column.name in used and not step:
                raw.append(used[column.name])
            else:
                raw.append(replace(column, left_out=column.left_out or "nothing uses it"))
        needed = tuple(readings[c.name] for c in raw if c.name in readings and not c.left_out)
        return replace(self.recipe, raw=tuple(raw), readings=needed)

    def conversions(self, summary: Summary) -> dict[int, Conversion]:
        """What is left for the matcher to do, where that is decided."""
        left = {}
        for j, ours in enumerate(summary.columns):
            rule = self.rules.get(ours.column.name)
            if rule is None or rule.match is None or rule.provisional or rule.conversion == "categories":
                continue
            if rule.conversion == "unknown":
                left[j] = Conversion("unknown")
            elif rule.conversion == "ranks" or rule.column in self.by_rank:
                left[j] = Conversion("ranks")
            # Codes are inferred by sampling, which could undo what the user saw and let stand.
            elif rule.conversion or (rule.keeps_codes and ours.discrete and not ours.coding.labels):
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


def names_no_column(rule: Rule, columns: Finder[Name]) -> bool:
    return folded(rule.column) == NO_COLUMN and columns.get(rule.column) is None


def bind(user_map: UserMap, table: RawTable, sources: Sources | None = None, target: object = None) -> Mapped:
    """Without `sources` the table is a source itself, and a match may be any name. `target` names y."""
    if table.labelled:
        table = replace(table, vectors=list(map(widened, table.vectors)))
    lines = _Lines(table, sources)
    labels: dict[str, str] = {}
    for rule in user_map.rules:
        with rule.blamed():
            if rule.source and sources:
                raise InputError(
                    "It is for a source. Give this map to `learn`, and the new site one of its own."
                )
            if names_no_column(rule, lines.columns):
                lines.add_lack(rule)
            elif not pairs_labels(rule, lines.columns, target):
                lines.add(rule)
            elif (
                rule.missing
                or rule.ignore
                or rule.unit
                or rule.effect
                or (rule.conversion and not rule.pairs)
            ):
                raise InputError("The labels can only be paired, as in Cad -> 1, Normal -> 0.")
            else:
                labels |= dict(rule.pairs)
    steps = Steps(table, lines.rules, lines.columns.__getitem__, lines.reference)
    if user_map.first_release and (
        kept := [name for name, rule in steps.rules.items() if rule.looks_inferred]
    ):
        lines.warnings.append(
            f"The column map's conversions of {listed(kept)} are obeyed. Where you have changed a match, "
            "empty the conversion beside it."
        )
    lacks = tuple(name for name in lines.lacks if str(name) not in lines.matched)
    warnings, recipe = lines.warnings + steps.warnings, steps.recipe()
    if recipe is None and not steps.rules:
        return Mapped(table, steps.schema, labels=labels, warnings=warnings, given=user_map, lacks=lacks)
    mapped = steps.applied(recipe)
    told_of = map(steps.rules.get, mapped.names)
    columns = list(map(_as_told, Schema.infer(mapped).columns, mapped.vectors, told_of))
    schema = Schema(tuple(columns), tuple(i for i, column in enumerate(columns) if not column.left_out))
    effects = {}
    for column, cells in zip(columns, mapped.vectors, strict=True):
        if (told := steps.rules.get(column.name)) and told.effect:
            coding = mapped.codings.get(column.name, Coding())
            if sources and not column.left_out and _has_order(column, coding):
                effects[column.name] = told.effect * _direction(
                    steps.order_of(column.name), cells, column, coding
                )
            else:
                reason = "its categories have no order" if sources else "only a new site's map can give one"
                warnings.append(told.says(f"Its effect is not used: {column.left_out or reason}."))
    return Mapped(
        mapped,
        schema,
        recipe,
        steps.rules,
        labels,
        steps.notes,
        warnings,
        steps.by_rank,
        effects,
        user_map,
        lacks,
    )


class _Lines:
    """Checks each line's names, and that no two lines contradict each other."""

    def __init__(self, table: RawTable, sources: Sources | None) -> None:
        self.columns, self.sources = columns_of(table.names), sources
        self.shared = Finder(sources.positions, "the prior") if sources else None
        self.rules: dict[Name, Rule] = {}
        self.lacks: list[Name] = []
        self.matched: dict[str, Name] = {}
        self.warnings: list[str] = []

    def add(self, rule: Rule) -> None:
        if rule.conversion in NEW_WORDS and self.columns.get(rule.conversion) is not None:
            rule = rule.converting(f"`{rule.conversion}`")  # a formula that copies the column of that name
        if rule.outdated or rule.ignore:
            if rule.outdated and rule.match is not None and not rule.ignore:
                self.warnings.append(rule.set_aside("was inferred for another match"))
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
            fields = ("match", "conversion", "missing", "ignore", "unit", "effect")
            if any(getattr(self.rules[name], own) != getattr(rule, own) for own in fields):
                raise InputError(
                    "The map gives this column two matches or conversions. Keep one of its lines."
                )
            return
        if rule.match is not None and (other := self.matched.setdefault(str(rule.match), name)) != name:
            raise InputError(
                f"The map matches two columns to {quoted(rule.match)}: this one and {quoted(other)}. "
                "Leave one of them empty."
            )
        self.warnings += map(rule.says, rule.remarks(is_source=self.sources is None))
        self.rules[name] = rule

    def add_lack(self, rule: Rule) -> None:
        if (match := self._match(rule.match)) is None or not replace(rule, match=None).as_written:
            raise InputError("It can only name a match, which is then taken for none of the table's columns.")
        self.lacks.append(match)

    def reference(self, rule: Rule) -> ColumnSummary | None:
        """The source column whose units and codes the match has."""
        if not self.sources or rule.match is None:
            return None
        return self.sources.summary_of(self.sources.reference(rule.match))

    def _match(self, match: Name | None) -> Name | None:
        if match is None:
            return None
        return self.sources.links.names[self.shared[match]] if self.sources and self.shared else match


def _as_told(column: Column, cells: Array, rule: Rule | None) -> Column:
    """A match or a conversion overrules the guess that a column holds identifiers or dates."""
    if rule and rule.ignore:
        return replace(column, left_out=IGNORED)
    if not rule or (rule.match is None and not rule.conversion):
        return column
    if column.left_out == DATES and cells.dtype.kind in "fiu":
        column = describe(column.name, cells, False)
    return no_identifier(column, cells)


def _has_order(column: Column, coding: Coding) -> bool:
    return not column.worded or bool(coding.order) or words.positions(column.levels) is not None


def _direction(before: Array | None, cells: Array, column: Column, coding: Coding) -> int:
    """-1 if the map's conversion has turned the column's order round, and otherwise 1."""
    after = Steps.places(cells, column, coding)
    if before is None or after is None or (seen := ~np.isnan(before + after)).sum() < 2:
        return 1
    return -1 if np.cov(before[seen], after[seen])[0, 1] < 0 else 1
