"""The prior's shared schema: which columns and classes of its sources go by one name.

A link merges no data: each source keeps its own summary, and lends its own effects.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from tabchameleon.records import Array
from tabchameleon.tables.columns import Name
from tabchameleon.tables.names import quoted
from tabchameleon.transfer.constants import Matcher
from tabchameleon.transfer.matching.comparison import Comparison
from tabchameleon.transfer.matching.labels import (
    LabelPairing,
    SourceLabels,
    by_majority,
    effect_affinity,
    pair_labels,
    rarity_affinity,
)
from tabchameleon.transfer.matching.names import plain_names
from tabchameleon.transfer.matching.pair_model import PairPosterior
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.settings import TransferSettings

LARGEST_REFERENCES, NAMED_REFERENCES = 3, 3


@dataclass(frozen=True)
class Links:
    names: list[Name] = field(default_factory=list)
    columns: list[Array] = field(default_factory=list)  # of each part: its columns' positions in `names`
    classes: list[str] = field(default_factory=list)
    class_positions: list[Array] = field(default_factory=list)  # of each part, in `classes`
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def between(cls, parts: list[Part], settings: TransferSettings, matcher: Matcher) -> Self:
        """Each part is linked to some of those before it, so the first to have a column names it."""
        links, paired = cls(), list[SourceLabels]()
        for position, part in enumerate(parts):
            earlier = links.references(parts, position)
            comparisons = {index: Comparison.of(part.summary, parts[index], settings) for index in earlier}
            first = {index: comparison.first_pass(matcher) for index, comparison in comparisons.items()}
            paired.append(links._add_classes(part, comparisons, first, settings))
            classes = links.class_positions[-1]
            probabilities = np.zeros((len(part.summary.columns), len(links.names)))
            for index, comparison in comparisons.items():
                second = comparison.second_pass(first[index], links.classes_of(index, classes), matcher)
                shared = links.columns[index]
                found = np.maximum(second.matrix, comparison.same_header() * settings.match.linked)
                probabilities[:, shared] = np.maximum(probabilities[:, shared], found)
            links._add_columns(part, probabilities, parts[:position], settings.match.linked)
        pairings = [source.pairing for source in paired]
        if len(links.classes) == 2 and all(len(part.classes) == 2 for part in parts):
            pairings = by_majority(paired, links.classes, settings.labels)
            links.class_positions[:] = [pairing.classes for pairing in pairings]
        for part, pairing in zip(parts, pairings, strict=True):
            links.notes.extend(f"{part.name}: {note}".replace("the prior's ", "") for note in pairing.notes)
            links.doubts.extend(f"{part.name}: {doubt}" for doubt in pairing.doubts)
        return links

    def references(self, parts: list[Part], position: int) -> list[int]:
        """The earlier parts that one is compared with. With all of them, the work would grow with the square.

        They are the largest, and then those that have most of its remaining column names.
        """
        if position <= LARGEST_REFERENCES + NAMED_REFERENCES:
            return list(range(position))
        chosen, remaining = list(range(LARGEST_REFERENCES)), set(_plain(parts[position]))
        for _ in range(NAMED_REFERENCES):
            remaining.difference_update(*(_plain(parts[index]) for index in chosen))
            others = (index for index in range(position) if index not in chosen)
            chosen.append(max(others, key=lambda index: len(remaining & _plain(parts[index]))))
        return sorted(chosen)

    def classes_of(self, part: int, shared: Array) -> Array:
        """The part's own position of each of the `shared` classes, or -1. A numeric target has one output."""
        if not self.classes:
            return np.zeros(1, np.int64)
        own = np.full(len(self.classes) + 1, -1)
        own[self.class_positions[part]] = np.arange(len(self.class_positions[part]))
        return np.asarray(own[shared])

    def affinity(
        self,
        shares: Array,
        comparisons: Mapping[int, Comparison],
        posteriors: Mapping[int, PairPosterior],
        settings: TransferSettings,
    ) -> Array:
        """[labels, shared classes]: the evidence for each pairing, averaged over the sources."""
        total, sources = np.zeros((len(shares), len(self.classes))), np.zeros(len(self.classes))
        for index, comparison in comparisons.items():
            positions, effects = self.class_positions[index], comparison.effects(posteriors[index].matrix)
            total[:, positions] += effect_affinity(comparison.ours, effects, len(positions), settings.labels)
            total[:, positions] += rarity_affinity(shares, comparison.source.class_shares, settings.labels)
            sources[positions] += 1
        return np.asarray(total / sources.clip(1))

    def _add_classes(
        self,
        part: Part,
        comparisons: Mapping[int, Comparison],
        first: Mapping[int, PairPosterior],
        settings: TransferSettings,
    ) -> SourceLabels:
        labels = [part.declared_classes.get(label, label) for label in part.classes]
        affinity, pairing = np.zeros(0), LabelPairing(np.full(len(labels), -1), [], [], 0.0)
        known = self.classes or labels
        declared = {name: name for name in part.declared_classes.values() if name in known and name in labels}
        if self.classes and labels:
            affinity = self.affinity(part.class_shares, comparisons, first, settings)
            pairing = pair_labels(labels, self.classes, affinity, declared, settings.labels, firm=False)
        positions = pairing.classes.copy()
        for index in np.flatnonzero(positions < 0):
            positions[index] = len(self.classes)
            self.classes.append(_unused(labels[index], self.classes, part))
        self.class_positions.append(positions)
        return SourceLabels(labels, affinity, declared, pairing)

    def _add_columns(self, part: Part, probabilities: Array, earlier: list[Part], threshold: float) -> None:
        names = [part.declared.get(name) or name for name in part.summary.names]
        declared = {name for other in (*earlier, part) for name in other.declared.values()}
        position_of = {name: position for position, name in enumerate(self.names)}
        probabilities[:, [position_of[name] for name in part.lacks if name in position_of]] = 0
        for j, own in enumerate(part.summary.names):
            if own in part.declared:
                probabilities[j] = 0
            if names[j] in declared and names[j] in position_of and part.declared.get(own, own) is not None:
                probabilities[j] = 0
                probabilities[j, position_of[names[j]]] = len(names) + 1  # outweighs any guesses
        probabilities[probabilities < threshold] = 0
        positions = np.full(len(names), -1)
        for j, shared in zip(*linear_sum_assignment(probabilities, maximize=True), strict=True):
            if probabilities[j, shared]:
                positions[j] = shared
                if self.names[shared] != part.summary.names[j]:
                    own, other = quoted(part.summary.names[j]), quoted(self.names[shared])
                    self.notes.append(f"{part.name}: Column {own} was read as {other}.")
        taken = set(map(str, self.names))
        for j in np.flatnonzero(positions < 0).tolist():
            positions[j] = len(self.names)
            self.names.append(names[j] if str(names[j]) not in taken else _unused(str(names[j]), taken, part))
            taken.add(str(self.names[-1]))
        self.columns.append(positions)


def _plain(part: Part) -> frozenset[str]:
    return _plain_names(tuple(part.summary.names))


@lru_cache(maxsize=256)
def _plain_names(names: tuple[Name, ...]) -> frozenset[str]:
    return frozenset(filter(None, plain_names(list(names))))


def _unused(name: str, taken: Collection[str], part: Part) -> str:
    while name in taken:
        name = f"{name} ({part.name})"
    return name
