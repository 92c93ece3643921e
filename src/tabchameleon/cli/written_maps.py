"""A column map with the fields that its reviewer needs: where to look first, and values from both sides."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tabchameleon.tables.columns import FEW_VALUES, Name, spell, spell_cells
from tabchameleon.tables.schema import RawTable
from tabchameleon.tables.table import Table
from tabchameleon.transfer.column_map import Pairing, source_pairings, with_rules
from tabchameleon.transfer.estimators import ChameleonEstimator
from tabchameleon.transfer.quality.review import is_doubtful
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.user_map.binding import bind, columns_of, pairs_labels
from tabchameleon.transfer.user_map.rules import UserMap

FIELDS = [
    *("column", "match", "confidence", "runner_up", "conversion", "missing", "ignore"),
    *("review", "influence", "examples", "match_examples", "decided_by", "evidence", "sources", "inferred"),
]
SHOWN_WORDS, LONGEST_WORD = 6, 30
SHOWN_SHARES = (0.05, 0.5, 0.95)


def site_map(model: ChameleonEstimator, table: Table, given: UserMap | None) -> pd.DataFrame:
    assert model.prior
    return _written(
        model.alignment_, model.importance_.to_dict(), table, model.prior.sources, given or UserMap()
    )


def source_map(
    sources: Sources, name: str, table: Table, given: UserMap, settings: TransferSettings
) -> pd.DataFrame:
    """A column's influence is here its own effect on the target, as a source has no model."""
    mapped = bind(given, RawTable.of(table.features), target=table.target.name)
    position = [part.name for part in sources.parts].index(name)
    found = {row.column: row for row in source_pairings(sources, position, settings)}
    rows = with_rules([found.get(column, Pairing(column)) for column in mapped.table.names], mapped.rules)
    effects = {
        ours.column.name: float(np.sqrt(ours.shares @ ours.effects**2).mean())
        for ours in sources.parts[position].summary.columns
        if ours.effects.size
    }
    return _written(pd.DataFrame([row.row() for row in rows], dtype=object), effects, table, sources, given)


def _written(
    alignment: pd.DataFrame, importance: Mapping[Name, float], table: Table, sources: Sources, given: UserMap
) -> pd.DataFrame:
    total, rows = sum(importance.values()) or 1.0, alignment.to_dict("records")
    used = sum(share > 0 for share in importance.values())
    for row in rows:
        row["influence"] = importance.get(row["column"], 0.0) / total
        row["review"] = _review(row, row["influence"] * used >= 1)
        if row["column"] in table.features:
            row["examples"] = _own_examples(table.features[row["column"]])
        if row["match"] is not None:
            origin = sources.origins[sources.positions[str(row["match"])]][0]
            row["match_examples"] = _source_examples(sources.summary_of(origin))
    columns = columns_of(table.features.columns)
    rows += [
        {"column": rule.column, "conversion": rule.conversion, "decided_by": "user"}
        for rule in given.rules
        if pairs_labels(rule, columns, table.target.name)
    ]
    return pd.DataFrame(rows, columns=FIELDS, dtype=object)


def _review(row: Mapping[str, object], influential: bool) -> str:
    """Sorting by it puts the most urgent rows first."""
    if is_doubtful(row):
        return "1 doubtful and influential" if influential else "2 doubtful"
    return "3 influential" if influential else ""


def _own_examples(cells: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(cells) and cells.nunique() > FEW_VALUES:
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        return _spread(np.nanquantile(numbers, SHOWN_SHARES, method="nearest").tolist())
    positions, words = spell_cells(cells.to_numpy(object))
    counts = np.bincount(positions[positions >= 0], minlength=len(words))
    return _commonest(words, (counts / max(counts.sum(), 1)).tolist())


def _source_examples(theirs: ColumnSummary) -> str:
    if not theirs.rows:
        return ""
    if theirs.discrete:
        return _commonest(theirs.words, theirs.shares.tolist())
    return _spread(np.interp(SHOWN_SHARES, theirs.ranks.mean(axis=1), theirs.values).tolist())


def _spread(numbers: Sequence[float]) -> str:
    low, middle, high = (spell(float(f"{number:.4g}")) for number in numbers)
    return f"from {low} to {high}, median {middle}"


def _commonest(words: Sequence[str], shares: Sequence[float]) -> str:
    order = sorted(range(len(words)), key=lambda index: -shares[index])
    shown = [f"{words[index][:LONGEST_WORD]} ({shares[index]:.0%})" for index in order[:SHOWN_WORDS]]
    return "; ".join(shown + ["..."] * (len(words) > SHOWN_WORDS))
