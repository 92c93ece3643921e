"""These need no Prefect, DVC or MLflow."""

import numpy as np
import pytest
import torch

from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.learners.torch_engine import TorchEngine
from tabchameleon.methods.registry import METHODS
from tests.fused.test_against_torch import SHAPES, every_alignment, problem, warmed
from tests.support.studies import downloaded, metrics, run_study

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@every_alignment
def test_meta_steps_agree_with_the_cpu(alignment):
    net, state, *data = problem(SHAPES[0], alignment, steps=4)
    cpu, cuda = (
        TorchEngine(d).meta_train(net, warmed(net, state), *data, MetaSettings(rate=0.5))
        for d in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda.weights, cpu.weights, atol=2e-5)


def test_reordering_agrees_with_the_cpu():
    net, state, values, *_ = problem(SHAPES[0], "learned", steps=1)
    arguments = net, state.weights[: net.aligner_size], values, PretrainSettings(epochs=2)
    cpu, cuda = (TorchEngine(d).train_aligner(*arguments, np.random.default_rng(0)) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda, cpu, atol=5e-5)


def test_a_study_runs_on_the_gpu_and_says_so(folder):
    workspace = downloaded(folder, device="cuda", methods=list(METHODS), seeds=[0])
    run_study(workspace)
    assert "torch on cuda" in workspace.index("meta_train")["facts"]["Engines"]
    assert len(metrics(workspace)) == 2 * len(METHODS)
