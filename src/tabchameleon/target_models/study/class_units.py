"""The units of work that the Gaussian and the image study share, and their common settings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pydantic import Field, NonNegativeFloat, PositiveInt

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.profile import Cell, Labels
from tabchameleon.study.units import Load, Unit
from tabchameleon.target_models.episodes.classes import Classes, EpisodeShape
from tabchameleon.target_models.episodes.hardness import class_similarity, hardest_first
from tabchameleon.target_models.study.section import Section, Several, Sweep
from tabchameleon.target_models.training.backbones import Backbone
from tabchameleon.target_models.training.settings import (
    ClassTraining,
    Fitting,
    InnerLoop,
    Learner,
    Metric,
    Supervision,
)

if TYPE_CHECKING:  # these import torch, which reading a profile does not
    from tabchameleon.learners.maml import Weights
    from tabchameleon.target_models.models.encoders import Encoder

BLOCKS = 100
"""Target models are cached a hundredth of the episodes at a time, so that shares can reuse them."""
SHARES = (0.05, 0.1)


@dataclass(frozen=True)
class Pretrained(Unit):
    """The encoder and a linear head, fitted to all training classes, and each class's mean embedding."""

    kind = "pretrained_encoder"
    seed: int
    train: Unit
    rows: int
    network: Backbone
    fitting: Fitting
    device: str

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.training.teachers import pretrain

        train = Classes.from_record(load(self.train))
        return pretrain(train, self.network, self.fitting, self.seed, self.device, advance)

    def encoder(self, load: Load) -> tuple[Encoder, Weights]:
        """For a unit that needs this one."""
        from tabchameleon.target_models.training.teachers import pretrained_encoder

        return pretrained_encoder(load(self), self.network, self.device)

    @property
    def gpu(self) -> bool:
        return self.network.gpu

    @property
    def cost(self) -> float:
        return self.fitting.epochs * self.rows * self.network.seconds_per_row


@dataclass(frozen=True)
class TargetModels(Unit):
    """The target models of one block of the training episodes, when those are sorted by hardness.

    What is kept of each is its probabilities on every row of its classes, which is all that S/T asks of it.
    """

    kind = "target_models"
    seed: int
    pretrained: Pretrained
    train: Unit
    episodes: int
    ways: int
    hardness: str
    first: int
    stop: int
    rows: int  # of one target model, on average
    fitting: Fitting

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.training.teachers import fine_tune

        train = Classes.from_record(load(self.train))
        classes = train.draw_classes(self.seed, "train", self.episodes, self.ways)
        similarity = class_similarity(load(self.pretrained).arrays["means"], classes)
        order = hardest_first(self.hardness, lambda _: similarity, self.episodes, self.seed)
        block = {episode: classes[episode] for episode in order[self.first : self.stop].tolist()}
        return fine_tune(*self.pretrained.encoder(load), train, block, self.fitting, self.seed, advance)

    @property
    def gpu(self) -> bool:
        return self.pretrained.gpu

    @property
    def cost(self) -> float:
        passes = (self.stop - self.first) * (self.fitting.epochs + 0.3)
        return passes * self.rows * self.pretrained.network.seconds_per_row


@dataclass(frozen=True)
class ClassRun(Unit):
    """Meta-trains a learner from the pretrained encoder, and tests it. With no supervision, only tests it."""

    kind = "class_run"
    seed: int
    pretrained: Pretrained
    train: Unit
    validation: Unit
    tests: tuple[Unit, ...]
    shape: EpisodeShape
    training: ClassTraining
    learner: Learner
    solver: Metric | InnerLoop
    auxiliary_weight: float
    supervision: Supervision | None
    targets: tuple[TargetModels, ...]

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.training.class_runs import (
            Lessons,
            build_learner,
            hardest_targets,
            train_and_test,
        )

        encoder, weights = self.pretrained.encoder(load)
        learner = build_learner(self.learner, encoder, self.shape.ways, self.solver, self.auxiliary_weight)
        lessons = None
        if supervision := self.supervision:
            train = Classes.from_record(load(self.train))
            episodes = train.draw(self.seed, "train", self.training.episodes, self.shape)
            targets = hardest_targets(map(load, self.targets), episodes, supervision)
            lessons = Lessons(learner, episodes, targets, supervision.match_on, supervision.weight, self.seed)
        validation, tests = Classes.from_record(load(self.validation)), [load(test) for test in self.tests]
        return train_and_test(
            learner, weights, lessons, validation, tests, self.shape, self.training, self.seed, advance
        )

    @property
    def gpu(self) -> bool:
        return self.pretrained.gpu

    @property
    def cost(self) -> float:
        shape, settings = self.shape, self.training
        rows = shape.ways * (shape.shots + shape.queries)
        trained = settings.episodes if self.supervision else 0
        if isinstance(self.solver, InnerLoop):
            inner = self.solver.steps * shape.ways * shape.shots
            work = trained * (rows + 3 * inner) + settings.scored_episodes * (rows / 3 + inner)
        else:
            work = trained * rows + self.pretrained.rows
        return work * self.pretrained.network.seconds_per_row


class ClassStudy(Section):
    LAMBDA = 0.8
    HARDNESS = ("similarity", "random")

    sweeps: tuple[Sweep, ...] = (Sweep(shares=SHARES),)
    ways: int = Field(default=5, ge=2)
    """The classes in an episode."""
    shots: Several[PositiveInt]
    """The numbers of support rows of each class."""
    queries: PositiveInt = 15
    """The query rows of each class."""
    metric: Metric
    feat_auxiliary_weights: tuple[NonNegativeFloat, NonNegativeFloat] = (0.01, 0.1)
    """The weight of FEAT's second loss, with one shot and with more."""
    pretraining: Fitting
    fine_tuning: Fitting
    training: ClassTraining

    def shape(self, shots: int) -> EpisodeShape:
        return EpisodeShape(ways=self.ways, shots=shots, queries=self.queries)

    def runs(
        self, seed: int, pretrained: Pretrained, classes: int, validation: Unit, tests: tuple[Unit, ...]
    ) -> Iterator[Cell]:
        """One seed's cells, where `classes` is the number of training classes."""
        for shots in self.shots:
            common: Labels = {"seed": seed, "shots": shots}
            data = pretrained.train, validation, tests, self.shape(shots)
            untrained = ClassRun(
                seed, pretrained, *data, self.training, "protonet", self.metric, 0.0, None, ()
            )
            yield Cell({"method": "pretrained", "protocol": "control"} | common, untrained)
            for learner in self.learners:
                solver = self.inner_loop(learner) or self.metric
                auxiliary = self.feat_auxiliary_weights[shots > 1] if learner == "feat" else 0.0
                run = replace(untrained, learner=learner, solver=solver, auxiliary_weight=auxiliary)
                for labels, supervision in self.arms(learner):
                    targets = tuple(self._targets(seed, pretrained, classes, supervision))
                    yield Cell(labels | common, replace(run, supervision=supervision, targets=targets))

    def _targets(
        self, seed: int, pretrained: Pretrained, classes: int, supervision: Supervision
    ) -> Iterator[TargetModels]:
        episodes, rows = self.training.episodes, pretrained.rows * self.ways // classes
        size = -(-episodes // BLOCKS)
        for first in range(0, supervision.targets, size):
            block = supervision.hardness, first, min(first + size, episodes)
            yield TargetModels(
                seed, pretrained, pretrained.train, episodes, self.ways, *block, rows, self.fine_tuning
            )
