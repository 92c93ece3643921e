"""The network expert: the sources' own classifiers, averaged over several likely column maps."""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.networks import MappedNetwork, Match, Networks
from tabchameleon.transfer.matching.joint.candidates import Candidate
from tabchameleon.transfer.network import Network


def mapped_network(
    network: Network, maps: list[list[Candidate]], probabilities: Array, classes: Array
) -> MappedNetwork:
    merged: dict[frozenset[Candidate], float] = {}
    for members, probability in zip(maps, probabilities.tolist(), strict=True):
        merged[frozenset(members)] = merged.get(frozenset(members), 0) + probability
    candidates = list(dict.fromkeys(candidate for members in maps for candidate in members))
    used = np.array([[candidate in members for candidate in candidates] for members in merged], bool)
    matches = [Match(c.column, c.source, c.scale, c.shift, c.keys, c.values) for c in candidates]
    return MappedNetwork(
        network.inputs, network.layers, matches, used, np.array(list(merged.values())), classes
    )


@dataclass(frozen=True)
class NetworkLearner:
    """The networks have learned all that they will from the sources, so the labels change nothing."""

    expert: Networks
    labelled: Array  # its scores of the labelled rows

    def validate(self, train: Array, test: Array) -> Array:
        return np.asarray(self.labelled[test])

    def fit(self) -> Networks:
        return self.expert
