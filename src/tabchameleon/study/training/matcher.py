"""Reordering training: fitting the pair model to true column maps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from tabchameleon.records import Array
from tabchameleon.study.training.episodes import Episode, source_classes
from tabchameleon.study.training.scoring import map_scores
from tabchameleon.transfer.constants import Matcher, Weights
from tabchameleon.transfer.matching.comparison import Comparison
from tabchameleon.transfer.matching.meanings import meaning_evidence
from tabchameleon.transfer.matching.pair_model import PairPosterior, weigh
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.settings import MatchSettings, TransferSettings

PENALTY = 0.1
"""The precision of a normal prior on each weight, where a family's true matches weigh MATCHES together."""
MATCHES = 100
MADE_UP_SHARE = 0.5
"""Made-up sites count for less here than for the model: their names and shifts are not real."""
STEPS = 8
HOPELESS, THINNING = -5.0, 23


@dataclass(frozen=True)
class AllPairs:
    """The comparisons of many episodes as one, whose pairs share no column with another comparison's."""

    episodes: Sequence[Episode]
    pairs: Pairs
    features: Features
    joint: Features  # 0 where the joint matcher was not run
    has_joint: Array
    meanings: Features  # none without an encoder
    same: Array
    weights: Array
    families: Array

    @classmethod
    def of(cls, episodes: Sequence[Episode], encoder: str | None) -> Self:
        episodes = [
            episode for episode in episodes if any(same.any() for same in episode.same) or not episode.family
        ]
        comparisons = [comparison for episode in episodes for comparison in episode.comparisons]
        same = [np.concatenate(episode.same) for episode in episodes]
        shares = [
            e.weight * (1 if e.family else MADE_UP_SHARE) / (own.sum() + 5)
            for e, own in zip(episodes, same, strict=True)
        ]
        sizes, names = (
            [len(own) for own in same],
            next((c.joint_features for c in comparisons if c.joint), {}),
        )
        return cls(
            episodes,
            _side_by_side([comparison.pairs for comparison in comparisons]),
            _stacked([comparison.features for comparison in comparisons]),
            _stacked(
                [
                    c.joint_features if c.joint else dict.fromkeys(names, np.zeros(len(c.pairs)))
                    for c in comparisons
                ]
            ),
            np.concatenate([np.full(len(c.pairs), c.joint is not None) for c in comparisons]),
            _stacked(
                [meaning_evidence(c.ours, c.source.summary, c.pairs, encoder) for c in comparisons if encoder]
            ),
            np.concatenate(same),
            np.repeat(MATCHES * np.array(shares), sizes),
            np.repeat([episode.family for episode in episodes], sizes),
        )

    def fit(self, without: Collection[str]) -> Matcher:
        """The weights of each stage, from all families but those."""
        weights = self.weights * ~np.isin(self.families, list(without))
        first = _regress(self.features, self.pairs, self.same, weights, {})
        both = self.features | self._context(first)
        stages = {"first": (self.features, weights), "second": (both, weights)}
        if (weights * self.has_joint).any():
            stages["joint"] = (both | self.joint, weights * self.has_joint)
        fitted, start = {}, first
        for stage, (features, counted) in stages.items():
            fitted[stage] = start = _regress(features, self.pairs, self.same, counted, start)
            if self.meanings:
                fitted[f"{stage}_encoded"] = _regress(
                    features | self.meanings, self.pairs, self.same, counted, start
                )
        return fitted

    def _context(self, first: Weights) -> Features:
        probabilities = PairPosterior.of(self.pairs, weigh(self.features, first)).probabilities
        context, start = [], 0
        for episode in self.episodes:
            for comparison in episode.comparisons:
                own = PairPosterior(
                    comparison.pairs, {}, probabilities[start : start + len(comparison.pairs)]
                )
                context.append(comparison.context(own, source_classes(episode.site, comparison.source)))
                start += len(comparison.pairs)
        return _stacked(context)


def _regress(features: Features, pairs: Pairs, same: Array, weights: Array, start: Weights) -> Weights:
    """Logistic regression in which each pair's competition is an offset, found again after each Newton step.

    So it is the probabilities after belief propagation that are calibrated, and those are what users see.
    """
    x = np.array(list(features.values()), np.float32).T.copy()
    beta = np.array([start.get(name, -4.0 * (name == "base.constant")) for name in features])
    sampled = np.arange(len(x)) % THINNING == 0
    for step in range(STEPS if start else 2 * STEPS):
        log_odds = (x @ beta.astype(np.float32)).astype(np.float64)
        # Most pairs are hopeless, so a sample of them stands for the rest.
        hopeless = ~same & (log_odds < HOPELESS)
        rows = np.flatnonzero((sampled | ~hopeless) & (weights > 0))
        counted, own, log_odds = (
            weights[rows] * np.where(hopeless[rows], THINNING, 1),
            x[rows],
            log_odds[rows],
        )
        if start or step >= STEPS:
            log_odds += Pairs(pairs.ours[rows], pairs.theirs[rows], pairs.shape).competition(log_odds)
        p = expit(log_odds)
        hessian = (own.T * (counted * p * (1 - p)).astype(np.float32)) @ own + PENALTY * np.eye(len(beta))
        change = np.linalg.solve(
            hessian, (counted * (same[rows] - p)).astype(np.float32) @ own - PENALTY * beta
        )
        beta += change / max(1, np.abs(change).max() / 2)
    return dict(zip(features, beta.tolist(), strict=True))


def _stacked(features: list[Features]) -> Features:
    return {
        name: np.concatenate([own[name] for own in features], dtype=np.float32)
        for name in (features[0] if features else ())
    }


def _side_by_side(members: list[Pairs]) -> Pairs:
    starts = np.cumsum([(0, 0), *(pairs.shape for pairs in members)], axis=0)
    ours = np.concatenate([pairs.ours + start[0] for pairs, start in zip(members, starts, strict=False)])
    theirs = np.concatenate([pairs.theirs + start[1] for pairs, start in zip(members, starts, strict=False)])
    return Pairs(ours, theirs, (int(starts[-1, 0]), int(starts[-1, 1])))


def held_out_maps(
    episodes: Sequence[Episode], matcher: Matcher, encoder: str | None
) -> dict[str, dict[str, float]]:
    """Family -> its maps' F1, by letters alone and also with the encoder."""
    scores: dict[str, dict[str, float]] = {}
    for name in dict.fromkeys([None, encoder]):
        matched = [
            (e, [_posterior(e, c, matcher, name) for c in e.comparisons])
            for e in episodes
            if e.condition.named
        ]
        for family, found in map_scores(matched).items():
            scores.setdefault(family, {}).update(
                {key + "_encoder" * bool(name): f1 for key, f1 in found.items()}
            )
    return scores


def _posterior(
    episode: Episode, comparison: Comparison, matcher: Matcher, encoder: str | None
) -> PairPosterior:
    if encoder:
        meanings = meaning_evidence(comparison.ours, comparison.source.summary, comparison.pairs, encoder)
        settings = TransferSettings(match=MatchSettings(encoder=encoder))
        comparison = replace(comparison, features=comparison.features | meanings, settings=settings)
    return comparison.posterior(source_classes(episode.site, comparison.source), matcher)
