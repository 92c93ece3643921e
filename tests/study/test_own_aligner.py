"""A user's torch module as the aligner."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from tabchameleon import InputError, check_method
from tabchameleon.study.runner import compute_here, with_needs
from tabchameleon.study.tabular.alignment import alignment_accuracy
from tabchameleon.workbench import load_cell
from tests.support.studies import blobs, downloaded, run_study

ONE = {"modes": ["split"], "seeds": [0]}
MODULES = """
import torch
from torch import nn

class Papers(nn.Module):
    def __init__(self, rows, features, width=8):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(rows, width), nn.ReLU(), nn.Linear(width, 16), nn.ReLU(), nn.Linear(16, features)
        )

    def forward(self, x):
        return self.layers(x.mT)

class Noisy(Papers):
    def __init__(self, rows, features):
        super().__init__(rows, features)
        self.norm, self.drop = nn.BatchNorm1d(rows), nn.Dropout(0.3)
        self.scale, self.unused = nn.Parameter(torch.tensor(1.0)), nn.Linear(2, 2, bias=False)
        self.fixed = nn.Parameter(torch.randn(features), requires_grad=False)

    def forward(self, x):
        return self.scale * self.layers(self.drop(self.norm(x)).mT) + self.fixed

class Recurrent(nn.Module):
    def __init__(self, rows, features):
        super().__init__()
        self.rnn, self.head = nn.GRU(rows, 4, batch_first=True), nn.Linear(4, features)

    def forward(self, x):
        return self.head(self.rnn(x.mT / 10 if x.max() > 10 else x.mT)[0])

class Zeroed(Papers):
    def __init__(self, rows, features):
        super().__init__(rows, features)
        self.reset_parameters()

    def reset_parameters(self):
        nn.init.zeros_(self.layers[4].weight)

class ByMean(nn.Module):
    def __init__(self, rows, features):
        super().__init__()
        self.register_buffer("centres", 3.0 * torch.arange(features))

    def forward(self, x):
        return -(x.mean(1)[..., None] - self.centres).abs()

class Soft(Papers):
    def forward(self, x):
        return super().forward(x).softmax(2)

class Turned(Papers):
    def forward(self, x):
        return super().forward(x).mT

class OnGpu(Papers):
    uses_gpu = True

def number(rows, features):
    return 3
