"""A model as its operators in order. Every prediction takes this path, whichever release fitted the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.drift import Drift
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.encoder import Encoder, NamedCells
from tabchameleon.stored.operators.first_release import FirstEncoder, FirstKernel
from tabchameleon.stored.operators.kernel import Kernel
from tabchameleon.stored.operators.output import Classes, Numbers
from tabchameleon.stored.operators.readings import ReadingRecipe
from tabchameleon.stored.operators.recipe import Recipe
from tabchameleon.stored.operators.total import WeightedSum


@dataclass(frozen=True)
class Scorer:
    recipe: ReadingRecipe | Recipe | None  # what the user's map does to raw rows; `encoder` reads the result
    encoder: Encoder | FirstEncoder
    model: WeightedSum
    output: Classes | Numbers
    positive: int = 1  # of two classes, the one that thresholds and reasons are about

    @property
    def columns(self) -> tuple[Column, ...]:
        """The user's own. Those that are left out may be absent from later rows."""
        return self.recipe.raw if self.recipe else self.encoder.columns

    @property
    def rows_held(self) -> int:
        """How many labelled rows it needs in order to predict."""
        kernels = [
            expert for expert in self.model.experts.values() if isinstance(expert, Kernel | FirstKernel)
        ]
        return max((len(kernel.anchors) for kernel in kernels), default=0)

    def mapped(self, table: NamedCells, estimator: str = "the model", warn: bool = True) -> NamedCells:
        """`estimator` is what an error calls the model."""
        return self.recipe.apply(table, estimator, warn) if self.recipe else table

    def encoded(self, table: NamedCells, estimator: str = "the model", warn: bool = True) -> Iterator[Array]:
        """Blocks of float64 [rows, used columns], with NaN for missing."""
        return self.encoder.encode_in_blocks(self.mapped(table, estimator, warn), warn, estimator)

    def scores(
        self,
        table: NamedCells,
        estimator: str = "the model",
        drift: Drift | None = None,
        doubts: list[str] | None = None,
    ) -> Array:
        """[rows, outputs], for `output`. The rows are counted into `drift`. `doubts` is the encoder's."""
        scores = []
        for values in self.encoder.encode_in_blocks(self.mapped(table, estimator), True, estimator, doubts):
            scores.append(self.model.scores(values))
            if drift:
                drift.add(values)
        return np.vstack(scores)
