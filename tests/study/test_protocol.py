"""What makes the comparison of methods fair."""

from dataclasses import replace

import numpy as np
import pytest

from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Split
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods.method import Hardware
from tabchameleon.methods.registry import METHODS, JoinedSettings, StudySettings
from tabchameleon.methods.scoring import Scores
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.study.runner import compute_here, run_unit
from tabchameleon.study.tabular import cells
from tests.support.studies import downloaded, metrics, run_study

STUDY = StudySettings(
    NetworkSettings(), PretrainSettings(), MetaSettings(), JoinedSettings(), Hardware(engine="fused")
)
LEARNERS = [name for name in METHODS if METHODS[name](STUDY).learns]


def retrain(workspace, cell, spoil):
    """The trained arrays, with the table changed by `spoil(table, split)`."""
    trained = cell.unit.trained
    compute_here([trained], workspace.store)
    table = Dataset.from_record(workspace.store.read(trained.split.source.key))
    table = replace(table, values=table.values.copy(), labels=table.labels.copy())
    split = workspace.store.read(trained.split.key)
    spoil(table, Split.from_record(split))

    def load(unit):
        if unit is trained.split:  # it is stratified, so other labels would move it
            return split
        return table.to_record() if unit is trained.split.source else run_unit(unit, load)

    return load(trained).arrays, workspace.store.read(trained.key).arrays


@pytest.mark.parametrize(
    ("method", "engine"), [*((name, "fused") for name in LEARNERS), ("chameleon", "torch")]
)
def test_no_test_row_or_held_back_column_reaches_training(folder, method, engine):
    workspace = downloaded(folder, methods=[method], modes=["split"], seeds=[0], engine=engine)
    (cell,) = workspace.plan().cells

    def spoil_the_unseen(table, split):
        table.values[split.test_rows] = -77
        table.values[:, split.held_back] = 55
        table.labels[split.test_rows] = (table.labels[split.test_rows] + 1) % 3

    def spoil_the_seen(table, split):
        table.values[split.train_rows[::2], split.train_columns[0]] = 55

    def spoil_seen_labels(table, split):
        table.labels[split.train_rows[::2]] = (table.labels[split.train_rows[::2]] + 1) % 3

    for spoil, same in ((spoil_the_unseen, True), (spoil_the_seen, False), (spoil_seen_labels, False)):
        spoiled, clean = retrain(workspace, cell, spoil)
        assert all(np.array_equal(spoiled[name], clean[name], equal_nan=True) for name in clean) is same


def test_every_method_sees_the_same_task_bank(folder, monkeypatch):
    workspace = downloaded(folder, methods=list(METHODS), modes=["split"], seeds=[0])
    plan = workspace.plan()
    compute_here([need for cell in plan.cells for need in cell.unit.needs], workspace.store)
    seen = {}
    for cell in plan.cells:

        def look(predict, batches, advance, cell=cell):
            seen[cell.labels["method"]] = list(batches)
            return Scores({}, {})

        monkeypatch.setattr(cells, "score", look)
        run_unit(cell.unit, lambda unit: workspace.store.read(unit.key))
    for method, batches in seen.items():
        assert sum(len(labels) for _, labels in batches) == 20
        for (episodes, labels), (first, first_labels) in zip(batches, seen["scratch"], strict=True):
            for part in ("support", "labels", "query"):
                np.testing.assert_array_equal(getattr(episodes, part), getattr(first, part))
            np.testing.assert_array_equal(labels, first_labels)
            assert (episodes.columns is not None) == (method == "oracle")


def test_a_cell_names_the_engine_that_trained_it(folder):
    workspace = downloaded(
        folder, methods=["chameleon", "chameleon_maml", "logistic"], modes=["split"], seeds=[0]
    )
    run_study(workspace)
    engines = [workspace.store.read(cell.unit.key).meta["engine"] for cell in workspace.plan().cells]
    assert engines == ["fused", "torch", "numpy"]


def test_meta_learning_learns(folder):
    budget = {"pretrain": {"epochs": 300, "rate": 0.003}, "meta": {"steps": 1500, "rate": 0.5}}
    workspace = downloaded(folder, modes=["no_split"], seeds=[0], episodes=160, **budget)
    run_study(workspace)
    accuracy = {labels[2]: values["accuracy"] for labels, values in metrics(workspace).items()}
    assert accuracy["chameleon"] > accuracy["pad"] + 0.05 > accuracy["scratch"] + 0.05
