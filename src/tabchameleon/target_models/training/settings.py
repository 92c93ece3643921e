"""The settings that decide one run: how it is supervised, and how it is trained."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tabchameleon.records import Array
from tabchameleon.settings import Settings
from tabchameleon.target_models.episodes.sinusoids import Sinusoids, draw_sinusoids
from tabchameleon.target_models.learners.gaussian_process import GaussianProcess

Share = Annotated[float, Field(ge=0, le=1)]
Rows = Literal["support", "query"]
Learner = Literal["maml", "maml_first_order", "protonet", "feat"]


class Supervision(Settings):
    """Which training episodes are matched to a target model, and how. The default is S/Q."""

    targets: int = 0
    """How many episodes have a target model."""
    hardness: str = "random"
    weight: float = 0.0
    match_on: Rows = "query"

    @classmethod
    def of(cls, share: float, episodes: int, hardness: str, weight: float, match_on: Rows) -> Self:
        """Settings that give the same computation give equal objects, and so one unit."""
        targets = round(share * episodes)
        if targets == 0 or (weight == 0 and match_on == "query"):
            return cls()
        order = "random" if targets == episodes else hardness
        return cls(targets=targets, hardness=order, weight=weight, match_on=match_on)


class ScarceSupervision(Settings):
    """What a solver is scored on when a few tasks are met again and again. The default is S/Q."""

    tasks: int
    query: int
    """Labelled rows of a task, besides its support."""
    scored_on: Rows | Literal["resplit", "fresh"] = "query"
    """`resplit` divides a task's rows into support and query anew in each step."""
    teacher: GaussianProcess | None = None
    """Fitted to all of a task's labels. Its predictions take the place of the scored rows' labels."""
    fresh: int = 0
    """How many unlabelled rows are drawn in each step. Only a teacher can score them."""


class InnerLoop(Settings):
    """MAML's adaptation to a support set."""

    steps: PositiveInt = 5
    """MAML's inner steps. On sinusoids, 1, 5 and 10 steps at 0.003 to 0.03 were tried; ten were 1% better and
    slower. The reduced image study tried 1 and 2 steps at 0.01 to 0.5. Elsewhere it is not tuned."""
    rate: PositiveFloat = 0.01
    """MAML's inner rate."""


class Sgd(Settings):
    rate: PositiveFloat
    """SGD's rate."""
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """Nesterov's momentum."""
    weight_decay: NonNegativeFloat = 5e-4
    """SGD's weight decay."""
    max_gradient_norm: PositiveFloat | None = 10.0
    """Caps the gradient. Without a cap, MAML and ProtoNet did no better than zero on sinusoids."""


class Budget(Settings):
    """Meta-training: one episode a step, keeping the weights that did best on the validation episodes."""

    episodes: PositiveInt = 10_000
    """Training episodes, one in each step."""
    validate_every: PositiveInt = 500
    """The steps between checkpoints. The best checkpoint is tested."""
    validation_episodes: PositiveInt = 500
    """One fixed set serves all checkpoints."""
    test_episodes: int = Field(default=10_000, ge=2)
    """The episodes that are scored."""

    @abstractmethod
    def rate_at(self, step: int) -> float: ...

    @property
    def scored_episodes(self) -> int:
        """Validation and test episodes in one run."""
        return self.test_episodes + self.validation_episodes * -(-self.episodes // self.validate_every)


class Schedule(Budget, Sgd):
    """SGD at a rate that falls in steps, as in the supplement."""

    decay: float = Field(default=0.2, gt=0, le=1)
    """The factor by which the rate falls. As in the authors' program, "decreases by 0.8" is 0.2."""
    decay_after: tuple[Share, ...] = (0.4, 0.6, 0.8)
    """The rate is multiplied by `decay` after each of these shares of the episodes."""

    def rate_at(self, step: int) -> float:
        return self.rate * self.decay ** sum(
            step >= round(share * self.episodes) for share in self.decay_after
        )


class FallingRate(Budget):
    """Adam at a rate that falls linearly to zero."""

    rate: PositiveFloat
    max_gradient_norm: PositiveFloat | None

    def rate_at(self, step: int) -> float:
        return self.rate * (1 - step / self.episodes)


class Fitting(Sgd):
    """Ordinary training with cross-entropy: pretraining, or the fine-tuning of a target model."""

    epochs: PositiveInt
    """Passes over the training classes."""
    batch: int = Field(default=64, ge=2)
    """The rows in each step."""


class Metric(Settings):
    """How an embedding is compared with a prototype."""

    similarity: Literal["dot", "euclidean"]
    """`dot` or `euclidean`: how an embedding is compared with a prototype. Give both keys."""
    temperature: PositiveFloat
    """Divides the similarity."""


class ClassTraining(Schedule):
    rate: PositiveFloat = 0.001
    new_rate: PositiveFloat = 0.01
    """The rate of the layers that were not pretrained."""


class Points(Settings):
    support: PositiveInt = 10
    """An episode's support points."""
    query: PositiveInt = 30
    """An episode's query points."""
    noise: NonNegativeFloat = 0.5
    """The standard deviation of the labels about the function."""

    def draw(self, seed: int, split: str, episodes: int) -> Sinusoids:
        return draw_sinusoids(seed, split, episodes, self.support + self.query, self.noise)

    def errors(self, predicted: Array, episodes: Sinusoids) -> dict[str, float]:
        """The mean squared error on the query points: from their labels, and from the true function."""
        return {
            name: float(np.square(predicted - truth[:, self.support :], dtype=np.float64).mean())
            for name, truth in (("mse", episodes.values), ("mse_noise_free", episodes.targets))
        }

    def test(
        self, predict: Callable[[Array, Array, Array], Array], seed: int, count: int
    ) -> dict[str, float]:
        """The `errors` on `count` test episodes. `predict` takes one's support, its values and its query."""
        episodes = self.draw(seed, "test", count)
        support, query = np.split(episodes.inputs, [self.support], axis=1)
        predicted = map(predict, support, episodes.values[:, : self.support], query)
        return self.errors(np.stack(list(predicted)), episodes)
