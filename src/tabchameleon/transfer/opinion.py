"""The prior's predictions for a new table, averaged over several likely column maps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.blend import softmax
from tabchameleon.transfer.matching import Match
from tabchameleon.transfer.network import forward, input_starts, inputs_of
from tabchameleon.transfer.prior import Prior
from tabchameleon.transfer.readings import Reading
from tabchameleon.transfer.search import thin

MAPS = 12
MAX_READINGS = 200
"""Maps x columns, which the time to predict a row follows. A wide table gets fewer maps."""
BLOCK = 1024
"""Rows that pass through the network at once: few enough to stay in the processor's cache."""
DOUBT = 0.01
"""The share of a uniform distribution in each prediction, so that the labelled rows can overrule it."""


@dataclass(frozen=True)
class Opinion:
    readings: list[Reading]
    maps: Array  # bool [M, readings]
    chances: Array  # [M]
    classes: Array  # [C], as in `Match`

    @classmethod
    def of(cls, found: Match, rng: np.random.Generator) -> Self:
        likely = np.flatnonzero(found.chances > 0.01 * found.chances.max())
        kept, chances = thin(
            found.chances[likely], max(3, min(MAPS, MAX_READINGS // len(found.options))), rng
        )
        picks = found.maps[likely[kept]]
        used = [(j, pick) for j, column in enumerate(picks.T.tolist()) for pick in sorted(set(column) - {-1})]
        maps = np.array([picks[:, j] == pick for j, pick in used], bool).reshape(len(used), len(picks)).T
        return cls([found.options[j].reading(pick) for j, pick in used], maps, chances, found.classes)

    def predict(self, prior: Prior, values: Array) -> Array:
        """Probabilities [rows, C], as if the classes were equally frequent."""
        profile, columns = prior._sources.profile, prior._sources.columns
        # In double precision, so that a row's result is the same in any batch.
        first, *rest = (layer.astype(np.float64) for layer in prior._network.layers)
        starts = input_starts(profile, columns)
        slots = [np.arange(starts[reading.source], starts[reading.source + 1]) for reading in self.readings]
        members = self.maps.repeat([len(slot) for slot in slots], axis=1)
        weights, common = first[np.concatenate(slots)], members.all(axis=0)
        parts = [(own, weights[own]) for own in (common, *(members & ~common))]
        chances = np.zeros((len(values), len(self.classes)))
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            inputs = np.vstack(
                [inputs_of(profile, columns, r.source, r.convert(block[:, r.column])) for r in self.readings]
            )
            shared = inputs[common].T @ parts[0][1] + first[-1]
            source = np.zeros((len(block), rest[-1].shape[1]))
            for (own, own_weights), chance in zip(parts[1:], self.chances, strict=True):
                hidden = inputs[own].T @ own_weights
                hidden += shared
                source += chance * softmax(forward(rest, np.maximum(hidden, 0, out=hidden))[-1])
            # A class that the sources lack is as likely as their average class.
            chances[start : start + BLOCK] = np.column_stack([source, source.mean(axis=1)])[:, self.classes]
        chances += DOUBT / len(self.classes)
        chances /= chances.sum(axis=1, keepdims=True)
        return chances
