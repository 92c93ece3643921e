"""The prior of the additive part's coefficients, from the sources' effects. It needs no labels."""

from dataclasses import dataclass
from typing import Self

from array_api_compat import array_namespace

from tabchameleon.transfer.gaussian_process.effects import CarriedEffects
from tabchameleon.transfer.gaussian_process.features import FeatureKind
from tabchameleon.transfer.gaussian_process.inputs import AdditiveArrays
from tabchameleon.transfer.parameters import Parameters, Tensor

TINY = 1e-9


@dataclass(frozen=True)
class PooledEffects:
    """(4) The carried effects' weighted means, feature by feature."""

    marginal: Tensor  # [D, outputs]: r
    weights: Tensor  # [D]: W

    @classmethod
    def of(cls, carried: CarriedEffects, p: Parameters) -> Self:
        xp = array_namespace(carried.marginal)

        def by_feature(entries: Tensor) -> Tensor:
            totals = xp.cumulative_sum(entries, axis=0, include_initial=True)[carried.ends]
            return totals[1:] - totals[:-1]

        weights = carried.weights[carried.matches]
        # The more the evidence on a direction conflicts, the nearer to 0 the effect is taken to be.
        signed = (weights * expected_signs(carried, p)[carried.matches])[:, None]
        total = xp.abs(by_feature(weights))
        return cls(by_feature(signed * carried.marginal) / (total[:, None] + TINY), total)


def expected_signs(carried: CarriedEffects, p: Parameters) -> Tensor:
    """[matches], from 1 if the two columns surely run as their conversion says, to -1 if against it."""
    xp = array_namespace(carried.direction)
    known = carried.known_direction
    return known + (1 - known) * xp.tanh(carried.direction @ p.direction / 2)


@dataclass(frozen=True)
class CoefficientPrior:
    mean: Tensor  # [D, outputs]: mu
    narrow: Tensor  # [D, D]: C, their covariance if the site is like its sources. It is that of each output
    wide: Tensor  # [D, D]: K, their covariance before the sources' effects
    strength: Tensor  # c

    @classmethod
    def of(cls, site: AdditiveArrays, p: Parameters, matched_only: bool = False) -> Self:
        """With `matched_only`, a feature to which nothing is carried has a coefficient of 0."""
        return cls.of_pooled(site, PooledEffects.of(site.carried, p), p, matched_only)

    @classmethod
    def of_pooled(
        cls, site: AdditiveArrays, pooled: PooledEffects, p: Parameters, matched_only: bool = False
    ) -> Self:
        s, weights = site.covariance, pooled.weights
        xp = array_namespace(s)
        diagonal, identity = xp.linalg.diagonal(s) + TINY, xp.eye(s.shape[0], dtype=s.dtype)
        # Where the question is hard, effects are small, and so are their differences between sites.
        strength = (site.strength or p.usual_strength) ** p.strength_power

        # (5) K: columns act each on its own, and along the directions in which they vary together.
        variance = p.variance[site.kinds]
        if matched_only:
            variance = xp.where(weights > 0, variance, TINY**2)
        root = xp.sqrt(variance)
        correlated = root[:, None] * s * root
        wide = strength * (
            p.independent * identity * variance / xp.sum(diagonal * variance)
            + p.correlated * correlated / (xp.sum(s * correlated) + TINY**2)
        )
        if site.strength is None:
            return cls(pooled.marginal, wide, wide, strength)

        sloped = (site.kinds == FeatureKind.SLOPE) | (site.kinds == FeatureKind.FLAG)
        marginal = xp.where(sloped[:, None], p.slope_factor * pooled.marginal, pooled.marginal)
        # A curve gains variance as far as its carried effect stands out from the noise.
        noise = strength * (p.effect_floor + p.effect_variance / (weights + TINY)) * diagonal
        excess = xp.clip(xp.mean(marginal**2, axis=1) - noise, min=0) / diagonal**2
        redundancy = xp.sum(s**2 / diagonal, axis=1) / diagonal + TINY
        curved = (site.kinds == FeatureKind.FIRST_CURVE) | (site.kinds == FeatureKind.LATER_CURVE)
        wide = wide + identity * xp.where(curved, p.curve_growth * excess / redundancy, 0.0)

        # (6) Condition on r = S beta + noise.
        sk = s @ wide
        gain = xp.linalg.solve(sk @ s + identity * noise, sk).T
        mean = gain @ marginal
        if matched_only:
            mean = xp.where(weights[:, None] > 0, mean, 0.0)
        # Sites also differ in the strength of all effects together.
        together = p.strength_variance * mean @ mean.T / mean.shape[1]
        return cls(mean, wide - gain @ sk + together, wide, strength)
