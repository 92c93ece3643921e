"""SGD on one flat vector. With one small episode a step, `torch.optim` would take longer than the network."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor


class Descent:
    """SGD with Nesterov momentum, weight decay and a cap on the gradient's norm, on a copy of `weights`.

    `speeds` multiplies the rate of the weights that it names.
    """

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        momentum: float,
        weight_decay: float,
        max_norm: float | None,
        speeds: Mapping[str, float] | None = None,
    ) -> None:
        self._momentum, self._weight_decay, self._max_norm = momentum, weight_decay, max_norm
        self.flat = torch.cat([weight.detach().flatten() for weight in weights.values()])
        self.skipped = 0
        self._velocity = torch.zeros_like(self.flat)
        self._speeds = torch.cat(
            [self.flat.new_full((w.numel(),), (speeds or {}).get(name, 1.0)) for name, w in weights.items()]
        )
        parts = self.flat.split_with_sizes([weight.numel() for weight in weights.values()])
        self.weights = {
            name: part.view(weight.shape).detach().requires_grad_()
            for (name, weight), part in zip(weights.items(), parts, strict=True)
        }
        """Views of the flat vector: each step changes them in place."""

    def gradient(self, loss: Tensor) -> Tensor:
        return torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(self.weights.values()))])

    def step(self, gradient: Tensor, rate: float) -> None:
        """Overwrites `gradient`, which is laid out like `flat`. One that is not finite is skipped."""
        norm = float(gradient.dot(gradient)) ** 0.5
        if not math.isfinite(norm):  # MAML's inner loop overflows on the odd episode
            self.skipped += 1
            return
        if self._max_norm is not None and norm > self._max_norm:
            gradient *= self._max_norm / norm
        self._move(gradient, rate)

    def _move(self, gradient: Tensor, rate: float) -> None:
        gradient.add_(self.flat, alpha=self._weight_decay)
        torch.add(gradient, self._velocity, alpha=self._momentum, out=self._velocity)
        self.flat.addcmul_(gradient.add_(self._velocity, alpha=self._momentum), self._speeds, value=-rate)

    def snapshot(self) -> dict[str, Tensor]:
        return {name: weight.detach().clone() for name, weight in self.weights.items()}


class AdamDescent(Descent):
    """Adam in place of SGD, without weight decay."""

    def __init__(self, weights: Mapping[str, Tensor], max_norm: float | None) -> None:
        super().__init__(weights, 0.0, 0.0, max_norm)
        self._adam = torch.optim.Adam([self.flat], fused=True)

    def _move(self, gradient: Tensor, rate: float) -> None:
        self.flat.grad, self._adam.param_groups[0]["lr"] = gradient, rate
        self._adam.step()
