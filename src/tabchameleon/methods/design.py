"""An episode as the complete, numeric matrix that ordinary classifiers need."""

import numpy as np

from tabchameleon.records import Array


def design(support: Array, query: Array, categorical: Array) -> tuple[Array, Array]:
    """Categories become indicators and missing numbers the mean, both learned from the support rows alone."""
    rows = np.vstack([support, query]).astype(np.float64)
    known = ~np.isnan(support)
    means = np.where(known, support, 0).sum(axis=0, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)
    parts = [np.where(np.isnan(rows) | ~known.any(axis=0), means, rows)[:, ~categorical]]
    parts += [rows[:, [column]] == np.unique(support[:, column]) for column in np.flatnonzero(categorical)]
    matrix = np.hstack(parts)
    return matrix[: len(support)], matrix[len(support) :]
