"""A site against all the sources of a prior: its labels' classes, and its columns' matches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.names import Name
from tabchameleon.transfer.constants import Matcher
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.matching.comparison import Comparison, Imposed
from tabchameleon.transfer.matching.conversions import Conversion, carry
from tabchameleon.transfer.matching.labels import LabelPairing, pair_labels, settled_by_spelling
from tabchameleon.transfer.matching.names import texts_of
from tabchameleon.transfer.matching.pair_model import PairPosterior
from tabchameleon.transfer.networks.maps import NetworkSource
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import Summary
from tabchameleon.transfer.targets import ClassTarget


@dataclass(frozen=True)
class Instructions:
    """The user's word. Columns are positions among the site's, and matches among the prior's names."""

    matches: Mapping[int, int | None] = field(default_factory=dict)
    conversions: Mapping[int, Conversion] = field(default_factory=dict)
    """Into the values of the source that names the match. `as_is` if the user has converted them already."""
    labels: Mapping[str, str] = field(default_factory=dict)
    effects: Mapping[Name, int] = field(default_factory=dict)
    """By a column's name: 1 if its larger `positions` are expected to raise the positive class or the number,
    and -1 if they are expected to lower it."""
    lacks: Sequence[int] = ()
    """The prior's columns that the site does not have."""


@dataclass(frozen=True)
class SourceMatch:
    comparison: Comparison
    posterior: PairPosterior  # from this source alone
    classes: Array  # the source's output for each of the site's, or -1
    probabilities: Array  # [the site's columns, the source's], in the light of all sources

    def for_network(self) -> NetworkSource | None:
        """What the network expert needs of it, if the joint matcher was run against it."""
        comparison, source = self.comparison, self.comparison.source
        if comparison.joint is None or not source.informative:
            return None
        new, theirs = comparison.ours, source.summary
        return NetworkSource(
            new,
            theirs,
            comparison.joint,
            self.probabilities,
            np.array([bool(texts) for texts in texts_of(new)]) & any(texts_of(theirs)),
            lambda j, k: carry(new.columns[j], theirs.columns[k], comparison.conversion(j, k)),
            self.classes,
        )


@dataclass(frozen=True)
class Alignment:
    summary: Summary
    sources: list[SourceMatch]
    labels: LabelPairing
    probabilities: Array  # [the site's columns, the prior's]

    @classmethod
    def of(
        cls,
        comparisons: list[Comparison],
        first: list[PairPosterior],
        links: Links,
        labels: LabelPairing,
        matcher: Matcher,
    ) -> Self:
        """The second pass against each source, pooled over the columns that the sources share."""
        classes = [links.classes_of(index, labels.classes) for index in range(len(comparisons))]
        second = [c.second_pass(first[index], classes[index], matcher) for index, c in enumerate(comparisons)]
        pooled = _pooled(second, links)
        sources = [
            SourceMatch(comparisons[index], second[index], classes[index], pooled[:, shared])
            for index, shared in enumerate(links.columns)
        ]
        return cls(comparisons[0].ours, sources, labels, pooled)


def align(
    site: Site,
    summary: Summary,
    parts: list[Part],
    links: Links,
    instructions: Instructions,
    settings: TransferSettings,
    matcher: Matcher,
    rng: np.random.Generator,
) -> Alignment:
    comparisons = [
        Comparison.of(summary, part, settings, _matches_in(shared, instructions))
        for part, shared in zip(parts, links.columns, strict=True)
    ]
    first = [comparison.first_pass(matcher) for comparison in comparisons]
    if instructions.matches or instructions.lacks:
        comparisons = _obeying(comparisons, first, links, instructions)
        first = [comparison.first_pass(matcher) for comparison in comparisons]

    labels = LabelPairing(np.arange(site.target.outputs), [], [], 0.0)
    if isinstance(site.target, ClassTarget):
        affinity = np.zeros((len(site.classes), len(links.classes)))
        if len(site.target) and not settled_by_spelling(site.classes, links.classes):
            affinity = links.affinity(
                site.target.shares, dict(enumerate(comparisons)), dict(enumerate(first)), settings
            )
        labels = pair_labels(site.classes, links.classes, affinity, instructions.labels, settings.labels)

    with_network = [index for index, part in enumerate(parts) if part.network]
    most_alike = sorted(with_network, key=lambda index: -first[index].probabilities.sum())
    for index in sorted(most_alike[: settings.joint.sources]):
        classes = links.classes_of(index, labels.classes)
        comparisons[index] = comparisons[index].with_joint_maps(site, first[index].matrix, classes, rng)
    return Alignment.of(comparisons, first, links, labels, matcher)


def _pooled(posteriors: list[PairPosterior], links: Links) -> Array:
    """Linked columns are evidence for each other: halfway between their best probability and their mean."""
    best, total = np.zeros((2, posteriors[0].pairs.shape[0], len(links.names)))
    for shared, posterior in zip(links.columns, posteriors, strict=True):
        best[:, shared] = np.maximum(best[:, shared], posterior.matrix)
        total[:, shared] += posterior.matrix
    return np.asarray((best + total / np.bincount(np.concatenate(links.columns))) / 2)


def _matches_in(shared: Array, instructions: Instructions) -> dict[int, int]:
    """The user's matches that a source has, as its own columns."""
    own = {position: k for k, position in enumerate(shared.tolist())}
    return {j: own[position] for j, position in instructions.matches.items() if position in own}


def _obeying(
    comparisons: list[Comparison], first: list[PairPosterior], links: Links, instructions: Instructions
) -> list[Comparison]:
    """A source that lacks the user's match may have the same column under another name.

    Its guess stands as far as the user agrees with the matcher, and is dropped if the user overrules that.
    """
    guessed = np.zeros((len(comparisons[0].ours.columns), len(links.names)))
    for shared, posterior in zip(links.columns, first, strict=True):
        guessed[:, shared] = np.maximum(guessed[:, shared], posterior.matrix)
    overruled = [
        j
        for j, position in instructions.matches.items()
        if position is None or guessed[j, position] < guessed[j].max() / 2
    ]
    obeying, named = [], set[int | None]()
    for comparison, shared in zip(comparisons, links.columns, strict=True):
        matches = _matches_in(shared, instructions)
        conversions = {
            j: conversion
            for j, conversion in instructions.conversions.items()
            if j in matches and instructions.matches[j] not in named
        }
        named |= set(shared.tolist())
        lacks = np.flatnonzero(np.isin(shared, instructions.lacks)).tolist()
        obeying.append(replace(comparison, imposed=Imposed(matches, overruled, conversions, lacks)))
    return obeying
