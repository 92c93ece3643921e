"""Clears what a killed DVC left half written, which DVC itself would refuse to start on.

It rewrites two files in place: `.dvc/tmp/rwlock`, which lists the paths in use, and `dvc.lock`. Neither holds
a result. Without `dvc.lock`, the stages come back from DVC's run cache or from the cell store. The entries of
that cache are renamed into place, and DVC drops a damaged one by itself.
"""

import fcntl
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError


def clear_half_written(root: Path) -> None:
    scratch = root / ".dvc/tmp"
    _set_aside(scratch / "rwlock", _is_whole_json, guard=scratch / "rwlock.lock")
    _set_aside(root / "dvc.lock", _is_whole_lock, guard=scratch / "lock")


def _set_aside(path: Path, is_whole: Callable[[bytes], bool], guard: Path) -> None:
    """`guard` is the file that DVC locks while it writes to `path`."""
    if not path.is_file():
        return
    guard.parent.mkdir(parents=True, exist_ok=True)
    with guard.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return  # a running DVC may be writing it right now
        if not is_whole(path.read_bytes()):
            kept = path.replace(guard.with_name(f"{path.name}.damaged"))
            print(f"An interrupted run left {path} incomplete. It was moved to {kept}.", file=sys.stderr)


def _is_whole_json(content: bytes) -> bool:
    try:
        json.loads(content)
    except ValueError:
        return False
    return True


def _is_whole_lock(content: bytes) -> bool:
    if b"\n<<<<<<< " in content:
        return True  # a merge conflict, which is the user's to resolve
    # Cut after any other line, it only lacks some entries, and DVC runs those stages again.
    if not content.endswith(b"\n") or content.rstrip().endswith(b":"):
        return False
    try:
        YAML(typ="safe").load(content)
    except YAMLError:
        return False
    return True
