"""The units of work of the sinusoid study."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.units import Load, Unit
from tabchameleon.target_models.learners.controls import SinusoidPosterior, nearest_value
from tabchameleon.target_models.training.settings import (
    Budget,
    InnerLoop,
    Learner,
    Points,
    Schedule,
    Supervision,
)

if TYPE_CHECKING:  # it imports torch, which reading a profile does not
    from tabchameleon.target_models.learners.regression import Regressor

Engine = Literal["fused", "torch"]


@dataclass(frozen=True)
class SinusoidLearner(Unit):
    """Meta-trains and tests one learner. Its network is too small to gain from a GPU."""

    seed: int
    points: Points
    learner: Learner
    inner: InnerLoop | None
    engine: Engine

    def regressor(self) -> Regressor:
        from tabchameleon.target_models.learners.regression import FusedRegressor, Regressor

        steps, rate = (self.inner.steps, self.inner.rate) if self.inner else (0, 0.0)
        kind = FusedRegressor if self.engine == "fused" else Regressor
        return kind(steps, rate, self.learner == "maml")

    def with_engine(self, record: Record) -> Record:
        return Record(record.meta | {"engine": self.engine, "device": "cpu"}, record.arrays)

    def seconds(self, budget: Budget) -> float:
        passes = 1 + (self.inner.steps if self.inner else 0)
        step, score = (2e-4, 6e-5) if self.engine == "fused" else (7e-4, 9e-5)
        return passes * (step * budget.episodes + score * budget.scored_episodes)


@dataclass(frozen=True)
class SinusoidRun(SinusoidLearner):
    """With a new task in every step, whose target model is its true function."""

    kind = "sinusoid_run"
    supervision: Supervision
    training: Schedule

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.training.sinusoid_runs import train_and_test

        given = self.points, self.supervision, self.training, self.seed
        return self.with_engine(train_and_test(self.regressor(), *given, advance))

    @property
    def cost(self) -> float:
        return self.seconds(self.training)


@dataclass(frozen=True)
class PredictZero(Unit):
    """The control that learns nothing."""

    kind = "sinusoid_zero"
    seed: int
    points: Points
    episodes: int

    def compute(self, load: Load, advance: Advance) -> Record:
        test = self.points.draw(self.seed, "test", self.episodes)
        return Record({"metrics": self.points.errors(np.zeros(1), test)})


@dataclass(frozen=True)
class SinusoidControl(Unit):
    """A control that reads a test episode's support, and is not meta-trained."""

    kind = "sinusoid_control"
    seed: int
    points: Points
    episodes: int
    control: Literal["bayes", "nearest"]

    def compute(self, load: Load, advance: Advance) -> Record:
        predict = SinusoidPosterior(self.points.noise).mean if self.control == "bayes" else nearest_value
        return Record({"metrics": self.points.test(predict, self.seed, self.episodes)})

    @property
    def cost(self) -> float:
        return (3e-4 if self.control == "bayes" else 1e-5) * self.episodes
