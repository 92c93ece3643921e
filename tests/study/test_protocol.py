"""What makes the comparison of methods fair."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Split
from tabchameleon.methods.registry import METHODS
from tabchameleon.study.runner import compute_here, run_unit
from tabchameleon.study.tabular import cells
from tests.support.studies import downloaded, metrics, run_study

GOLDEN = Path(__file__).with_name("golden.json")
LEARNERS = [name for name in METHODS if name not in ("scratch", "logistic", "extra_trees")]


def retrain(workspace, cell, spoil):
    """The trained arrays, with the table changed by `spoil(table, split)`."""
    trained = cell.unit.trained
    compute_here([trained], workspace.store)
    table = Dataset.from_record(workspace.store.read(trained.split.source.key))
    table = replace(table, values=table.values.copy())
    spoil(table, Split.from_record(workspace.store.read(trained.split.key)))

    def load(unit):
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

    def spoil_the_seen(table, split):
        table.values[split.train_rows[::2], split.train_columns[0]] = 55

    for spoil, same in ((spoil_the_unseen, True), (spoil_the_seen, False)):
        spoiled, clean = retrain(workspace, cell, spoil)
        assert all(np.array_equal(spoiled[name], clean[name], equal_nan=True) for name in clean) is same


def test_every_method_sees_the_same_task_bank(folder, monkeypatch):
    workspace = downloaded(folder, methods=list(METHODS), modes=["split"], seeds=[0])
    plan = workspace.plan()
    compute_here([need for cell in plan.cells for need in cell.unit.needs], workspace.store)
    seen = {}
    for cell in plan.cells:
        monkeypatch.setattr(
            cells,
            "score",
            lambda _, batches, __, cell=cell: seen.update({cell.labels["method"]: list(batches)}),
        )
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


def test_results_change_only_with_a_methods_version(folder):
    """Stored cells are reused by version. After raising one, rewrite the file with UPDATE_GOLDEN=1."""
    workspace = downloaded(folder, methods=list(METHODS), modes=["split"], seeds=[0])
    run_study(workspace)
    results = metrics(workspace)
    now = {
        f"{cell.labels['method']} {cell.unit.method.revision}": results[tuple(cell.labels.values())]["loss"]
        for cell in workspace.plan().cells
    }
    golden = json.loads(GOLDEN.read_text())
    if os.environ.get("UPDATE_GOLDEN"):
        golden = {name: golden.get(name, round(loss, 5)) for name, loss in now.items()}
        GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")
    # Other processors round differently, and Chameleon+ trains long enough for that to grow.
    for name, loss in now.items():
        assert loss == pytest.approx(golden[name], rel=3e-2 if "plus" in name else 1e-3), name
