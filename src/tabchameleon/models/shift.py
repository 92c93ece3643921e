"""What a trained aligner does with a table's columns."""

from tabchameleon.models.architecture import Architecture
from tabchameleon.records import Array


def mean_shift(net: Architecture, aligner: Array, blocks: Array) -> Array:
    """[F, K]: the mean share of each column of `blocks` [B, N, F] that is shifted to each position."""
    import torch

    from tabchameleon.models.chameleon import position_logits, unpack

    weights = unpack(torch.tensor(aligner).expand(len(blocks), -1), net.aligner_shapes)
    return position_logits(weights, torch.tensor(blocks)).softmax(dim=2).mean(dim=0).numpy()
