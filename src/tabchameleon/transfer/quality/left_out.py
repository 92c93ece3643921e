"""How well each source is predicted by the others, with none of its labels.

A prior keeps no rows, so this is estimated from its summaries, which also serves sites that never shared any.
The other sources give an additive score, as they would at a new site. The summary then tells that score's
variance, and its covariance with the target.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from tabchameleon.records import Array
from tabchameleon.transfer import constants
from tabchameleon.transfer.experts.effects import Belief, Tally
from tabchameleon.transfer.features import Design
from tabchameleon.transfer.matching.comparison import Comparison, Imposed
from tabchameleon.transfer.matching.votes import Vote
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.statement import Estimate
from tabchameleon.transfer.targets import normal_density

MAX_SOURCES = 10
"""Only the largest take part, as the work grows with their square."""
USUAL_SPREAD, USUAL_SITES = 0.25, 2
"""The spread between sites, on the probit scale, is drawn towards this as if by this many sites."""
HIGHEST = 0.995


def left_out_figures(sources: Sources, settings: TransferSettings) -> dict[str, float]:
    """By source: the AUC, or Spearman's correlation. None for a prior of one source."""
    taking_part = [
        index
        for index, part in enumerate(sources.parts)
        if sources.task == "regression" or len(part.classes) > 1
    ][:MAX_SOURCES]
    if len(taking_part) < 2:
        return {}
    figures = {}
    for index in taking_part:
        part = sources.parts[index]
        votes = [
            v for other in taking_part if other != index for v in _votes(sources, index, other, settings)
        ]
        covariance, variance = _score_moments(sources, index, votes, settings)
        if sources.task == "regression":
            pearson = np.clip(covariance[0] / math.sqrt(variance[0]), -HIGHEST, HIGHEST)
            figures[part.name] = 6 / math.pi * math.asin(pearson / 2)
        else:
            figures[part.name] = float(_binormal_auc(covariance, variance, part.class_shares).mean())
    return figures


def at_a_new_site(figures: list[float], lowest: float) -> Estimate:
    """Their mean, and a prediction interval for one more site. The metric runs from `lowest` to 1."""
    probits = ndtri(((np.array(figures) - lowest) / (1 - lowest)).clip(1 - HIGHEST, HIGHEST))
    freedom = len(figures) - 1 + USUAL_SITES
    variance = (len(figures) * probits.var() + USUAL_SITES * USUAL_SPREAD**2) / freedom
    margin = stdtrit(freedom, 0.975) * math.sqrt(variance * (1 + 1 / len(figures)))
    low, high = lowest + (1 - lowest) * ndtr(probits.mean() + np.array([-margin, margin]))
    return Estimate(float(np.mean(figures)), float(low), float(high))


def _votes(sources: Sources, index: int, other: int, settings: TransferSettings) -> list[Vote]:
    """The columns are matched afresh, for the prior's links were made with the labels. Declared ones hold."""
    links, ours, theirs = sources.links, sources.parts[index], sources.parts[other]
    their_column = {shared: k for k, shared in enumerate(links.columns[other].tolist())}
    declared = {
        j: k
        for j, shared in enumerate(links.columns[index].tolist())
        if (k := their_column.get(shared)) is not None
        and (ours.summary.names[j] in ours.declared or theirs.summary.names[k] in theirs.declared)
    }
    fitted = constants.fitted(settings.without)
    comparison = replace(Comparison.of(ours.summary, theirs, settings, declared), imposed=Imposed(declared))
    posterior = comparison.second_pass(comparison.first_pass(fitted), None, fitted)
    classes = links.classes_of(other, links.class_positions[index])
    votes = comparison.votes(posterior.matrix)
    return [replace(vote, effects=vote.effects[:, classes] * (classes >= 0)) for vote in votes]


def _score_moments(
    sources: Sources, index: int, votes: list[Vote], settings: TransferSettings
) -> tuple[Array, Array]:
    """[outputs]: the score's covariance with the latent target, and its variance."""
    summary = sources.parts[index].summary
    width, outputs = len(summary.columns), summary.columns[0].effects.shape[1]
    voted = np.bincount([vote.column for vote in votes], [vote.probability for vote in votes], width)
    design = Design.of(summary, voted, settings.effects)
    s = design.covariance(np.zeros((0, width)), summary.correlations, 1.0)
    beta = Belief.of(design, s, Tally.of(design, votes, outputs), settings.effects).mean
    own = np.vstack([(b.basis.T * b.summary.shares) @ b.summary.effects for b in design.blocks])
    return (beta * own).sum(axis=0), (beta * (s @ beta)).sum(axis=0).clip(1e-12)


def _binormal_auc(covariance: Array, variance: Array, shares: Array) -> Array:
    """Of each class against the rest, if the score is normal in both."""
    shares = shares.clip(1e-3, 1 - 1e-3)
    gap = covariance * normal_density(ndtri(shares)) / (shares * (1 - shares))
    within = (variance - shares * (1 - shares) * gap**2).clip(1e-12)
    return np.asarray(ndtr(gap / np.sqrt(2 * within)).clip(1 - HIGHEST, HIGHEST))
