"""What a solver is scored on: labels (S/Q), or labels and a target model (S/T; Lu et al., 2021).

Each loss is a mean over the last dimension of rows, and keeps the leading dimensions. `weight` is the
paper's lambda, the share of the loss that is the distance to the target model.
"""

from torch import Tensor


def squared_error(predicted: Tensor, values: Tensor) -> Tensor:
    """S/Q for regression: [...] from [..., rows]."""
    return (predicted - values).square().mean(-1)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """S/Q for classes: [...] from `logits` [..., rows, classes] and `labels` [..., rows]."""
    chosen = labels.long().expand(logits.shape[:-1]).unsqueeze(-1)
    return -logits.log_softmax(-1).gather(-1, chosen).mean((-2, -1))


def matched_squared_error(
    predicted: Tensor, values: Tensor, target: Tensor, weight: float | Tensor
) -> Tensor:
    """S/T for regression, where `target` holds the target model's outputs on the same rows."""
    return (1 - weight) * squared_error(predicted, values) + weight * squared_error(predicted, target)


def matched_cross_entropy(logits: Tensor, labels: Tensor, target: Tensor, weight: float | Tensor) -> Tensor:
    """S/T for classes, with KL(target || solver). `target` holds probabilities [..., rows, classes]."""
    divergence = (target.xlogy(target) - target * logits.log_softmax(-1)).sum(-1).mean(-1)
    return (1 - weight) * cross_entropy(logits, labels) + weight * divergence
