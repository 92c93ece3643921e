"""Fitting each expert's expected weight to how well it predicts rows that it has not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from calibration.episodes import Episode
from tabchameleon.records import Array
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.adaptation import Prepared, prepare
from tabchameleon.transfer.alignment import Alignment, align
from tabchameleon.transfer.constants import Constants
from tabchameleon.transfer.experts.blend import Situation
from tabchameleon.transfer.experts.panel import Panel
from tabchameleon.transfer.model import blend_name
from tabchameleon.transfer.rows import balanced_weights
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Target

CORNERS = 8
SMOOTHNESS = 0.0005
"""Draws an expert's weights at the corners together, which fixes those that few episodes are near."""
SHRINKAGE = 0.0003
SAME_SITE_WEIGHT = 8
"""Few real sites are samples of one population, so made-up ones count up to this much more as they are."""
STEPS = 8


@dataclass(frozen=True)
class Trial:
    """Each expert's scores on an episode's test rows."""

    family: str | None
    weight: float
    labelled: Target
    sameness: float
    alone: dict[str, Array]
    transferred: dict[str, Array]
    truth: Target

    @classmethod
    def of(cls, episode: Episode, constants: Constants) -> Self:
        sources, settings, rng = episode.sources, TransferSettings(), np.random.default_rng(0)
        prepared = prepare(episode.request, sources.task, sources)
        site, summary, parts = prepared.site, prepared.summary, sources.parts
        alignment = align(
            site, summary, parts, sources.links, prepared.instructions, settings, constants, rng
        )
        return cls.of_aligned(episode, prepared, alignment, settings)

    @classmethod
    def of_aligned(
        cls, episode: Episode, prepared: Prepared, alignment: Alignment, settings: TransferSettings
    ) -> Self:
        site, summary, rng = prepared.site, prepared.summary, np.random.default_rng(0)
        panel = Panel(site, summary, settings)
        transferred = panel.transferred(alignment, rng)
        values = np.vstack(list(site.schema.encode_in_blocks(RawTable.of(episode.test), warn=False)))
        alone = {
            name: learner.fit().scores(values)
            for name, learner in (panel.alone() if len(site.target) else {}).items()
        }
        helped = {name: learner.fit().scores(values) for name, learner in transferred.learners.items()}
        return cls(
            episode.family,
            episode.weight,
            site.target,
            transferred.sameness,
            alone,
            helped,
            _truth(episode, prepared),
        )


def _truth(episode: Episode, prepared: Prepared) -> Target:
    site = prepared.site
    if isinstance(site.target, ClassTarget):
        return ClassTarget(np.searchsorted(prepared.classes, episode.truth), site.target.outputs)
    if not len(site.target):
        return NumericTarget(NumericTarget(episode.truth).latent()[:, 0])
    return NumericTarget(
        site.transform.scores(episode.truth.clip(site.transform.numbers(np.array(-6.0)) + 1e-9))
    )


def fit(trials: list[Trial], without: str | None) -> dict[str, dict[str, list[float]]]:
    groups: dict[str, list[_Case]] = {}
    for trial in trials:
        if without and trial.family == without:
            continue
        everything = trial.alone | trial.transferred
        # A prior of summaries has no network, so every episode is also tried without.
        summaries = {
            name: scores for name, scores in everything.items() if name not in ("network", "correction")
        }
        cases = [
            _Case(trial, everything, trial.sameness),
            _Case(trial, summaries, 0.0),
            _Case(trial, trial.alone, 0.0),
        ]
        distinct = {blend_name(trial.labelled, case.scores): case for case in cases if case.scores}
        for name, case in distinct.items():
            groups.setdefault(name, []).append(case)
    return {name: _fit_blend(cases) for name, cases in sorted(groups.items())}


@dataclass(frozen=True)
class _Case:
    trial: Trial
    scores: dict[str, Array]
    sameness: float


def _fit_blend(cases: list[_Case]) -> dict[str, list[float]]:
    """Newton steps on the mean test loss, each solved under the bound that no weight is negative."""
    experts = list(dict.fromkeys(name for case in cases for name in case.scores))
    penalty = SMOOTHNESS * np.kron(np.eye(len(experts)), np.eye(CORNERS) - 1 / CORNERS)
    penalty += SHRINKAGE / CORNERS * np.eye(len(penalty))
    theta = np.full(len(penalty), 0.5 / len(experts))
    scores = [
        np.stack([c.scores.get(n, 0 * next(iter(c.scores.values()))) for n in experts], axis=-1)
        for c in cases
    ]
    corners = np.array([Situation.of(case.trial.labelled, case.sameness).corners for case in cases])
    shares = np.array(
        [c.trial.weight * (1 + SAME_SITE_WEIGHT * c.sameness * (not c.trial.family)) for c in cases]
    )
    shares /= shares.sum()
    for _ in range(STEPS):
        weights = corners @ theta.reshape(len(experts), CORNERS).T
        found = [
            _derivatives(s, w, case.trial.truth) for s, w, case in zip(scores, weights, cases, strict=True)
        ]
        gradients, hessians = np.array([g for g, _ in found]), np.array([h for _, h in found])
        gradient = np.einsum("n,ne,nc->ec", shares, gradients, corners).ravel() + penalty @ theta
        hessian = np.einsum(
            "nef,nc,nd->ecfd", hessians * shares[:, None, None], corners, corners, optimize=True
        )
        root = np.linalg.cholesky(hessian.reshape(len(theta), -1) + penalty).T
        theta = nnls(root, root @ theta - np.linalg.solve(root.T, gradient))[0]
    return dict(zip(experts, theta.reshape(len(experts), CORNERS).tolist(), strict=True))


def _derivatives(scores: Array, weights: Array, truth: Target) -> tuple[Array, Array]:
    """Of the loss in the experts' weights: the balanced log loss, or half the log of the squared error."""
    if isinstance(truth, NumericTarget):
        x = scores[:, 0]
        residuals = x @ weights - truth.scores
        return residuals @ x / (residuals @ residuals), x.T @ x / (residuals @ residuals)
    counted = balanced_weights(truth.labels) / len(truth)
    probabilities = softmax(scores @ weights, axis=1)
    typical, flat = np.einsum("nc,nce->ne", probabilities, scores), scores.reshape(-1, len(weights))
    gradient = counted @ (typical - scores[np.arange(len(truth)), truth.labels])
    return gradient, (flat.T * (probabilities * counted[:, None]).ravel()) @ flat - (
        typical.T * counted
    ) @ typical
