"""The effects expert: a Bayesian additive model whose prior comes from the sources' votes.

It carries over how each column bears on the target within its own site, which no change of unit or
prevalence alters. The numbers in the comments are those of the equations in docs/method.md.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

from tabchameleon.records import Array
from tabchameleon.stored.operators.additive import Additive, Curve
from tabchameleon.transfer.features import Design, Kind
from tabchameleon.transfer.matching.votes import Vote
from tabchameleon.transfer.settings import EffectSettings
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Target

HALF_WEIGHT_ROWS = 50
"""A source's vote counts half if it rests on this many rows."""
MAX_ROWS = 20_000
NOISES = np.geomspace(0.05, 1.0, 8)
"""Variances of a standardised numeric target that the features leave, among which the rows choose."""
NEWTON_STEPS = 30


@dataclass(frozen=True)
class Tally:
    """The votes, feature by feature."""

    effects: Array  # [D, outputs]: r, their weighted mean
    weights: Array  # [D]: W
    strength: float | None = None  # the mean of the votes'

    @classmethod
    def of(cls, design: Design, votes: list[Vote], outputs: int) -> Self:
        effects, weights = np.zeros((design.size, outputs)), np.zeros(design.size)
        place = {block.column: (block, span) for block, span in zip(design.blocks, design.spans, strict=True)}
        for vote in votes:
            if vote.column in place:
                block, span = place[vote.column]
                weight = vote.probability * vote.paired * vote.rows / (vote.rows + HALF_WEIGHT_ROWS)
                effects[span] += weight * (block.basis.T * block.summary.shares) @ vote.effects
                weights[span] += weight * (block.kinds != Kind.GAP)  # why values are missing is a site's own
        strength = (
            np.average([v.strength for v in votes], weights=[v.probability for v in votes]) if votes else None
        )
        return cls(effects / weights[:, None].clip(1e-12), weights, strength)


@dataclass(frozen=True)
class Belief:
    """A Gaussian over the coefficients of the latent target on the features."""

    mean: Array  # [D, outputs]
    covariance: Array  # [D, D], the same for each output

    @classmethod
    def of(cls, design: Design, s: Array, tally: Tally, settings: EffectSettings) -> Self:
        """`s` is the features' covariance S."""
        shares = np.concatenate([block.shares for block in design.blocks])
        curved = np.concatenate([block.kinds for block in design.blocks]) == Kind.CURVE
        voted = np.flatnonzero((tally.weights > 0) & (s.diagonal() > 0))
        # Where the question is hard, effects are small, and so are their differences between sites.
        scale = 1.0
        if tally.strength is not None:
            scale = float(np.clip(tally.strength, *settings.strengths)) / settings.usual_strength
        noise = (
            scale
            * (settings.vote_floor + settings.vote_variance / tally.weights[voted])
            * s.diagonal()[voted]
        )

        # (4) K, with more room for the curves whose votes stand out.
        root = np.sqrt(shares)
        independent, correlated = np.diag(shares), root[:, None] * s * root
        k = settings.independent * independent / max(float(s.diagonal() @ shares), 1e-9)
        k += settings.correlated * correlated / max(float((s * correlated).sum()), 1e-9)
        k *= scale
        if not len(voted):
            return cls(np.zeros(tally.effects.shape), (1 + settings.widening) * k)
        excess = ((tally.effects[voted] ** 2).mean(axis=1) - noise).clip(0) / s.diagonal()[voted] ** 2
        redundancy = (s[voted] ** 2 / np.outer(s.diagonal()[voted], s.diagonal().clip(1e-9))).sum(axis=1)
        k[voted, voted] += settings.adaptive * curved[voted] * excess / redundancy

        # (5) Condition on r = S beta + noise.
        sk = s[voted] @ k
        factor = cho_factor(sk @ s[:, voted] + np.diag(noise))
        mean = sk.T @ cho_solve(factor, tally.effects[voted])
        # (6) Widen: sites differ in each effect, and in the strength of all together.
        covariance = (1 + settings.widening) * k - sk.T @ cho_solve(factor, sk)
        return cls(mean, covariance + settings.strength_variance * mean @ mean.T / mean.shape[1])


