"""MAML and ProtoNet for functions of one variable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tabchameleon.learners.maml import Weights, adapt
from tabchameleon.learners.objectives import matched_squared_error, squared_error
from tabchameleon.learners.protonet import prototype_regression
from tabchameleon.records import Array
from tabchameleon.target_models.learners.descent import Descent
from tabchameleon.target_models.models.mlp import EMBEDDING, initial_mlp, mlp

CHUNK = 20
"""Episodes scored at once. MAML keeps a network for each, and more would not fit in the cache."""


@dataclass(frozen=True)
class Lesson:
    """One training episode, in float32: the points that make the solver, and those that it is scored on."""

    support: Array  # [N, 1]
    values: Array  # [N]
    scored: Array  # [Q, 1]
    labels: Array  # [Q]
    target: Array | None = None  # [Q], the target model's outputs
    weight: float = 0.0


@dataclass(frozen=True)
class Regressor:
    """MAML with `steps` inner steps, on the embedding and a linear head. With none, ProtoNet."""

    steps: int
    rate: float
    second_order: bool

    @cached_property
    def sizes(self) -> Array:
        return np.array((1, *EMBEDDING, 1) if self.steps else (1, *EMBEDDING))

    def initial(self, rng: np.random.Generator) -> Weights:
        return initial_mlp(self.sizes.tolist(), rng)

    def solve(self, weights: Weights, support: Tensor, values: Tensor, query: Tensor) -> Tensor:
        """[..., Q] at `query` [..., Q, 1], by the solver made from `support` [..., N, 1] and its `values`."""
        if not self.steps:
            return prototype_regression(mlp(weights, support), values, mlp(weights, query))
        if support.dim() == 3:
            weights = {name: weight.expand(len(support), -1, -1) for name, weight in weights.items()}

        def support_loss(current: Weights) -> Tensor:
            return squared_error(mlp(current, support).squeeze(-1), values)

        return mlp(adapt(weights, support_loss, self.steps, self.rate, self.second_order), query).squeeze(-1)

    def gradient(self, optimiser: Descent, lesson: Lesson) -> Tensor:
        """Of the S/T loss, or of the S/Q loss if the lesson has no target."""
        *given, labels = map(torch.from_numpy, (lesson.support, lesson.values, lesson.scored, lesson.labels))
        predicted = self.solve(optimiser.weights, *given)
        if lesson.target is None:
            return optimiser.gradient(squared_error(predicted, labels))
        target = torch.from_numpy(lesson.target)
        return optimiser.gradient(matched_squared_error(predicted, labels, target, lesson.weight))

    @torch.no_grad()
    def predict(self, weights: Weights, support: Array, values: Array, query: Array) -> Array:
        """`solve` for many episodes."""
        chunks = zip(
            *(torch.split(torch.from_numpy(part), CHUNK) for part in (support, values, query)), strict=True
        )
        return torch.cat([self.solve(weights, *chunk) for chunk in chunks]).numpy()


class FusedRegressor(Regressor):
    """The same, from compiled kernels."""

    def gradient(self, optimiser: Descent, lesson: Lesson) -> Tensor:
        from tabchameleon.target_models.learners.regression_kernels import maml_gradient, protonet_gradient

        # The S/T loss is the squared error from this blend, plus a term that the solver cannot change.
        wanted = lesson.labels
        if lesson.target is not None:
            wanted = (1 - lesson.weight) * wanted + lesson.weight * lesson.target
        given = optimiser.flat.numpy(), self.sizes, lesson.support, lesson.values, lesson.scored, wanted
        if self.steps:
            return torch.from_numpy(maml_gradient(*given, self.steps, self.rate, self.second_order))
        return torch.from_numpy(protonet_gradient(*given))

    def predict(self, weights: Weights, support: Array, values: Array, query: Array) -> Array:
        from tabchameleon.target_models.learners.regression_kernels import maml_predictions

        if not self.steps:
            return super().predict(weights, support, values, query)  # one network for all: torch does well
        flat = torch.cat([weight.detach().flatten() for weight in weights.values()]).numpy()
        episodes = zip(*map(np.ascontiguousarray, (support, values, query)), strict=True)
        return np.stack(
            [maml_predictions(flat, self.sizes, x, y, at, self.steps, self.rate) for x, y, at in episodes]
        )
