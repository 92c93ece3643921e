"""Regression episodes: noisy points of a sin(b x - c), whose target model is the function itself."""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.streams import stream

REACH = 5.0
"""Inputs lie between minus and plus this."""
LOWEST, HIGHEST = (0.1, 0.5, 0.5), (5.0, 2.0, 2 * np.pi)
"""a, b and c are uniform between these."""


@dataclass(frozen=True)
class Sinusoids:
    """E episodes of N points each: the support, then the query."""

    coefficients: Array  # [E, 3]: a, b, c
    inputs: Array  # float32 [E, N]
    noise: Array  # float32 [E, N]

    def at(self, inputs: Array) -> Array:
        """float32 [E, M]: each episode's function at `inputs` [M] or [E, M]."""
        a, b, c = self.coefficients.T[:, :, None]
        return np.asarray(a * np.sin(b * inputs - c), np.float32)

    @property
    def targets(self) -> Array:
        return self.at(self.inputs)

    @property
    def values(self) -> Array:
        return np.asarray(self.targets + self.noise)

    def hardness(self, metric: str) -> Array:
        a, b, _ = self.coefficients.T
        return np.asarray({"a": a, "-b": -b, "a/b": a / b, "a-b": a - b}[metric])


def draw_sinusoids(seed: int, split: str, episodes: int, points: int, noise: float) -> Sinusoids:
    """A smaller draw is the start of a larger one."""
    functions, inputs, errors = (stream(seed, "sinusoid", split, part) for part in ("abc", "x", "noise"))
    return Sinusoids(
        functions.uniform(LOWEST, HIGHEST, (episodes, 3)),
        inputs.uniform(-REACH, REACH, (episodes, points)).astype(np.float32),
        errors.normal(0, noise, (episodes, points)).astype(np.float32),
    )
