"""The rows of a column map, from a dict, a frame or a file's cells. No table is needed to read them."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.stored.operators.codes import Pairs
from tabchameleon.stored.operators.formulas import Formula
from tabchameleon.tables import codes
from tabchameleon.tables.columns import spell, truth
from tabchameleon.tables.names import Name, Spellings, as_text, folded, quoted, tidy
from tabchameleon.tables.numbers import parse_number
from tabchameleon.tables.spreadsheet import unguard
from tabchameleon.transfer.user_map.spreadsheet_formulas import rewritten, surprises

FIELDS = ("column", "match", "conversion", "missing", "ignore", "unit", "effect")
FOR_THE_READER = (
    *("confidence", "runner_up", "review", "doubt", "influence", "examples", "match_examples"),
    *("decided_by", "evidence", "sources", "inferred", "confirmed"),
)
"""The other fields of a written map."""
OTHER_HEADINGS = {"missing values": "missing", "missing codes": "missing", "units": "unit"}
REMARKS = re.compile(r"(notes?|comments?|remarks?|description|unnamed: \d+|index|)")
"""Headings that are the user's own, and are not meant to be obeyed."""
EFFECTS = {"raises": 1, "lowers": -1}
SURE = 0.9
"""A match of less confidence is doubtful."""
LABELS = "(labels)"
"""In place of a column's name: the row pairs the labels."""
NO_COLUMN = "(none)"
"""In place of a column's name: the table has no column for the row's match."""
OPEN = "?"
"""In place of a match: the matcher is to find it."""
MAX_RULES = 10_000
MAX_CELL = 50_000  # characters
NEW_WORDS = ("reversed", "categories")
"""A map of release 0.2 could mean a column of this name by them."""
WORDS = ("value", "ranks", "unknown", *NEW_WORDS)

