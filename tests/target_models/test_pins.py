"""Results change only with a version. tests/support/pins.py says how."""

from dataclasses import replace

import numpy as np
import pytest

from tabchameleon.records import Record
from tabchameleon.study.runner import compute_here
from tabchameleon.study.store import MemoryStore
from tabchameleon.study.units import Data
from tests.support.pins import check_pin
from tests.target_models.test_study import SECTIONS, TINY, profile_of

# Real images have flat areas, where rounding decides what max pooling keeps, and a long training amplifies
# that. So these are a few images of noise, and rounding does not rank their episodes either.
IMAGES = SECTIONS["images"] | {
    "network": {"widths": [2, 2, 4, 4], "crop": 16, "smallest_area": 0.9},
    "pretraining": {"epochs": 2, "rate": 0.03},
    "fine_tuning": {"epochs": 2, "rate": 0.01},
    "training": TINY | {"episodes": 4},
    "sweeps": [{"shares": [0.5], "hardness": ["random"]}],
}
GAUSSIAN = SECTIONS["gaussian"] | {"training": TINY, "sweeps": [{"shares": [0.5]}]}


def planned():
    """Cells by data set and method, the first S/T arm of each, or by arm, and a store with their data."""
    rng = np.random.default_rng(0)
    fetched = {
        split: Record(
            arrays={"inputs": rng.integers(256, size=(9, 16, 16, 3), dtype=np.uint8), "sizes": np.full(3, 3)}
        )
        for split in ("train", "val", "test")
    }
    data = {split: Data(record.digest()) for split, record in fetched.items()}
    cells = profile_of(**SECTIONS | {"gaussian": GAUSSIAN, "images": IMAGES}).plan(data, fetched, "cpu").cells
    kept = [cell for cell in reversed(cells) if cell.labels["protocol"] in ("S/T", "control")]
    units = {f"{cell.labels['dataset']}_{cell.labels['method']}": cell.unit for cell in kept}
    for cell in reversed(cells):
        labels = cell.labels
        if labels["dataset"] in ("scarce_tasks", "authors_program") and labels["method"] == "protonet":
            arm = labels.get("match_on", labels["protocol"]).replace("/", "").replace(" ", "_").lower()
            units[f"{labels['dataset']}_{arm}"] = cell.unit
    units["sinusoid_maml_fused"] = replace(units["sinusoid_maml"], engine="fused")
    return units, MemoryStore({data[split].key: record for split, record in fetched.items()})


@pytest.fixture(scope="module")
def plan():
    return planned()


def pin(name, unit, store):
    compute_here([unit], store)
    record = store.read(unit.key)
    # A picture of decisions: rounding moves single pixels.
    check_pin(name, unit, replace(record, arrays={k: v for k, v in record.arrays.items() if k != "regions"}))


@pytest.mark.parametrize(
    "name",
    [
        *(f"sinusoid_{method}" for method in ("zero", "bayes", "nearest", "maml", "maml_fused", "protonet")),
        *(f"gaussian_{method}" for method in ("bayes", "centroid", "kernel", "qda", "protonet")),
        *(
            f"scarce_tasks_{arm}"
            for arm in ("gaussian_process", "sq", "sq_resplit", "support_labels", "fresh")
        ),
        *(f"authors_program_{arm}" for arm in ("sq", "st", "true_labels")),
        *(f"images_{method}" for method in ("maml", "protonet", "feat")),
    ],
)
def test_a_run(plan, name):
    units, store = plan
    pin(name, units[name], store)


@pytest.mark.parametrize("dataset", ["gaussian", "images"])
def test_what_a_run_needs(plan, dataset):
    units, store = plan
    run = units[f"{dataset}_protonet"]
    for unit in (run.pretrained, run.targets[0], run.tests[-1]):
        if not isinstance(unit, Data):
            pin(dataset, unit, store)


def test_the_programs_teacher(plan):
    units, store = plan
    pin("gaussian", units["authors_program_st"].teacher, store)
