from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from tabchameleon.study.runner import compute_here, with_needs
from tabchameleon.study.store import MemoryStore
from tabchameleon.target_models.episodes.classes import Classes
from tabchameleon.target_models.episodes.hardness import least_similar
from tabchameleon.target_models.models.mlp import mlp
from tabchameleon.target_models.study.authors_program import AuthorsProgram, support_targets
from tabchameleon.target_models.study.gaussian import GaussianPoints
from tabchameleon.target_models.training import class_runs
from tests.target_models.test_study import SECTIONS, profile_of


class Program:
    def __init__(self):
        cells = profile_of(gaussian=SECTIONS["gaussian"]).gaussian.cells()
        self.runs = {c.labels["protocol"]: c.unit for c in cells if "episodes" in c.labels}
        self.store = MemoryStore({})
        compute_here(list(self.runs.values()), self.store)

    def load(self, unit):
        return self.store.read(unit.key)


@pytest.fixture(scope="module")
def program():
    return Program()


@pytest.mark.parametrize("protocol", ["S/Q", "S/T", "true labels"])
def test_each_episodes_loss_is_the_programs(program, monkeypatch, protocol):
    """Written out with torch's own losses: unit prototypes, and CE + 10 KL on the support if taught."""
    run, given = program.runs[protocol], []
    monkeypatch.setattr(class_runs, "train_and_test", lambda *args: given.extend(args) or program.load(run))
    run.compute(program.load, None)
    _, weights, lessons = given[:3]
    teacher, episodes = program.load(program.runs["S/T"].teacher).arrays, lessons.episodes
    labels, known = torch.arange(5).repeat_interleave(10), set(teacher["classes"])
    taught = [protocol != "S/Q" and set(classes) <= known for classes in episodes.classes]
    assert program.load(run).meta["metrics"]["taught_share"] == np.mean(taught) < 1
    assert any(taught) == (protocol != "S/Q")
    for step, classes in enumerate(episodes.classes):
        rows = {part: episodes.rows[part][step] for part in ("support", "query")}
        support, query = (
            mlp(weights, torch.tensor(episodes.source.inputs[rows[part]]).float(), "encoder.")
            for part in rows
        )
        centres = functional.normalize(support.view(5, 10, -1).mean(1), dim=1)
        logits = (support if taught[step] else query) @ centres.T
        expected = functional.cross_entropy(logits, labels)
        if taught[step] and protocol == "S/T":
            target = torch.tensor(teacher["probabilities"][rows["support"]][:, classes]).log().softmax(1)
            expected += 10 * functional.kl_div(logits.log_softmax(1), target, reduction="batchmean")
        elif taught[step]:
            expected *= 11
        assert float(lessons.loss(weights, step)) == pytest.approx(float(expected), rel=1e-4)


def test_the_teacher_knows_its_classes_and_sees_training_points_alone(program):
    run = program.runs["S/T"]
    assert {unit for unit in with_needs([run.teacher]) if not unit.needs} == {GaussianPoints(0, "train", 20)}
    episodes = Classes.from_record(program.load(run.train)).draw(0, "train", 200, run.shape)
    targets = np.stack(list(support_targets(program.load(run.teacher), episodes, False).values()))
    assert (targets.argmax(axis=-1) == np.repeat(range(5), 10)).mean() > 0.4  # twice chance


def test_the_arms_differ_in_the_teacher_alone(program):
    plain, taught, labelled = program.runs.values()
    assert replace(taught, teacher=None, kl_weight=0.0) == plain
    assert replace(labelled, true_labels=False) == taught
    assert (plain.training.max_gradient_norm, plain.training.episodes) == (None, 20)
    assert [unit.kind for unit in plain.needs] == ["gaussian_points"] * 7  # no pretrained network


def test_the_least_similar_classes_point_away_from_the_rest():
    means = np.array([[1, 0], [-5, 1], [9, 1], [2, -0.1], [0, 0.1]])
    assert least_similar(means, 2).tolist() == [1, 4]


@pytest.mark.parametrize(("share", "classes"), [(0.1, 41), (1, 64), (1e-9, 5)])
def test_the_share_decides_how_many_classes_the_teacher_knows(share, classes):
    """Of the 7,624,512 sets of five among 64 classes, 749,398 lie within 41."""
    assert AuthorsProgram(share=share).teacher_classes(5) == classes
