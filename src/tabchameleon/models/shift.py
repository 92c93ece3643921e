"""What a trained aligner does with a table's columns."""

import numpy as np

from tabchameleon.models.architecture import Architecture, named
from tabchameleon.records import Array


def position_scores(net: Architecture, aligner: Array, blocks: Array, device: str = "cpu") -> Array:
    """[B, F, K]: the score of each column of `blocks` [B, N, F] for each position, before the softmax."""
    if net.module:
        import torch

        from tabchameleon.models.chameleon import unpack

        weights = unpack(torch.tensor(aligner, device=device).expand(len(blocks), -1), net.aligner_shapes)
        scores = net.module.position_logits(weights, torch.tensor(blocks, device=device), learning=False)
        return np.asarray(scores.detach().cpu().numpy())
    # In NumPy, since a study on the fused engine would otherwise import torch for this alone.
    layers, hidden = named(aligner, net.aligner_shapes), blocks.transpose(0, 2, 1)
    with np.errstate(over="ignore", invalid="ignore"):  # training tells of values that are too large
        for layer in ("aligner1", "aligner2"):
            hidden = np.maximum(hidden @ layers[f"{layer}.weight"] + layers[f"{layer}.bias"], 0)
        return np.asarray(hidden @ layers["aligner3.weight"] + layers["aligner3.bias"])


def mean_shift(net: Architecture, aligner: Array, blocks: Array, device: str = "cpu") -> Array:
    """[F, K]: the mean share of each column of `blocks` [B, N, F] that is shifted to each position."""
    scores = position_scores(net, aligner, blocks, device)
    with np.errstate(over="ignore", invalid="ignore"):
        odds = np.exp(scores - scores.max(axis=2, keepdims=True))
        return np.asarray((odds / odds.sum(axis=2, keepdims=True)).mean(axis=0))
