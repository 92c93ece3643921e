"""Stops a workspace of the first release, whose flows/__init__.py begins by importing from this module."""

import sys
from typing import NoReturn


def __getattr__(name: str) -> NoReturn:
    if name != "end_with_parent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    print(
        "Error: This workspace's flows/ and tasks/ were made for an earlier tabchameleon. Run\n"
        "  chameleon init . --upgrade\n"
        "in the workspace. It keeps your settings, your results, and a copy of any file that you edited.",
        file=sys.stderr,
    )
    sys.exit(2)
