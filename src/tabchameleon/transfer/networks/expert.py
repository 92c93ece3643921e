"""The network expert: the sources' own classifiers, averaged over several likely column maps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.networks import MappedNetwork, Match, Networks
from tabchameleon.transfer.networks.joint.candidates import Candidate
from tabchameleon.transfer.networks.maps import NetworkSource
from tabchameleon.transfer.settings import NetworkTraining

LEAST_MATCHED = 0.2
"""A source whose matches have less probability than this, all together, is not asked."""
RELATIVE_SHARE = 0.1
"""Nor is one that shares less than this part of the columns that the most similar source shares."""


@dataclass(frozen=True)
class NetworkExpert:
    operator: Networks
    similarity: float
    """From 0 to 1: how far the site is a source's population, measured with that source's instruments."""
    unread: Array  # [columns]: the probability that the most similar source lacks each one, as it stands
    optimism: float  # the log-likelihood that a row gains because its own label helped to choose the maps

    @classmethod
    def of(
        cls, sources: list[NetworkSource], pool: Array, settings: NetworkTraining, rng: np.random.Generator
    ) -> Self | None:
        members, asked = [], list[NetworkSource]()
        for source in sorted(sources, key=lambda source: -source.shared_columns):
            if asked and source.shared_columns <= RELATIVE_SHARE * asked[0].shared_columns:
                break
            member = _mapped(source, *source.maps(pool, settings, rng))
            if member.matches and source.learned.sum() >= LEAST_MATCHED:
                members.append(member)
                asked.append(source)
        if not members:
            return None
        weights = np.array([source.shared_columns for source in asked]) + 1e-6
        weights /= weights.sum()
        return cls(
            Networks(members, weights, settings.smoothing),
            # Squared, since a few columns as they stand, such as an age and a flag, occur between any sites.
            max(source.shared_columns**2 * (1 - source.joint.posterior.shifted) for source in asked),
            (1 - asked[0].joint.as_is.sum(axis=1)).clip(0),
            float(weights @ [source.joint.posterior.optimism for source in asked]),
        )


def _mapped(source: NetworkSource, maps: list[list[Candidate]], probabilities: Array) -> MappedNetwork:
    merged: dict[frozenset[Candidate], float] = {}
    for members, probability in zip(maps, probabilities.tolist(), strict=True):
        merged[frozenset(members)] = merged.get(frozenset(members), 0) + probability
    candidates = list(dict.fromkeys(candidate for members in maps for candidate in members))
    used = np.array([[candidate in members for candidate in candidates] for members in merged], bool)
    matches = [Match(c.column, c.source, c.scale, c.shift, c.keys, c.values) for c in candidates]
    network = source.joint.network
    return MappedNetwork(
        network.inputs, network.layers, matches, used, np.array(list(merged.values())), source.classes
    )
