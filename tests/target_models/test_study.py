import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pydantic import ValidationError
from scipy import stats

from tabchameleon.errors import InputError
from tabchameleon.progress import silent
from tabchameleon.study.params import load_profile
from tabchameleon.study.profile import Result
from tabchameleon.study.runner import compute_here, with_needs
from tabchameleon.study.store import Store
from tabchameleon.study.units import Data
from tabchameleon.target_models import TargetModelsProfile
from tabchameleon.target_models.episodes.classes import Classes
from tabchameleon.target_models.episodes.hardness import class_similarity
from tabchameleon.target_models.report.scores import against_sq, verdict
from tabchameleon.target_models.study.gaussian import GaussianPoints
from tabchameleon.target_models.training.loop import descent, meta_train
from tabchameleon.target_models.training.settings import Schedule, Supervision

TINY = {"episodes": 8, "validate_every": 4, "validation_episodes": 4, "test_episodes": 6}
SECTIONS = {
    "sinusoid": {
        "seeds": [0, 1],
        "learners": ["protonet", "maml"],
        "engine": "torch",
        "maml": {"steps": 1, "rate": 0.01},
        "training": TINY,
        "sweeps": [{"lambdas": [0.5, 1]}, {"shares": [0.5], "hardness": ["a", "random"]}],
        "controls": ["zero", "bayes", "nearest"],
        "scarce_tasks": {"tasks": 3, "episodes": 8},
    },
    "gaussian": {
        "seeds": [0],
        "points": 20,
        "training": TINY | {"episodes": 100, "validate_every": 50, "test_episodes": 100},
        "pretraining": {"epochs": 3},
        "sweeps": [{"shares": [0.05, 0.1]}],
        "controls": ["bayes", "centroid", "kernel", "qda"],
        "authors_program": {"budgets": [{"episodes": 20}], "share": 0.3, "fine_tuning": {"epochs": 1}},
    },
    "images": {
        "source": "rotated_digits",
        "seeds": [0],
        "shots": [1],
        "queries": 1,
        "ways": 2,
        "resize": 16,
        "network": {"widths": [2, 2, 4, 4], "crop": 16},
        "maml": {"steps": 1, "rate": 0.01},
        "pretraining": {"epochs": 1, "batch": 256},
        "fine_tuning": {"epochs": 1},
        "training": TINY,
        "sweeps": [{"shares": [0.25]}],
    },
}


def profile_of(**sections):
    return TargetModelsProfile(study="target_models", **sections)


class Study:
    def __init__(self, folder):
        self.profile, self.store = profile_of(**SECTIONS), Store(folder)
        self.fetched = self.profile.fetch()
        self.data = {name: Data(record.digest()) for name, record in self.fetched.items()}
        for name, record in self.fetched.items():
            self.store.write(self.data[name].key, record)
        self.plan = self.profile.plan(self.data, self.fetched, "cpu")
        compute_here([cell.unit for cell in self.plan.cells], self.store)

    def load(self, unit):
        return self.store.read(unit.key)

    def unit(self, dataset, protocol, method="protonet"):
        wanted = {"dataset": dataset, "protocol": protocol, "method": method}
        return next(cell.unit for cell in self.plan.cells if wanted.items() <= cell.labels.items())

    def weights(self, unit):
        arrays = unit.compute(self.load, silent).arrays
        return np.concatenate(
            [arrays[name].ravel() for name in sorted(arrays) if name.startswith("weights/")]
        )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("cells"))


@pytest.mark.parametrize("dataset", SECTIONS)
def test_a_share_of_zero_trains_the_weights_that_sq_does(study, dataset):
    matched = study.unit(dataset, "S/T")
    none = replace(matched, supervision=matched.supervision.model_copy(update={"targets": 0}))
    plain = study.weights(study.unit(dataset, "S/Q"))
    np.testing.assert_array_equal(study.weights(none), plain)
    assert not np.array_equal(study.weights(matched), plain)


@pytest.mark.parametrize("dataset", SECTIONS)
def test_no_weight_on_the_target_is_sq_when_query_rows_are_matched(study, dataset):
    matched = study.unit(dataset, "S/T")
    ignored = matched.supervision.model_copy(update={"weight": 0.0, "match_on": "query"})
    plain = study.weights(study.unit(dataset, "S/Q"))
    np.testing.assert_allclose(study.weights(replace(matched, supervision=ignored)), plain, atol=1e-6)


def test_arms_that_are_one_computation_are_one_unit():
    sweep = {"shares": [0, 1], "hardness": ["a", "-b", "random"], "lambdas": [1], "match_on": ["query"]}
    cells = list(
        profile_of(sinusoid={"seeds": [0], "learners": ["maml"], "sweeps": [sweep]}).sinusoid.cells()
    )
    assert [cell.labels["protocol"] for cell in cells] == ["control", "S/Q", "S/Q noise-free", "S/T"]
    assert cells[2].unit.key == cells[3].unit.key
    assert Supervision.of(0, 100, "a", 0.5, "support") == Supervision()


