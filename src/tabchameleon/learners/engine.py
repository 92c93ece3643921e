"""What an engine does, and the settings and state that the torch and the fused engine share."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from tabchameleon.episodes.bank import Episodes
from tabchameleon.models.architecture import Architecture
from tabchameleon.records import Array
from tabchameleon.settings import Settings

BETA1, BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8


def adam_step_size(rate: float, step: int) -> float:
    """The rate with Adam's bias correction folded in, as TensorFlow has it. Steps count from 1."""
    return rate * math.sqrt(1 - BETA2**step) / (1 - BETA1**step)


class PretrainSettings(Settings):
    epochs: NonNegativeInt = 4000
    """Of reordering training. An epoch is one pass over the shuffled training rows, in blocks of an episode's
    size that have all the features."""
    rate: PositiveFloat = 1e-4
    """Adam's rate in reordering training."""


class MetaSettings(Settings):
    steps: NonNegativeInt = 20_000
    """The steps of Reptile's outer loop."""
    batch: PositiveInt = 16
    """The episodes in each of those steps."""
    rate: float = Field(default=0.01, gt=0, le=1)
    """How far each step moves towards the adapted weights."""
    inner_steps: PositiveInt = 3
    """Adam's steps on an episode's support rows."""
    inner_rate: PositiveFloat = 1e-3
    """Adam's rate on the support rows."""


@dataclass(frozen=True)
class MetaState:
    """Reptile's weights, and an Adam state for each slot of the meta-batch, which is never reset."""

    weights: Array  # [size]; for `predict` also [episodes, size]
    moments: Array  # [2, slots, size]
    updates: int  # Adam steps taken in each slot

    @classmethod
    def start(cls, weights: Array, slots: int) -> Self:
        return cls(weights, np.zeros((2, slots, weights.shape[-1]), np.float32), 0)

    def for_episodes(self, episodes: Episodes) -> tuple[Array, Array]:
        """Copies of the weights [E, size] and moments [2, E, size]: test episode i has slot i mod slots."""
        count = len(episodes.support)
        slots = (episodes.first + np.arange(count)) % self.moments.shape[1]
        return np.broadcast_to(self.weights, (count, self.weights.shape[-1])).copy(), self.moments[:, slots]


@dataclass(frozen=True)
class MetaBatches:
    """The support sets of S meta-steps."""

    rows: Array  # [S, batch, N]
    columns: Array  # [S, batch, widest]; a step uses the first `widths[step]`
    widths: Array  # [S]


@dataclass(frozen=True)
class Blocks:
    """S steps of reordering training, on tables whose rows are stacked. A block is N rows of one table."""

    rows: Array  # [S, N]
    tables: Array  # [S], which table each block is from
    positions: Array  # [tables, widest], where each column belongs among the K features
    widths: Array  # [tables]; a table has the first `widths[table]` columns

    @classmethod
    def of_one_table(cls, order: Array, rows: int, features: int) -> Self:
        """The whole blocks of `rows` in `order`, from a table that has all K features in their places."""
        steps = len(order) // rows
        return cls(
            order[: steps * rows].reshape(steps, rows),
            np.zeros(steps, np.int32),
            np.arange(features, dtype=np.int32)[None],
            np.array([features], np.int32),
        )


class Engine(Protocol):
    """`values` are float32 [rows, K] and `labels` [rows]. No method changes its arguments."""

    def train_aligner(
        self,
        net: Architecture,
        weights: Array,
        values: Array,
        settings: PretrainSettings,
        rng: np.random.Generator,
    ) -> Array:
        """Reordering training: the aligner's weights, before and after."""

    def train_aligner_across(
        self, net: Architecture, weights: Array, values: Array, blocks: Blocks, rate: float
    ) -> Array:
        """The same on several tables, whose `values` are [rows, widest]. Each block is one Adam step."""

    def sample(
        self, labels: Array, features: int, shots: int, batch: int, steps: int, rng: np.random.Generator
    ) -> MetaBatches: ...

    def meta_train(
        self,
        net: Architecture,
        state: MetaState,
        values: Array,
        labels: Array,
        batches: MetaBatches,
        settings: MetaSettings,
    ) -> MetaState:
        """One Reptile step for each of the batches."""

    def predict(
        self, net: Architecture, state: MetaState, episodes: Episodes, steps: int, rate: float
    ) -> Array:
        """Logits [E, N, C] of the query rows, after `steps` on the support rows."""
