"""The case for "no match": a new column also goes with the labels and with other columns, in ways of its own.

Without this, any column that says something about the labels would be matched to a source column that does.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from tabchameleon.records import Array
from tabchameleon.transfer.readings import Histogram


@dataclass(frozen=True)
class OwnEvidence:
    """Log Bayes factors from the new table alone, against columns that are independent of everything."""

    labels: Array  # [columns]
    pairs: Array  # [columns, columns], within classes
    redundancy: float  # how many columns, on average, say the same as one does

    @classmethod
    def of(cls, values: Array, histograms: list[Histogram], labels: Array, weights: Array) -> Self:
        """Rows beyond `labels` are unlabelled."""
        seen, count = ~np.isnan(values), len(labels)
        normal = (
            np.column_stack([_normal_scores(h, v) for h, v in zip(histograms, values.T, strict=True)]) * seen
        )
        groups = np.append(labels, np.full(len(values) - count, labels.max() + 1))
        members = np.eye(groups.max() + 1)[groups].T * weights
        within = (normal - (members @ normal / (members @ seen + 1e-9))[groups]) * seen

        rows, counted = weights[:count] @ seen[:count], weights[:count]
        centred = (normal[:count] - counted @ normal[:count] / (rows + 1e-9)) * seen[:count]
        unexplained = (counted @ within[:count] ** 2 + 1e-9) / (counted @ centred**2 + 1e-9)
        classes = int(labels.max()) + 1
        about_labels = _regression(rows, classes - 1, unexplained, 0.5 * rows / classes)

        products = (within.T * weights) @ within
        sizes = products.diagonal() + 1e-9
        shared = (products**2 / np.outer(sizes, sizes)).clip(max=0.98)
        np.fill_diagonal(shared, 0)
        free = (((seen.T * weights) @ seen) - classes + 1).clip(1)
        redundancy = 1 + float((shared - 1 / free).sum()) / len(shared)
        return cls(about_labels, _regression(free, 1, 1 - shared, free), max(redundancy, 1.0))


def _normal_scores(histogram: Histogram, vector: Array) -> Array:
    middles = (histogram.mass.cumsum() - histogram.mass / 2) / histogram.mass.sum()
    scores: Array = ndtri(middles)[np.searchsorted(histogram.distinct[:-1], vector)]
    return scores


def _regression(rows: Array, terms: int, unexplained: Array, g: Array) -> Array:
    """Of a regression under Zellner's g-prior, which is itself given even odds."""
    factor = (rows - 1 - terms).clip(0) * np.log1p(g) - (rows - 1).clip(0) * np.log1p(g * unexplained)
    evidence: Array = np.logaddexp(factor / 2, 0) - math.log(2)
    return evidence
