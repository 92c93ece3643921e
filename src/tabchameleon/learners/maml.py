"""MAML's inner loop (Finn, Abbeel and Levine, 2017), for any network that is a function of its weights."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

Weights = Mapping[str, Tensor]


def adapt(
    weights: Weights, loss: Callable[[Weights], Tensor], steps: int, rate: float, second_order: bool = True
) -> dict[str, Tensor]:
    """The weights after `steps` of gradient descent on `loss`, as a differentiable function of `weights`.

    First order treats the inner gradients as constants. Under `torch.no_grad()` it still adapts, and keeps
    no graph. To adapt to many episodes at once, expand the weights along a leading dimension and let `loss`
    return one value for each episode.
    """
    learning = torch.is_grad_enabled()
    adapted = dict(weights)
    for _ in range(steps):
        with torch.enable_grad():
            adapted = {
                name: weight if learning and weight.requires_grad else weight.detach().requires_grad_()
                for name, weight in adapted.items()
            }
            gradients = torch.autograd.grad(
                loss(adapted).sum(), list(adapted.values()), create_graph=learning and second_order
            )
        adapted = {
            name: torch.add(weight, gradient, alpha=-rate)
            for (name, weight), gradient in zip(adapted.items(), gradients, strict=True)
        }
    return adapted