def test_teachers_are_given_training_classes_alone(study):
    sources = {unit for unit in with_needs(study.plan.pretrain) if not unit.needs}
    assert sources == {study.data["train"], GaussianPoints(0, "train", 20)}
    train, test = (
        {image.tobytes() for image in study.fetched[s].arrays["inputs"]} for s in ("train", "test")
    )
    assert not train & test
    train, test = (study.load(GaussianPoints(0, split, 20)).arrays["inputs"] for split in ("train", "test"))
    assert not np.isin(test, train).any()


def test_other_test_classes_leave_the_trained_weights_as_they_are(study):
    run = study.unit("gaussian", "S/T")
    np.testing.assert_array_equal(study.weights(replace(run, tests=(run.validation,))), study.weights(run))


def test_the_hardest_episodes_get_target_models_which_larger_shares_reuse(study):
    five, ten = (
        c.unit for c in study.plan.cells if c.labels["dataset"] == "gaussian" and "lambda" in c.labels
    )
    assert five.targets == ten.targets[:5]
    classes = Classes.from_record(study.load(ten.train)).draw(0, "train", 100, ten.shape).classes
    hardness = class_similarity(study.load(ten.pretrained).arrays["means"], classes)
    chosen = [episode for block in ten.targets for episode in study.load(block).meta["episodes"]]
    assert len(chosen) == 10
    assert hardness[chosen].min() >= np.delete(hardness, chosen).max()
    assert study.load(ten).meta["metrics"]["target_accuracy"] > 0.4  # twice chance: rows and classes line up


def test_bayes_is_the_ceiling_and_learning_beats_chance(study):
    bayes, learned = (
        study.load(study.unit("gaussian", *arm)).meta["metrics"] for arm in [("control", "bayes"), ("S/Q",)]
    )
    for metric in ("accuracy", "accuracy_below_0.1"):
        assert 0.4 < learned[metric] < bayes[metric] <= 1


@pytest.mark.parametrize(("lower_is_better", "best"), [(True, 2), (False, 3)])
def test_the_best_checkpoints_weights_are_kept(lower_is_better, best):
    """Each update adds 1 to the only weight, and the best score is neither the first nor the last."""
    settings = Schedule(rate=1, momentum=0, weight_decay=0, episodes=4, validate_every=1, decay_after=())
    scores = {1: 0.5, 2: 0.1, 3: 0.9, 4: 0.6}
    trained = meta_train(
        descent({"w": torch.zeros(1)}, settings),
        lambda step: -torch.ones(1),
        lambda weights: scores[round(weights["w"].item())],
        settings,
        silent,
        lower_is_better,
    )
    assert (trained.weights["w"].item(), trained.score) == (pytest.approx(best), scores[best])
    assert trained.curve == list(scores.items())


def test_the_rate_falls_by_four_fifths_at_the_supplements_episodes():
    rates = [Schedule(rate=1).rate_at(step) for step in (3999, 4000, 5999, 6000, 8000)]
    assert rates == pytest.approx([1, 0.2, 0.2, 0.04, 0.008])


def test_divergence_names_the_setting(study):
    run = study.unit("sinusoid", "S/Q", "maml")
    with pytest.raises(InputError, match=r"diverged.*maml\.rate"):
        study.weights(replace(run, inner=run.inner.model_copy(update={"steps": 5, "rate": 1e4})))


def test_the_report_has_the_tables_and_figures(study, tmp_path):
    results = [Result(cell.labels, study.load(cell.unit)) for cell in study.plan.cells]
    study.profile.report("<tiny>", results, {"Processor": "some"}, tmp_path)
    for name in (*SECTIONS, "scarce_tasks", "authors_program"):
        frame = pd.read_csv(tmp_path / f"{name}.csv")
        assert list(frame.columns[:5]) == ["method", "protocol", "seed", "metric", "value"]
        assert not frame.drop(columns="value").duplicated().any()
    bayes = pd.read_csv(tmp_path / "gaussian.csv").query("method == 'bayes' and metric == 'accuracy'")
    metrics = study.load(study.unit("gaussian", "control", "bayes")).meta["metrics"]
    assert bayes["threshold"].tolist() == [1, 0.7, 0.5, 0.3, 0.1]
    assert bayes["value"].iloc[-1] == pytest.approx(metrics["accuracy_below_0.1"], abs=1e-6)
    summary = json.loads((tmp_path / "metrics.json").read_text())
    assert summary["gaussian"]["Bayes"]["accuracy"] == pytest.approx(metrics["accuracy"], abs=1e-6)
    for figure in ("sinusoid/lambda", "sinusoid/hardness", "sinusoid/curves", "gaussian/regions"):
        assert (tmp_path / f"{figure}.svg").exists()
    page = (tmp_path / "index.html").read_text()
    assert "<tiny>" not in page
    for said in ("Means of 6 test episodes", "Means of 4 validation episodes", "Meta-validation: 16 classes"):
        assert said in page
    errors = pd.read_csv(tmp_path / "scarce_tasks.csv").query("method == 'maml' and metric == 'mse'")
    gain = (
        errors.query("match_on == 'fresh'").value.mean()
        - errors.query("protocol == 'S/Q resplit'").value.mean()
    )
    table = pd.read_csv(tmp_path / "scarce_tasks/against_resplit.csv", index_col="arm")
    assert table.loc["MAML S/T-100% (λ 1, fresh)", "Difference"] == pytest.approx(gain, abs=6e-4)
    assert pd.read_csv(tmp_path / "authors_program/against_true_labels.csv")["arm"].tolist() == [
        "20 steps at 0.001: S/T-30%"
    ]
    assert list(pd.read_csv(tmp_path / "curves.csv").columns) == ["series", "step", "value"]


