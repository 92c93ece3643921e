"""Results change only with a version. tests/support/pins.py says how."""

import importlib
import json
import pkgutil
from dataclasses import dataclass

import numpy as np
import pytest

import tabchameleon
from tabchameleon.methods.registry import METHODS
from tabchameleon.records import Record
from tabchameleon.study.runner import compute_here, run_unit
from tabchameleon.study.tabular import following
from tabchameleon.study.tabular.preparation import Embedding
from tabchameleon.study.units import Data, Unit
from tests.support import pins
from tests.support.pins import check_pin
from tests.support.studies import blobs, downloaded

BLOBS = {"name": "blobs", "source": {"file": "blobs.csv", "target": "label"}}
# So few steps that rounding tips no ReLU: starting weights that are 2 ulp off give the same pins.
SHORT = {"modes": ["split"], "seeds": [0], "meta": {"steps": 3, "batch": 4, "rate": 0.5}}


def computed(folder, method, **changes):
    """The only cell's unit, and a function that pins a unit."""
    workspace = downloaded(folder, **SHORT | {"methods": [method]} | changes)
    (cell,) = workspace.plan().cells
    compute_here([cell.unit], workspace.store)
    tolerance = 10 * pins.TOLERANCE if method == "chameleon_maml" else pins.TOLERANCE  # second derivatives
    return cell.unit, lambda name, unit: check_pin(name, unit, workspace.store.read(unit.key), tolerance)


@pytest.mark.parametrize("method", METHODS)
def test_a_methods_cell(folder, method):
    unit, pin = computed(folder, method)
    pin(method, unit)


def test_a_followed_cell(folder, monkeypatch):
    monkeypatch.setattr(following, "FOLLOWED_STEPS", (0, 1, 30))  # rounding would add up over thousands
    unit, pin = computed(folder, "chameleon", datasets=[BLOBS | {"follow": True}])
    pin("chameleon", unit)


@pytest.mark.parametrize("engine", ["fused", "torch"])
def test_the_aligner_and_meta_training(folder, engine):
    unit, pin = computed(folder, "chameleon", engine=engine)
    pin(engine, unit.aligner)
    pin(engine, unit.trained)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("split", {}),
        ("validation", {"modes": ["no_split"], "split": {"shots": 4, "validation": True}}),
        ("cross", {"datasets": [BLOBS | {"test": {"file": "site.csv", "target": "label"}, "distort": True}]}),
    ],
)
def test_splits_and_task_banks(folder, name, changes):
    blobs(features=5, seed=1).to_csv(folder / "site.csv", index=False)
    unit, pin = computed(folder, "logistic", **changes)
    pin(name, unit.split)
    pin(name, unit.bank)
    if unit.distort:
        pin("distorted", unit)


def test_an_embedding_tells_images_apart_that_it_never_saw():
    rng, labels = np.random.default_rng(0), np.arange(700, dtype=np.int32) % 2
    images = rng.integers(60, size=(700, 28, 28)).astype(np.uint8)
    images[labels == 1, :14] += 190
    record = Record(arrays={"images": images, "labels": labels, "is_train": np.arange(700) < 640})
    unit = Embedding(Data(record.digest()), width=8, epochs=4, device="cpu")
    table = run_unit(unit, lambda _: record)
    assert table.arrays["values"].shape == (60, 8)
    assert table.meta["accuracy"] > 0.9
    check_pin("bright_top", unit, table)


def test_an_embedding_is_trained_with_deterministic_convolutions(monkeypatch):
    import torch

    from tabchameleon.models.embedder import Embedder

    flags = []
    monkeypatch.setattr(Embedder, "fit", lambda *_: flags.append(torch.backends.cudnn.deterministic))
    arrays = {"images": np.zeros((2, 28, 28), np.uint8), "labels": np.arange(2), "is_train": np.arange(2) < 1}
    run_unit(Embedding(Data("blank"), width=2, epochs=1, device="cpu"), lambda _: Record(arrays=arrays))
    assert flags == [True]


def subclasses(kind):
    return {found for child in kind.__subclasses__() for found in (child, *subclasses(child))}


def test_every_kind_of_unit_has_a_pin_of_its_current_version():
    for module in pkgutil.walk_packages(tabchameleon.__path__, "tabchameleon."):
        if module.name.startswith(("tabchameleon.study.", "tabchameleon.target_models.study.")):
            importlib.import_module(module.name)
    ours = [unit for unit in subclasses(Unit) if unit.__module__.startswith("tabchameleon.")]
    kinds = [unit for unit in ours if "kind" in vars(unit) and unit is not Data]  # Data computes nothing
    assert len({unit.kind for unit in kinds}) == len(kinds) > 10
    pinned = {json.loads(path.read_text())["versions"].split()[0] for path in pins.PINS.glob("*/*.json")}
    assert not {f"{unit.kind}/{unit.version}" for unit in kinds} - pinned


@dataclass(frozen=True)
class Toy(Unit):
    kind = "toy"
    need: Data

    def compute(self, load, advance):
        raise NotImplementedError


def test_a_pin_is_rewritten_only_after_a_version_is_raised(tmp_path, monkeypatch):
    monkeypatch.setattr(pins, "PINS", tmp_path)
    monkeypatch.delenv("UPDATE_PINS", raising=False)
    old = Record({"metrics": {"loss": 0.5}}, {"weights": np.arange(6.0)})
    changes = [
        Record({"metrics": {"loss": 0.5002}}, old.arrays),
        Record(old.meta, {"weights": np.arange(6.0)[::-1]}),
    ]
    with pytest.raises(pytest.fail.Exception, match="has no pin"):
        check_pin("it", Toy(Data("x")), old)
    monkeypatch.setenv("UPDATE_PINS", "1")
    check_pin("it", Toy(Data("x")), old)
    written = (tmp_path / "toy/it.json").read_text()
    for new in changes:
        with pytest.raises(pytest.fail.Exception, match="Raise the `version`"):
            check_pin("it", Toy(Data("x")), new)
    assert (tmp_path / "toy/it.json").read_text() == written
    monkeypatch.setattr(Data, "version", 2)  # of a need
    check_pin("it", Toy(Data("x")), changes[0])
    assert json.loads((tmp_path / "toy/it.json").read_text())["versions"] == "toy/1 data/2"
