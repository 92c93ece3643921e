import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from prefect.states import Running, Scheduled

from tabchameleon.pipeline import work_pools
from tabchameleon.study.runner import StudyError
from tests.support.manual import ROOT
from tests.support.processes import environment, free_port
from tests.support.studies import downloaded, run_study

LARGE_LIBRARIES = 'print(sorted({"prefect", "mlflow", "torch", "numba", "sklearn"} & sys.modules.keys()))'
IDLE = f"""
import sys
from tabchameleon.pipeline.stages import run_stage
for stage in ("embed", "split", "task_bank", "pretrain", "meta_train"):
    run_stage(stage)
{LARGE_LIBRARIES}
"""


def test_a_stage_with_nothing_to_do_imports_no_large_library(folder):
    run_study(downloaded(folder, device="cpu", methods=["chameleon"], seeds=[0]))
    watched = environment(folder, PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert subprocess.check_output([sys.executable, "-c", IDLE], env=watched, text=True) == "[]\n"


def test_reading_the_shipped_profiles_imports_no_large_library():
    """Every stage validates them all, whichever is selected."""
    script = f"""
import pathlib, sys
from tabchameleon.study.params import load_profile
load_profile(pathlib.Path({str(ROOT / "params.yaml")!r}))
{LARGE_LIBRARIES}
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_parent_that_gives_up_has_its_running_batches_stopped(monkeypatch):
    """A worker acts on Cancelling alone."""
    runs = {
        name: SimpleNamespace(id=name, name=name, state=state, work_pool_name="gpu", labels={})
        for name, state in (("running", Running()), ("waiting", Scheduled()))
    }
    client = MagicMock(read_flow_run=runs.__getitem__)
    client.__enter__.return_value = client
    monkeypatch.setattr(work_pools, "get_client", lambda **_: client)
    monkeypatch.setenv("CHAMELEON_WORKER_WAIT", "0")
    with pytest.raises(StudyError, match="no worker online"):
        list(work_pools._finished(list(runs.values())))
    asked = {call.args[0]: call.args[1].name for call in client.set_flow_run_state.call_args_list}
    assert asked == {"running": "Cancelling", "waiting": "Cancelled"}
