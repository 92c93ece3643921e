"""How well each source is predicted by the others, with none of its labels.

A prior keeps no rows, so this is estimated from its summaries, which also serves sites that never shared any.
The other sources give an additive score, as they would at a new site. The summary then tells that score's
variance, and its covariance with the target.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from tabchameleon.records import Array
from tabchameleon.transfer import constants
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior
from tabchameleon.transfer.gaussian_process.effects import DIRECTION, MatchedSource
from tabchameleon.transfer.gaussian_process.features import Design
from tabchameleon.transfer.gaussian_process.inputs import additive_arrays
from tabchameleon.transfer.matching.comparison import Comparison, Imposed
from tabchameleon.transfer.parameters import Parameters
from tabchameleon.transfer.quality.odd_sources import copies_among
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.statement import Estimate
from tabchameleon.transfer.summary import Summary
from tabchameleon.transfer.targets import normal_density

MAX_SOURCES = 10
"""Only the largest take part, as the work grows with their square."""
USUAL_SPREAD, USUAL_SITES = 0.25, 2
"""The spread between sites, on the probit scale, is drawn towards this as if by this many sites."""
HIGHEST = 0.995
SECOND_RELEASE = {
    "direction": [50, *[0] * (len(DIRECTION) - 1)],
    "slope_factor": 1,
    "variance": [1, 1, 1, 0.03, 0.009, 0.5, 0.5],
    "independent": 0.08 / 0.55,
    "correlated": 0.35 / 0.55,
    "curve_growth": 1,
    "strength_power": 1,
    "effect_floor": 0.01 / 0.55,
    "effect_variance": 0.04 / 0.55,
}
"""The parameters under which the model without labels is that of release 0.2."""


def left_out_figures(
    sources: Sources,
    settings: TransferSettings,
    columns: Collection[int] | None = None,
    second_release: bool = False,
) -> dict[str, float]:
    """By source: the AUC, or Spearman's correlation. None for a prior of one source.

    With `columns`, which are positions among the prior's, each source is predicted from those alone.
    With `second_release` they are predicted as release 0.2 did, whose files do not hold these figures.
    """
    copies = {} if second_release else copies_among(sources)
    taking_part = [
        index
        for index, part in enumerate(sources.parts)
        if index not in copies and (sources.task == "regression" or len(part.classes) > 1)
    ][:MAX_SOURCES]
    if len(taking_part) < 2:
        return {}
    figures = {}
    for index in taking_part:
        part = sources.parts[index]
        others = [
            _matched(sources, index, other, settings, columns) for other in taking_part if other != index
        ]
        covariance, variance = _score_moments(
            part.summary, others, constants.of(settings).model, second_release
        )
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


def _matched(
    sources: Sources, index: int, other: int, settings: TransferSettings, columns: Collection[int] | None
) -> MatchedSource:
    """The columns are matched afresh, for the prior's links were made with the labels. Declared ones hold."""
    links, ours, theirs = sources.links, sources.parts[index], sources.parts[other]
    their_column = {shared: k for k, shared in enumerate(links.columns[other].tolist())}
    declared = {
        j: k
        for j, shared in enumerate(links.columns[index].tolist())
        if (k := their_column.get(shared)) is not None
        and (ours.summary.names[j] in ours.declared or theirs.summary.names[k] in theirs.declared)
    }
    comparison = replace(Comparison.of(ours.summary, theirs, settings, declared), imposed=Imposed(declared))
    probabilities = comparison.posterior(None, constants.of(settings).matcher).matrix
    if columns is not None:
        probabilities = probabilities * np.isin(links.columns[index], list(columns))[:, None]
    classes = links.classes_of(other, links.class_positions[index])
    return MatchedSource(theirs.summary, comparison.effects(probabilities), classes)


def _score_moments(
    summary: Summary, others: list[MatchedSource], p: Parameters, second_release: bool
) -> tuple[Array, Array]:
    """[outputs]: the score's covariance with the latent target, and its variance."""
    width, outputs = len(summary.columns), summary.columns[0].effects.shape[1]
    effects = [effect for other in others for effect in other.effects]
    matched = np.bincount(np.array([e.column for e in effects], int), [e.probability for e in effects], width)
    design = Design.of(summary.columns, matched)
    s = design.covariance(np.zeros((0, width)), summary.correlations)
    p = Parameters.from_json(p.to_json() | SECOND_RELEASE) if second_release else p
    arrays = additive_arrays(design, s, summary, others, outputs)
    beta = CoefficientPrior.of(arrays, p, matched_only=not second_release).mean
    own = np.vstack([basis.covariance_with(basis.summary.effects) for basis in design.bases])
    return (beta * own).sum(axis=0), (beta * (s @ beta)).sum(axis=0).clip(1e-12)


def _binormal_auc(covariance: Array, variance: Array, shares: Array) -> Array:
    """Of each class against the rest, if the score is normal in both."""
    shares = shares.clip(1e-3, 1 - 1e-3)
    gap = covariance * normal_density(ndtri(shares)) / (shares * (1 - shares))
    within = (variance - shares * (1 - shares) * gap**2).clip(1e-12)
    return np.asarray(ndtr(gap / np.sqrt(2 * within)).clip(1 - HIGHEST, HIGHEST))
