"""Variants, sweeps, and choosing on validation rows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Split
from tabchameleon.errors import InputError
from tabchameleon.methods import registry
from tabchameleon.methods.logistic import Logistic
from tabchameleon.settings import Settings
from tabchameleon.study.provenance import parameters
from tabchameleon.study.runner import compute_here, run_unit
from tabchameleon.workbench import load_cell
from tests.support.pins import check_pin
from tests.support.studies import blobs, downloaded, metrics, run_study

KNN = "sklearn.neighbors.KNeighborsClassifier"
ONE = {"modes": ["split"], "seeds": [0]}


def cells(folder, *methods, **changes):
    plan = downloaded(folder, methods=list(methods), **ONE | changes).plan()
    return {cell.labels["method"]: cell for cell in plan.cells}


@pytest.mark.parametrize("params", [{"meta": {"inner_steps": 5}}, {"meta.inner_steps": 5}])
def test_a_variant_is_the_cell_of_a_profile_with_its_settings(folder, params):
    found = cells(folder, "chameleon", {"name": "five", "method": "chameleon", "params": params})
    whole = cells(folder, "chameleon", meta={"steps": 8, "rate": 0.5, "inner_steps": 5})["chameleon"]
    assert found["five"].unit.key == whole.unit.key != found["chameleon"].unit.key
    assert found["five"].unit.aligner.key == found["chameleon"].unit.aligner.key
    assert [(cell.method, cell.settings) for cell in found.values()] == [
        ("chameleon", {"meta.inner_steps": 3}),
        ("chameleon", {"meta.inner_steps": 5}),
    ]


def test_a_sweep_runs_every_combination(folder):
    sweep = {"meta": {"rate": [0.1, 1]}, "network.base_widths": [[4, 4], [8, 8]]}
    found = cells(folder, {"method": "pad", "sweep": sweep})
    assert len({cell.unit.key for cell in found.values()}) == 4
    method = found["pad[meta.rate=1,network.base_widths=[4,4]]"].unit.method
    assert (method.meta.rate, method.meta.steps, method.layers.base_widths) == (1, 8, (4, 4))


def test_the_profiles_sweep_reaches_the_methods_that_depend_on_it(folder):
    fixed = {"name": "fixed", "method": "pad", "params": {"meta.steps": 1, "split": {"shots": 3}}}
    sweep = {"split.shots": [2, 4], "meta.steps": [0, 8]}
    found = cells(folder, "pad", "scratch", KNN, fixed, sweep=sweep)
    assert list(found) == [
        *(f"pad[meta.steps={steps},split.shots={shots}]" for steps in (0, 8) for shots in (2, 4)),
        *(f"{name}[split.shots={shots}]" for name in ("scratch", KNN) for shots in (2, 4)),
        "fixed",
    ]
    assert found["pad[meta.steps=8,split.shots=4]"].unit.key == cells(folder, "pad")["pad"].unit.key


def test_all_shots_get_the_same_classes_and_test_rows(folder):
    table = blobs(rows=180)
    table.drop(table.index[table["label"] == "class 2"][20:]).to_csv(folder / "blobs.csv", index=False)
    workspace = downloaded(folder, methods=[{"method": "logistic", "sweep": {"split.shots": [1, 4]}}], **ONE)
    run_study(workspace)
    one, four = (cell.unit for cell in workspace.plan().cells)
    assert [workspace.store.read(unit.bank.key).arrays["support"].shape[1] for unit in (one, four)] == [2, 8]
    assert (
        len({workspace.store.read(unit.split.key).arrays["test_rows"].tobytes() for unit in (one, four)}) == 1
    )


def test_a_nested_field_of_a_built_in_method_is_set_alone(folder, monkeypatch):
    class Matching(Settings):
        low: float = 1
        high: float = 2

    class Nested(Settings):
        matching: Matching = Matching(high=3)

    class WithSettings(Logistic):
        settings: Nested = Nested()

    monkeypatch.setitem(registry.METHODS, "nested", lambda _: WithSettings())
    found = cells(folder, {"name": "nested", "sweep": {"settings": {"matching": {"low": [0, 0.5]}}}})
    assert [cell.unit.method.settings.matching for cell in found.values()] == [
        Matching(low=0, high=3),
        Matching(low=0.5, high=3),
    ]


def test_a_classifiers_arguments_stay_whole(folder):
    entry = {
        "name": "lr",
        "method": "sklearn.linear_model.LogisticRegression",
        "params": {"class_weight": {"0": 2}},
    }
    found = cells(folder, entry | {"sweep": {"C": [0.5]}}, entry["method"])
    assert found["lr[C=0.5]"].unit.method.params == {"class_weight": {"0": 2}, "C": 0.5}
    assert found[entry["method"]].settings == {"class_weight": None, "C": 1.0}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"params": {"meta": {"stpes": 1}}}, r"meta.stpes: unknown key. Did you mean 'steps'\?"),
        ({"params": {"mtea": {"steps": 1}}}, r"pad has no setting 'mtea'. Did you mean 'meta'\?"),
        ({"params": {"pretrain.epochs": 1}}, "pad has no setting 'pretrain'"),
        ({"params": {"meta": 3}}, "meta is a group of settings"),
        ({"params": {"split.test_share": 0.5}}, "only shots can vary"),
        ({"sweep": {"meta.rate": [0.5, 7]}}, "meta.rate: .* but is 7"),
        ({"sweep": {"meta.rate": 0.5}}, "must be a list"),
        ({"sweep": {"meta.rate": []}}, "must be a list"),
        ({"sweep": {"meta.rate": [1, 1.0]}}, "twice"),
        ({"sweep": {"meta.rate": [1]}, "params": {"meta": {"rate": 1}}}, "in both"),
        (
            {"sweep": {key: list(range(1, 101)) for key in ("meta.steps", "meta.batch")}},
            "10,000 combinations",
        ),
        ({"sweep": {"split.shots": [4, 40]}}, "too small"),
        ({"method": "scratch", "sweep": {"meta.steps": [1, 2]}}, "scratch does not depend on meta.steps"),
        (
            {"method": "chameleon_protonet", "params": {"joined.maml_rate": 1}},
            "no setting 'joined.maml_rate'",
        ),
        ({"method": KNN, "sweep": {"neighbours": [1, 2]}}, "cannot be built.*neighbours"),
        ({"choose": True}, "needs a `sweep`"),
        ({"choose": True, "sweep": {"split.shots": [1, 2]}}, "cannot be chosen"),
        ({"method": None}, "needs `method`"),
    ],
)
def test_a_wrong_variant_is_named_before_any_training(folder, entry, message):
    with pytest.raises(InputError, match=message):
        cells(folder, {"method": "pad"} | entry)


def test_clashes_within_a_profile_are_named(folder):
    swept = {"method": "pad", "sweep": {"meta.steps": [1, 2]}}
    with pytest.raises(InputError, match=r"'pad\[meta.steps=1\]' 2 times"):
        cells(folder, swept, {"method": "pad", "params": {"meta.steps": 1}})
    with pytest.raises(InputError, match="changes none of its methods"):
        cells(folder, "logistic", sweep=swept["sweep"])
    with pytest.raises(InputError, match="rows that it chose on"):
        cells(folder, swept | {"choose": True}, split={"shots": 4, "validation": True})


def tuned(method, sweep):
    return {"name": "tuned", "method": method, "sweep": sweep, "choose": True}


def test_only_the_winner_on_validation_rows_is_tested(folder):
    rates = {"meta.inner_rate": [1e-6, 0.03, 1e-5]}
    workspace = downloaded(folder, methods=[tuned("chameleon", rates)], **ONE)
    run_study(workspace)
    (cell,) = workspace.plan().cells
    record = workspace.store.read(cell.unit.key)
    accuracies = [trial["accuracy"] for trial in record.meta["choice"]["validation"]]
    assert record.meta["choice"]["winner"] == np.argmax(accuracies) == 1
    assert all(trial.split.settings.validation for trial in cell.unit.trials)
    assert not any(workspace.store.find(final.key) for final in cell.unit.finals)
    assert "meta.inner_rate" not in "".join(parameters(cell.unit))  # no candidate's value stands for the cell
    assert load_cell("blobs", "tuned").method.meta.inner_rate == 0.03

    run_study(
        plain := downloaded(
            folder, methods=[{"method": "chameleon", "params": {"meta.inner_rate": 0.03}}], **ONE
        )
    )
    assert list(metrics(plain).values()) == [record.meta["metrics"]]


@pytest.mark.parametrize("across", [False, True])
def test_no_test_row_has_a_say_in_the_choice(folder, across):
    blobs(seed=1).to_csv(folder / "site.csv", index=False)
    entry = {"name": "blobs", "source": {"file": "blobs.csv", "target": "label"}}
    entry |= {"test": {"file": "site.csv", "target": "label"}} if across else {}
    workspace = downloaded(folder, datasets=[entry], methods=[tuned(KNN, {"n_neighbors": [1, 3]})], **ONE)
    unit, store = workspace.plan().cells[0].unit, workspace.store
    compute_here([unit], store)
    table = Dataset.from_record(store.read(unit.split.test.key))
    values = table.values.copy()
    values[Split.from_record(store.read(unit.split.key)).test_rows] = 0

    def load(need):
        return replace(table, values=values).to_record() if need == unit.split.test else rerun(need)

    def rerun(need):
        return run_unit(need, load) if need.needs else store.read(need.key)

    spoiled, clean = rerun(unit).meta, store.read(unit.key).meta
    assert spoiled["choice"] == clean["choice"]
    assert spoiled["metrics"] != clean["metrics"]


def test_a_tuned_cells_result_changes_only_with_a_version(folder):
    workspace = downloaded(folder, methods=[tuned("scratch", {"meta.inner_rate": [1e-4, 0.01]})], **ONE)
    run_study(workspace)
    (cell,) = workspace.plan().cells
    check_pin("scratch", cell.unit, workspace.store.read(cell.unit.key))


def test_the_report_shows_settings_intervals_and_choices(folder):
    methods = [{"name": "knn", "method": KNN, "sweep": {"n_neighbors": [1, 3]}}, tuned(KNN, {"p": [1, 2]})]
    workspace = downloaded(folder, methods=methods, sweep={"split.shots": [2, 4]}, **ONE)
    run_study(workspace)
    workspace.analyse()
    report = workspace.report
    settings = pd.read_csv(report / "settings.csv", index_col=0)
    assert settings.loc["knn[n_neighbors=3,split.shots=2]"].tolist() == [KNN, 3, 2, "2"]
    assert len(json.loads((report / "split/statistics.json").read_text())["mean_ranks"]) == 6
    figure = (report / "split/settings.svg").read_text()
    assert all(
        f">{text}<" in figure for text in ("n_neighbors", "split.shots", "knn[split.shots=2]", "tuned")
    )
    chosen = pd.read_csv(report / "split/choices.csv")["chosen"]
    assert sorted(chosen) == ["0 of 1", "0 of 1", "1 of 1", "1 of 1"]

    cell = workspace.plan().cells[0]
    record = workspace.store.read(cell.unit.key)
    scores = record.arrays["episodes/accuracy"]
    assert (len(scores), scores.mean()) == (20, pytest.approx(record.meta["metrics"]["accuracy"]))
    mean, low, high = pd.read_csv(report / "split/intervals.csv", index_col=0).loc[cell.labels["method"]]
    margin = 1.96 * scores.std(ddof=1) / 20**0.5
    assert (low, high) == pytest.approx((mean - margin, mean + margin), abs=1.1e-3)
