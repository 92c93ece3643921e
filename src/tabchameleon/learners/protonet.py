"""Prototypical networks (Snell, Swersky and Zemel, 2017). Any leading dimensions are independent episodes."""

from typing import Literal

from torch import Tensor
from torch.nn import functional

Similarity = Literal["dot", "euclidean"]


def prototypes(support: Tensor, labels: Tensor, classes: int) -> Tensor:
    """[..., classes, D]: each class's mean of the embeddings `support` [..., N, D], by `labels` [..., N]."""
    members = functional.one_hot(labels.long(), classes).to(support.dtype).mT
    return members / members.sum(-1, keepdim=True).clamp(min=1) @ support


def similarities(query: Tensor, centres: Tensor, similarity: Similarity) -> Tensor:
    """[..., Q, C] from [..., Q, D] and [..., C, D]: the dot product, or minus the squared distance."""
    if similarity == "dot":
        return query @ centres.mT
    return -(query.unsqueeze(-2) - centres.unsqueeze(-3)).square().sum(-1)


def prototype_logits(
    support: Tensor, labels: Tensor, query: Tensor, classes: int, similarity: Similarity = "euclidean"
) -> Tensor:
    """[..., Q, classes]: how near each of the embeddings `query` [..., Q, D] is to each class's prototype."""
    return similarities(query, prototypes(support, labels, classes), similarity)


def prototype_regression(support: Tensor, values: Tensor, query: Tensor) -> Tensor:
    """[..., Q]: the support's `values` [..., N], averaged with a softmax over dot products of embeddings."""
    return (similarities(query, support, "dot").softmax(-1) * values.unsqueeze(-2)).sum(-1)
