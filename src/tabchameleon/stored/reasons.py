"""Splits a prediction among the columns. It only asks the model for scores, so it serves any operator.

Start from a typical row, and give the columns the row's own values one at a time. A column's part is how far
the prediction moves at its turn, averaged over some fixed orders and their reverses. The parts always add up.
They are Shapley's values against the typical row if no more than two columns interact at a time.
"""

from collections.abc import Sequence

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.drift import Bins
from tabchameleon.stored.operators.names import distinct
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.stored.scorer import Scorer

STEPS, MOST_ORDERS = 32, 4
"""A narrow table can afford more orders: as many as take this many steps."""


def typical_row(scorer: Scorer, bins: Sequence[Bins]) -> Array:
    """Encoded: each column's median bin, or its commonest category. Without `bins`, all is missing."""
    row = np.full(len(scorer.encoder.used), np.nan)
    for j, (column, own) in enumerate(zip(scorer.encoder.features, bins, strict=False)):
        if own.rows:
            row[j] = own.values[own.shares.argmax() if column.levels else (own.shares.cumsum() < 0.5).sum()]
    return row


def headings(scorer: Scorer) -> list[str | int]:
    """Of `reasons`. A user's column that is called `baseline` gets a suffix."""
    return distinct(["baseline", *(column.name for column in scorer.encoder.columns)])


def reasons(scorer: Scorer, typical: Array, values: Array) -> Array:
    """[rows, 1 + the encoder's columns], from encoded rows: the baseline, and each column's part."""
    width, model = len(typical), scorer.model
    last = model.scores(values)
    classes = np.full(len(values), scorer.positive) if last.shape[1] == 2 else last.argmax(axis=1)
    start = _explained(scorer, model.scores(typical[None]).repeat(len(values), axis=0), classes)
    differs = (values != typical) & ~(np.isnan(values) & np.isnan(typical))
    rng, parts = np.random.default_rng(0), np.zeros((len(values), len(scorer.encoder.columns)))
    orders = [rng.permutation(width) for _ in range(int(np.clip(STEPS // max(width, 1), 1, MOST_ORDERS)))]
    for order in [*orders, *(order[::-1] for order in orders)]:
        mixed, before = np.tile(typical, (len(values), 1)), start.copy()
        for j in order:
            rows = np.flatnonzero(differs[:, j])
            mixed[rows, j] = values[rows, j]
            after = _explained(scorer, model.scores(mixed[rows]), classes[rows])
            parts[rows, scorer.encoder.used[j]] += (after - before[rows]) / (2 * len(orders))
            before[rows] = after
    # Sums are rounded differently from batch to batch, which would give an idle column a part of 1e-16.
    parts[np.abs(parts) < 1e-13 * (np.abs(start) + np.abs(parts).max(axis=1, initial=0))[:, None]] = 0
    return np.column_stack([start, parts])


def _explained(scorer: Scorer, scores: Array, classes: Array) -> Array:
    """[rows]: the predicted number, or the log odds of each row's class against all others."""
    if isinstance(scorer.output, Numbers):
        return scorer.output.expected(scores)
    own = np.arange(scores.shape[1]) == classes[:, None]
    return np.asarray(scores[own] - np.logaddexp.reduce(np.where(own, -np.inf, scores), axis=1))
