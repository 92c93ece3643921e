"""The processes that a study starts: none outlives its parent, and none wastes its short life."""

import atexit
import gc
import os
import threading
import time
from contextlib import suppress

import psutil


def collect_garbage_rarely() -> None:
    """For a process that mostly imports libraries, whose objects Python would search again and again."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # nor once more as it ends


def stop_tree(root: psutil.Process, patience: float = 10.0) -> None:
    """Asks a process and its descendants to end, and kills those that do not."""
    with suppress(psutil.NoSuchProcess):
        family = [root, *root.children(recursive=True)]
        for action in (psutil.Process.terminate, psutil.Process.kill):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    action(process)
            deadline = time.monotonic() + patience
            while any(map(is_alive, family)) and time.monotonic() < deadline:
                time.sleep(0.05)


def is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def end_with_parent() -> None:
    """Ends this process and its descendants as soon as its parent is gone, even by SIGKILL."""
    ancestors = [psutil.Process().parent()]
    if ancestors[0].name().endswith("sh") and "-c" in ancestors[0].cmdline():
        ancestors.append(ancestors[0].parent())  # a shell that only stands between us

    def watch() -> None:
        while all(map(is_alive, ancestors)):
            time.sleep(0.2)
        for child in psutil.Process().children():
            stop_tree(child, patience=1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
