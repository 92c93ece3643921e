"""What a kill can leave of DVC's own files."""

import fcntl
import random
import subprocess
from pathlib import Path

import pytest
from dvc.exceptions import DvcException
from dvc.repo import Repo

from tabchameleon.pipeline.dvc_state import clear_half_written

pytestmark = pytest.mark.filterwarnings("ignore:_NoneStep:DeprecationWarning")  # within DVC
STAGES = """
stages:
  first: {cmd: echo 1 > a, params: [study], outs: [a]}
  second: {cmd: cat a > b, deps: [a], outs: [b]}
"""


def reproduce():
    with Repo(".") as repo:
        repo.reproduce()


@pytest.fixture
def workspace(folder):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Repo.init(".").close()
    Path("dvc.yaml").write_text(STAGES)
    Path("params.yaml").write_text(f"study: {{seeds: [0, 1], note: '{'long: ' * 20}', name: größe}}")
    reproduce()
    return folder


@pytest.mark.parametrize("name", [".dvc/tmp/rwlock", "dvc.lock"])
def test_dvc_runs_again_wherever_a_file_was_cut(workspace, name):
    whole = (path := workspace / name).read_bytes()
    line_ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    path.write_bytes(whole[:1])
    with pytest.raises(DvcException):
        reproduce()
    for size in (*line_ends, *random.Random(0).choices(range(len(whole)), k=4), 0):
        path.write_bytes(whole[:size])
        clear_half_written(workspace)
        with Repo(".") as repo:
            repo.status()  # reads both files
    (workspace / "b").unlink()
    reproduce()
    assert (workspace / "b").read_text() == "1\n"


def test_dvc_drops_empty_entries_of_its_run_cache_by_itself(workspace):
    entries = list(workspace.glob(".dvc/cache/runs/*/*/*"))
    assert len(entries) == 2
    for path in (*entries, workspace / "dvc.lock", workspace / "b"):
        path.unlink()
    for path in entries:
        path.touch()
    reproduce()
    assert (workspace / "b").read_text() == "1\n"


def test_whole_files_conflicts_and_a_running_dvcs_files_are_left_alone(workspace):
    lock, rwlock = workspace / "dvc.lock", workspace / ".dvc/tmp/rwlock"
    for content in (lock.read_text(), "schema: '2.0'\n<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> theirs\n"):
        lock.write_text(content)
        clear_half_written(workspace)
        assert lock.read_text() == content
        assert rwlock.exists()
    rwlock.write_text("")
    with (workspace / ".dvc/tmp/rwlock.lock").open() as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        clear_half_written(workspace)
    assert rwlock.exists()
