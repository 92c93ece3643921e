"""A multilayer perceptron as a function of its weights, so that each episode can have its own."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

EMBEDDING = (100, 100, 100, 100)
"""The layers of the embedding network in the sinusoid and Gaussian studies."""


def initial_mlp(sizes: Sequence[int], rng: np.random.Generator, prefix: str = "") -> dict[str, Tensor]:
    """Weights for layers between `sizes`, from the distribution that `torch.nn.Linear` starts from."""
    return {
        f"{prefix}{layer}.{name}": torch.from_numpy(rng.uniform(-1, 1, shape) / inputs**0.5).float()
        for layer, (inputs, outputs) in enumerate(pairwise(sizes))
        for name, shape in (("weight", (inputs, outputs)), ("bias", (1, outputs)))
    }


def linear(weights: Mapping[str, Tensor], inputs: Tensor, name: str) -> Tensor:
    """One layer. Its weights are shared, or are [episodes, ...] for `inputs` [episodes, rows, features]."""
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    if weight.dim() == 3:
        return torch.baddbmm(bias, inputs, weight)
    return torch.addmm(bias, inputs, weight) if inputs.dim() == 2 else inputs @ weight + bias


def mlp(weights: Mapping[str, Tensor], inputs: Tensor, prefix: str = "") -> Tensor:
    """[..., rows, outputs] from [..., rows, inputs], with a ReLU between layers and none after the last."""
    outputs, layer = linear(weights, inputs, f"{prefix}0"), 1
    while f"{prefix}{layer}.weight" in weights:
        outputs, layer = linear(weights, functional.relu(outputs), f"{prefix}{layer}"), layer + 1
    return outputs
