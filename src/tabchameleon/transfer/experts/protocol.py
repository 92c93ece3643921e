"""What the blend needs of a model.

Scores are [rows, outputs]: logits as if the classes were equally frequent, or a standardised number.
"""

from typing import Protocol

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.total import Expert
from tabchameleon.transfer.rows import even_subset, rank_in_class
from tabchameleon.transfer.targets import Target

MAX_VALIDATED_ROWS = 600
FEW_ROWS = 50
"""Up to this many rows are cross-validated in ten folds, and more in five."""


class Learner(Protocol):
    """An expert in the making, which holds the site's labelled rows."""

    def validate(self, train: Array, test: Array) -> Array:
        """The scores of the rows `test`, by all that `fit` does, from the labels of `train` alone."""

    def fit(self) -> Expert: ...


class Folds:
    def __init__(self, target: Target) -> None:
        self.rows = even_subset(target.strata, MAX_VALIDATED_ROWS)
        self.target = target.take(self.rows)
        # A fold takes a row of every class: leaving out one row alone would tilt the rest against its class.
        self._fold = rank_in_class(self.target.strata) % (10 if len(self.rows) <= FEW_ROWS else 5)

    def held_out(self, learner: Learner) -> Array:
        """The scores of `rows`, each from a model that has not seen its label."""
        scores = np.zeros((len(self.rows), self.target.outputs))
        for number in range(self._fold.max() + 1):
            test = self._fold == number
            if not test.all():
                scores[test] = learner.validate(self.rows[~test], self.rows[test])
        return scores
