"""How much to trust each expert: weights that start from fitted expectations and follow the held-out rows."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tabchameleon.records import Array
from tabchameleon.transfer.rows import balanced_weights
from tabchameleon.transfer.settings import BlendSettings
from tabchameleon.transfer.targets import ClassTarget, Target

HALF_SIZE = 20
"""Labelled rows a class at which `Situation.size` is a half."""
Scores = Mapping[str, Array]
"""Of each expert, by its name."""


@dataclass(frozen=True)
class Situation:
    """Three shares on which the expected weights depend. Constants are fitted at their eight corners."""

    sameness: float  # see `SourceMatch.sameness`
    size: float
    many_classes: float

    @classmethod
    def of(cls, target: Target, sameness: float) -> Self:
        classes = max(target.outputs, 2)
        return cls(sameness, len(target) / (len(target) + HALF_SIZE * classes), 1 - 2 / classes)

    @property
    def corners(self) -> Array:
        """[8]: the weights of trilinear interpolation."""
        sides = [(1 - share, share) for share in (self.sameness, self.size, self.many_classes)]
        return np.array([a * b * c for a, b, c in itertools.product(*sides)])

    def expected(self, constants: Mapping[str, list[float]], experts: Collection[str]) -> dict[str, float]:
        corners = self.corners
        return {name: float(corners @ constants[name]) for name in constants if name in experts}


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    fit: float  # the log posterior density of the weights, less a constant

    @classmethod
    def most_probable(
        cls, held_out: Scores, target: Target, expected: dict[str, float], settings: BlendSettings
    ) -> Self:
        """Non-negative weights under a normal prior around the `expected` ones."""
        scores, mean = (
            np.stack([held_out[name] for name in expected], axis=-1),
            np.array([*expected.values()]),
        )
        spread = settings.spread + settings.relative_spread * mean
        if not isinstance(target, ClassTarget):
            spread = spread / 2  # these weights sum to about 1, and logits' to about 2
        likelihood = log_likelihood(scores, target)

        def objective(weights: Array) -> tuple[float, Array]:
            value, gradient = likelihood(weights)
            deviations = (weights - mean) / spread
            return float(deviations @ deviations / 2 - value), deviations / spread - gradient

        bounds, options = [(0, None)] * len(mean), {"ftol": 1e-5}
        found = minimize(objective, mean, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return cls(dict(zip(expected, found.x.tolist(), strict=True)), -float(found.fun))

    def scores(self, experts: Scores) -> Array:
        return np.asarray(sum(weight * experts[name] for name, weight in self.weights.items()))

    def mixed(self, other: "Blend", share: float) -> "Blend":
        """`share` of this one, and the rest of the other."""
        names = self.weights | other.weights
        weights = {n: share * self.weights.get(n, 0) + (1 - share) * other.weights.get(n, 0) for n in names}
        return Blend(weights, self.fit)


def belief_in_prior(together: Blend, alone: Blend, settings: BlendSettings) -> float:
    """The probability that the prior is of use at this site."""
    return float(expit(settings.prior_odds + settings.temper * (together.fit - alone.fit)))


def log_likelihood(scores: Array, target: Target) -> Callable[[Array], tuple[float, Array]]:
    """Of weights for the scores [rows, outputs, experts], with its gradient."""
    flat, rows = scores.reshape(-1, scores.shape[-1]), len(target)
    if not isinstance(target, ClassTarget):

        def gaussian(weights: Array) -> tuple[float, Array]:
            residuals = target.scores - flat @ weights
            variance = (residuals @ residuals + 0.1) / rows  # at its likeliest, and never 0
            return -rows / 2 * float(np.log(variance)), residuals @ flat / variance

        return gaussian

    counted = balanced_weights(target.labels)
    counted /= np.mean(counted**2)  # a rare class's rows weigh more, but are no more evidence
    observed = counted @ scores[np.arange(rows), target.labels]

    def categorical(weights: Array) -> tuple[float, Array]:
        logits = (flat @ weights).reshape(rows, -1)
        top = logits.max(axis=1, keepdims=True)
        odds = np.exp(logits - top)
        totals = odds.sum(axis=1, keepdims=True)
        value = observed @ weights - counted @ (np.log(totals) + top)[:, 0]
        return float(value), observed - (odds * (counted[:, None] / totals)).ravel() @ flat

    return categorical
