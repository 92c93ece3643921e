"""The posterior from more labelled rows than a kernel can hold, in time proportional to their number."""

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior
from tabchameleon.transfer.gaussian_process.inputs import LabelledArrays, SiteArrays
from tabchameleon.transfer.gaussian_process.update import Metric, Posterior, Regimes, target_variance
from tabchameleon.transfer.parameters import Parameters

BLOCK = 4096
JITTER = 1e-4


def approximate_posterior(
    site: SiteArrays, prior: CoefficientPrior, labelled: LabelledArrays, anchors: Array, p: Parameters
) -> Posterior:
    """The first rows weigh the regimes. All rows then update their mean, through the kernel at `anchors`.

    That is Nystroem's approximation, which makes the process a ridge regression.
    """
    exact = Posterior.of(site, prior, labelled.take(np.arange(len(anchors))), p)
    regimes, weights = Regimes.of(site, prior, len(anchors), p), exact.regimes
    z, u = labelled.rows.additive, labelled.rows.kernel
    target = labelled.target - exact.like_sources * regimes.network * labelled.expected
    metric, mean = Metric.of(site, u, target, regimes, p), (weights @ regimes.mean) * prior.mean
    covariance = (weights @ regimes.narrow) * prior.narrow + (weights @ regimes.wide) * prior.wide
    spectrum, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(spectrum.clip(0))

    width = len(root)
    precision = np.eye(width + 1 + len(anchors))
    precision[width, width] = 1 / p.intercept_variance
    between_anchors = metric.between(u[anchors], u[anchors]) + JITTER * np.eye(len(anchors))
    precision[width + 1 :, width + 1 :] = between_anchors / (weights @ regimes.kernel)
    moments = np.zeros((len(precision), target.shape[1]))
    spread = np.sqrt((weights @ regimes.noise) * target_variance(labelled))
    for start in range(0, len(z), BLOCK):
        rows = slice(start, start + BLOCK)
        kernel = metric.between(u[rows], u[anchors])
        features = np.column_stack([z[rows] @ root, np.ones(len(kernel)), kernel]) / spread
        precision += features.T @ features
        moments += features.T @ ((target[rows] - z[rows] @ mean) / spread)
    solution = np.linalg.solve(precision, moments)
    coefficients = mean + root @ solution[:width]
    return Posterior(
        coefficients, solution[width], metric, u[anchors], solution[width + 1 :], weights, exact.like_sources
    )
