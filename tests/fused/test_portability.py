import os
import subprocess
import sys
from pathlib import Path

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


def test_kernels_are_compiled_once_for_all_shapes():
    from tabchameleon.fused import reordering, reptile, sampling
    from tests.fused.test_against_torch import SHAPES, FusedEngine, MetaSettings, problem

    for shape in SHAPES:
        FusedEngine().meta_train(*problem(shape, "learned", steps=1), MetaSettings(batch=shape[3]))
    assert len(reptile.meta_train.signatures) == len(sampling.draw_episodes.signatures) == 1
    assert len(reordering.train_epoch.signatures) <= 1
