"""Classes that are Gaussians in the plane, and their Bayes classifier."""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.streams import stream

CLASSES = {"train": 64, "val": 16, "test": 20}
REACH = 10.0
"""Each coordinate of a mean lies between minus and plus this."""


@dataclass(frozen=True)
class Gaussians:
    """A point's likelihood is exp(-d² / 2), for its Mahalanobis distance d: 1 at the mean, 0 far away."""

    means: Array  # [classes, 2]
    factors: Array  # [classes, 2, 2]; the covariance is the factor's transpose times the factor

    def sample(self, points: int, threshold: float, rng: np.random.Generator) -> Array:
        """[classes, points, 2], of likelihood below `threshold`. At 1 that is an ordinary sample."""
        # In the plane a Gaussian's likelihood is uniform on (0, 1], so nothing needs to be rejected.
        likelihood = threshold * (1 - rng.random((len(self.means), points, 1)))
        angle = rng.uniform(0, 2 * np.pi, (len(self.means), points))
        standard = np.sqrt(-2 * np.log(likelihood)) * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
        return np.asarray(self.means[:, None] + standard @ self.factors)

    def log_densities(self, points: Array, threshold: float) -> Array:
        """[points, classes], up to a constant, of the distributions that `sample` draws from."""
        standard = (points - self.means[:, None]) @ np.linalg.inv(self.factors)
        log_likelihood = -np.square(standard).sum(axis=-1) / 2
        density = log_likelihood - np.log(np.abs(np.linalg.det(self.factors)))[:, None]
        return np.where(log_likelihood <= np.log(threshold) + 1e-6, density, -np.inf).T


def draw_gaussians(seed: int, split: str) -> Gaussians:
    rng, count = stream(seed, "gaussian", split), CLASSES[split]
    return Gaussians(rng.uniform(-REACH, REACH, (count, 2)), rng.uniform(-2, 2, (count, 2, 2)))


def draw_points(seed: int, split: str, points: int, threshold: float = 1.0) -> Array:
    """[classes, points, 2]. Each likelihood threshold has fresh points of the same classes."""
    rng = stream(seed, "gaussian points", split, str(threshold))
    return draw_gaussians(seed, split).sample(points, threshold, rng)
