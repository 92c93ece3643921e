"""Arithmetic that the operators share. Importing SciPy for it would take longer than a small prediction."""

import numpy as np

from tabchameleon.records import Array

SORTED_FIRST = 256
"""From this many values on it pays to sort them: `np.interp` starts each search where the last one ended."""
FEW_ROWS = 100
"""Up to this many, their distances take less time than importing SciPy's faster loop."""


def piecewise_linear(values: Array, knots: Array, heights: Array) -> Array:
    """`np.interp`, to the digit."""
    if values.ndim > 1 or len(values) < SORTED_FIRST:
        return np.asarray(np.interp(values, knots, heights))
    order, found = values.argsort(), np.empty(len(values))
    found[order] = np.interp(values[order], knots, heights)
    return found


def level_positions(levels: Array, vector: Array) -> Array:
    """Each value's position among the L levels: L for any other value, and L + 1 for a missing one."""
    nearest = np.searchsorted(levels[:-1], vector)
    return np.where(levels[nearest] == vector, nearest, len(levels) + np.isnan(vector))


def interpolate(
    knots: Array, table: Array, vector: Array, categorical: bool, missing: Array | float = 0.0
) -> Array:
    """[rows, outputs], from a table [knots, outputs].

    Numbers are interpolated between the knots. A category that is not among them gives 0.
    """
    if not categorical and table.shape[1] == 1:  # the usual case, in which NumPy can do it all
        return np.where(np.isnan(vector), missing, piecewise_linear(vector, knots, table[:, 0]))[:, None]
    padded = np.zeros((len(knots) + 3, table.shape[1]))
    padded[: len(knots)], padded[len(knots) + 1 :] = table, missing
    if categorical:
        return padded.take(level_positions(knots, vector), 0)
    place = piecewise_linear(vector, knots, np.arange(len(knots), dtype=np.float64))
    place[np.isnan(vector)] = len(knots) + 1
    below = place.astype(np.int64)
    low = padded.take(below, 0)
    return np.asarray(low + (padded.take(below + 1, 0) - low) * (place - below)[:, None])


def softmax(logits: Array) -> Array:
    """Probabilities [rows, classes]."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def manhattan(rows: Array, anchors: Array) -> Array:
    """The distances [rows, anchors]."""
    # Tables are stored by column, on which both loops are three times as slow.
    rows, anchors = np.ascontiguousarray(rows), np.ascontiguousarray(anchors)
    if len(rows) <= FEW_ROWS:
        return np.array([np.abs(anchors - row).sum(axis=1) for row in rows]).reshape(len(rows), len(anchors))
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(rows, anchors, "cityblock"))