def test_differences_are_paired_by_seed():
    plain, matched = np.array([1.0, 5, 9, 3]), np.array([0.9, 4.8, 8.85, 2.9])
    scores = pd.DataFrame(
        {"arm": ["A S/Q"] * 4 + ["A S/T-5%"] * 4, "protocol": ["S/Q"] * 4 + ["S/T"] * 4, "learner": "A"}
        | {"seed": [0, 1, 2, 3, 3, 2, 1, 0], "mse": [*plain, *matched[::-1]]}
    )
    found, expected = against_sq(scores, "mse"), stats.ttest_rel(matched, plain)
    difference, margin, p = found.iloc[0]
    assert (difference + margin, p) == pytest.approx((expected.confidence_interval().high, expected.pvalue))
    assert "1 did better than S/Q and 0 worse" in verdict(found, lower_is_better=True)
    assert "0 did better than S/Q and 1 worse" in verdict(found, lower_is_better=False)
    constant = against_sq(scores.assign(mse=[*plain, *plain[::-1] + 0.1]), "mse")
    assert "cannot be judged" in verdict(constant, True)
    assert "cannot be judged" in verdict(against_sq(scores[scores["seed"] == 0], "mse"), True)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({}, "Add a section"),
        ({"sinusoid": {"learners": ["feat"]}}, "cannot fit sinusoids"),
        ({"gaussian": {"sweeps": [{"hardness": ["a/b"]}]}}, "no hardness metric 'a/b'"),
        ({"gaussian": {"sweeps": [{"learners": ["maml"]}]}}, "not among `learners`"),
        ({"gaussian": {"points": 5}}, "need 20 points"),
        ({"gaussian": {"ways": 17}}, "16 validation classes"),
        ({"gaussian": {"controls": ["qda"], "shots": [2, 5]}}, "qda needs 3 shots"),
        ({"sinusoid": {"controls": ["bayes"], "points": {"noise": 0}}}, "remove bayes from `controls`"),
        ({"sinusoid": {"controls": ["qda"]}}, "'zero', 'bayes' or 'nearest'"),
        ({"sinusoid": {"scarce_tasks": {"query": 991}}}, "add up to 1,001"),
        ({"images": {"source": "x", "resize": 32}}, "at most `resize`"),
    ],
)
def test_settings_that_cannot_run_are_refused(sections, message):
    with pytest.raises(ValidationError, match=message):
        profile_of(**sections)


def test_the_controls_profile_shares_its_reference_rows_with_the_main_one():
    main, controls = (
        load_profile(Path(__file__).parents[2] / "params.yaml", name)[1].outline().cells
        for name in ("target_models", "target_models_controls")
    )
    shared = [
        cell
        for cell in controls
        if cell.labels["dataset"] in ("sinusoid", "gaussian") and cell.labels["protocol"] != "control"
    ]
    assert len(shared) == 5 * 8
    assert all(cell in main for cell in shared)


@pytest.mark.parametrize("name", ["mini_imagenet", "tiered_imagenet"])
def test_the_imagenet_profiles_have_the_supplements_settings(name):
    images = load_profile(Path(__file__).parents[2] / "params.yaml", name)[1].images
    training, tuning = images.training, images.fine_tuning
    assert (images.network.widths, images.network.crop, images.shots) == ((64, 160, 320, 640), 84, (1, 5))
    assert (training.episodes, training.test_episodes, training.rate, training.new_rate) == (
        1e4,
        1e4,
        1e-3,
        1e-2,
    )
    assert (tuning.epochs, tuning.rate, training.rate_at(2000)) == pytest.approx((3, 2e-4, 2e-4))


def test_loading_the_settings_imports_no_heavy_library():
    code = "import sys, tabchameleon.target_models; print({'torch', 'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
