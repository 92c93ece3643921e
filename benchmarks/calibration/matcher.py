"""Fitting the pair model to true column maps."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from calibration.episodes import Episode
from tabchameleon.records import Array
from tabchameleon.transfer.adaptation import prepare
from tabchameleon.transfer.constants import Weights
from tabchameleon.transfer.matching.comparison import Comparison
from tabchameleon.transfer.matching.meanings import meaning_evidence
from tabchameleon.transfer.matching.pair_model import PairPosterior, weigh
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.settings import TransferSettings

PENALTY = 0.1
"""The precision of a normal prior on each weight, where a family's true matches weigh MATCHES together."""
MATCHES = 100
MADE_UP_SHARE = 0.5
"""Made-up sites count for less here than in the blends: their names and shifts are not real."""
STEPS = 8
HOPELESS, THINNING = -5.0, 23


@dataclass(frozen=True)
class Compared:
    """Many comparisons as one, whose pairs share no column with another comparison's."""

    pairs: Pairs
    features: Features
    meanings: Features
    same: Array
    weights: Array
    families: Array
    members: list[tuple[Comparison, Array]]  # each with the source's class for each of the site's


def compare(episodes: list[Episode], encoder: str | None) -> Compared:
    members, same, weights, families = [], [], [], []
    rng = np.random.default_rng(0)
    for episode in filter(lambda episode: episode.for_matcher, episodes):
        prepared, own = prepare(episode.request, episode.sources.task, episode.sources), []
        for part in episode.sources.parts:
            comparison = Comparison.of(prepared.summary, part, TransferSettings())
            classes = np.array([part.classes.index(label) for label in prepared.site.classes] or [0])
            comparison = comparison.with_joint_maps(
                prepared.site, np.ones(comparison.pairs.shape), classes, rng
            )
            ours = np.array([episode.concepts.get(name, "ours") for name in prepared.summary.names])
            theirs = np.array(
                [episode.source_concepts[part.name].get(n, "theirs") for n in part.summary.names]
            )
            own.append(ours[comparison.pairs.ours] == theirs[comparison.pairs.theirs])
            members.append((comparison, classes))
        same.append(np.concatenate(own))
        share = episode.weight * (1 if episode.family else MADE_UP_SHARE)
        weights.append(np.full(len(same[-1]), MATCHES * share / (same[-1].sum() + 5)))
        families.append(np.full(len(same[-1]), episode.family or ""))
    comparisons = [comparison for comparison, _ in members]
    meanings = [meaning_evidence(c.ours, c.source.summary, c.pairs, encoder) for c in comparisons if encoder]
    return Compared(
        pairs=_side_by_side([comparison.pairs for comparison in comparisons]),
        features=_stacked([comparison.features for comparison in comparisons]),
        meanings=_stacked(meanings),
        same=np.concatenate(same),
        weights=np.concatenate(weights),
        families=np.concatenate(families),
        members=members,
    )


def fit(compared: Compared, without: str | None) -> dict[str, Weights]:
    weights, pairs = compared.weights * (compared.families != without), compared.pairs
    comparisons = [comparison for comparison, _ in compared.members]
    has_joint = np.concatenate([np.full(len(c.pairs), c.joint is not None) for c in comparisons])
    names = next(list(c.joint_features) for c in comparisons if c.joint)
    joint = _stacked(
        [c.joint_features if c.joint else {n: np.zeros(len(c.pairs)) for n in names} for c in comparisons]
    )

    first = _regress(compared.features, pairs, compared.same, weights, {})
    probabilities = PairPosterior.of(pairs, weigh(compared.features, first)).probabilities
    each = np.split(probabilities, np.cumsum([len(comparison.pairs) for comparison in comparisons])[:-1])
    context = _stacked(
        [
            c.context(PairPosterior(c.pairs, {}, p), classes)
            for (c, classes), p in zip(compared.members, each, strict=True)
        ]
    )
    features = compared.features | context
    second = _regress(features, pairs, compared.same, weights, first)
    fitted = {"first": first, "second": second}
    fitted["joint"] = _regress(features | joint, pairs, compared.same, weights * has_joint, second)
    if compared.meanings:
        stages = {"first": compared.features, "second": features, "joint": features | joint}
        for stage, own in stages.items():
            counted = weights * has_joint if stage == "joint" else weights
            fitted[f"{stage}_encoded"] = _regress(
                own | compared.meanings, pairs, compared.same, counted, fitted[stage]
            )
    return fitted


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
