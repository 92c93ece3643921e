import os
from pathlib import Path

import pytest

from tabchameleon import telemetry

telemetry.switch_off()
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, one on each core
os.environ.pop("CHAMELEON_DATA_MIRROR", None)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder
