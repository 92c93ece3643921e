"""Sinusoids when tasks are scarce: a target model is asked about fresh unlabelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field, PositiveFloat, PositiveInt

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.settings import Settings
from tabchameleon.study.profile import Labels
from tabchameleon.study.units import Load, Unit
from tabchameleon.target_models.learners.gaussian_process import GaussianProcess
from tabchameleon.target_models.study.sinusoid_units import SinusoidLearner
from tabchameleon.target_models.training.settings import Budget, FallingRate, Points, ScarceSupervision

MOST_LABELS = 1000
"""Of one task. Its teacher solves a system of that size."""


@dataclass(frozen=True)
class ScarceRun(SinusoidLearner):
    kind = "scarce_run"
    supervision: ScarceSupervision
    training: FallingRate

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.training.scarce_runs import train_and_test

        given = self.points, self.supervision, self.training, self.seed
        return self.with_engine(train_and_test(self.regressor(), *given, advance))

    @property
    def cost(self) -> float:
        return self.seconds(self.training)


@dataclass(frozen=True)
class TeacherAlone(Unit):
    """The teacher's Gaussian process on a test episode's support: what it knows with no meta-training."""

    kind = "sinusoid_teacher"
    seed: int
    points: Points
    episodes: int
    teacher: GaussianProcess

    def compute(self, load: Load, advance: Advance) -> Record:
        errors = self.points.test(lambda x, y, at: self.teacher.fit(x, y)(at), self.seed, self.episodes)
        return Record({"metrics": errors})

    @property
    def cost(self) -> float:
        return 5e-5 * self.episodes


class ScarceTasks(Settings):
    tasks: int = Field(default=20, ge=1, le=10_000)
    """The sinusoids that training meets."""
    query: PositiveInt = 3
    """Labelled rows of a training task, besides its support."""
    fresh: int = Field(default=30, ge=1, le=10_000)
    """Unlabelled rows that the teacher is asked about in each step."""
    teacher: GaussianProcess = GaussianProcess()
    episodes: PositiveInt = 3000
    """Training steps."""
    rate: PositiveFloat = 0.001
    """Adam's first rate, which falls linearly to zero."""
    max_gradient_norm: PositiveFloat | None = 100.0
    """Caps the gradient."""

    def training(self, section: Budget) -> FallingRate:
        """It is validated and tested as the rest of its `section` is."""
        shared = section.model_dump(include={"validate_every", "validation_episodes", "test_episodes"})
        return FallingRate(
            episodes=self.episodes, rate=self.rate, max_gradient_norm=self.max_gradient_norm, **shared
        )

    def arms(self) -> Iterator[tuple[Labels, ScarceSupervision]]:
        """S/Q, two other uses of the same labels, and the teacher on labelled and on fresh rows."""
        plain = ScarceSupervision(tasks=self.tasks, query=self.query)
        yield {"protocol": "S/Q"}, plain
        yield {"protocol": "S/Q resplit"}, plain.model_copy(update={"scored_on": "resplit"})
        yield {"protocol": "support labels"}, plain.model_copy(update={"scored_on": "support"})
        for rows, fresh in (("query", 0), ("fresh", self.fresh)):
            taught = plain.model_copy(update={"scored_on": rows, "teacher": self.teacher, "fresh": fresh})
            yield {"protocol": "S/T", "share": 1.0, "lambda": 1.0, "match_on": rows}, taught
