"""What a user's method may ask for, and may tell."""

import pytest

from tabchameleon import InputError, Method, check_method
from tabchameleon.study.runner import compute, with_needs
from tabchameleon.workbench import Record
from tests.support.studies import downloaded, run_study

ONE = {"modes": ["split"], "seeds": [0]}
METHODS = """
import numpy as np
from tabchameleon import Method
from tabchameleon.workbench import Aligned

class Guess(Method):
    def predictor(self, context, trained):
        first = 0.5 if context.device == "cuda" else 0.8
        return lambda episodes: np.tile([first, 0.1, 0.9 - first], (*episodes.labels.shape, 1))

class Hungry(Guess):
    uses_gpu = True

class HungryAligned(Aligned, Guess):
    uses_gpu = True

class Helped(Aligned, Guess):
    def aligner(self, trained):
        return trained.arrays["aligner"]

class Plain(Guess):
    def aligner(self):
        return None
"""


@pytest.fixture(autouse=True)
def methods(folder):
    (folder / "mine.py").write_text(METHODS)


def on_a_gpu_machine(folder, methods, **changes):
    workspace = downloaded(folder, methods=methods, **ONE | {"device": "auto"} | changes)
    workspace.download("cpu" if workspace.profile.wanted_device == "cpu" else "cuda")
    return workspace


def test_only_the_method_that_asks_is_routed_to_the_gpu(folder):
    workspace = on_a_gpu_machine(folder, ["chameleon", "mine.Guess", "mine.Hungry", "mine.HungryAligned"])
    units, batches = [cell.unit for cell in workspace.plan().cells], []
    compute(units, workspace.store, lambda due: batches.extend(due) or [], device="cuda")
    routed = {unit.key for batch in batches if batch.gpu for unit in batch.units}
    assert routed == {units[2].key, units[3].key, units[3].trained.key}
    assert units[0].method.hardware.engine == "fused"
    assert units[3].aligner.key == units[0].aligner.key


def test_a_cell_says_where_it_ran(folder):
    run_study(workspace := on_a_gpu_machine(folder, ["mine.Guess", "mine.Hungry"]))
    plain, hungry = (workspace.store.read(cell.unit.key).meta for cell in workspace.plan().cells)
    assert [(meta["engine"], meta["device"]) for meta in (plain, hungry)] == [
        ("own code", "cpu"),
        ("own code", "cuda"),
    ]
    assert plain["metrics"] != hungry["metrics"]  # it was told its device


@pytest.mark.parametrize(
    ("changes", "engine"), [({}, "fused"), ({"device": "cuda"}, "torch"), ({"engine": "torch"}, "torch")]
)
def test_the_papers_networks_take_a_gpu_only_when_told_to(folder, changes, engine):
    workspace = on_a_gpu_machine(folder, ["chameleon"], **changes)
    (cell,) = workspace.plan().cells
    assert cell.unit.method.hardware.engine == engine
    assert any(unit.gpu for unit in with_needs([cell.unit])) == (engine == "torch")


@pytest.mark.parametrize("name", ["Helped", "Plain"])
def test_a_method_may_have_a_helper_called_aligner(name):
    assert check_method(f"mine.{name}") is None


def test_a_helper_with_a_name_of_ours_is_named():
    with pytest.raises(InputError, match=r"Mine defines `runs_on`, a name that `Method` itself uses"):

        class Mine(Method):
            def runs_on(self): ...


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda training: training.checkpoint(0, None), "has_curve = True"),
        (lambda training: training.log("loss", [1, 2]), "one number.*For 'loss'"),
        (lambda training: training.log(3, 1), "a name is a text"),
        (lambda training: training.log_map("weights", [1, 2]), r"its shape is \[2\]"),
    ],
)
def test_a_wrong_call_of_a_hook_is_explained(act, message):
    class Careless(Method):
        def train(self, context, training):
            act(training)
            return Record()

        def predictor(self, context, trained): ...

    with pytest.raises(InputError, match=message):
        check_method(Careless)
