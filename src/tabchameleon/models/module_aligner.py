"""A user's torch module in the place of the paper's aligner.

Reptile gives each episode of a batch its own weights, and a module holds just one set. So the module is
called as a function of its weights, on all episodes at once by `vmap`. Shapes are as in `chameleon`.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, replace_all_batch_norm_modules_, vmap
from torch.nn.attention import SDPBackend, sdpa_kernel

from tabchameleon.models.architecture import Shapes, initial_weights
from tabchameleon.records import Array

PREFIX = "aligner."


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """For what a module draws by itself, such as its first weights and its dropout."""
    with torch.random.fork_rng(devices=[] if device == "cpu" else None):
        # `torch.manual_seed` would also seed the GPUs, whose state is only put back if they are in use.
        (torch.default_generator.manual_seed if device == "cpu" else torch.manual_seed)(seed)
        yield


class ModuleAligner:
    def __init__(self, module: nn.Module, rows: int, device: str) -> None:
        # As in the base network, batch norm uses each episode's own statistics.
        self.module = replace_all_batch_norm_modules_(module).to(device)
        self._linear = {name: layer for name, layer in module.named_modules() if type(layer) is nn.Linear}
        self._parameters = {PREFIX + name: p for name, p in module.named_parameters() if p.requires_grad}
        self._transposed = {f"{PREFIX}{name}.weight" for name in self._linear} & self._parameters.keys()
        self.shapes: Shapes = {
            name: tuple(p.shape[::-1] if name in self._transposed else p.shape)
            for name, p in self._parameters.items()
        }
        self._at_once = self._takes_vmap(torch.arange(2.0 * rows * 3, device=device).view(2, rows, 3).sin())

    def initial_weights(self, rng: np.random.Generator) -> Array:
        """Linear layers start as the paper's do, unless the module has a `reset_parameters` of its own."""
        as_the_papers = not hasattr(self.module, "reset_parameters")
        parts = [np.zeros(0, np.float32)]
        for name, parameter in self._parameters.items():
            layer, _, role = name.removeprefix(PREFIX).rpartition(".")
            if as_the_papers and layer in self._linear and role in ("weight", "bias"):
                parts.append(initial_weights({name: self.shapes[name]}, rng))
            else:
                parts.append(self.swap_layout(name, parameter.detach().cpu().numpy()).ravel())
        return np.concatenate(parts).astype(np.float32)

    def swap_layout(self, name: str, weight: Array) -> Array:
        """Between torch's [out, in] of a linear layer's weight, and the [in, out] of the flat vector."""
        return weight.T if name in self._transposed else weight

    def position_logits(self, weights: Mapping[str, Tensor], x: Tensor, learning: bool) -> Tensor:
        """x [B, N, F] -> [B, F, K]. Dropout is on only while `learning`."""
        self.module.train(learning)
        own = {
            name.removeprefix(PREFIX): weights[name].mT if name in self._transposed else weights[name]
            for name in self.shapes
        }
        if not self._at_once:
            each = ({name: weight[b] for name, weight in own.items()} for b in range(len(x)))
            return torch.stack(list(map(self._one_episode, each, x)))
        with _plain_attention():
            scores: Tensor = vmap(self._one_episode, randomness="different")(own, x)
        return scores

    def _one_episode(self, weights: dict[str, Tensor], rows: Tensor) -> Tensor:
        scores: Tensor = functional_call(self.module, weights, (rows[None],))[0]
        return scores

    def _takes_vmap(self, x: Tensor) -> bool:
        """Recurrent layers and branches on values do not. Such a module is run one episode at a time."""
        self._at_once = True
        for layer in self._linear.values():
            layer.forward = partial(_linear, layer)  # type: ignore[method-assign]
        weights = {
            name: x.new_full((len(x), *shape), 0.1).requires_grad_() for name, shape in self.shapes.items()
        }
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for learning in (True, False):
                    self.position_logits(weights, x, learning)
        except RuntimeError:
            for layer in self._linear.values():
                del layer.forward
            return False
        return True


@contextmanager
def _plain_attention() -> Iterator[None]:
    """torch's fused attention kernels have no rule for `vmap`."""
    fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast)


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    apply: Callable[..., Tensor] = nn.functional.linear if layer.bias is None else _Affine.apply
    return apply(x, layer.weight, layer.bias)


class _Affine(torch.autograd.Function):
    """A linear layer that `vmap` runs as one `baddbmm`, as the built-in aligner does.

    Left to itself, `vmap` multiplies and then adds. That rounds differently, and over thousands of steps the
    paper's own aligner would drift away from the built-in one.
    """

    @staticmethod
    def forward(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return nn.functional.linear(x, weight, bias)

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        """Nothing is kept: gradients flow through the operations of `vmap` below."""

    @staticmethod
    def vmap(info: Any, dimensions: tuple[int | None, ...], *inputs: Tensor) -> tuple[Tensor, int]:
        x, weight, bias = (
            tensor.expand(info.batch_size, *tensor.shape) if at is None else tensor.movedim(at, 0)
            for tensor, at in zip(inputs, dimensions, strict=True)
        )
        rows = x.reshape(len(x), math.prod(x.shape[1:-1]), x.shape[-1])
        return torch.baddbmm(bias[:, None], rows, weight.mT).view(*x.shape[:-1], -1), 0
