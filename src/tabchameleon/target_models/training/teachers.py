"""Pretraining, and the target models that are fine-tuned from its result. Both see training classes only."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from tabchameleon.learners.determinism import repeatable
from tabchameleon.learners.maml import Weights
from tabchameleon.learners.objectives import cross_entropy
from tabchameleon.progress import Advance, silent
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.target_models.episodes.classes import Classes
from tabchameleon.target_models.models.encoders import Encoder, embed_all
from tabchameleon.target_models.models.mlp import initial_mlp, linear
from tabchameleon.target_models.training.backbones import Backbone
from tabchameleon.target_models.training.loop import (
    descent,
    dropout_stream,
    refuse_divergence,
    restored,
    stored,
)
from tabchameleon.target_models.training.settings import Fitting


@repeatable()
def pretrain(
    train: Classes, backbone: Backbone, fitting: Fitting, seed: int, device: str, advance: Advance
) -> Record:
    """With augmentation and dropout, at a rate that falls to zero along half a cosine."""
    encoder, rng = backbone.build(device), stream(seed, "pretraining")
    dropout = dropout_stream(seed, "pretraining", device)
    head = initial_mlp((encoder.width, len(train.sizes)), rng, "head.")
    start = encoder.initial(rng) | {name: weight.to(device) for name, weight in head.items()}
    _, labels = train.rows_of(np.arange(len(train.sizes)))

    def embed(weights: Weights, batch: Array) -> Tensor:
        return encoder(weights, encoder.prepare(train.inputs[batch], rng), dropout, update_statistics=True)

    weights = _fit(start, embed, labels, fitting, rng, anneal=True, advance=advance)
    embedded = embed_all(encoder, weights, train.inputs)
    means = torch.stack([part.mean(0) for part in embedded.split_with_sizes(train.sizes.tolist())])
    accuracy = (linear(weights, embedded, "head.0").argmax(1).cpu().numpy() == labels).mean()
    meta = {"training_accuracy": float(accuracy), "device": device}
    return Record(meta, stored({**weights, **encoder.statistics}) | {"means": means.cpu().numpy()})


def pretrained_encoder(record: Record, backbone: Backbone, device: str) -> tuple[Encoder, dict[str, Tensor]]:
    """The encoder with its statistics, and its weights with the head's."""
    encoder, weights = backbone.build(device), restored(record, device)
    encoder.statistics = {name: weights.pop(name) for name in encoder.statistics}
    return encoder, weights


@repeatable()
def fine_tune(
    encoder: Encoder,
    pretrained: Weights,
    train: Classes,
    episodes: Mapping[int, Array],
    fitting: Fitting,
    seed: int,
    advance: Advance,
) -> Record:
    """From each episode's classes, by its number, an array of that name: [rows of its classes, ways]."""
    probabilities = {}
    for episode, classes in episodes.items():
        rng = stream(seed, "fine-tuning", episode)
        probabilities[str(episode)] = _target_model(encoder, pretrained, train, classes, fitting, rng)
        advance(1 / len(episodes))
    return Record({"episodes": list(episodes), "device": encoder.device}, probabilities)


def _target_model(
    encoder: Encoder,
    pretrained: Weights,
    train: Classes,
    classes: Array,
    fitting: Fitting,
    rng: np.random.Generator,
) -> Array:
    rows, labels = train.rows_of(classes)
    inputs = train.inputs[rows]
    start = {
        name: w[:, classes.tolist()] if name.startswith("head.") else w for name, w in pretrained.items()
    }
    weights = _fit(start, lambda w, batch: encoder(w, encoder.prepare(inputs[batch])), labels, fitting, rng)
    return linear(weights, embed_all(encoder, weights, inputs), "head.0").softmax(1).cpu().numpy()


def _fit(
    start: Weights,
    embed: Callable[[Weights, Array], Tensor],
    labels: Array,
    fitting: Fitting,
    rng: np.random.Generator,
    anneal: bool = False,
    advance: Advance = silent,
) -> Weights:
    optimiser = descent(start, fitting)
    # Batches of nearly equal size: a last one of a single row would break batch normalisation.
    batches = max(1, min(round(len(labels) / fitting.batch), len(labels) // 2))
    steps = fitting.epochs * batches
    for epoch in range(fitting.epochs):
        for step, batch in enumerate(np.array_split(rng.permutation(len(labels)), batches), epoch * batches):
            logits = linear(optimiser.weights, embed(optimiser.weights, batch), "head.0")
            loss = cross_entropy(logits, torch.tensor(labels[batch], device=logits.device))
            slowing = (1 + math.cos(math.pi * step / steps)) / 2 if anneal else 1
            optimiser.step(optimiser.gradient(loss), fitting.rate * slowing)
        advance(1 / fitting.epochs)
    refuse_divergence(optimiser, steps, "pretraining.rate or fine_tuning.rate")
    return optimiser.snapshot()
