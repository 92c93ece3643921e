"""The paper's two algorithms. Shapes are named as in `models.chameleon`."""

from collections.abc import Callable, Iterable
from functools import partial

from torch import Tensor
from torch.nn import functional

from tabchameleon.learners.adam import Adam
from tabchameleon.learners.engine import MetaSettings
from tabchameleon.models.architecture import Architecture
from tabchameleon.models.chameleon import aligner_logits, classify, unpack

Loss = Callable[[Tensor], Tensor]
"""Weights [B, size] -> the sum of the B episodes' losses, so that each episode gets its own gradient."""


def episode_loss(
    net: Architecture, x: Tensor, labels: Tensor, columns: Tensor | None, weights: Tensor
) -> Tensor:
    """A `Loss` for x [B, N, F] and labels [B, N]."""
    logits = classify(net, weights, x, columns)
    return functional.cross_entropy(logits.mT, labels, reduction="sum") / labels.shape[1]


def adapt(weights: Tensor, loss: Loss, adam: Adam, steps: int) -> Tensor:
    for _ in range(steps):
        weights = adam.step(weights, loss)
    return weights


def reptile(weights: Tensor, meta_batches: Iterable[Loss], adam: Adam, settings: MetaSettings) -> Tensor:
    """Algorithm 1: move `weights` [size] towards what the episodes of each meta-batch adapt them to."""
    for loss in meta_batches:
        adapted = adapt(weights.repeat(settings.batch, 1), loss, adam, settings.inner_steps)
        weights = weights + settings.rate * (adapted - weights).mean(dim=0)
    return weights


def reordering_loss(net: Architecture, block: Tensor, positions: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy of the true `positions` [F] of the columns of `block` [N, F]."""
    logits = aligner_logits(net, unpack(weights[None], net.aligner_shapes), block[None])[0]
    return functional.cross_entropy(logits, positions)


def train_reordering(
    net: Architecture, weights: Tensor, blocks: Iterable[tuple[Tensor, Tensor]], rate: float
) -> Tensor:
    """Algorithm 2: teach the aligner's `weights` where each column belongs."""
    adam = Adam(rate, weights.new_zeros(2, len(weights)))
    for block, positions in blocks:
        weights = adam.step(weights, partial(reordering_loss, net, block, positions))
    return weights
