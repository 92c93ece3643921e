"""How much each column moves a model's predictions. It needs no rows, so it is worked out only when read."""

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.summary import ColumnSummary

MOST_ROWS, LEAST_ROWS = 256, 4
CELLS = 4_000_000
"""The cells that are scored in all. The work grows with the square of the columns, so wide tables get
fewer rows."""


def importance(fitted: Fitted) -> Array:
    """[the user's columns]: the mean change of a prediction when that column gets another row's value.

    The change is in probability, or in standard deviations of a numeric target. The rows are made up from
    the columns' distributions at the site. A column that was left out has 0.
    """
    schema = fitted.scorer.encoder
    moves = np.zeros(len(schema.columns))
    if not fitted.columns:  # it uses none, or it has format 1 and cannot tell
        return np.full_like(moves, np.nan) if fitted.format == 1 else moves
    rows = int(np.clip(CELLS // len(fitted.columns) ** 2, LEAST_ROWS, MOST_ROWS))
    values = made_up_rows(fitted, rows)
    before = _predictions(fitted, values)
    # Many columns are changed in one call, since scoring costs much the same for few rows as for many.
    batch = max(CELLS // values.size // 4, 1)
    for start in range(0, len(schema.used), batch):
        columns = np.arange(start, min(start + batch, len(schema.used)))
        changed = np.tile(values, (len(columns), 1, 1))
        changed[columns - start, :, columns] = np.roll(values[:, columns], 1, axis=0).T
        after = _predictions(fitted, changed.reshape(-1, values.shape[1])).reshape(len(columns), rows, -1)
        moves[np.array(schema.used)[columns]] = np.abs(after - before).max(axis=2).mean(axis=1)
    return moves


def made_up_rows(fitted: Fitted, rows: int) -> Array:
    """Encoded. Each column has its distribution at the site, and is independent of the others."""
    rng = np.random.default_rng(0)
    return np.column_stack([rng.permutation(_spread(column, rows)) for column in fitted.columns])


def _spread(column: ColumnSummary, rows: int) -> Array:
    """Values at evenly spaced ranks, with the column's share of missing ones."""
    up_to = column.shares.cumsum() * (1 - column.missing)
    return np.append(column.values, np.nan)[np.searchsorted(up_to, (np.arange(rows) + 0.5) / rows)]


def _predictions(fitted: Fitted, values: Array) -> Array:
    scores = fitted.scorer.model.scores(values)
    return np.asarray(softmax(scores, axis=1)) if fitted.findings.task == "classification" else scores
