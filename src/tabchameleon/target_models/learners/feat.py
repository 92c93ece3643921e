"""FEAT (Ye, Hu, Zhan and Sha, 2020): prototypes that attend to each other before they classify."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tabchameleon.learners.maml import Weights
from tabchameleon.learners.objectives import cross_entropy
from tabchameleon.learners.protonet import similarities


def initial_attention(width: int, rng: np.random.Generator) -> dict[str, Tensor]:
    arrays = {
        name: rng.normal(0, width**-0.5, (width, width)) for name in ("query", "key", "value", "output")
    }
    arrays |= {"bias": np.zeros(width), "scale": np.ones(width), "shift": np.zeros(width)}
    return {f"attention.{name}": torch.from_numpy(array).float() for name, array in arrays.items()}


def attend(weights: Weights, members: Tensor) -> Tensor:
    """Single-head self-attention within each set [..., members, D], with a residual and LayerNorm."""
    width = members.shape[-1]
    query, key, value = (members @ weights[f"attention.{name}"] for name in ("query", "key", "value"))
    mixed = (query @ key.mT / width**0.5).softmax(-1) @ value
    outputs = members + mixed @ weights["attention.output"] + weights["attention.bias"]
    return functional.layer_norm(outputs, (width,), weights["attention.scale"], weights["attention.shift"])


def auxiliary_loss(weights: Weights, by_class: Tensor, temperature: float) -> Tensor:
    """Classifies all of an episode's embeddings [classes, rows, D] against its attended class centres."""
    classes, rows, _ = by_class.shape
    logits = (
        similarities(by_class.flatten(0, 1), attend(weights, by_class).mean(1), "euclidean") / temperature
    )
    return cross_entropy(logits, torch.arange(classes, device=logits.device).repeat_interleave(rows))
