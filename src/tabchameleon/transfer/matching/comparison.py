"""One table against one source: a first pass on names and values, and a second that adds their context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.constants import Matcher
from tabchameleon.transfer.matching.context import correlation_evidence, label_evidence
from tabchameleon.transfer.matching.conversions import Conversion, has_same_values, infer_conversion
from tabchameleon.transfer.matching.pair_model import PairPosterior, candidate_pairs, own_features, weigh
from tabchameleon.transfer.matching.pairs import LARGEST_LOG_ODDS, Features, Pairs
from tabchameleon.transfer.matching.source_effects import SourceEffect, source_effects
from tabchameleon.transfer.networks.evidence import JointMatch
from tabchameleon.transfer.networks.joint.posterior import Knowledge
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import Summary


@dataclass(frozen=True)
class Imposed:
    """What the user's map says about this source."""

    matches: Mapping[int, int] = field(default_factory=dict)
    unmatched: Sequence[int] = ()
    """The site's columns that have no match here, unless it is in `matches`."""
    conversions: Mapping[int, Conversion] = field(default_factory=dict)
    """For the columns in `matches`."""
    lacks: Sequence[int] = ()
    """The source's columns that the site does not have."""

    def log_odds(self, shape: tuple[int, int]) -> Array:
        """[ours, theirs]: to be added to the pairs' own."""
        added = np.zeros(shape)
        added[list(self.unmatched)] = added[:, list(self.lacks)] = -np.inf
        for j, k in self.matches.items():
            added[j] = added[:, k] = -np.inf
            added[j, k] = 2 * LARGEST_LOG_ODDS
        return added


