"""The network expert: the sources' own classifiers, averaged over several likely column maps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.transfer.lookup import level_positions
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
        common, *others = self._groups
        shared = self._first_layer(common, values) + first[-1]
        parts = [self._first_layer(group, values) for group in others]
        predicted = np.zeros((len(values), rest[-1].shape[1]))
        for index, probability in enumerate(self.probabilities):
            hidden = shared.copy()
            for group, part in zip(others, parts, strict=True):
                if group.maps[index]:
                    hidden += part
            predicted += probability * softmax(forward(rest, np.maximum(hidden, 0, out=hidden))[-1], axis=1)
        # A class that the source lacks is as likely as its average class.
        return np.asarray(np.column_stack([predicted, predicted.mean(axis=1)])[:, self.classes])

    @cached_property
    def _layers(self) -> list[Array]:
        """In double precision, so that a row's result is the same in any batch."""
        return [layer.astype(np.float64) for layer in self.network.layers]

    @cached_property
    def _groups(self) -> list["_Group"]:
        """Candidates that are in the same maps, whose sum is computed once. The first are in all maps."""
        members: dict[tuple[bool, ...], list[Candidate]] = {(True,) * len(self.maps): []}
        for candidate, maps in zip(self.candidates, self.maps.T.tolist(), strict=True):
            members.setdefault(tuple(maps), []).append(candidate)
        return [self._group(maps, candidates) for maps, candidates in members.items()]

    def _group(self, maps: tuple[bool, ...], candidates: list[Candidate]) -> "_Group":
        starts, first = self.network.inputs.starts, self._layers[0]
        weights = {c: first[starts[c.source] : starts[c.source + 1]] for c in candidates}
        # Input 0 says that a value is there. After the levels come an unknown level and a missing value.
        tables = {
            c: np.vstack([w[0] + w[1:], w[0], 0 * w[0]])
            for c, w in weights.items()
            if self._is_looked_up(c.source)
        }
        dense = [candidate for candidate in candidates if candidate not in tables]
        return _Group(maps, dense, np.vstack([first[:0], *(weights[c] for c in dense)]), tables)

    def _is_looked_up(self, k: int) -> bool:
        return bool(self.network.inputs.categorical[k] and self.network.distributions.sizes[k] > MANY_LEVELS)

    def _first_layer(self, group: "_Group", values: Array) -> Array:
        vectors = (c.convert(values[:, c.column]) for c in group.dense)
        inputs = self.network.inputs.of([c.source for c in group.dense], vectors, len(values))
        total: Array = inputs.T @ group.weights
        for c, table in group.tables.items():
            levels = self.network.distributions.levels(c.source)
            total += table[level_positions(levels, c.convert(values[:, c.column]))]
        return total


@dataclass(frozen=True)
class _Group:
    maps: tuple[bool, ...]  # which of them have these candidates
    dense: list[Candidate]
    weights: Array  # [inputs of the dense candidates, hidden]
    tables: dict[Candidate, Array]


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
