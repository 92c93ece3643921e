"""The meta-training loop that every learner and protocol shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from tabchameleon.errors import InputError
from tabchameleon.learners.maml import Weights
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.target_models.learners.descent import Descent
from tabchameleon.target_models.training.settings import Budget, Sgd


@dataclass(frozen=True)
class Trained:
    weights: Weights
    score: float  # on the validation episodes
    curve: list[tuple[int, float]]


def descent(weights: Weights, settings: Sgd, speeds: Mapping[str, float] | None = None) -> Descent:
    return Descent(weights, settings.momentum, settings.weight_decay, settings.max_gradient_norm, speeds)


def dropout_stream(seed: int, purpose: str, device: str) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(stream(seed, purpose, "dropout").integers(2**63)))


def meta_train(
    optimiser: Descent,
    episode_gradient: Callable[[int], Tensor],
    validate: Callable[[Weights], float],
    settings: Budget,
    advance: Advance,
    lower_is_better: bool,
) -> Trained:
    """One update for each training episode, whatever the protocol. Returns the best checkpoint."""
    curve: list[tuple[int, float]] = []
    best: Trained | None = None
    for first in range(0, settings.episodes, settings.validate_every):
        stop = min(first + settings.validate_every, settings.episodes)
        for step in range(first, stop):
            optimiser.step(episode_gradient(step), settings.rate_at(step))
        weights = optimiser.snapshot()
        with torch.no_grad():
            score = validate(weights)
        curve.append((stop, score))
        if best is None or (score < best.score if lower_is_better else score > best.score):
            best = Trained(weights, score, curve)
        advance((stop - first) / settings.episodes)
    refuse_divergence(optimiser, settings.episodes, "the `rate` of this training, or maml.rate,")
    assert best is not None  # there is at least one episode
    return best


def refuse_divergence(optimiser: Descent, steps: int, keys: str) -> None:
    if optimiser.skipped > steps / 2:
        raise InputError(
            f"Training diverged: {optimiser.skipped} of {steps} gradients were not finite. "
            f"Lower {keys} in params.yaml."
        )


def stored(weights: Weights) -> dict[str, Array]:
    return {f"weights/{name}": weight.detach().cpu().numpy() for name, weight in weights.items()}


def restored(record: Record, device: str) -> dict[str, Tensor]:
    """In order of name, because a record that has been through a file does not keep its order."""
    return {
        name.removeprefix("weights/"): torch.tensor(array, device=device)
        for name, array in sorted(record.arrays.items())
        if name.startswith("weights/")
    }
