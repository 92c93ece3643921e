"""Adam on a flat tensor, with its state in the open so that it can be kept for each episode slot."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from tabchameleon.learners.engine import ADAM_EPSILON, BETA1, BETA2, adam_step_size


@dataclass
class Adam:
    rate: float
    moments: Tensor  # [2, *the weights' shape]
    updates: int = 0

    def step(self, weights: Tensor, loss: Callable[[Tensor], Tensor]) -> Tensor:
        """The weights after one step down `loss`."""
        weights = weights.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(loss(weights), weights)
        self.updates += 1
        mean, square = self.moments
        mean.lerp_(gradient, 1 - BETA1)
        square.lerp_(gradient * gradient, 1 - BETA2)
        size = adam_step_size(self.rate, self.updates)
        return weights.detach().addcdiv(mean, square.sqrt().add_(ADAM_EPSILON), value=-size)