class EffectsLearner:
    """(7) The labels update the belief. Coefficients are mean + basis @ u, where u is standard normal."""

    def __init__(
        self, design: Design, belief: Belief, values: Array, target: Target, settings: EffectSettings
    ) -> None:
        self.design, self.mean, self.target, self.settings = design, belief.mean, target, settings
        self._values = values
        self._root = np.linalg.cholesky(belief.covariance + 1e-9 * np.eye(design.size))
        if len(values) < design.size:  # the labels inform only the directions in which their rows lie
            self._root = self._root @ np.linalg.qr((design.matrix(values) @ self._root).T)[0]
        self._all = np.arange(min(len(values), MAX_ROWS))
        self._inputs, self._offsets = self._rows(self._all)
        self._noise = self._likeliest_noise() if isinstance(target, NumericTarget) and len(target) else 1.0

    def validate(self, train: Array, test: Array) -> Array:
        u, constant = self._update(train)
        inputs, offsets = (
            self._rows(test) if test.max() >= MAX_ROWS else (self._inputs[test], self._offsets[test])
        )
        return np.asarray(self._scale * (offsets + inputs @ u) + constant)

    def fit(self) -> Additive:
        coefficients, intercept = self.mean, np.zeros(self.target.outputs)
        if len(self.target):
            u, constant = self._update(self._all)
            coefficients = self.mean + self._root @ u[:-1]
            intercept = self._scale * self._intercept_spread * u[-1] + constant
        curves = [
            Curve(
                b.column,
                bool(b.summary.column.levels),
                b.summary.values,
                self._scale * b.basis @ coefficients[span],
                self._scale * b.missing @ coefficients[span],
            )
            for b, span in zip(self.design.blocks, self.design.spans, strict=True)
        ]
        return Additive(curves, intercept)

    @property
    def _scale(self) -> float:
        """From the latent target to scores. Two classes share the logit between them."""
        if isinstance(self.target, NumericTarget):
            return 1.0
        return self.settings.logit_scale / (2 if self.target.outputs == 2 else 1)

    @property
    def _intercept_spread(self) -> float:
        return float(np.sqrt(self.settings.intercept_variance) / self.settings.logit_scale)

    def _rows(self, rows: Array) -> tuple[Array, Array]:
        z = self.design.matrix(self._values[rows])
        return np.column_stack([z @ self._root, np.full(len(z), self._intercept_spread)]), z @ self.mean

    def _update(self, rows: Array) -> tuple[Array, Array | float]:
        """The likeliest u [directions + 1, outputs], and what makes the logits those of equal classes."""
        x, offsets = self._rows(rows) if rows.max() >= MAX_ROWS else (self._inputs[rows], self._offsets[rows])
        target = self.target.take(rows)
        if isinstance(target, NumericTarget):
            return _ridge(x, target.scores[:, None] - offsets, self._noise), 0.0
        if target.outputs > 2:  # least squares, as in discriminant analysis: one solve serves all classes
            latent = target.latent() * (target.counts > 0)
            return _ridge(x, latent - offsets, max(float(latent.var(axis=0).mean()) - 0.5, 0.5)), 0.0
        scale = self.settings.logit_scale
        u = _logistic(scale * x, scale * offsets[:, 1], target.labels)
        return np.column_stack([-u, u]), np.array([0.5, -0.5]) * _log_odds(target)

    def _likeliest_noise(self) -> float:
        assert isinstance(self.target, NumericTarget)
        residuals = self.target.scores[self._all] - self._offsets[:, 0]
        spectrum, axes = np.linalg.eigh(self._inputs.T @ self._inputs)
        along, totals = (residuals @ self._inputs @ axes) ** 2, spectrum + NOISES[:, None]
        misfit = (residuals @ residuals - (along / totals).sum(axis=1)) / NOISES
        log_determinant = np.log(totals).sum(axis=1) + (len(residuals) - len(spectrum)) * np.log(NOISES)
        return float(NOISES[np.argmin(misfit + log_determinant)])


def _log_odds(target: ClassTarget) -> float:
    return float(logit((target.counts[1] + 0.5) / (len(target) + 1)))


def _ridge(x: Array, y: Array, noise: float) -> Array:
    return np.linalg.solve(x.T @ x + noise * np.eye(x.shape[1]), x.T @ y)


def _logistic(x: Array, offsets: Array, labels: Array) -> Array:
    """The mode under a standard normal prior, by Newton steps. They are damped, or they can diverge."""
    u, identity = np.zeros(x.shape[1]), np.eye(x.shape[1])
    for _ in range(NEWTON_STEPS):
        p = expit(offsets + x @ u)
        step = np.linalg.solve((x.T * (p * (1 - p))) @ x + identity, (labels - p) @ x - u)
        largest = float(np.abs(x @ step).max())
        u += step / max(1, largest / 2)  # no logit moves by more than 2
        if largest < 0.02:
            break
    return u
