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
