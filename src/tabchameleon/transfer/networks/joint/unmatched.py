"""The case for "no match": a new column also goes with the labels and with other columns, in ways of its own.

Without this, any column that says something about the labels would be matched to a source column that does.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.networks.joint.histograms import Histogram

TINY = 1e-9


@dataclass(frozen=True)
class OwnEvidence:
    """Log Bayes factors from the new table alone, against columns that are independent of everything."""

    labels: Array  # [columns]
    pairs: Array  # [columns, columns], within classes

    @classmethod
    def of(cls, values: Array, histograms: list[Histogram], labels: Array, weights: Array) -> Self:
        """Rows beyond `labels` are unlabelled, and count as one more class."""
        seen, labelled, classes = ~np.isnan(values), slice(len(labels)), int(labels.max(initial=0)) + 1
        normal = (
            np.column_stack([h.normal_scores(v) for h, v in zip(histograms, values.T, strict=True)]) * seen
        )
        groups = np.append(labels, np.full(len(values) - len(labels), classes))
        members = np.eye(classes + 1)[groups].T * weights
        within = (normal - (members @ normal / (members @ seen + TINY))[groups]) * seen

        counted = weights[labelled]
        rows = counted @ seen[labelled]
        centred = (normal[labelled] - counted @ normal[labelled] / (rows + TINY)) * seen[labelled]
        unexplained = (counted @ within[labelled] ** 2 + TINY) / (counted @ centred**2 + TINY)
        about_labels = _regression(rows, classes - 1, unexplained, 0.5 * rows / classes)

        products = (within.T * weights) @ within
        sizes = products.diagonal() + TINY
        explained = (products**2 / np.outer(sizes, sizes)).clip(max=0.98)
        np.fill_diagonal(explained, 0)
        free = ((seen.T * weights) @ seen - classes + 1).clip(1)
        return cls(about_labels, _regression(free, 1, 1 - explained, free))


def _regression(rows: Array, terms: int, unexplained: Array, g: Array) -> Array:
    """Of a regression under Zellner's g-prior, which is itself given even odds."""
    factor = (rows - 1 - terms).clip(0) * np.log1p(g) - (rows - 1).clip(0) * np.log1p(g * unexplained)
    evidence: Array = np.logaddexp(factor / 2, 0) - math.log(2)
    return evidence
