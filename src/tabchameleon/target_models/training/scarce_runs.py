"""Meta-training on a few sinusoid tasks, each of which is met many times."""

import numpy as np

from tabchameleon.learners.determinism import repeatable
from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.streams import stream
from tabchameleon.target_models.episodes.sinusoids import REACH, Sinusoids
from tabchameleon.target_models.learners.descent import AdamDescent
from tabchameleon.target_models.learners.regression import Lesson, Regressor
from tabchameleon.target_models.training.settings import FallingRate, Points, ScarceSupervision
from tabchameleon.target_models.training.sinusoid_runs import fit_and_test


class ScarceLessons:
    """Every arm meets the tasks in the same order, and sees no label but theirs."""

    def __init__(self, tasks: Sinusoids, support: int, supervision: ScarceSupervision, seed: int) -> None:
        self._inputs, self._values = tasks.inputs, tasks.values
        self._support, self._supervision = support, supervision
        self._order, self._rows = (stream(seed, "scarce tasks", part) for part in ("order", "rows"))
        teacher, labelled = supervision.teacher, zip(self._inputs, self._values, strict=True)
        self._teachers = [teacher.fit(x, y) for x, y in labelled] if teacher else None

    def draw(self) -> Lesson:
        task, scored_on = self._order.integers(len(self._inputs)), self._supervision.scored_on
        x, y = self._inputs[task], self._values[task]
        if scored_on == "resplit":
            shuffled = self._rows.permutation(len(x))
            x, y = x[shuffled], y[shuffled]
        support = slice(self._support)
        rows = support if scored_on == "support" else slice(self._support, None)
        scored, wanted = x[rows], y[rows]
        if self._teachers:
            if scored_on == "fresh":
                scored = self._rows.uniform(-REACH, REACH, self._supervision.fresh).astype(np.float32)
            wanted = self._teachers[task](scored)
        return Lesson(x[support, None], y[support], scored[:, None], wanted)


@repeatable()
def train_and_test(
    learner: Regressor,
    points: Points,
    supervision: ScarceSupervision,
    settings: FallingRate,
    seed: int,
    advance: Advance,
) -> Record:
    """`points` is the shape of the validation and test episodes. Training tasks have fewer queries."""
    tasks = points.model_copy(update={"query": supervision.query}).draw(seed, "train", supervision.tasks)
    lessons = ScarceLessons(tasks, points.support, supervision, seed)
    optimiser = AdamDescent(learner.initial(stream(seed, "sinusoid", "weights")), settings.max_gradient_norm)
    return fit_and_test(learner, optimiser, lambda _: lessons.draw(), points, settings, seed, advance)
