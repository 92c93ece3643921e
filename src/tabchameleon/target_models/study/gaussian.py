"""The Gaussian study: its settings, its data and its controls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.study.profile import Cell
from tabchameleon.study.units import Load, Unit
from tabchameleon.target_models.episodes.classes import ClassEpisodes, EpisodeShape
from tabchameleon.target_models.episodes.gaussians import CLASSES, draw_gaussians, draw_points
from tabchameleon.target_models.learners.controls import Classifier, classify
from tabchameleon.target_models.study.authors_program import AuthorsProgram, ProgramRun
from tabchameleon.target_models.study.class_units import SHARES, ClassStudy, Pretrained
from tabchameleon.target_models.study.section import Several, Sweep
from tabchameleon.target_models.training.backbones import Mlp
from tabchameleon.target_models.training.scoring import score
from tabchameleon.target_models.training.settings import ClassTraining, Fitting, Learner, Metric


@dataclass(frozen=True)
class GaussianPoints(Unit):
    """The points of one split's classes."""

    kind = "gaussian_points"
    seed: int
    split: str
    points: int
    threshold: float = 1.0

    def compute(self, load: Load, advance: Advance) -> Record:
        points = draw_points(self.seed, self.split, self.points, self.threshold)
        arrays = {"inputs": points.reshape(-1, 2), "sizes": np.full(len(points), self.points)}
        return Record({"threshold": self.threshold}, arrays)


@dataclass(frozen=True)
class Bayes(Unit):
    """The ceiling: it knows each class's distribution, and how the sample is biased."""

    kind = "gaussian_bayes"
    seed: int
    tests: tuple[GaussianPoints, ...]
    shape: EpisodeShape
    episodes: int

    def compute(self, load: Load, advance: Advance) -> Record:
        gaussians = draw_gaussians(self.seed, "test")

        def predict(episodes: ClassEpisodes, inputs: Array, rows: Array, threshold: float) -> Array:
            densities = gaussians.log_densities(inputs, threshold)
            return np.asarray(densities[rows[:, :, None], episodes.classes[:, None, :]].argmax(axis=-1))

        return score(predict, [load(test) for test in self.tests], self.seed, self.episodes, self.shape)


@dataclass(frozen=True)
class GaussianControl(Unit):
    """A classifier that is fitted to a test episode's support points, with no network."""

    kind = "gaussian_control"
    seed: int
    tests: tuple[GaussianPoints, ...]
    shape: EpisodeShape
    episodes: int
    classifier: Classifier

    def compute(self, load: Load, advance: Advance) -> Record:
        def predict(episodes: ClassEpisodes, inputs: Array, rows: Array, threshold: float) -> Array:
            by_class = episodes.rows["support"].reshape(*episodes.classes.shape, -1)
            pairs = zip(by_class, rows, strict=True)
            return np.stack(
                [classify(self.classifier, inputs[known], inputs[asked]) for known, asked in pairs]
            )

        return score(predict, [load(test) for test in self.tests], self.seed, self.episodes, self.shape)

    @property
    def cost(self) -> float:
        return 8e-5 * self.episodes * len(self.tests)


class GaussianPretraining(Fitting):
    epochs: PositiveInt = 30
    rate: PositiveFloat = 0.01


class GaussianFineTuning(Fitting):
    epochs: PositiveInt = 3
    """Of a target model, as the supplement gives them for images. 3 or 10 epochs at rates up to 0.005 did no
    better."""
    rate: PositiveFloat = 2e-4
    batch: int = Field(default=128, ge=2)


class GaussianStudy(ClassStudy):
    learners: Several[Learner] = ("protonet",)
    sweeps: tuple[Sweep, ...] = (
        Sweep(shares=SHARES),
        Sweep(shares=(0.1,), hardness=("random",)),
        Sweep(shares=(0.1,), match_on=("query",)),
    )
    shots: Several[PositiveInt] = (10,)
    queries: PositiveInt = 10
    points: PositiveInt = 100
    """The points of each class. Each seed draws its own 100 classes."""
    thresholds: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = (0.7, 0.5, 0.3, 0.1)
    """For biased sampling: support and query are fresh points whose likelihood, exp(-d²/2) at the Mahalanobis
    distance d, is below the threshold. `bayes` knows of that bias."""
    metric: Metric = Metric(similarity="dot", temperature=1)
    pretraining: GaussianPretraining = GaussianPretraining()
    fine_tuning: GaussianFineTuning = GaussianFineTuning()
    training: ClassTraining = ClassTraining()
    controls: Several[Literal["bayes", Classifier]] = ("bayes",)
    """Classifiers that are not trained: `bayes`, `centroid`, `kernel` and `qda`."""
    authors_program: AuthorsProgram | None = None
    """Adds the arms that take the settings of the authors' program."""

    @model_validator(mode="after")
    def _episodes_fit(self) -> Self:
        if self.ways > CLASSES["val"]:
            raise ValueError(f"There are {CLASSES['val']} validation classes, but `ways` is {self.ways}.")
        if (needed := max(self.shots) + self.queries) > self.points:
            raise ValueError(
                f"`shots` and `queries` need {needed} points of a class, but `points` is {self.points}."
            )
        if "qda" in self.controls and min(self.shots) < 3:
            raise ValueError(
                f"The control qda needs 3 shots for a covariance in the plane, but `shots` has "
                f"{min(self.shots)}. Raise it, or remove qda from `controls`."
            )
        return self

    def cells(self) -> Iterator[Cell]:
        for seed in self.seeds:
            train, validation = (GaussianPoints(seed, split, self.points) for split in ("train", "val"))
            tests = tuple(
                GaussianPoints(seed, "test", self.points, below) for below in (1.0, *self.thresholds)
            )
            pretrained = Pretrained(
                seed, train, CLASSES["train"] * self.points, Mlp(), self.pretraining, "cpu"
            )
            for shots in self.shots:
                tested = seed, tests, self.shape(shots), self.training.test_episodes
                for name in self.controls:
                    control = Bayes(*tested) if name == "bayes" else GaussianControl(*tested, name)
                    yield Cell({"method": name, "protocol": "control", "seed": seed, "shots": shots}, control)
            yield from self.runs(seed, pretrained, CLASSES["train"], validation, tests)
            if self.authors_program:
                for shots in self.shots:
                    plain = ProgramRun(seed, train, validation, tests, self.shape(shots), self.training)
                    yield from self.authors_program.cells(plain, pretrained)