_PREFIX = re.compile(r"(recoded|rescaled|guessed)\s*:\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Rule:
    place: str  # in the user's map, for messages
    column: Name
    match: Name | None = None
    decided: bool = True  # or the match is left to the matcher
    conversion: str = ""  # as it was typed
    formula: Formula | None = None
    pairs: Pairs = ()
    missing: tuple[str, ...] = ()
    ignore: bool = False
    inferred: str = ""
    """What `provenance` said of this row when the map was written."""
    source: str = ""  # in a map for several sources, the one that it is for
    unit: str = ""  # as it was typed
    expected: str = ""  # the effect, as it was typed
    seen: bool = False  # whether its writer has seen the column's odd values, and let them stand
    provisional: bool = False
    """Whether it only repeats what the matcher was sure of. The matcher is then not told, unless it finds
    something else this time. That is why a map that is passed back unchanged changes no prediction."""

    @classmethod
    def of(cls, place: str, row: Mapping[str, Any]) -> Self:
        column, match = _name(row["column"]), _name(row.get("match", OPEN))
        rule = cls(place, "" if column is None else column, None if match == OPEN else match, match != OPEN)
        with rule.blamed():
            if column is None:
                raise InputError("It names no column. Name one, or remove the line.")
            rule = replace(rule, missing=_missing(row.get("missing")), ignore=_ignore(row.get("ignore")))
            rule = replace(
                rule,
                source=_text(row.get("source")),
                unit=_text(row.get("unit")),
                expected=_text(row.get("effect")),
            )
            rule = replace(rule, inferred=_text(row.get("inferred"))).converting(row.get("conversion"))
        if rule.unit and rule.untouched and rule.conversion not in NEW_WORDS:  # the unit supersedes the guess
            return replace(rule.unconverted(), inferred="")
        provisional = rule.decided and rule.as_inferred and not rule.ignore and _was_sure(row)
        return replace(
            rule, provisional=provisional, seen=provisional or rule.untouched or _is_confirmed(row)
        )

    @property
    def as_inferred(self) -> bool:
        """Whether its match and conversion are those that were written, or it has neither."""
        return self.untouched or (self.match is None and self.inferred == self.conversion)

    @property
    def as_written(self) -> bool:
        """Whether nothing in it shows a person's correction."""
        return self.as_inferred and not (self.missing or self.ignore or self.unit or self.expected)

    @property
    def effect(self) -> int:
        return EFFECTS.get(self.expected.lower(), 0)

    @property
    def keeps_codes(self) -> bool:
        """Whether it confirms that the column needs no conversion, and says nothing to change that."""
        return self.untouched and not self.missing

    def repeats(self, match: Name | None, conversion: str) -> bool:
        """Whether it has this match and this inferred conversion, whatever the prefix."""
        return match == self.match and _PREFIX.sub("", conversion, 1) == _PREFIX.sub("", self.conversion, 1)

    def remarks(self, is_source: bool) -> list[str]:
        """Sentences on what it says that has no effect, or another than its writer may think."""
        found = surprises(self.conversion) if self.formula else []
        if self.expected and not self.effect:
            found.append(f"The effect {quoted(self.expected)} is not used. Write raises or lowers.")
        if self.unit and self.conversion not in ("", "categories"):
            found.append("Its unit is not used, because it has a conversion too.")
        elif self.unit and self.decided and self.match is None and not self.ignore and not is_source:
            found.append("Its unit is not used, because it has no match.")
        if self.conversion == "unknown" and is_source and not self.untouched:
            found.append(f"{quoted(self.conversion)} is not used: it applies only to a new site's columns.")
        elif self.conversion in ("ranks", "unknown") and self.match is None:
            found.append(f"{quoted(self.conversion)} is not used, because the line names no match.")
        elif self.conversion == "value" and not self.decided:
            found.append("'value' is not used, because the line names no match.")
        return found

    def set_aside(self, reason: str) -> str:
        return self.says(
            f"The conversion {quoted(self.conversion)} {reason}, so it was inferred anew. "
            "To keep it, write it without its prefix."
        )

    def converting(self, conversion: Any) -> Self:
        if isinstance(conversion, Mapping):
            conversion = codes.write_pairs((_code(a), _code(b)) for a, b in conversion.items())
        text = unguard(_text(conversion))
        body, rule = _PREFIX.sub("", text, 1) if _PREFIX.match(text) else text, self.unconverted()
        if not text or body.lower() in WORDS:
            return replace(rule, conversion=body.lower())
        if codes.ARROW.search(re.sub("`[^`]*`", "", body)) or text.lower().startswith(("recoded", "guessed")):
            return replace(rule, conversion=text, pairs=codes.read_pairs(body))
        return replace(rule, conversion=text, formula=Formula(rewritten(body)))

    def unconverted(self) -> Self:
        return replace(self, conversion="", formula=None, pairs=())

    @property
    def looks_inferred(self) -> bool:
        return bool(_PREFIX.match(self.conversion))

    @property
    def untouched(self) -> bool:
        """Whether the match and the conversion are still as they were inferred."""
        return self.match is not None and folded(self.inferred) == folded(
            provenance(self.conversion, self.match)
        )

    @property
    def outdated(self) -> bool:
        """Whether the conversion was inferred for another match than the row has now."""
        inferred = bool(self.conversion) and folded(self.inferred).startswith(
            folded(provenance(self.conversion, ""))
        )
        return (inferred and not self.untouched) or (
            self.looks_inferred and self.decided and self.match is None
        )

    def says(self, sentence: str) -> str:
        column = f" ({quoted(self.column)})" if self.column != "" else ""
        return f"The column map{self.place}{column}: {sentence}"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.says(str(error))) from error


