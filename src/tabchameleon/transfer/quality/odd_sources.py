"""Sources that would flatter a prior. Summaries are enough to tell, so joined priors are checked too."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr, ndtri

from tabchameleon.records import Array
from tabchameleon.tables.names import listed, quoted
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import CORRELATED_ROWS, ColumnSummary
from tabchameleon.transfer.targets import normal_density

GIVES_AWAY = {"classification": 0.9, "regression": 0.97}
"""The share of the target's variance that one column explains."""
LEAST_ROWS = 30
TOO_ALIKE, FALSE_ALARMS = 0.25, 0.001
"""Two tables share most of their rows if their statistics differ by this share of the sampling variance."""
COMPARED_COLUMNS = 30


def source_warnings(sources: Sources) -> list[str]:
    found = [
        f"{part.name}: Column {listed(names)} gives the outcome away: it alone tells nearly every label. If "
        "it is not known at the time of a prediction, ignore it in the source's map or drop it, and learn "
        "the prior again."
        for part in sources.parts
        if (names := [c.column.name for c in part.summary.columns if gives_away(c, part)])
    ]
    return found + [
        f"The sources {quoted(sources.parts[first].name)} and {quoted(sources.parts[copy].name)} seem to be "
        "copies of each other: they agree more closely than two samples could. Their rows count twice, and "
        "each seems to predict the other. Give each site once."
        for copy, first in copies_among(sources).items()
    ]


def gives_away(column: ColumnSummary, part: Part) -> bool:
    rows = part.summary.labelled * (1 - column.missing)
    if rows < LEAST_ROWS or column.missing > 0.5:
        return False
    explained = float((column.shares @ column.effects**2 / _variances(part.class_shares)).mean())
    by_chance = (len(column.values) - 1) / rows
    least = GIVES_AWAY["classification" if part.classes else "regression"]
    return by_chance < 0.5 and (explained - by_chance) / (1 - by_chance) >= least


def copies_among(sources: Sources) -> dict[int, int]:
    """For each source that repeats an earlier one, that one's position."""
    parts, found = sources.parts, dict[int, int]()
    slopes, rows = _all_slopes(sources), np.array([max(part.summary.labelled, 1) for part in parts])
    level = FALSE_ALARMS / max(len(parts) * (len(parts) - 1) / 2, 1)
    for later in range(1, len(parts)):
        squares = _squares(slopes[later], slopes[:later], rows[later], rows[:later, None])
        counts = (~np.isnan(squares)).sum(axis=1)
        for first in np.flatnonzero(np.nansum(squares, axis=1) < 2 * TOO_ALIKE * counts).tolist():
            if _too_alike(np.append(squares[first], _of_correlations(sources, first, later)), level):
                found[later] = found.get(first, first)
                break
    return found


def source_like(sources: Sources, matched: dict[int, ColumnSummary], shares: Array, rows: int) -> str | None:
    """The source whose rows a site's labelled `rows` seem to be. `matched` is by the prior's columns."""
    own = np.full(len(sources.links.names), np.nan)
    own[list(matched)] = _slopes(list(matched.values()), shares)
    for part, slopes in zip(sources.parts, _all_slopes(sources), strict=True):
        squares = _squares(own, slopes, rows, max(part.summary.labelled, 1))
        if rows > part.summary.labelled / 2 and _too_alike(squares, FALSE_ALARMS / len(sources.parts)):
            return part.name
    return None


def _variances(shares: Array) -> Array:
    """Of the latent target, for classes with these shares. A numeric target has none, and a variance of 1."""
    shares = shares.clip(1e-3, 1 - 1e-3)
    return np.asarray(shares * (1 - shares) / normal_density(ndtri(shares)) ** 2 if len(shares) else 1.0)


def _slopes(columns: Sequence[ColumnSummary], shares: Array) -> list[float]:
    """The size of each column's correlation with the target, whichever way the two are coded."""
    variances = _variances(shares)
    return [float(np.sqrt((c.slopes**2 / variances).mean())) if c.scores.any() else np.nan for c in columns]


def _all_slopes(sources: Sources) -> Array:
    """[sources, the prior's columns], NaN where a source lacks the column."""
    slopes = np.full((len(sources.parts), len(sources.links.names)), np.nan)
    for row, part, shared in zip(slopes, sources.parts, sources.links.columns, strict=True):
        if part.summary.labelled >= LEAST_ROWS:
            row[shared] = _slopes(part.summary.columns, part.class_shares)
    return slopes


def _of_correlations(sources: Sources, first: int, second: int) -> Array:
    a, b = (sources.parts[k].summary for k in (first, second))
    if max(a.rows, b.rows) > CORRELATED_ROWS:  # each then correlated another sample of its rows
        return np.zeros(0)
    _, *own = np.intersect1d(sources.links.columns[first], sources.links.columns[second], return_indices=True)
    pairs = np.triu_indices(min(len(own[0]), COMPARED_COLUMNS), 1)
    one, other = (np.abs(s.correlations[np.ix_(k, k)][pairs]) for s, k in zip((a, b), own, strict=True))
    return np.asarray(_squares(one, other, a.rows, b.rows)[(one > 0) | (other > 0)])


def _squares(one: Array, other: Array, rows: int, other_rows: Array | int) -> Array:
    """Squared differences of correlations, over the variance that independent samples would give them."""
    spread = 1 - ((one + other) / 2) ** 2
    variance = np.where(spread > 0.05, spread, np.nan) ** 2 * (1 / rows + 1 / other_rows)
    return np.asarray((one - other) ** 2 / variance)


def _too_alike(squares: Array, level: float) -> bool:
    squares = squares[~np.isnan(squares)]
    # Dropping the signs shrinks the differences, by up to a half.
    return bool(
        len(squares) and squares.mean() < TOO_ALIKE and chdtr(len(squares), 2 * squares.sum()) < level
    )
