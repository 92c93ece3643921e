"""The paper's aligner and base network.

They are functions of their weights, so that each episode of a batch can have its own. In the shapes, B is the
episodes, N the rows, F an episode's columns, K the shared features and C the classes.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from tabchameleon.models.architecture import NORM_EPSILON, Architecture, Shapes

Weights = Mapping[str, Tensor]


def unpack(flat: Tensor, shapes: Shapes) -> Weights:
    """Named views [B, rows, columns] of `flat` [B, size]."""
    parts = flat.split([math.prod(shape) for shape in shapes.values()], dim=1)
    return {
        name: part.view(len(flat), *shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


def _dense(weights: Weights, layer: str, x: Tensor) -> Tensor:
    return torch.baddbmm(weights[f"{layer}.bias"], x, weights[f"{layer}.weight"])


def position_logits(weights: Weights, x: Tensor) -> Tensor:
    """The aligner: x [B, N, F] -> [B, F, K], each column's score for each position, from its N values."""
    hidden = _dense(weights, "aligner1", x.mT).relu()
    hidden = _dense(weights, "aligner2", hidden).relu()
    return _dense(weights, "aligner3", hidden)


def aligner_logits(net: Architecture, weights: Weights, x: Tensor) -> Tensor:
    """`position_logits`, or those of the module that stands in for it."""
    if net.module is None:
        return position_logits(weights, x)
    learning = net.alignment != "frozen" and any(weight.requires_grad for weight in weights.values())
    logits: Tensor = net.module.position_logits(weights, x, learning)
    return logits


def align(net: Architecture, weights: Weights, x: Tensor, columns: Tensor | None) -> Tensor:
    """x [B, N, F] -> [B, N, K]. Only the oracle reads `columns` [B, F], the true positions."""
    if net.alignment == "pad":
        return functional.pad(x, (0, net.features - x.shape[2]))
    if net.alignment == "oracle":
        assert columns is not None
        return x @ functional.one_hot(columns, net.features).to(x.dtype)
    shift = aligner_logits(net, weights, x).softmax(dim=2)
    return x @ (shift.detach() if net.alignment == "frozen" else shift)


def embed(weights: Weights, x: Tensor) -> Tensor:
    """The base network's hidden layers on x [B, N, K]. Batch norm always uses the episode's statistics."""
    for layer in ("hidden1", "hidden2"):
        # With the episodes' units side by side, one call of torch's fast batch norm serves them all.
        z = (x @ weights[f"{layer}.weight"]).transpose(0, 1)
        scale, shift = weights[f"{layer}.scale"].flatten(), weights[f"{layer}.shift"].flatten()
        normal = functional.batch_norm(
            z.flatten(1), None, None, scale, shift, training=True, eps=NORM_EPSILON
        )
        x = normal.relu().view(z.shape).transpose(0, 1)
    return x


def base_logits(weights: Weights, x: Tensor) -> Tensor:
    """The base network: x [B, N, K] -> [B, N, C]."""
    return _dense(weights, "head", embed(weights, x))


def classify(net: Architecture, flat: Tensor, x: Tensor, columns: Tensor | None = None) -> Tensor:
    """Weights [B, size] and x [B, N, F] -> logits [B, N, C]."""
    weights = unpack(flat, net.shapes)
    return base_logits(weights, align(net, weights, x, columns))
