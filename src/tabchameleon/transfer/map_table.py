"""The column map as a table, with the fields that its reader needs: where to look, and both sides' values."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tabchameleon.tables.columns import Name, spell
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.quality.review import SURE, is_doubtful
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary

UNSURE = "the matcher is not sure of its choice"
SHOWN_WORDS, LONGEST_WORD = 6, 30
SHOWN_SHARES = (0.05, 0.5, 0.95)


def map_table(
    pairings: Sequence[Pairing],
    importance: Mapping[Name, float],
    summaries: Sequence[ColumnSummary],
    sources: Sources | None,
) -> pd.DataFrame:
    """One row for each pairing. `summaries` are of the columns that are used, after their conversions."""
    total, used = sum(importance.values()) or 1.0, sum(share > 0 for share in importance.values())
    own, rows = {summary.column.name: summary for summary in summaries}, []
    for pairing in pairings:
        row, influence = pairing.row(), importance.get(pairing.column, 0.0) / total
        theirs = (
            sources and pairing.match is not None and sources.summary_of(sources.reference(pairing.match))
        )
        row["review"], row["influence"] = _review(row, influence * used >= 1), influence
        row["doubt"] = "; ".join([*[UNSURE] * (pairing.confidence < SURE), *pairing.doubts])
        row["examples"] = examples_of(own[pairing.column]) if pairing.column in own else ""
        row["match_examples"] = examples_of(theirs) if theirs else ""
        rows.append(row)
    return pd.DataFrame(rows, dtype=object).astype({"confidence": float, "influence": float})


def examples_of(column: ColumnSummary) -> str:
    """The commonest categories, or the usual range with any odd values beyond it."""
    if not column.rows:
        return ""
    if column.discrete:
        texts = [
            w if w == text else f"{w} = {text}" for w, text in zip(column.words, column.texts, strict=True)
        ]
        order = np.argsort(-column.shares, kind="stable")[:SHOWN_WORDS].tolist()
        shown = [f"{texts[k][:LONGEST_WORD]} ({column.shares[k]:.0%})" for k in order]
        return "; ".join(shown + ["..."] * (len(texts) > SHOWN_WORDS))
    numbers = np.interp(SHOWN_SHARES, column.ranks.mean(axis=1), column.values).tolist()
    low, middle, high = (spell(float(f"{number:.4g}")) for number in numbers)
    odd = [f"; {spell(value)} in {rows:,} {'row' if rows == 1 else 'rows'}" for value, rows in column.odd]
    return f"from {low} to {high}, median {middle}{''.join(odd)}"


def _review(row: Mapping[str, object], influential: bool) -> str:
    """Sorting by it puts the most urgent rows first."""
    if is_doubtful(row):
        return "1 doubtful and influential" if influential else "2 doubtful"
    return "3 influential" if influential else ""
