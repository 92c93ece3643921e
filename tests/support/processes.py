"""Real commands and servers for tests, on loopback."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tabchameleon.cli.init import init
from tabchameleon.pipeline.server import free_port
from tabchameleon.study.lifetime import is_alive, stop_tree
from tests.support.studies import write_params

__all__ = ["free_port"]


def new_workspace(folder, **changes):
    init(folder)
    write_params(folder, **changes)
    return folder


def git(folder, *commands):
    """Returns what the last command printed."""
    for command in commands:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        output = subprocess.check_output(["git", *identity, *command.split()], cwd=folder, text=True)
    return output.strip()


def stages_run(output):
    return re.findall(r"Running stage '(\w+)'", output)


def environment(folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    own = {"PATH": path, "PREFECT_HOME": str(folder / ".prefect"), "CHAMELEON_WORKERS": "1"}
    return os.environ | own | variables


def run(folder, *command, status=0, **variables):
    """Runs a Python module to its end, and returns all that it printed."""
    done = subprocess.run(
        [sys.executable, "-m", *map(str, command)],
        cwd=folder,
        env=environment(folder, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


@contextmanager
def module(folder, *command, **variables):
    """Runs a Python module in the background. Its output is in the folder's background.log."""
    with (folder / "background.log").open("ab") as log:
        arguments = [sys.executable, "-m", *map(str, command)]
        process = psutil.Popen(
            arguments, cwd=folder, env=environment(folder, **variables), stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        stop_tree(process)
        process.wait()


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def wait_for_port(port):
    def is_open():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_until(is_open)


def signal_and_see_all_end(process, signal):
    """Signals this process alone: its descendants must end by themselves."""
    family = []
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.send_signal(signal)
    process.wait()
    wait_until(lambda: not any(map(is_alive, family)), seconds=60)
