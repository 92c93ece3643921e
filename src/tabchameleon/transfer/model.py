"""The fitted model: the prior's opinion, the labelled rows' own, and their blend."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer import blend
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.matching import Match
from tabchameleon.transfer.network import input_starts, inputs_of
from tabchameleon.transfer.prior import Prior
from tabchameleon.transfer.readings import Reading
from tabchameleon.transfer.schema import Sample
from tabchameleon.transfer.search import thin
from tabchameleon.transfer.support import Ridge, Scaler, relevance_of

MAPS = 12
BLOCK = 1024
"""Rows predicted at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Opinion:
    """The prior's predictions, averaged over several likely column maps."""

    readings: list[Reading]
    maps: Array  # bool [M, readings]
    chances: Array  # [M]
    classes: Array  # [C], as in `Match`

    @classmethod
    def of(cls, found: Match, rng: np.random.Generator) -> Self:
        likely = np.flatnonzero(found.chances > 0.01 * found.chances.max())
        kept, chances = thin(found.chances[likely], MAPS, rng)
        picks = found.maps[likely[kept]]
        used = [(j, pick) for j, column in enumerate(picks.T.tolist()) for pick in sorted(set(column) - {-1})]
        maps = np.array([picks[:, j] == pick for j, pick in used], bool).reshape(len(used), len(picks)).T
        return cls([found.options[j].reading(pick) for j, pick in used], maps, chances, found.classes)

    def predict(self, prior: Prior, values: Array) -> Array:
        """Probabilities [rows, C], as if the classes were equally frequent."""
        profile, columns = prior._sources.profile, prior._sources.columns
        starts = input_starts(profile, columns)
        inputs = np.zeros((len(self.maps), starts[-1], len(values)))
        for reading, maps in zip(self.readings, self.maps.T, strict=True):
            k = reading.source
            inputs[maps, starts[k] : starts[k + 1]] = inputs_of(
                profile, columns, k, reading.convert(values[:, reading.column])
            ).T
        chances = np.zeros((len(values), len(self.classes)))
        for one, chance in zip(inputs, self.chances, strict=True):
            source = blend.softmax(prior._network.logits(one.T))
            # A class that the sources lack is as likely as their average class.
            chances += chance * np.column_stack([source, source.mean(axis=1)])[:, self.classes]
        chances += 0.01 / len(self.classes)
        return chances / chances.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Model:
    scaler: Scaler
    support: Ridge
    weights: (
        Array  # of the support model or, with a prior, of the opinion, the support model and the correction
    )
    offsets: Array  # [C], for how frequent the classes are
    opinion: Opinion | None = None
    correction: Ridge | None = None  # predicts the errors of the opinion

    def predict(self, prior: Prior | None, values: Array) -> Array:
        chances = np.empty((len(values), len(self.offsets)))
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            features = self.scaler.apply(block)
            experts = [self.support.predict(features)]
            if prior and self.opinion and self.correction:
                experts = [
                    np.log(self.opinion.predict(prior, block)),
                    *experts,
                    self.correction.predict(features),
                ]
            chances[start : start + BLOCK] = blend.softmax(
                np.tensordot(self.weights, experts, 1) + self.offsets
            )
        return chances


def fit_model(
    sample: Sample, prior: Prior | None, found: Match | None, rng: np.random.Generator
) -> tuple[Model, TransferGain]:
    labels = sample.labels
    scaler = Scaler.learn(np.vstack([sample.values, sample.unlabelled]), sample.schema.features)
    features, truth = scaler.apply(sample.values), np.eye(len(sample.classes))[labels]
    targets = truth - 1 / len(sample.classes)
    support, held_out = Ridge.learn(features, targets, labels, relevance_of(features, targets))
    weights, alone = blend.weigh(held_out[None], labels, blend.ALONE)
    model = Model(scaler, support, weights, np.log(np.bincount(labels) + 10.0))
    opinion = Opinion.of(found, rng) if found else None
    if not (prior and found and opinion and opinion.readings):
        return model, TransferGain(0.0, 0.0, 0.0, False, len(labels))
    chances = np.vstack(
        [opinion.predict(prior, sample.values[s : s + BLOCK]) for s in range(0, len(labels), BLOCK)]
    )
    errors = truth - chances
    correction, corrections = Ridge.learn(features, errors, labels, relevance_of(features, errors))
    experts = np.array([np.log(chances) - found.optimism * truth, held_out, corrections])
    weights, together = blend.weigh(experts, labels, blend.GRID)
    used = together > alone - 1
    gain = TransferGain.measure(np.tensordot(weights, experts, 1), held_out, labels, used)
    return replace(model, weights=weights, opinion=opinion, correction=correction) if used else model, gain
