"""The sinusoid study: its settings and its units of work."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt, model_validator

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.profile import Cell
from tabchameleon.study.units import Load, Unit
from tabchameleon.target_models.study.section import Section, Several, Sweep
from tabchameleon.target_models.training.settings import InnerLoop, Learner, Points, Schedule, Supervision

Engine = Literal["fused", "torch"]
METRICS = ("a-b", "a", "-b", "a/b", "random")
SHARES = (0.05, 0.1, 0.25, 0.5)


@dataclass(frozen=True)
class SinusoidRun(Unit):
    """Meta-trains and tests one learner. Its network is too small to gain from a GPU."""

    kind = "sinusoid_run"
    seed: int
    points: Points
    learner: Learner
    inner: InnerLoop | None
    supervision: Supervision
    training: Schedule
    engine: Engine

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.learners.regression import FusedRegressor, Regressor
        from tabchameleon.target_models.training.sinusoid_runs import train_and_test

        steps, rate = (self.inner.steps, self.inner.rate) if self.inner else (0, 0.0)
        kind = FusedRegressor if self.engine == "fused" else Regressor
        learner = kind(steps, rate, self.learner == "maml")
        record = train_and_test(learner, self.points, self.supervision, self.training, self.seed, advance)
        return Record(record.meta | {"engine": self.engine, "device": "cpu"}, record.arrays)

    @property
    def cost(self) -> float:
        passes = 1 + (self.inner.steps if self.inner else 0)
        step, score = (2e-4, 6e-5) if self.engine == "fused" else (7e-4, 9e-5)
        return passes * (step * self.training.episodes + score * self.training.scored_episodes)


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


class SinusoidTraining(Schedule):
    rate: PositiveFloat = 0.01
    max_gradient_norm: PositiveFloat = 1.0
    validate_every: PositiveInt = 200
    validation_episodes: PositiveInt = 200


class SinusoidStudy(Section):
    LAMBDA = 0.5
    HARDNESS = METRICS

    learners: Several[Learner] = ("protonet", "maml", "maml_first_order")
    sweeps: tuple[Sweep, ...] = (
        # Matched on its support rows, first-order MAML diverges.
        Sweep(learners=("protonet", "maml"), lambdas=(0.5, 0.2, 0.8, 1.0)),
        Sweep(match_on=("query",)),
        Sweep(learners=("protonet",), shares=SHARES, hardness=METRICS),
        Sweep(learners=("maml",), shares=SHARES, hardness=("a-b", "random")),
    )
    training: SinusoidTraining = SinusoidTraining()
    points: Points = Points()
    engine: Engine = "fused"

    @model_validator(mode="after")
    def _learners_can_regress(self) -> Self:
        if "feat" in self.learners:
            raise ValueError("feat is a classifier, and cannot fit sinusoids. Remove it from `learners`.")
        return self

    def cells(self) -> Iterator[Cell]:
        # A query whose labels are the true function is S/T on query rows with all the weight on the target.
        noise_free = Supervision.of(1, self.training.episodes, "random", 1, "query")
        for seed in self.seeds:
            zero = PredictZero(seed, self.points, self.training.test_episodes)
            yield Cell({"method": "zero", "protocol": "control", "seed": seed}, zero)
            for learner in self.learners:
                inner = self.inner_loop(learner)
                arms = [*self.arms(learner)]
                arms.insert(1, ({"method": learner, "protocol": "S/Q noise-free"}, noise_free))
                for labels, supervision in arms:
                    run = SinusoidRun(
                        seed, self.points, learner, inner, supervision, self.training, self.engine
                    )
                    yield Cell(labels | {"seed": seed}, run)
