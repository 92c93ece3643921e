"""The rows of a column map, from a dict, a frame or a file's cells. No table is needed to read them."""

import difflib
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.stored.operators.codes import Pairs
from tabchameleon.stored.operators.formulas import Formula
from tabchameleon.tables import codes
from tabchameleon.tables.columns import spell, truth
from tabchameleon.tables.names import Name, as_text, folded, quoted, tidy

FIELDS = ("column", "match", "conversion", "missing", "ignore")
LABELS = "(labels)"
"""In place of a column's name: the row pairs the labels."""
OPEN = "?"
"""In place of a match: the matcher is to find it."""
MAX_RULES = 10_000
MAX_CELL = 50_000  # characters
WORDS = ("value", "ranks", "unknown")
"""The conversions that change no cell."""

_PREFIX = re.compile(r"(recoded|rescaled)\s*:\s*", re.IGNORECASE)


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

    @classmethod
    def of(cls, place: str, row: Mapping[str, Any]) -> Self:
        column, match = _name(row["column"]), _name(row.get("match", OPEN))
        rule = cls(place, "" if column is None else column, None if match == OPEN else match, match != OPEN)
        with rule.blamed():
            if column is None:
                raise InputError("It names no column. Name one, or remove the line.")
            rule = replace(rule, missing=_missing(row.get("missing")), ignore=_ignore(row.get("ignore")))
            return replace(rule, inferred=_text(row.get("inferred"))).converting(row.get("conversion"))

    def converting(self, conversion: Any) -> Self:
        if isinstance(conversion, Mapping):
            conversion = codes.write_pairs((_code(a), _code(b)) for a, b in conversion.items())
        text = _text(conversion)
        body, rule = _PREFIX.sub("", text, 1) if _PREFIX.match(text) else text, self.unconverted()
        if not text or body.lower() in WORDS:
            return replace(rule, conversion=body.lower())
        if codes.ARROW.search(re.sub("`[^`]*`", "", body)) or text.lower().startswith("recoded"):
            return replace(rule, conversion=text, pairs=codes.read_pairs(body))
        return replace(rule, conversion=text, formula=Formula(body))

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
        if "column" not in headings or not set(FIELDS[1:]) & set(headings):
            raise InputError("A column map is a dict, or a table with the columns 'column' and 'match'.")
        for heading in headings:
            if heading in FIELDS and headings.count(heading) > 1:
                raise InputError(f"The column map has the heading {heading!r} twice. Keep one.")
            if close := difflib.get_close_matches(heading[:40], set(FIELDS) - set(headings), 1, 0.8):
                message = f"The column map's {quoted(heading)} is not read. Did you mean {close[0]!r}?"
                warnings.warn(message, stacklevel=2)
        rules = []
        for line, cells in zip(lines, frame.to_numpy(object), strict=True):
            row = dict(zip(headings, cells, strict=True))
            if any(_name(row.get(field)) is not None for field in FIELDS):
                rules.append(Rule.of(f", line {line}", row))
        return cls(tuple(rules), "runner_up" in headings and "inferred" not in headings)


def provenance(conversion: str, match: Name) -> str:
    """A written map's `inferred` field. It shows later if a match was changed without its conversion."""
    return f"{conversion or 'as it is'} for {codes.write_word(str(match))}"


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
    return codes.read_list(_code(cell))


def _ignore(cell: Any) -> bool:
    word = _code(cell)
    answer = word.lower() in ("x", "ignore") or (truth(word) if word else False)
    if answer is None:
        raise InputError(f"`ignore` is yes, no or empty, but it is {quoted(word)}.")
    return answer
