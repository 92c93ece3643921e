"""The sinusoid study's settings."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from tabchameleon.study.profile import Cell, Labels
from tabchameleon.target_models.study.scarce_tasks import MOST_LABELS, ScarceRun, ScarceTasks, TeacherAlone
from tabchameleon.target_models.study.section import Section, Several, Sweep
from tabchameleon.target_models.study.sinusoid_units import Engine, PredictZero, SinusoidControl, SinusoidRun
from tabchameleon.target_models.training.settings import Learner, Points, Schedule, Supervision

METRICS = ("a-b", "a", "-b", "a/b", "random")
SHARES = (0.05, 0.1, 0.25, 0.5)
MOST_PRECISION = 160
"""Support points over the noise's variance. Beyond it, a posterior can fall between Bayes's grid points."""


class SinusoidTraining(Schedule):
    rate: PositiveFloat = 0.01
    max_gradient_norm: PositiveFloat | None = 1.0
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
    """`fused` (compiled gradients, which are tested against autograd) or `torch`."""
    controls: Several[Literal["zero", "bayes", "nearest"]] = ("zero",)
    """Predictors that are not trained: `zero`, `nearest`, and `bayes`, which knows the family of
    functions."""
    scarce_tasks: ScarceTasks | None = None
    """Adds the arms in which training meets only a few sinusoids."""

    @model_validator(mode="after")
    def _learners_can_regress(self) -> Self:
        if "feat" in self.learners:
            raise ValueError("feat is a classifier, and cannot fit sinusoids. Remove it from `learners`.")
        return self

    @model_validator(mode="after")
    def _points_suit_the_arms(self) -> Self:
        if "bayes" in self.controls and self.points.support > MOST_PRECISION * self.points.noise**2:
            raise ValueError(
                f"The control bayes needs `points.support` of at most {MOST_PRECISION} times the square of "
                f"`points.noise`, but they are {self.points.support} and {self.points.noise}. "
                "Change them, or remove bayes from `controls`."
            )
        if self.scarce_tasks and (labels := self.points.support + self.scarce_tasks.query) > MOST_LABELS:
            raise ValueError(
                f"A teacher takes at most {MOST_LABELS:,} labels, but `points.support` and "
                f"`scarce_tasks.query` add up to {labels:,}."
            )
        return self

    def cells(self) -> Iterator[Cell]:
        # A query whose labels are the true function is S/T on query rows with all the weight on the target.
        noise_free = Supervision.of(1, self.training.episodes, "random", 1, "query")
        for seed in self.seeds:
            tested = seed, self.points, self.training.test_episodes
            for name in self.controls:
                control = PredictZero(*tested) if name == "zero" else SinusoidControl(*tested, name)
                yield Cell({"method": name, "protocol": "control", "seed": seed}, control)
            for learner in self.learners:
                inner = self.inner_loop(learner)
                arms = [*self.arms(learner)]
                arms.insert(1, ({"method": learner, "protocol": "S/Q noise-free"}, noise_free))
                for labels, supervision in arms:
                    run = SinusoidRun(
                        seed, self.points, learner, inner, self.engine, supervision, self.training
                    )
                    yield Cell(labels | {"seed": seed}, run)
            if self.scarce_tasks:
                yield from self._scarce_cells(self.scarce_tasks, seed)

    def _scarce_cells(self, scarce: ScarceTasks, seed: int) -> Iterator[Cell]:
        common: Labels = {"dataset": "scarce_tasks", "seed": seed}
        training = scarce.training(self.training)
        alone = TeacherAlone(seed, self.points, training.test_episodes, scarce.teacher)
        yield Cell({"method": "gaussian_process", "protocol": "control"} | common, alone)
        for learner in self.learners:
            inner = self.inner_loop(learner)
            for labels, supervision in scarce.arms():
                run = ScarceRun(seed, self.points, learner, inner, self.engine, supervision, training)
                yield Cell({"method": learner} | labels | common, run)
