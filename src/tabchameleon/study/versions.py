"""The versions of what a result can depend on."""

import importlib.metadata
import platform
from contextlib import suppress
from functools import cache

import tabchameleon

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "torch")


@cache
def versions() -> dict[str, str]:
    """In this process. None of the libraries is imported."""
    found = {"tabchameleon": tabchameleon.__version__, "Python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found
