"""What the labels add: the posterior of the process, averaged over its regimes."""

from dataclasses import dataclass
from typing import Self

from array_api_compat import array_namespace, is_numpy_array
from scipy.spatial.distance import cdist

from tabchameleon.transfer.gaussian_process.coefficients import TINY, CoefficientPrior
from tabchameleon.transfer.gaussian_process.inputs import LabelledArrays, RowArrays, SiteArrays
from tabchameleon.transfer.parameters import Parameters, Tensor

LIKE_SOURCES, CRISP = (1, 1, 0, 0), (0, 1, 0, 1)
HALF_RELEVANCE_ROWS = 50
"""With this many labels, their say in the kernel's weights is half of what it can be."""


@dataclass(frozen=True)
class Regimes:
    """(9) Four accounts of a site: like its sources and noisy, like them and crisp, and the same unlike them.

    Like and unlike differ only in the coefficients' prior, so that their odds tell of the sources alone.
    All but the last two fields are [regimes].
    """

    log_odds: Tensor  # before the labels
    like: Tensor  # 1 or 0
    mean: Tensor  # a factor of the coefficients' prior mean
    narrow: Tensor  # factors of their two covariances
    wide: Tensor
    kernel: Tensor  # the kernel's variance
    noise: Tensor
    decay: Tensor
    network: Tensor  # the share of the network's expectation that the process takes as given

    @classmethod
    def of(cls, site: SiteArrays, prior: CoefficientPrior, rows: int, p: Parameters) -> Self:
        xp = array_namespace(prior.mean)
        many = 1 - 2 / site.classes if site.classes else 0.0
        factors = xp.exp(
            p.by_task[:, 0] * (not site.classes)
            + p.by_task[:, 1] * many
            + p.by_task[:, 2] * xp.log(prior.strength)
        )
        against_network = xp.exp(-p.network_share[0] - p.network_share[1] * site.closeness)
        network = (site.similarity is not None) / (1 + against_network)
        # A few labels of two classes often separate by chance, which would pass for low noise.
        by_chance = (site.classes == 2) * p.chance_separation * 100 / rows
        like, crisp = xp.asarray(LIKE_SOURCES, dtype=prior.mean.dtype), xp.asarray(CRISP)
        return cls(
            log_odds=(1 - like) * p.unlike_log_odds
            + crisp * (p.crisp_log_odds + xp.log(factors[4]) - by_chance),
            like=like,
            mean=like * p.like_mean * (1 - network),
            narrow=like * factors[0],
            wide=(p.regime_wide[crisp] + (1 - like) * p.unlike_wide) * factors[0],
            kernel=p.regime_kernel[crisp] * factors[1],
            noise=p.regime_noise[crisp] * factors[3],
            decay=p.decay * factors[2],
            network=network,
        )


@dataclass(frozen=True)
class Metric:
    """(8) Each feature's weight in the kernel's linear term, and in its Laplace term."""

    slopes: Tensor
    decays: Tensor

    @classmethod
    def of(cls, site: SiteArrays, features: Tensor, targets: Tensor, regimes: Regimes, p: Parameters) -> Self:
        """It reads the labels, so cross-validation makes it again in each fold."""
        xp, rows = array_namespace(features), features.shape[0]
        centred = targets - xp.mean(targets, axis=0)
        covariances = xp.sum((features.T @ centred) ** 2, axis=1)
        squared_correlations = covariances / (xp.sum(features**2, axis=0) * xp.sum(centred**2) + TINY)
        relevance = (
            p.relevance[0]
            + site.importance
            + p.relevance[1] * rows * squared_correlations / (1 + rows / HALF_RELEVANCE_ROWS)
            + p.relevance[2] * regimes.network * site.unread
        )
        shares = relevance * site.distances + TINY
        weights = relevance / xp.sum(shares)
        # Distances over many features vary little from pair to pair, so they are stretched.
        breadth = xp.sum(shares) ** 2 / xp.sum(shares**2)
        return cls(p.linear * weights, regimes.decay * breadth**p.breadth_power * weights)

    def between(self, rows: Tensor, anchors: Tensor) -> Tensor:
        xp = array_namespace(rows)
        if is_numpy_array(rows):  # the general line below needs [rows, anchors, features] at once
            distances = cdist(*(xp.asarray(u * self.decays, order="C") for u in (rows, anchors)), "cityblock")
        else:
            distances = xp.abs(rows[:, None, :] - anchors[None, :, :]) @ self.decays
        return rows @ (anchors * self.slopes).T + xp.exp(-distances)


@dataclass(frozen=True)
class Posterior:
    coefficients: Tensor  # [D, outputs]
    intercept: Tensor  # [outputs]
    metric: Metric
    anchors: Tensor  # [anchors, F]: the first labelled rows
    dual: Tensor  # [anchors, outputs]: their weights in the kernel
    regimes: Tensor  # the probability of each
    like_sources: Tensor  # the probability that the site is like its sources

    @classmethod
    def of(cls, site: SiteArrays, prior: CoefficientPrior, labelled: LabelledArrays, p: Parameters) -> Self:
        """(10) Least squares in each regime. The regimes are weighed by how well they foresaw the labels."""
        z, u = labelled.rows.additive, labelled.rows.kernel
        xp, (rows, outputs) = array_namespace(z), labelled.target.shape
        regimes = Regimes.of(site, prior, rows, p)
        from_network = regimes.network * labelled.expected
        metric = Metric.of(site, u, labelled.target - from_network, regimes, p)
        narrow, wide = prior.narrow @ z.T, prior.wide @ z.T

        def each(factors: Tensor, matrix: Tensor) -> Tensor:
            return factors[:, None, None] * matrix

        noise = xp.eye(rows, dtype=z.dtype) * target_variance(labelled)
        grams = (
            each(regimes.narrow, z @ narrow)
            + each(regimes.wide, z @ wide)
            + each(regimes.kernel, metric.between(u, u))
            + each(regimes.noise, noise)
            + p.intercept_variance
        )
        residuals = labelled.target - each(regimes.mean, z @ prior.mean) - each(regimes.like, from_network)
        duals = xp.linalg.solve(grams, residuals)
        # The classes' targets add up to nothing, so one of them is no further evidence.
        free = max(outputs - 1, 1)
        misfit = xp.sum(residuals * duals, axis=(1, 2)) * free / outputs
        log_joint = regimes.log_odds - p.temper * (misfit + free * xp.linalg.slogdet(grams)[1]) / 2
        odds = xp.exp(log_joint - xp.max(log_joint))
        weights = odds / xp.sum(odds)

        def mean_dual(factors: Tensor) -> Tensor:
            return xp.sum(each(weights * factors, duals), axis=0)

        return cls(
            coefficients=(weights @ regimes.mean) * prior.mean
            + narrow @ mean_dual(regimes.narrow)
            + wide @ mean_dual(regimes.wide),
            intercept=xp.sum(mean_dual(p.intercept_variance), axis=0),
            metric=metric,
            anchors=u,
            dual=mean_dual(regimes.kernel),
            regimes=weights,
            like_sources=weights @ regimes.like,
        )

    def mean(self, rows: RowArrays) -> Tensor:
        """[rows, outputs]: f."""
        additive = rows.additive @ self.coefficients + self.intercept
        return additive + self.metric.between(rows.kernel, self.anchors) @ self.dual


def target_variance(labelled: LabelledArrays) -> Tensor:
    """The noise is in proportion to it. A rare class raises it."""
    return array_namespace(labelled.target).mean(labelled.target**2) + TINY
