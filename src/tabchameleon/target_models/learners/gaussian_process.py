"""A target model that is fitted to one task's labels, and so knows nothing of the true function."""

from collections.abc import Callable

import numpy as np
from pydantic import PositiveFloat

from tabchameleon.records import Array
from tabchameleon.settings import Settings


class GaussianProcess(Settings):
    """Its kernel is `variance` times exp(-d² / (2 `length`²)), for the distance d between two inputs."""

    variance: PositiveFloat = 4.0
    """Of the Gaussian process's kernel."""
    length: PositiveFloat = 1.2
    """The kernel's length scale."""
    noise_variance: PositiveFloat = 0.25
    """Of the labels about the function."""

    def _kernel(self, first: Array, second: Array) -> Array:
        distances = np.subtract.outer(first, second, dtype=np.float64)
        return np.asarray(self.variance * np.exp(-np.square(distances / self.length) / 2))

    def fit(self, inputs: Array, values: Array) -> Callable[[Array], Array]:
        """The posterior mean, float32 [Q] from [Q], given `values` [N] at `inputs` [N]."""
        covariance = self._kernel(inputs, inputs) + self.noise_variance * np.eye(len(inputs))
        weights = np.linalg.solve(covariance, values)
        return lambda at: (self._kernel(at, inputs) @ weights).astype(np.float32)
