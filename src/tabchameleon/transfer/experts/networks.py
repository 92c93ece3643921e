"""The network expert: the sources' own classifiers, averaged over several likely column maps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.transfer.matching.joint.candidates import Candidate
from tabchameleon.transfer.network import Network, forward

MANY_LEVELS = 12
"""A column with more is looked up in the first layer, and not expanded into indicators."""


@dataclass(frozen=True)
class MappedNetwork:
    part: int  # whose network it is
    network: Network
    candidates: list[Candidate]
    maps: Array  # bool [M, candidates]
    probabilities: Array  # [M]
    classes: Array  # [C], the network's output for each class, or -1

    @classmethod
    def of(
        cls, part: int, network: Network, maps: list[list[Candidate]], probabilities: Array, classes: Array
    ) -> Self:
        merged: dict[frozenset[Candidate], float] = {}
        for members, probability in zip(maps, probabilities.tolist(), strict=True):
            merged[frozenset(members)] = merged.get(frozenset(members), 0) + probability
        candidates = list(dict.fromkeys(candidate for members in maps for candidate in members))
        used = np.array([[candidate in members for candidate in candidates] for members in merged], bool)
        return cls(part, network, candidates, used, np.array(list(merged.values())), classes)

    def predict(self, values: Array) -> Array:
        """Probabilities [rows, C], as if the classes were equally frequent."""
        first, *rest = self._layers
        inputs = [self._inputs(candidate, values) for candidate in self.candidates]
        shared = self._first_layer(self._groups[0], inputs, len(values)) + first[-1]
        predicted = np.zeros((len(values), rest[-1].shape[1]))
        for group, probability in zip(self._groups[1:], self.probabilities, strict=True):
            hidden = self._first_layer(group, inputs, len(values))
            hidden += shared
            predicted += probability * softmax(forward(rest, np.maximum(hidden, 0, out=hidden))[-1], axis=1)
        # A class that the source lacks is as likely as its average class.
        return np.asarray(np.column_stack([predicted, predicted.mean(axis=1)])[:, self.classes])

    @cached_property
    def _layers(self) -> list[Array]:
        """In double precision, so that a row's result is the same in any batch."""
        return [layer.astype(np.float64) for layer in self.network.layers]

    @cached_property
    def _groups(self) -> list["_Group"]:
        """The candidates that all maps share, whose sum is computed once; then each map's own."""
        common = self.maps.all(axis=0)
        return [self._group(np.flatnonzero(members).tolist()) for members in (common, *(self.maps & ~common))]

    def _group(self, members: list[int]) -> "_Group":
        starts, first = self.network.inputs.starts, self._layers[0]
        weights = {i: first[starts[k] : starts[k + 1]] for i in members for k in [self.candidates[i].source]}
        dense = [i for i in members if not self._is_looked_up(self.candidates[i].source)]
        # Input 0 says that a value is there. After the levels come an unknown level and a missing value.
        tables = {i: np.vstack([w[0] + w[1:], w[0], 0 * w[0]]) for i, w in weights.items() if i not in dense}
        return _Group(dense, np.vstack([first[:0], *(weights[i] for i in dense)]), tables)

    def _is_looked_up(self, k: int) -> bool:
        return bool(self.network.inputs.categorical[k] and self.network.distributions.sizes[k] > MANY_LEVELS)

    def _inputs(self, candidate: Candidate, values: Array) -> Array:
        k, vector = candidate.source, candidate.convert(values[:, candidate.column])
        if not self._is_looked_up(k):
            return self.network.inputs.of(k, vector)
        levels = self.network.distributions.levels(k)
        nearest = np.searchsorted(levels[:-1], vector)
        return np.where(levels[nearest] == vector, nearest, len(levels) + np.isnan(vector))

    @staticmethod
    def _first_layer(group: "_Group", inputs: list[Array], rows: int) -> Array:
        total: Array = np.vstack([np.zeros((0, rows)), *(inputs[i] for i in group.dense)]).T @ group.weights
        for index, table in group.tables.items():
            total += table[inputs[index]]
        return total


@dataclass(frozen=True)
class _Group:
    dense: list[int]
    weights: Array  # [inputs of the dense candidates, hidden]
    tables: dict[int, Array]


@dataclass(frozen=True)
class NetworkExpert:
    """It has learned all that it will from the sources, so it is its own `Learner`'s result."""

    members: list[MappedNetwork]
    weights: Array  # they sum to 1
    smoothing: float

    def scores(self, values: Array) -> Array:
        total = np.zeros((len(values), len(self.members[0].classes)))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * np.log(member.predict(values) + self.smoothing / total.shape[1])
        return total


@dataclass(frozen=True)
class NetworkLearner:
    expert: NetworkExpert
    labelled: Array  # its scores of the labelled rows

    def validate(self, train: Array, test: Array) -> Array:
        return np.asarray(self.labelled[test])

    def fit(self) -> NetworkExpert:
        return self.expert
