"""All that the model reads of a site, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, softmax

from tabchameleon.records import Array
from tabchameleon.stored.operators.kernel import Scaler
from tabchameleon.transfer.alignment import Alignment
from tabchameleon.transfer.gaussian_process.effects import CarriedEffects, MatchedSource
from tabchameleon.transfer.gaussian_process.features import Design, kernel_scaler
from tabchameleon.transfer.networks.expert import LEAST_MATCHED, NetworkExpert
from tabchameleon.transfer.parameters import Tensor
from tabchameleon.transfer.settings import NetworkTraining
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import Summary
from tabchameleon.transfer.targets import ClassTarget, normal_density

SCALED_ROWS = 2000
STRENGTHS = (0.1, 1.0)
"""The least and the most of the target's variance that the sources are taken to explain."""


@dataclass(frozen=True)
class AdditiveArrays:
    """What the additive part's prior is made from. D is the number of its features."""

    covariance: Tensor  # [D, D]: S
    kinds: Tensor  # [D]
    carried: CarriedEffects
    strength: float | None  # the variance of the target that the sources explain


def additive_arrays(
    design: Design, covariance: Array, summary: Summary, sources: Sequence[MatchedSource], outputs: int
) -> AdditiveArrays:
    matched, strength = [sum(effect.probability for effect in source.effects) for source in sources], None
    if any(matched):
        explained = np.average([source.summary.explained for source in sources], weights=matched)
        strength = float(np.clip(explained, *STRENGTHS))
    return AdditiveArrays(
        covariance, design.kinds, CarriedEffects.of(design, summary, sources, outputs), strength
    )


@dataclass(frozen=True)
class SiteArrays(AdditiveArrays):
    """All that needs no labels. F is the number of the kernel's features."""

    importance: Tensor  # [F], from 0 to 1: at the sources
    unread: Tensor  # [F]: the probability that the network does not read the feature's column
    distances: Tensor  # [F]: the mean absolute difference between two rows
    similarity: float | None  # the network expert's, if there is one
    classes: int  # 0 for a numeric target

    @property
    def closeness(self) -> float:
        """From 0 to 1: how far the networks can be expected to know the site."""
        return float((self.similarity or 0.0) ** 0.5)


@dataclass(frozen=True)
class RowArrays:
    additive: Tensor  # [rows, D]: Z
    kernel: Tensor  # [rows, F]: U
    network: Tensor  # [rows, outputs]: the network expert's logits, or 0


@dataclass(frozen=True)
class LabelledArrays:
    rows: RowArrays
    target: Tensor  # [rows, outputs]: t
    expected: Tensor  # [rows, outputs]: t as the network expects it

    def take(self, chosen: Array) -> "LabelledArrays":
        rows = RowArrays(self.rows.additive[chosen], self.rows.kernel[chosen], self.rows.network[chosen])
        return LabelledArrays(rows, self.target[chosen], self.expected[chosen])


@dataclass(frozen=True)
class Inputs:
    """Makes those arrays. Without `sources` and `network` they are the support-only model's."""

    site: Site
    summary: Summary
    sources: Sequence[MatchedSource] = field(default_factory=list)
    network: NetworkExpert | None = None

    @classmethod
    def of(
        cls, site: Site, alignment: Alignment, settings: NetworkTraining, rng: np.random.Generator
    ) -> Self:
        sources = [
            MatchedSource(
                match.comparison.source.summary, match.comparison.effects(match.probabilities), match.classes
            )
            for match in alignment.sources
        ]
        asked = [source for match in alignment.sources if (source := match.for_network())]
        return cls(site, alignment.summary, sources, NetworkExpert.of(asked, site.pool, settings, rng))

    @property
    def has_sources(self) -> bool:
        """Whether they have anything to say about the site."""
        carried = sum(
            effect.probability * effect.paired for source in self.sources for effect in source.effects
        )
        return self.network is not None or carried >= LEAST_MATCHED

    def without_sources(self) -> Self:
        return replace(self, sources=[], network=None)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.summary.columns, self._importance)

    @cached_property
    def scaler(self) -> Scaler:
        return kernel_scaler(self.site.pool[:SCALED_ROWS], self.site.columns)

    @cached_property
    def arrays(self) -> SiteArrays:
        target, owners = self.site.target, self.scaler.owner
        covariance = self.design.covariance(self.site.pool, borrowed_correlations(self.summary, self.sources))
        # Sorting gives the mean over all pairs of rows (Gini, 1912).
        features = np.sort(self.scaler.apply(self.site.pool[:SCALED_ROWS]), axis=0)
        distances = (4 * np.arange(len(features)) + 2 - 2 * len(features)) @ features / len(features) ** 2
        return SiteArrays(
            **vars(additive_arrays(self.design, covariance, self.summary, self.sources, target.outputs)),
            importance=self._importance[owners] / (self._importance.max() or 1),
            unread=self.network.unread[owners] if self.network else np.zeros(len(owners)),
            distances=distances,
            similarity=self.network.similarity if self.network else None,
            classes=target.outputs if isinstance(target, ClassTarget) else 0,
        )

    def rows(self, values: Array, with_network: bool = True) -> RowArrays:
        logits = np.zeros((len(values), self.site.target.outputs))
        if self.network and with_network:
            logits = self.network.operator.scores(values)
        return RowArrays(self.design.matrix(values), self.scaler.apply(values), logits)

    def labelled(self, chosen: Array) -> LabelledArrays:
        """`chosen` are positions among the labelled rows."""
        rows, target = self.rows(self.site.values[chosen]), self.site.target.take(chosen)
        if not isinstance(target, ClassTarget):
            return LabelledArrays(rows, target.scores[:, None], rows.network)
        shares = target.shares
        if self.network:  # the rows' own labels helped to choose its maps
            rows = replace(rows, network=rows.network - self.network.optimism * target.indicators)
        probabilities = softmax(rows.network + np.log(shares), axis=1)
        expected = (probabilities - probabilities.mean(axis=0)) / normal_density(ndtri(shares))
        return LabelledArrays(rows, target.latent(), expected)

    @cached_property
    def _importance(self) -> Array:
        """[columns]: the spread of the target that each one explains at the sources."""
        explained, weights = np.zeros((2, len(self.summary.columns)))
        for source in self.sources:
            for effect in source.effects:
                explained[effect.column] += (
                    effect.probability * source.summary.columns[effect.source_column].explained
                )
                weights[effect.column] += effect.probability
        return np.asarray(np.sqrt(explained / np.maximum(weights, 1)))


def borrowed_correlations(new: Summary, sources: Sequence[MatchedSource]) -> Array:
    """[columns, columns]: the sources' correlations, carried through their surest matches."""
    total, weight = np.zeros((len(new.columns), len(new.columns)), np.float32), 0.0
    for source in sources:
        partners, carried = np.zeros(len(new.columns), np.int64), np.zeros(len(new.columns))
        for effect in sorted(source.effects, key=lambda effect: effect.probability):
            column = new.columns[effect.column]
            partners[effect.column] = effect.source_column
            carried[effect.column] = effect.probability * (column.shares * column.scores) @ effect.scores
        share = np.abs(carried).sum()
        total += share * np.outer(carried, carried) * source.summary.correlations[np.ix_(partners, partners)]
        weight += share
    total /= max(weight, 1e-9)
    np.fill_diagonal(total, 1)
    return total
