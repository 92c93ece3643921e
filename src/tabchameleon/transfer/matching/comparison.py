"""One table against one source: a first pass on names and values, and a second that adds their context."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from tabchameleon.records import Array
from tabchameleon.transfer.constants import Constants
from tabchameleon.transfer.matching.context import correlation_evidence, label_evidence
from tabchameleon.transfer.matching.conversions import Conversion, has_same_values, infer_conversion
from tabchameleon.transfer.matching.joint.candidates import Kind
from tabchameleon.transfer.matching.joint.posterior import Knowledge, MapPosterior, Rows, map_posterior
from tabchameleon.transfer.matching.pair_model import PairPosterior, candidate_pairs, own_features, weigh
from tabchameleon.transfer.matching.pairs import LARGEST_LOG_ODDS, Features, Pairs
from tabchameleon.transfer.matching.votes import Vote, cast_votes
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import Summary

MAX_JOINT_COLUMNS = 128
LEAST_SAMPLED = 0.003
"""A pair that no sampled map has still counts as this probable: there are few particles."""


@dataclass(frozen=True)
class Imposed:
    """What the user's map says about this source."""

    matches: Mapping[int, int] = field(default_factory=dict)
    odds: Mapping[int, float] = field(default_factory=dict)
    """Factors for all of a column's odds: 0 if it has no match here."""
    conversions: Mapping[int, Conversion] = field(default_factory=dict)
    """For the columns in `matches`."""

    def log_odds(self, shape: tuple[int, int]) -> Array:
        """[ours, theirs]: to be added to the pairs' own."""
        added = np.zeros(shape)
        for j, factor in self.odds.items():
            added[j] = np.log(factor) if factor else -np.inf
        for j, k in self.matches.items():
            added[j] = added[:, k] = -np.inf
            added[j, k] = 2 * LARGEST_LOG_ODDS
        return added


@dataclass(frozen=True)
class JointMaps:
    columns: Array  # those of ours that were matched, for a wide table has too many
    posterior: MapPosterior  # against the columns of the source's network


