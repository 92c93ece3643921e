"""Keeps the tests, and the Python processes that they start, on loopback."""

import os
import sys
from importlib import import_module
from pathlib import Path

GUARD = str(Path(__file__).with_name("guard"))
# Under the name that sitecustomize.py gives it in pytest's workers: a second copy has other exception types.
sys.path.append(GUARD)
suite_guards = import_module("suite_guards")
PROXIES = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}


def confine():
    suite_guards.install()
    for name in PROXIES:  # a proxy on loopback would lead anywhere
        os.environ.pop(name, None)
    os.environ["PYTHONPATH"] = os.pathsep.join([GUARD, *filter(None, [os.environ.get("PYTHONPATH")])])


def registry_environment():
    """For pip in the install tests, which needs the package registry."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | PROXIES
