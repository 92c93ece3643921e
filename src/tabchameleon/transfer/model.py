"""The fitted model: the prior's opinion, the labelled rows' own, and their blend."""

from dataclasses import dataclass, replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer import blend
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.matching import Match
from tabchameleon.transfer.opinion import BLOCK, Opinion
from tabchameleon.transfer.prior import Prior
from tabchameleon.transfer.schema import Sample
from tabchameleon.transfer.support import CORRECTION, KERNELS, Ridge, Scaler, anchors_of

LEAST_INFORMATION = 0.01
"""In nats a row. An opinion that is closer than this to a coin toss is not used."""
FAMILIAR_WEIGHT = 0.15
"""A familiar column's weight in the model of the opinion's errors. A new column has 1 more."""
IMAGINED_ROWS = 10
"""Of each class, when their frequencies are estimated: a few labelled rows are seldom a random sample."""


@dataclass(frozen=True)
class Model:
    """Logits are `offsets` + the sum of the ridges + `trust` x the log of the opinion."""

    scaler: Scaler
    anchors: Array  # [A, D], labelled rows, scaled
    ridges: list[Ridge]
    offsets: Array  # [C]
    opinion: Opinion | None = None
    trust: float = 0.0

    def predict(self, prior: Prior | None, values: Array) -> Array:
        logits = np.tile(self.offsets, (len(values), 1))
        if prior and self.opinion:
            logits += self.trust * np.log(self.opinion.predict(prior, values))
        for start in range(0, len(values), BLOCK):
            features = self.scaler.apply(values[start : start + BLOCK])
            for ridge in self.ridges:
                logits[start : start + BLOCK] += ridge.predict(features, self.anchors)
        return blend.softmax(logits)


def fit_model(
    sample: Sample, prior: Prior | None, found: Match | None, rng: np.random.Generator
) -> tuple[Model, TransferGain]:
    labels, classes = sample.labels, len(sample.classes)
    scaler = Scaler.learn(np.vstack([sample.values, sample.unlabelled]), sample.schema.features)
    features, truth = scaler.apply(sample.values), np.eye(classes)[labels]
    scale = 1 + 0.8 * np.log(classes / 2)  # among more classes, a class needs a larger logit to stand out
    learned = [Ridge.learn(kernel, features, scale * (truth - 1 / classes), labels) for kernel in KERNELS]
    ridges, held_out = [ridge for ridge, _ in learned], np.dstack([scores for _, scores in learned])
    alone, alone_fit = blend.weigh_alone(held_out, labels)
    offsets = np.log(np.bincount(labels) + IMAGINED_ROWS)
    model = Model(scaler, anchors_of(features, labels), _weighted(ridges, alone), offsets)

    opinion = Opinion.of(found, rng) if found else None
    if not (prior and found and opinion and opinion.readings):
        return model, TransferGain(0.0, 0.0, 0.0, False, len(labels))
    chances, novelty = opinion.predict(prior, sample.values), found.novelty()
    emphasis = FAMILIAR_WEIGHT + novelty[scaler.owner]
    correction, corrections = Ridge.learn(CORRECTION, features, scale * (truth - chances), labels, emphasis)
    experts = np.dstack([np.log(chances) - found.optimism * truth, held_out, corrections])
    weights, used = blend.weigh_together(experts, labels, float(novelty.mean()), alone, alone_fit)
    gain = TransferGain.measure(experts @ weights, held_out @ alone, labels)
    information = (chances * np.log(chances * classes)).sum(axis=1).mean()
    if not used or information < LEAST_INFORMATION or gain.high < 0:
        return model, gain
    ridges = _weighted([*ridges, correction], weights[1:])
    return replace(model, ridges=ridges, opinion=opinion, trust=float(weights[0])), replace(gain, used=True)


def _weighted(ridges: list[Ridge], weights: Array) -> list[Ridge]:
    pairs = zip(ridges, weights, strict=True)
    return [replace(ridge, coefficients=weight * ridge.coefficients) for ridge, weight in pairs if weight > 0]
