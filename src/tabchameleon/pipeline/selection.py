"""Selecting a profile for one run alone. DVC reads the profile from params.yaml, and from nowhere else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tabchameleon.files import write_atomically
from tabchameleon.study.params import replace_selection, select_profile, selection

PARAMS = Path("params.yaml")
NOTE = Path(".prefect/selection.json")
"""What to put back, in case the run is killed."""


@contextmanager
def selected_for_now(params: Path, name: str) -> Iterator[None]:
    write_atomically(NOTE, json.dumps({"before": selection(params.read_bytes()), "during": name}))
    try:
        select_profile(params, name)
        yield
    finally:
        put_back(params)


def put_back(params: Path) -> None:
    """Any other edit that was made in the meantime stays, and so does a choice of a third profile."""
    with suppress(FileNotFoundError, ValueError):  # no note, or a params.yaml that is being edited
        note, content = json.loads(NOTE.read_bytes()), params.read_bytes()
        if selection(content) == note["during"] != note["before"]:
            write_atomically(params, replace_selection(content, note["before"]))
        NOTE.unlink()
