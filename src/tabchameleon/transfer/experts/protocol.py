"""What the blend needs of a model.

Scores are [rows, outputs]: logits as if the classes were equally frequent, or a standardised number.
"""

from typing import Protocol

from tabchameleon.records import Array
from tabchameleon.stored.operators.total import Expert


class Learner(Protocol):
    """An expert in the making, which holds the site's labelled rows."""

    def validate(self, train: Array, test: Array) -> Array:
        """The scores of the rows `test`, by all that `fit` does, from the labels of `train` alone."""

    def fit(self) -> Expert: ...