"""


@pytest.fixture(autouse=True)
def modules(folder):
    (folder / "mine.py").write_text(MODULES)


def entry(module, method="chameleon", **params):
    return {"name": module, "method": method, "params": {"aligner": f"mine.{module}", **params}}


def records(folder, methods, **changes):
    workspace = downloaded(folder, methods=methods, **ONE | changes)
    units = [cell.unit for cell in workspace.plan().cells]
    compute_here(units, workspace.store)
    return [workspace.store.read(unit.key) for unit in units]


@pytest.mark.parametrize(
    ("method", "features", "classes"), [("chameleon", 20, 5), ("frozen", 7, 3), ("untrained", 3, 2)]
)
def test_the_papers_aligner_as_a_module_equals_the_built_in_one(folder, method, features, classes):
    blobs(300, features, classes).to_csv("blobs.csv", index=False)
    built_in, own = records(folder, [method, entry("Papers", method)], engine="torch")
    assert own.meta["metrics"] == built_in.meta["metrics"]
    assert own.meta["curves"] == built_in.meta["curves"]
    assert own.meta["diagnostics"] == built_in.meta["diagnostics"]
    for name in ("episodes/loss", "weights/head.weight"):
        np.testing.assert_array_equal(own.arrays[name], built_in.arrays[name])
    np.testing.assert_array_equal(
        own.arrays["weights/aligner.layers.0.weight"].T, built_in.arrays["weights/aligner1.weight"]
    )


def test_another_aligner_starts_from_the_same_base_network(folder):
    methods = ["untrained", entry("Papers", "untrained", aligner_params={"width": 5})]
    built_in, own = records(folder, methods, meta={"steps": 0})
    assert own.arrays["weights/aligner.layers.0.weight"].shape == (5, 12)
    np.testing.assert_array_equal(own.arrays["weights/head.weight"], built_in.arrays["weights/head.weight"])


@pytest.mark.parametrize(("module", "method"), [("Noisy", "chameleon"), ("Recurrent", "frozen")])
def test_dropout_batch_norm_and_what_vmap_cannot_run_are_fair_and_repeatable(module, method):
    state = torch.get_rng_state()
    assert check_method(method, aligner=f"mine.{module}", meta={"steps": 1, "batch": 2}) is None
    assert torch.equal(torch.get_rng_state(), state)


def test_a_module_may_set_its_own_first_weights(folder):
    (own,) = records(folder, [entry("Zeroed", "untrained")], meta={"steps": 0})
    assert not own.arrays["weights/aligner.layers.4.weight"].any()


def test_the_weights_load_into_the_module(folder):
    run_study(downloaded(folder, methods=[entry("Papers")], **ONE))
    cell = load_cell("blobs", "Papers")
    module = sys.modules["mine"].Papers(12, cell.context.features)
    own = {name[8:]: torch.tensor(w) for name, w in cell.weights.items() if name.startswith("aligner.")}
    module.load_state_dict(own)
    rows = np.random.default_rng(0).normal(size=(1, 12, 3)).astype(np.float32)
    expected = cell.method.position_scorer(cell.context, cell.trained)(rows)
    np.testing.assert_allclose(module(torch.tensor(rows)).detach(), expected, atol=1e-6)


def test_the_accuracy_of_an_alignment(folder):
    """Column j of the table lies around 3j, so its mean gives it away."""
    knowing, guessing, padded = records(
        folder, [entry("ByMean", "untrained"), "untrained", "pad"], modes=["no_split"], meta={"steps": 0}
    )
    assert knowing.meta["diagnostics"]["alignment_accuracy"] > 0.9
    assert guessing.meta["diagnostics"]["alignment_accuracy"] < 0.3
    assert knowing.meta["diagnostics"]["alignment_by_chance"] == 1 / 7
    assert "diagnostics" not in padded.meta


def test_ties_share_the_credit_and_held_back_columns_do_not_count():
    scores = np.array([[[9, 0, 0], [1, 1, 1], [9, 0, 0], [0, 9, 0]]])
    assert alignment_accuracy(lambda _: scores, [(None, np.array([[0, 1, 2, 3]]))], 3) == pytest.approx(4 / 9)


def test_keys_follow_the_code_and_the_arguments_and_frozen_shares_the_pretraining(folder):
    def aligners(*methods):
        return [cell.unit.aligner.key for cell in downloaded(folder, methods=methods, **ONE).plan().cells]

    swept = entry("Papers") | {"sweep": {"aligner_params": {"width": [4, 6]}}}
    keys = aligners(
        entry("Papers"), entry("Papers", "frozen") | {"name": "f"}, swept | {"name": "s"}, "frozen"
    )
    assert keys[0] == keys[1]
    assert len(set(keys)) == 4
    (folder / "mine.py").write_text(MODULES.replace("ReLU", "Tanh"))
    assert [key in keys for key in aligners(entry("Papers"), "frozen")] == [False, True]


def test_the_module_travels_to_a_worker(folder, tmp_path_factory):
    (cell,) = downloaded(folder, methods=[entry("Papers")], **ONE).plan().cells
    worker = "import pickle, sys; print(pickle.load(sys.stdin.buffer).recipe.module.kind.__name__)"
    printed = subprocess.check_output(
        [sys.executable, "-c", worker],
        input=pickle.dumps(cell.unit.aligner),
        cwd=tmp_path_factory.mktemp("w"),
    )
    assert printed.split() == [b"Papers"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (entry("Absent"), "has no attribute 'Absent'"),
        (entry("Soft"), "returns probabilities"),
        (entry("Turned"), r"into \[2, 3, 7\], but it returned \[2, 7, 3\]"),
        (entry("number"), "not a torch.nn.Module"),
        (entry("ByMean"), "no parameters for reordering training"),
        (entry("Papers", aligner_params={"wdith": 3}), "unexpected keyword argument 'wdith'"),
        (entry("Papers", aligner_params=3), "each argument by its name"),
        (entry("Papers", "pad"), "Only chameleon, frozen and untrained take one"),
        (entry("Papers", aligner={"width": 3}), "must be the import path"),
    ],
)
def test_a_slip_is_named_before_any_training(folder, method, message):
    with pytest.raises(InputError, match=message):
        downloaded(folder, methods=[method], **ONE)


def test_a_module_gets_a_gpu_only_if_it_asks(folder):
    workspace = downloaded(folder, methods=[entry("Papers"), entry("OnGpu")], device="auto", **ONE)
    workspace.download("cuda")
    kinds = [{u.kind for u in with_needs([cell.unit]) if u.gpu} for cell in workspace.plan().cells]
    assert kinds == [set(), {"aligner", "trained", "cell"}]
