"""The operator that adds up a model's experts."""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.additive import Additive
from tabchameleon.stored.operators.first_release import FirstKernel
from tabchameleon.stored.operators.kernel import Kernel
from tabchameleon.stored.operators.networks import Networks

Expert = Additive | Kernel | Networks | FirstKernel
"""Its `scores` of encoded rows are [rows, outputs]. A row's scores do not depend on the other rows."""
BLOCK = 2048
"""Rows that an expert scores at once: more leave the processor's cache, and fewer make threads wait."""


@dataclass(frozen=True)
class WeightedSum:
    experts: dict[str, Expert]
    weights: dict[str, float]
    offsets: Array  # [outputs]: the classes' log frequencies

    def scores(self, values: Array) -> Array:
        """[rows, outputs]: logits, or a standardised number."""
        total = np.tile(self.offsets, (len(values), 1))
        for start in range(0, len(values), BLOCK):
            rows = slice(start, start + BLOCK)
            for name, expert in self.experts.items():
                total[rows] += self.weights[name] * expert.scores(values[rows])
        return total