@dataclass(frozen=True)
class Comparison:
    ours: Summary
    source: Part
    pairs: Pairs
    features: Features
    settings: TransferSettings
    imposed: Imposed = Imposed()
    joint: JointMaps | None = None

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

    def first_pass(self, constants: Constants) -> PairPosterior:
        return self._posterior(self._weighed(self.features, constants, "first"))

    def second_pass(self, first: PairPosterior, classes: Array | None, constants: Constants) -> PairPosterior:
        """`classes` gives the source's class for each of our labels."""
        features = self.features | self.context(first, classes)
        evidence = self._weighed(features, constants, "second")
        if self.joint:
            with_joint = self._weighed(features | self.joint_features, constants, "joint")
            evidence = {
                kind: np.where(self._in_joint, part, evidence.get(kind, 0))
                for kind, part in with_joint.items()
            }
        return self._posterior(evidence)

    def context(self, first: PairPosterior, classes: Array | None) -> Features:
        theirs = self.source.summary
        correlations = correlation_evidence(self.ours, theirs, self.pairs, first.probabilities)
        return correlations | label_evidence(self.ours, theirs, self.pairs, classes)

    def with_joint_maps(self, site: Site, promise: Array, classes: Array, rng: np.random.Generator) -> Self:
        """Runs the joint matcher. Of a wide table it takes the columns of most `promise` [ours, theirs]."""
        network, settings = self.source.network, self.settings.joint
        if network is None:
            return self
        best = np.argsort(-promise[:, network.columns].max(axis=1), kind="stable")[:MAX_JOINT_COLUMNS]
        columns = np.sort(best)
        inside = np.ix_(columns, network.columns)
        equal = self.features["name.equal"]
        from_names = np.maximum(
            settings.same_name * equal, settings.like_name * self.features["name.all_tokens_of_one"]
        )
        from_names += settings.other_name * self.features["name.differs_where_most_are_kept"]
        evidence = self.pairs.matrix(from_names, -np.inf) + self.imposed.log_odds(self.pairs.shape).clip(
            max=0
        )
        known = Knowledge(
            evidence=evidence[inside],
            as_is=self._keeps_codes[inside],
            matched=np.isin(columns, list(self.imposed.matches)),
            classes=classes,
        )
        theirs = [self.source.summary.columns[k].column for k in network.columns]
        posterior = map_posterior(
            Rows.of(site, columns, settings), network.distributions, theirs, known, settings, rng
        )
        return replace(self, joint=JointMaps(columns, posterior))

    def joint_marginals(self, as_is: bool = False) -> Array:
        """[ours, theirs]."""
        marginals = np.zeros(self.pairs.shape)
        if self.joint and self.source.network:
            inside = np.ix_(self.joint.columns, self.source.network.columns)
            marginals[inside] = self.joint.posterior.marginals(as_is)
        return marginals

    @cached_property
    def joint_features(self) -> Features:
        """The joint matcher's verdict, which counts for more where its model fits."""
        assert self.joint
        marginals, chosen = self.joint_marginals(), (self.pairs.ours, self.pairs.theirs)
        as_is = self.joint_marginals(as_is=True)
        log_odds = logit(marginals[chosen].clip(LEAST_SAMPLED, 1 - LEAST_SAMPLED)) - logit(LEAST_SAMPLED)
        fits = {
            "": 1.0,
            "_if_same_population": 1 - self.joint.posterior.shifted,
            "_if_most_match": float(as_is.sum() / len(self.joint.columns)),
            "_if_nameless": 1 - self.features["name.named"],
            "_if_alike": self.features["base.alike"],
        }
        ones = np.ones(len(self.pairs))
        verdicts = {"joint.log_odds": log_odds / 10, "joint.as_is": as_is[chosen], "base.joint": ones}
        return {
            name + when: verdict * fit for name, verdict in verdicts.items() for when, fit in fits.items()
        }

    def conversion(self, j: int, k: int) -> Conversion:
        if self.imposed.matches.get(j) == k and j in self.imposed.conversions:
            return self.imposed.conversions[j]
        return infer_conversion(self.ours.columns[j], self.source.summary.columns[k], self._recoding(j, k))

    def votes(self, probabilities: Array) -> list[Vote]:
        if not self.source.informative:
            return []
        return cast_votes(self.ours, self.source.summary, probabilities, self.conversion)

    def _weighed(self, features: Features, constants: Constants, stage: str) -> dict[str, Array]:
        return weigh(features, constants.pairs[f"{stage}_encoded" if self.settings.match.encoder else stage])

    def _posterior(self, evidence: dict[str, Array]) -> PairPosterior:
        if not self.imposed.matches and not self.imposed.odds:
            return PairPosterior.of(self.pairs, evidence)
        imposed = self.imposed.log_odds(self.pairs.shape)[self.pairs.ours, self.pairs.theirs]
        return PairPosterior.of(self.pairs, evidence, imposed)

    @cached_property
    def _in_joint(self) -> Array:
        assert self.joint
        assert self.source.network
        ours, theirs = self.joint.columns, self.source.network.columns
        return np.asarray(np.isin(self.pairs.ours, ours) & np.isin(self.pairs.theirs, theirs))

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
        """The recoding that most of the sampled maps with this match agree on."""
        if not (self.joint and self.source.network and self.ours.columns[j].discrete):
            return None
        ours, theirs = (
            np.flatnonzero(self.joint.columns == j),
            np.flatnonzero(self.source.network.columns == k),
        )
        found = (
            self.joint.posterior.usual_conversion(ours[0], theirs[0]) if len(ours) and len(theirs) else None
        )
        if found is None or found.kind != Kind.RECODED:
            return None
        a, b = self.ours.columns[j], self.source.summary.columns[k]
        codes = tuple(
            (a.word(key), b.word(value)) for key, value in zip(found.keys, found.values, strict=True)
        )
        same = all(x == y for x, y in codes)
        return Conversion("as_is") if same else Conversion("recoded", codes=codes, guessed=True)
