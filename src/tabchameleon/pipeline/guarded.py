"""Runs another module as `python -m` does, in a process that never outlives its parent."""

import os
import runpy
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import psutil

from tabchameleon.study.lifetime import collect_garbage_rarely, end_with_parent, stop_tree


@contextmanager
def running(
    *command: str, log: IO[bytes] | None = None, **variables: str
) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a module, and at the end of the block stops it with all that it started."""
    # DVC and Prefect start `python` by name, which must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    process = subprocess.Popen(
        [sys.executable, "-m", __name__, *command],
        env=os.environ | {"PATH": path} | variables,
        stdout=log,
        stderr=log,
        start_new_session=log is not None,  # so that Ctrl-C reaches us alone, and we stop things in order
    )
    handle = psutil.Process(process.pid)
    try:
        yield process
    finally:
        stop_tree(handle)
        process.wait()


if __name__ == "__main__":
    collect_garbage_rarely()
    end_with_parent()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
