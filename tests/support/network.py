"""Keeps the tests, and the Python processes that they start, on loopback."""

import os
from pathlib import Path

from tests.support.guard import suite_guards

GUARD = str(Path(suite_guards.__file__).parent)
PROXIES = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}


def confine():
    suite_guards.install()
    for name in PROXIES:  # a proxy on loopback would lead anywhere
        os.environ.pop(name, None)
    os.environ["PYTHONPATH"] = os.pathsep.join([GUARD, *filter(None, [os.environ.get("PYTHONPATH")])])


def registry_environment():
    """For pip in the install tests, which needs the package registry."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | PROXIES