@dataclass(frozen=True)
class Comparison:
    ours: Summary
    source: Part
    pairs: Pairs
    features: Features
    settings: TransferSettings
    imposed: Imposed = Imposed()
    joint: JointMatch | None = None

    @classmethod
    def of(
        cls,
        ours: Summary,
        source: Part,
        settings: TransferSettings,
        required: Mapping[int, int] | None = None,
    ) -> Self:
        pairs = candidate_pairs(ours, source.summary, settings.match, (required or {}).items())
        return cls(ours, source, pairs, own_features(ours, source.summary, pairs, settings.match), settings)

    def first_pass(self, matcher: Matcher) -> PairPosterior:
        return self._posterior(self._weighed(self.features, matcher, "first"))

    def second_pass(self, first: PairPosterior, classes: Array | None, matcher: Matcher) -> PairPosterior:
        """`classes` gives the source's class for each of our labels."""
        features = self.features | self.context(first, classes)
        evidence = self._weighed(features, matcher, "second")
        if self.joint and "joint" in matcher:
            with_joint = self._weighed(features | self.joint_features, matcher, "joint")
            covered = self.joint.covered[self.pairs.ours, self.pairs.theirs]
            evidence = {
                kind: np.where(covered, part, evidence.get(kind, 0)) for kind, part in with_joint.items()
            }
        return self._posterior(evidence)

    def posterior(self, classes: Array | None, matcher: Matcher) -> PairPosterior:
        """Both passes."""
        return self.second_pass(self.first_pass(matcher), classes, matcher)

    def context(self, first: PairPosterior, classes: Array | None) -> Features:
        theirs = self.source.summary
        correlations = correlation_evidence(self.ours, theirs, self.pairs, first.probabilities)
        return correlations | label_evidence(self.ours, theirs, self.pairs, classes)

    def with_joint_maps(self, site: Site, promise: Array, classes: Array, rng: np.random.Generator) -> Self:
        """Runs the joint matcher. Of a wide table it takes the columns of most `promise` [ours, theirs]."""
        network, settings = self.source.network, self.settings.joint
        if network is None:
            return self
        from_names = np.maximum(
            settings.same_name * self.features["name.equal"],
            settings.like_name * self.features["name.all_tokens_of_one"],
        )
        from_names += settings.other_name * self.features["name.differs_where_most_are_kept"]
        forbidden = self.imposed.log_odds(self.pairs.shape).clip(max=0)
        known = Knowledge(
            evidence=self.pairs.matrix(from_names, -np.inf) + forbidden,
            as_is=self._keeps_codes,
            matched=np.isin(np.arange(self.pairs.shape[0]), list(self.imposed.matches)),
            classes=classes,
        )
        joint = JointMatch.sample(site, self.source.summary, network, known, promise, settings, rng)
        return replace(self, joint=joint)

    @cached_property
    def joint_features(self) -> Features:
        """The joint matcher's verdict, which counts for more where its model fits."""
        assert self.joint
        joint, chosen = self.joint, (self.pairs.ours, self.pairs.theirs)
        fits = {
            "": 1.0,
            "_if_same_population": 1 - joint.posterior.shifted,
            "_if_most_match": float(joint.as_is.sum() / len(joint.columns)),
            "_if_nameless": 1 - self.features["name.named"],
            "_if_alike": self.features["base.alike"],
        }
        verdicts = {
            "joint.log_odds": joint.log_odds[chosen] / 10,
            "joint.as_is": joint.as_is[chosen],
            "base.joint": np.ones(len(self.pairs)),
        }
        features = {
            name + when: verdict * fit for name, verdict in verdicts.items() for when, fit in fits.items()
        }
        del features["base.joint"], features["base.joint_if_alike"]  # they are base.constant and base.alike
        return features

    def same_header(self) -> Array:
        """[ours, theirs]: if two tables have the very same names, the namesakes whose values are alike.

        Names such as x1 and x2 say nothing one by one, but a whole header of them does.
        """
        same = np.zeros(self.pairs.shape, bool)
        position = {name: k for k, name in enumerate(self.source.summary.names) if isinstance(name, str)}
        if position.keys() == set(self.ours.names):
            for j, column in enumerate(self.ours.columns):
                k = position[str(column.column.name)]
                same[j, k] = has_same_values(column, self.source.summary.columns[k])
        return same

    def conversion(self, j: int, k: int) -> Conversion:
        if self.imposed.matches.get(j) == k and j in self.imposed.conversions:
            return self.imposed.conversions[j]
        ours, theirs = self.ours.columns[j], self.source.summary.columns[k]
        return infer_conversion(ours, theirs, self._recoding(j, k), self.settings.match.encoder)

    def effects(self, probabilities: Array) -> list[SourceEffect]:
        if not self.source.informative:
            return []
        given = self.imposed.matches
        return source_effects(self.ours, self.source.summary, probabilities, self.conversion, given)

    def _weighed(self, features: Features, matcher: Matcher, stage: str) -> dict[str, Array]:
        key = f"{stage}_encoded" if self.settings.match.encoder else stage
        if key not in matcher:
            raise InputError(
                "These constants were fitted without an encoder. Set `encoder` in their profile."
            )
        return weigh(features, matcher[key])

    def _posterior(self, evidence: dict[str, Array]) -> PairPosterior:
        if not (self.imposed.matches or self.imposed.unmatched or self.imposed.lacks):
            return PairPosterior.of(self.pairs, evidence)
        imposed = self.imposed.log_odds(self.pairs.shape)[self.pairs.ours, self.pairs.theirs]
        return PairPosterior.of(self.pairs, evidence, imposed)

    @cached_property
    def _keeps_codes(self) -> Array:
        """[ours, theirs]: equal names with compatible values, and what the user has converted already."""
        keeps, equal = np.zeros(self.pairs.shape, bool), self.features["name.equal"] > 0
        for j, k in zip(self.pairs.ours[equal], self.pairs.theirs[equal], strict=True):
            keeps[j, k] = has_same_values(self.ours.columns[j], self.source.summary.columns[k])
        for j, conversion in self.imposed.conversions.items():
            keeps[j, self.imposed.matches[j]] = conversion.kind == "as_is"
        return keeps

    def _recoding(self, j: int, k: int) -> Conversion | None:
        """The joint matcher's."""
        found = self.joint.recoding(j, k) if self.joint and self.ours.columns[j].discrete else None
        if found is None:
            return None
        a, b = self.ours.columns[j], self.source.summary.columns[k]
        codes = tuple(
            (a.word(key), b.word(value)) for key, value in zip(found.keys, found.values, strict=True)
        )
        same = all(x == y for x, y in codes)
        return Conversion("as_is") if same else Conversion("recoded", codes=codes)
