from dataclasses import replace

import numpy as np
import pytest
import torch

from tabchameleon.target_models.learners.descent import AdamDescent, Descent
from tabchameleon.target_models.study.scarce_tasks import ScarceTasks
from tabchameleon.target_models.training.scarce_runs import ScarceLessons
from tabchameleon.target_models.training.settings import Points, Schedule

SCARCE = ScarceTasks(tasks=4)
TASKS = Points(query=3).draw(0, "train", 4)
ARMS = {labels.get("match_on", labels["protocol"]): supervision for labels, supervision in SCARCE.arms()}


def lessons(arm, tasks=TASKS):
    """Thirty lessons, each with the task that it is from."""
    source = ScarceLessons(tasks, 10, ARMS[arm], seed=0)
    drawn = [source.draw() for _ in range(30)]
    return [(np.argwhere(tasks.inputs == lesson.support[0])[0, 0], lesson) for lesson in drawn]


def test_every_arm_meets_the_same_tasks_in_the_same_order():
    (order,) = {tuple(task for task, _ in lessons(arm)) for arm in ARMS}
    assert set(order) == {0, 1, 2, 3}


@pytest.mark.parametrize(("arm", "rows"), [("S/Q", slice(10, 13)), ("support labels", slice(10))])
def test_a_fixed_split_is_scored_on_its_own_labels(arm, rows):
    for task, lesson in lessons(arm):
        np.testing.assert_array_equal(lesson.scored[:, 0], TASKS.inputs[task, rows])
        np.testing.assert_array_equal(lesson.labels, TASKS.values[task, rows])


def test_a_resplit_divides_the_same_labelled_rows_anew():
    drawn = lessons("S/Q resplit")
    for task, lesson in drawn:
        found = zip(
            np.r_[lesson.support, lesson.scored][:, 0], np.r_[lesson.values, lesson.labels], strict=True
        )
        assert sorted(found) == sorted(zip(TASKS.inputs[task], TASKS.values[task], strict=True))
        assert len(lesson.labels) == 3
    assert len({frozenset(lesson.labels) for _, lesson in drawn}) > 20


@pytest.mark.parametrize(("arm", "distinct"), [("query", 4 * 3), ("fresh", 30 * 30)])
def test_the_teacher_is_fitted_to_the_tasks_labels(arm, distinct):
    drawn = lessons(arm)
    assert len(np.unique([lesson.scored for _, lesson in drawn])) == distinct
    for task, lesson in drawn:
        teacher = SCARCE.teacher.fit(TASKS.inputs[task], TASKS.values[task])
        np.testing.assert_array_equal(lesson.labels, teacher(lesson.scored[:, 0]))
        np.testing.assert_array_equal(lesson.values, TASKS.values[task, :10])


def test_the_teacher_knows_nothing_of_the_true_function():
    flat = replace(TASKS, coefficients=0 * TASKS.coefficients, noise=TASKS.values)  # the same labels
    for (_, lesson), (_, same) in zip(lessons("fresh"), lessons("fresh", flat), strict=True):
        np.testing.assert_array_equal(lesson.labels, same.labels)


def test_the_rate_falls_linearly_and_the_section_decides_the_test():
    training = SCARCE.training(Schedule(rate=1, test_episodes=7))
    assert [training.rate_at(step) for step in (0, 1500, 3000)] == pytest.approx([0.001, 0.0005, 0])
    assert training.test_episodes == 7


def test_adam_moves_the_weights_by_the_rate_and_skips_what_is_not_finite():
    optimiser = AdamDescent({"w": torch.zeros(2)}, max_norm=1)
    for gradient, rate in (([300.0, -4], 0.1), ([np.nan, 0], 9), ([3000.0, -40], 0.01)):
        optimiser.step(torch.tensor(gradient), rate)
    # Capped, the two gradients are equal, and then each of Adam's steps is as long as its rate.
    assert optimiser.weights["w"].tolist() == pytest.approx([-0.11, 0.11], rel=1e-4)
    assert optimiser.skipped == 1


@pytest.mark.parametrize(("cap", "moved"), [(None, -1e6), (10, -10)])
def test_a_gradient_may_have_no_cap(cap, moved):
    optimiser = Descent({"w": torch.zeros(1)}, momentum=0, weight_decay=0, max_norm=cap)
    optimiser.step(torch.tensor([1e6]), rate=1)
    assert optimiser.flat.item() == pytest.approx(moved)
