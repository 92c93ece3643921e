"""All that the review page shows, as plain data. It has counts of several rows each, and never a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.tables import units
from tabchameleon.tables.codes import write_word
from tabchameleon.tables.columns import Name, spell
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.matching.conversions import Conversion, infer_conversion, unit_of
from tabchameleon.transfer.review_page.questions import Question, questions, strengths, that_matter
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.user_map.files import cell_of
from tabchameleon.transfer.user_map.rules import SURE

Json = dict[str, Any]
LEAST_CATEGORY_ROWS, LEAST_BIN_ROWS = 3, 5
LONGEST_DESCRIPTION = 400


@dataclass(frozen=True)
class Reviewed:
    """A table whose map is to be reviewed: the new site, or one of the sources."""

    name: str
    pairings: Sequence[Pairing]
    alignment: pd.DataFrame  # the same, as `map_table` gives it
    summaries: Sequence[ColumnSummary]  # of its raw columns
    labels: Sequence[tuple[str, str | None]] = ()  # each with its class in the prior
    label_doubt: str = ""
    given_labels: str = ""  # the pairs that the map or --labels gave
    lacks: Sequence[Name] = ()  # the shared columns that its map says it does not have


def content(
    tables: Sequence[Reviewed],
    sources: Sources,
    of_sources: bool,
    target: str,
    label: str | None,
    positive: str | None,
) -> Json:
    """Of two classes, the page speaks of the chance of `label`, which is the prior's class `positive`.

    Without a name for the `target`, it takes the largest source's.
    """
    strength, places = strengths(sources), {name: k for k, name in enumerate(sources.links.names)}
    asked: list[tuple[float, Json]] = []
    for t, table in enumerate(tables):
        own = {row.column: j for j, row in enumerate(table.pairings)}
        sought = {name: value for name, value in strength.items() if name not in table.lacks}
        for question in (
            _of_source(table, sources, sought) if of_sources else questions(table.alignment, sought)
        ):
            if question.column is not None:
                asked.append((question.value, {"table": t, "column": own[question.column]}))
            elif question.match is not None:
                asked.append((question.value, {"table": t, "concept": places[question.match]}))
    asked.sort(key=lambda question: -question[0])
    # Labels that are the wrong way round spoil everything, so a doubt about them comes first.
    doubted, others = (
        [
            {"table": t, "labels": True}
            for t, own in enumerate(tables)
            if own.labels and bool(own.label_doubt) == doubt
        ]
        for doubt in (True, False)
    )
    target = target or sources.parts[0].target or "the target"
    outcome = (
        positive and f"the chance that {target} is \u201c{label}\u201d" if sources.links.classes else target
    )
    return {
        "ofSources": of_sources,
        "classes": [{"text": name, "code": write_word(name)} for name in sources.links.classes],
        "classesOf": sources.parts[0].name,
        "outcome": outcome,
        "concepts": [_concept(name, sources, strength[name], positive) for name in sources.links.names],
        "tables": [_table(table, sources, places) for table in tables],
        "questions": [*doubted, *(question for _, question in asked), *others],
        "matter": len(doubted) + that_matter(value for value, _ in asked),
    }


def _of_source(table: Reviewed, sources: Sources, strength: Mapping[Name, float]) -> list[Question]:
    """A source is asked about the columns of larger sources. A column that it names itself has no match."""
    position = [part.name for part in sources.parts].index(table.name)
    earlier = {name: own for name, own in strength.items() if sources.reference(name).part < position}
    alignment = table.alignment.copy()
    alignment["match"] = pd.Series(
        [name if name in earlier else None for name in alignment["match"]], dtype=object
    )
    alignment["influence"] /= len(sources.parts)
    return questions(alignment, earlier)


def _table(table: Reviewed, sources: Sources, places: Mapping[Name, int]) -> Json:
    summaries = {summary.column.name: summary for summary in table.summaries}
    columns = []
    for row in table.pairings:
        ours = summaries.get(row.column)
        candidates = [(row.match, row.confidence)] * (row.match is not None) + list(row.rivals)
        column = _values(ours) if ours else {}
        column |= {"name": str(row.column), "cell": cell_of(row.column, "column"), "doubts": row.doubts}
        column["sure"] = row.confidence >= SURE
        column["match"] = None if row.match is None else places[row.match]
        column["candidates"] = [
            {"concept": places[name], "probability": round(probability, 2)}
            | {"conversion": _suggested(row, ours, name, sources)}
            for name, probability in candidates
            if name is not None
        ]
        given = {
            "missing": list(map(write_word, row.missing)),
            "ignore": row.ignored,
            "effect": row.effect.lower(),
        }
        odd = [spell(value) for value, _ in ours.odd] if ours and row.seen else []
        given["real"] = [code for code in odd if code not in row.missing]
        if row.decided_by == "user" or row.given or row.unit or any(given.values()):
            text = row.conversion_text if row.given or row.provisional else ""
            column["given"] = given | {"decided": row.decided_by == "user", "text": text, "unit": row.unit}
        columns.append(column)
    classes = sources.links.classes
    labels = [
        {"text": label, "code": write_word(label), "class": None if other is None else classes.index(other)}
        for label, other in table.labels
    ]
    return {
        "name": table.name,
        "cell": cell_of(table.name, "source"),
        "columns": columns,
        "labels": labels,
        "lacks": [places[name] for name in table.lacks if name in places],
        "labelDoubt": table.label_doubt,
        "givenLabels": table.given_labels,
    }


def _suggested(row: Pairing, ours: ColumnSummary | None, name: Name, sources: Sources) -> Json:
    conversion = Conversion("unknown")
    if name == row.match and not row.given:
        conversion = row.conversion
    elif ours:
        conversion = infer_conversion(ours, sources.summary_of(sources.reference(name)), None)
    shown = set(_shown_words(ours)) if ours else set()
    return {
        "kind": conversion.kind,
        "scale": conversion.scale,
        "shift": conversion.shift,
        "pairs": [pair for pair in conversion.codes if pair[0] in shown],
        "guessed": [code for code in conversion.guessed if code in shown],
    }


def _concept(name: Name, sources: Sources, strength: float, positive: str | None) -> Json:
    origin = sources.reference(name)
    theirs, part = sources.summary_of(origin), sources.parts[origin.part]
    outputs = sources.links.classes_of(origin.part, np.arange(len(sources.links.classes)))
    output = (
        outputs[sources.links.classes.index(positive)] if positive else -1 if sources.links.classes else 0
    )
    has_effects = output >= 0 and part.informative and theirs.effects.size
    concept = _values(theirs, theirs.effects[:, output] if has_effects else None)
    members = [
        [sources.parts[own.part].name, str(sources.summary_of(own).column.name)]
        for own in sources.origins[sources.positions[str(name)]]
    ]
    unit = "" if theirs.column.worded or theirs.column.flag else unit_of(theirs, theirs.quantity)
    return concept | {
        "name": str(name),
        "cell": cell_of(name, "match"),
        "members": members,
        "strength": round(strength, 4),
        "usualUnit": units.symbol(unit) if unit else "",
        "units": _units_into(unit, theirs.quantity) if unit else [],
    }


@cache
def _units_into(unit: str, quantity: units.Quantity | None) -> list[tuple[str, float, float]]:
    """Other units that a column could be in, each with its scale and shift into this one."""
    factors = {
        units.symbol(own): units.factor_between(own, unit, quantity) for own in units.usual_units(quantity)
    }
    known = {own: factor for own, factor in factors.items() if factor and own != units.symbol(unit)}
    return [(own, float(f"{scale:.6g}"), float(f"{shift:.6g}")) for own, (scale, shift) in known.items()]


def _shown_words(column: ColumnSummary) -> list[str]:
    rows = np.round(column.shares * column.rows)
    return [word for word, count in zip(column.words, rows, strict=True) if count >= LEAST_CATEGORY_ROWS]


def _values(column: ColumnSummary, effects: Array | None = None) -> Json:
    """A column's categories or bins, from least to most where it has an order."""
    order = np.argsort(-column.shares if column.positions is None else column.positions, kind="stable")
    described = {
        "description": column.description[:LONGEST_DESCRIPTION],
        "unit": units.symbol(column.unit) if column.unit else "",
        "rows": column.rows,
        "empty": round(column.missing, 3),
        "odd": [[spell(value), rows] for value, rows in column.odd],
        "numeric": not column.column.worded,
        "ordered": column.positions is not None,
        "discrete": column.discrete,
    }
    if column.discrete:
        shown = set(_shown_words(column))
        order = order[np.array([column.words[k] in shown for k in order], bool)]
        described["words"] = [column.words[k] for k in order]
        described["codes"] = [write_word(column.words[k]) for k in order]
        described["texts"] = [column.texts[k] for k in order]
        if described["numeric"] and (column.values % 1 == 0).mean() > 0.7:  # rare counts share a bin
            described["texts"] = [
                f"about {column.values[k]:.0f}" if column.values[k] % 1 else column.texts[k] for k in order
            ]
    starts = list(range(len(order))) if column.discrete else _merged(column.shares * column.rows)
    if not starts:
        return described | {"shares": [], "values": []}
    shares = np.add.reduceat(column.shares[order], starts)

    def means(values: Array) -> list[float]:
        return list((np.add.reduceat((values * column.shares)[order], starts) / shares).tolist())

    values = [float(f"{mean:.5g}") for mean in means(column.values)]
    described["shares"] = shares.round(4).tolist()
    described["values"] = column.values[order].tolist() if column.discrete else values
    return described | ({} if effects is None else {"effects": [round(own, 2) for own in means(effects)]})


def _merged(rows: Array) -> list[int]:
    """The first bin of each run of bins that has enough rows. What is left over joins the last run."""
    starts, filled = [0], 0
    for k, count in enumerate(rows.round().tolist(), 1):
        filled += count
        if filled >= LEAST_BIN_ROWS:
            starts.append(k)
            filled = 0
    return starts[:-1]
