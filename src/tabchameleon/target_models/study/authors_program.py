"""Gaussians under the settings of the authors' program, where those differ from their supplement."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream
from tabchameleon.study.profile import Cell, Labels
from tabchameleon.study.units import Load, Unit
from tabchameleon.target_models.episodes.classes import ClassEpisodes, Classes, EpisodeShape
from tabchameleon.target_models.episodes.gaussians import CLASSES
from tabchameleon.target_models.episodes.hardness import least_similar
from tabchameleon.target_models.study.class_units import Pretrained
from tabchameleon.target_models.study.section import Several
from tabchameleon.target_models.training.backbones import Mlp
from tabchameleon.target_models.training.settings import ClassTraining, Fitting


@dataclass(frozen=True)
class OneTeacher(Unit):
    """One target model for the `classes` that are least like the others: its probabilities on their rows."""

    kind = "one_teacher"
    seed: int
    pretrained: Pretrained
    train: Unit
    classes: int
    fitting: Fitting

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.training.teachers import fine_tune

        train = Classes.from_record(load(self.train))
        known = least_similar(load(self.pretrained).arrays["means"], self.classes)
        tuned = fine_tune(*self.pretrained.encoder(load), train, {0: known}, self.fitting, self.seed, advance)
        probabilities = np.zeros((len(train.inputs), len(train.sizes)), np.float32)
        probabilities[np.ix_(train.rows_of(known)[0], known)] = tuned.arrays["0"]
        return Record({}, {"classes": known, "probabilities": probabilities})

    @property
    def cost(self) -> float:
        rows = self.pretrained.rows * self.classes / CLASSES["train"]
        return self.fitting.epochs * rows * Mlp.seconds_per_row


def support_targets(teacher: Record, episodes: ClassEpisodes, true_labels: bool) -> dict[int, Array]:
    """By episode, for those whose classes the teacher all knows: probabilities [support rows, ways]."""
    taught = np.flatnonzero(np.isin(episodes.classes, teacher.arrays["classes"]).all(axis=1))
    if true_labels:
        one_hot = np.repeat(np.eye(episodes.shape.ways, dtype=np.float32), episodes.shape.shots, axis=0)
        return dict.fromkeys(taught.tolist(), one_hot)
    rows, classes = episodes.rows["support"][taught, :, None], episodes.classes[taught, None, :]
    # The same as a softmax over the episode's logits alone.
    cut = teacher.arrays["probabilities"][rows, classes].clip(min=np.finfo(np.float32).tiny)
    return dict(zip(taught.tolist(), cut / cut.sum(axis=-1, keepdims=True), strict=True))


@dataclass(frozen=True)
class ProgramRun(Unit):
    """Meta-trains ProtoNet from random weights, with prototypes of length 1, and tests it.

    An episode whose classes the teacher knows costs CE + `kl_weight` KL on its support. The rest use S/Q.
    """

    kind = "program_run"
    seed: int
    train: Unit
    validation: Unit
    tests: tuple[Unit, ...]
    shape: EpisodeShape
    training: ClassTraining
    teacher: OneTeacher | None = None
    kl_weight: float = 0.0
    true_labels: bool = False
    """The control: the same episodes and loss, with their labels in place of the teacher's probabilities."""

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.target_models.learners.classification import NormalisedProtoNet
        from tabchameleon.target_models.training.class_runs import Lessons, train_and_test

        encoder = Mlp().build("cpu")
        learner = NormalisedProtoNet(encoder, self.shape.ways, "dot", temperature=1.0)
        train, validation = (Classes.from_record(load(split)) for split in (self.train, self.validation))
        episodes = train.draw(self.seed, "train", self.training.episodes, self.shape)
        targets = support_targets(load(self.teacher), episodes, self.true_labels) if self.teacher else {}
        # CE + w KL is (1 + w) times the supplement's loss at λ = w / (1 + w).
        scale = 1 + self.kl_weight
        lessons = Lessons(learner, episodes, targets, "support", self.kl_weight / scale, self.seed, scale)
        weights, tests = encoder.initial(stream(self.seed, "random start")), [*map(load, self.tests)]
        record = train_and_test(
            learner, weights, lessons, validation, tests, self.shape, self.training, self.seed, advance
        )
        metrics = record.meta["metrics"] | {"taught_share": len(targets) / self.training.episodes}
        return Record(record.meta | {"metrics": metrics}, record.arrays)

    @property
    def cost(self) -> float:
        rows = self.shape.ways * (self.shape.shots + self.shape.queries)
        return self.training.episodes * rows * Mlp.seconds_per_row


class ProgramBudget(Settings):
    episodes: PositiveInt = 10_000
    rate: PositiveFloat = 0.001


class ProgramFineTuning(Fitting):
    epochs: PositiveInt = 50
    rate: PositiveFloat = 0.001


class AuthorsProgram(Settings):
    budgets: Several[ProgramBudget] = (
        ProgramBudget(),
        ProgramBudget(episodes=4000),
        ProgramBudget(episodes=4000, rate=0.01),
    )
    """Each has `episodes` and a `rate`."""
    share: float = Field(default=0.1, gt=0, le=1)
    """The teacher knows so many classes that about this share of the episodes lie within them."""
    kl_weight: NonNegativeFloat = 10.0
    """The loss is cross-entropy plus this many times KL."""
    fine_tuning: ProgramFineTuning = ProgramFineTuning()

    def teacher_classes(self, ways: int) -> int:
        wanted = self.share * comb(CLASSES["train"], ways)
        return min(range(ways, CLASSES["train"] + 1), key=lambda known: abs(comb(known, ways) - wanted))

    def cells(self, plain: ProgramRun, pretrained: Pretrained) -> Iterator[Cell]:
        """Three arms for each budget. `plain` is S/Q under the section's own training settings."""
        classes = self.teacher_classes(plain.shape.ways)
        teacher = OneTeacher(plain.seed, pretrained, plain.train, classes, self.fine_tuning)
        common: Labels = {"dataset": "authors_program", "method": "protonet"}
        for budget in self.budgets:
            uncapped = plain.training.model_copy(update=budget.model_dump() | {"max_gradient_norm": None})
            run = replace(plain, training=uncapped)
            taught = replace(run, teacher=teacher, kl_weight=self.kl_weight)
            labels = common | {"seed": run.seed, "shots": run.shape.shots} | budget.model_dump()
            yield Cell(labels | {"protocol": "S/Q", "share": 0.0}, run)
            yield Cell(labels | {"protocol": "S/T", "share": self.share}, taught)
            yield Cell(
                labels | {"protocol": "true labels", "share": self.share}, replace(taught, true_labels=True)
            )
