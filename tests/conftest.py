import gc
import os
from pathlib import Path

import pytest

from tabchameleon import telemetry
from tests.support import network

network.confine()
telemetry.switch_off()
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, one on each core
for name in list(os.environ):  # tests use no server, cluster or mirror but their own
    if name.startswith("CHAMELEON_") or name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI"):
        del os.environ[name]


def pytest_collection_finish():
    gc.freeze()  # the imported libraries are not garbage, so collections need not search them


@pytest.fixture(scope="module", autouse=True)
def no_garbage_for_the_next_module():
    """A file left open warns when collected, and would fail a later test that allows no warning."""
    yield
    gc.collect()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
