"""The networks operator: the sources' own classifiers, each averaged over several likely column maps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import level_positions, piecewise_linear, softmax

MANY_LEVELS = 12
"""A column with more is looked up in the first layer, and not expanded into indicators."""


@dataclass(frozen=True)
class Inputs:
    """How a source's K columns enter its network."""

    categorical: Array  # bool [K]
    ramps: Array  # [K], how many a numeric column has
    sizes: Array  # [K], knots in use
    knots: Array  # [K, knots]: a column's categories, or its quantiles
    scores: Array  # [K, knots], their normal scores
    centre: Array  # [K]
    spread: Array  # [K]

    def levels(self, k: int) -> Array:
        return self.knots[k, : self.sizes[k]]

    @cached_property
    def starts(self) -> Array:
        """[K + 1]: where each column's inputs begin."""
        sizes = np.where(self.categorical, 1 + self.sizes, 3 + self.ramps)
        return np.cumsum([0, *sizes])

    def of(self, ks: Sequence[int], vectors: Iterable[Array], rows: int) -> Array:
        """[inputs, rows] of the source's columns `ks`, one after another."""
        ends = np.cumsum(np.diff(self.starts)[list(ks)])
        inputs = np.empty((ends[-1] if len(ends) else 0, rows))
        for k, vector, own in zip(ks, vectors, np.split(inputs, ends)[:-1], strict=True):
            self._fill(own, k, vector)
        return inputs

    def _fill(self, inputs: Array, k: int, vector: Array) -> None:
        """Whether the value is there, then its category, or its rank, its size and ramps."""
        seen = ~np.isnan(vector)
        if self.categorical[k]:
            inputs[0], inputs[1:] = seen, vector == self.levels(k)[:, None]
            return
        inputs[0] = 1
        inputs[1] = piecewise_linear(vector, self.levels(k), self.scores[k, : self.sizes[k]])
        inputs[2] = np.arcsinh(((vector - self.centre[k]) / (2 * self.spread[k])).clip(-5, 5)) * 1.5
        if self.ramps[k]:
            middles, steepness = _ramps(int(self.ramps[k]))
            ramps = np.subtract(inputs[1], middles, out=inputs[3:])
            ramps *= steepness
            ramps.clip(-1, 1, out=ramps)
        if not seen.all():
            inputs[:, ~seen] = 0


@cache
def _ramps(count: int) -> tuple[Array, Array]:
    """The middle of each ramp in normal scores, and the slope at which it rises from -1 to 1."""
    edges = np.array([[NormalDist().inv_cdf(share)] for share in np.linspace(0.02, 0.98, count + 1)])
    return (edges[1:] + edges[:-1]) / 2, 2 / np.diff(edges, axis=0)


def forward(layers: list[Array], inputs: Array) -> list[Array]:
    """The inputs, and every layer's output."""
    outputs = [inputs]
    for layer in layers:
        output = outputs[-1] @ layer[:-1]
        output += layer[-1]
        outputs.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return outputs


@dataclass(frozen=True)
class Match:
    """A column of the site, converted into the values of a column of the source."""

    column: int
    source: int
    scale: float
    shift: float
    keys: tuple[float, ...]  # sorted; if there are any, they become `values` and all else is missing
    values: tuple[float, ...]

    def convert(self, vector: Array) -> Array:
        if not self.keys:
            return vector * self.scale + self.shift
        keys = np.array(self.keys)
        found = np.searchsorted(keys[:-1], vector)
        return np.where(keys[found] == vector, np.array(self.values)[found], np.nan)


@dataclass(frozen=True)
class MappedNetwork:
    inputs: Inputs
    layers: list[Array]  # each [inputs + 1, outputs], the bias last
    matches: list[Match]
    maps: Array  # bool [M, matches]
    probabilities: Array  # [M]
    classes: Array  # [C], the network's output for each class, or -1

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
            predicted += probability * softmax(forward(rest, np.maximum(hidden, 0, out=hidden))[-1])
        # A class that the source lacks is as likely as its average class.
        return np.asarray(np.column_stack([predicted, predicted.mean(axis=1)])[:, self.classes])

    @cached_property
    def _layers(self) -> list[Array]:
        """In double precision, so that a row's result is the same in any batch."""
        return [layer.astype(np.float64) for layer in self.layers]

    @cached_property
    def _groups(self) -> list["_Group"]:
        """Matches that are in the same maps, whose sum is computed once. The first are in all maps."""
        members: dict[tuple[bool, ...], list[Match]] = {(True,) * len(self.maps): []}
        for match, maps in zip(self.matches, self.maps.T.tolist(), strict=True):
            members.setdefault(tuple(maps), []).append(match)
        return [self._group(maps, matches) for maps, matches in members.items()]

    def _group(self, maps: tuple[bool, ...], matches: list[Match]) -> "_Group":
        starts, first = self.inputs.starts, self._layers[0]
        weights = {m: first[starts[m.source] : starts[m.source + 1]] for m in matches}
        # Input 0 says that a value is there. After the levels come an unknown level and a missing value.
        tables = {
            m: np.vstack([w[0] + w[1:], w[0], 0 * w[0]])
            for m, w in weights.items()
            if self._is_looked_up(m.source)
        }
        dense = [match for match in matches if match not in tables]
        return _Group(maps, dense, np.vstack([first[:0], *(weights[m] for m in dense)]), tables)

    def _is_looked_up(self, k: int) -> bool:
        return bool(self.inputs.categorical[k] and self.inputs.sizes[k] > MANY_LEVELS)

    def _first_layer(self, group: "_Group", values: Array) -> Array:
        vectors = (m.convert(values[:, m.column]) for m in group.dense)
        inputs = self.inputs.of([m.source for m in group.dense], vectors, len(values))
        total: Array = inputs.T @ group.weights
        for m, table in group.tables.items():
            levels = self.inputs.levels(m.source)
            total += table[level_positions(levels, m.convert(values[:, m.column]))]
        return total


@dataclass(frozen=True)
class _Group:
    maps: tuple[bool, ...]  # which of them have these matches
    dense: list[Match]
    weights: Array  # [inputs of the dense matches, hidden]
    tables: dict[Match, Array]


@dataclass(frozen=True)
class Networks:
    """scores = the weighted mean of the members' log probabilities."""

    kind: ClassVar[str] = "networks"
    members: list[MappedNetwork]
    weights: Array  # they sum to 1
    smoothing: float

    def scores(self, values: Array) -> Array:
        total = np.zeros((len(values), len(self.members[0].classes)))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * np.log(member.predict(values) + self.smoothing / total.shape[1])
        return total
