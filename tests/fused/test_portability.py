import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.slow
def test_kernels_are_right_on_a_generic_processor(tmp_path):
    """Eight lanes and smaller blocks, with no vector extension at all."""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = Path(__file__).with_name("test_against_torch.py")
    assert (
        subprocess.run([sys.executable, "-m", "pytest", "-q", tests], env=os.environ | generic).returncode
        == 0
    )


def test_compiling_ahead_reaches_every_kernel_that_python_calls():
    """In a process of its own, since this one may have called them all."""
    script = """
import runpy
from tabchameleon.fused import reordering, reptile, sampling
runpy.run_module("tabchameleon.fused.compiling", run_name="__main__")
found = [one for module in (reordering, reptile, sampling) for one in vars(module).values()]
kernels = [one for one in found if hasattr(one, "targetoptions")]
entries = [one for one in kernels if not one.targetoptions.get("no_cpython_wrapper")]
print(*(len(entry.signatures) for entry in entries))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1"] * 6


def test_kernels_are_compiled_once_for_all_shapes():
    from tabchameleon.fused import reordering, reptile, sampling
    from tabchameleon.fused.compiling import compile_kernels
    from tabchameleon.learners.engine import PretrainSettings
    from tests.fused.test_against_torch import SHAPES, FusedEngine, MetaSettings, problem

    compile_kernels()
    for shape in SHAPES:
        net, state, values, labels, batches = problem(shape, "learned", steps=1)
        FusedEngine().meta_train(net, state, values, labels, batches, MetaSettings(batch=shape[3]))
        aligner, rng = state.weights[: net.aligner_size], np.random.default_rng(0)
        FusedEngine().train_aligner(net, aligner, values, PretrainSettings(epochs=1), rng)
    entries = reptile.meta_train, sampling.draw_episodes, reordering.train_blocks
    assert [len(entry.signatures) for entry in entries] == [1, 1, 1]


@pytest.mark.parametrize("writable", [True, False])
def test_kernels_are_cached_where_they_can_be_and_run_anyway(monkeypatch, tmp_path, writable):
    from numba.core import caching, config

    from tabchameleon.fused.jit import cached

    def read_only(locator):
        raise PermissionError

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    if not writable:
        monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    assert cached(lambda x: 2 * x)(21) == 42
    assert bool(list(tmp_path.rglob("*.nbi"))) is writable