@dataclass(frozen=True)
class UserMap:
    rules: tuple[Rule, ...] = ()
    first_release: bool = False
    """Whether it was written when conversions were only shown, so that nobody had to keep them true."""
    insisted: bool = False

    @classmethod
    def of(cls, column_map: Any) -> "UserMap":
        """From None, a frame, or a dict whose values are matches or dicts of fields."""
        if column_map is None or isinstance(column_map, UserMap):
            return column_map or cls()
        if isinstance(column_map, pd.DataFrame):
            return cls.of_frame(column_map, range(2, len(column_map) + 2))
        if not isinstance(column_map, Mapping | pd.Series):
            raise InputError("A column map is a dict, or a table with the columns 'column' and 'match'.")
        _check_size(len(column_map))
        return cls(tuple(Rule.of("", _fields(column, entry)) for column, entry in column_map.items()))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, lines: Iterable[int]) -> Self:
        _check_size(len(frame))
        headings = [folded(heading) for heading in frame.columns]
        known = (OTHER_HEADINGS.get(heading.replace("_", " "), heading) for heading in headings)
        headings = [own if other in headings else other for own, other in zip(headings, known, strict=True)]
        if "column" not in headings or not set(FIELDS[1:]) & set(headings):
            raise InputError("A column map is a dict, or a table with the columns 'column' and 'match'.")
        for place, heading in enumerate(headings):
            if heading in FIELDS and headings.count(heading) > 1:
                raise InputError(f"The column map has the heading {heading!r} twice. Keep one.")
            is_known = heading in ("source", *FIELDS, *FOR_THE_READER) or REMARKS.fullmatch(heading)
            if not is_known and any(_name(cell) is not None for cell in frame.iloc[:, place]):
                advice = suggest(heading[:40], [field for field in FIELDS if field not in headings] or FIELDS)
                warnings.warn(f"The column map's {quoted(heading)} is not read. {advice}", stacklevel=2)
        rules = []
        for line, cells in zip(lines, frame.to_numpy(object), strict=True):
            row = dict(zip(headings, cells, strict=True))
            if any(_name(row.get(field)) is not None for field in FIELDS):
                rules.append(Rule.of(f", line {line}", row))
        return cls(tuple(rules), "runner_up" in headings and "inferred" not in headings)

    def of_source(self, name: str, names: Sequence[str]) -> Self:
        """Without the lines that are for another of the sources."""
        known = Spellings(names)
        for rule in self.rules:
            if rule.source and known.find(rule.source) is None:
                fault = f"There is no source {quoted(rule.source)}. {suggest(rule.source, names)}"
                raise InputError(rule.says(fault))
        rules = [rule for rule in self.rules if not rule.source or known.find(rule.source) == name]
        return replace(self, rules=tuple(rules))

    def insisting(self, columns: Collection[Name]) -> Self:
        """With the provisional lines of these columns told to the matcher. The second time, all of them."""
        names = set(map(folded, columns))
        rules = [
            replace(rule, provisional=False) if self.insisted or folded(rule.column) in names else rule
            for rule in self.rules
        ]
        return replace(self, rules=tuple(rules), insisted=True)


def provenance(conversion: str, match: Name) -> str:
    """A written map's `inferred` field. It shows later if a match was changed without its conversion."""
    return f"{conversion or 'as it is'} for {codes.write_word(str(match))}"


def _was_sure(row: Mapping[str, Any]) -> bool:
    """Whether the matcher found this line of a written map by itself, and was sure of it."""
    confidence = parse_number(_code(row.get("confidence")).replace(",", "."), ".", False) or 0.0
    is_matchers = folded(_text(row.get("decided_by"))) == "matcher" and confidence >= SURE
    return is_matchers or (confidence >= SURE and _is_confirmed(row))


def _is_confirmed(row: Mapping[str, Any]) -> bool:
    return bool(truth(_code(row.get("confirmed"))))


def _fields(column: Any, entry: Any) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        return {"column": column, "match": entry}
    for key in entry:
        if key not in FIELDS[1:]:
            raise InputError(
                f"The column map ({quoted(column)}): There is no field {quoted(key)}. "
                + suggest(str(key), FIELDS[1:])
            )
    return {**entry, "column": column}


def _check_size(rules: int) -> None:
    if rules > MAX_RULES:
        raise InputError(f"A column map may have {MAX_RULES:,} lines, and this has {rules:,}.")


def _is_empty(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and bool(pd.isna(cell))


def _name(cell: Any) -> Name | None:
    if _is_empty(cell) or not as_text(cell).strip():
        return None
    if isinstance(cell, float):  # a CSV turns the position 3 into 3.0
        return spell(cell)
    return cell if type(cell) is int else as_text(cell)


def _text(cell: Any) -> str:
    text = "" if _is_empty(cell) else tidy(as_text(cell))
    if len(text) > MAX_CELL:
        raise InputError(f"A cell of a map may have {MAX_CELL:,} characters, and one has {len(text):,}.")
    return text


def _code(value: Any) -> str:
    return _text(value) if isinstance(value, str) or _is_empty(value) else spell(value)


def _missing(cell: Any) -> tuple[str, ...]:
    if isinstance(cell, Sequence | set) and not isinstance(cell, str | bytes):
        return tuple(filter(None, map(_code, sorted(cell, key=str) if isinstance(cell, set) else cell)))
    return codes.read_list(unguard(_code(cell)))


def _ignore(cell: Any) -> bool:
    word = _code(cell)
    answer = word.lower() in ("x", "ignore") or (truth(word) if word else False)
    if answer is None:
        raise InputError(f"`ignore` is yes, no or empty, but it is {quoted(word)}.")
    return answer
