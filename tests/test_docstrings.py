"""The examples in docstrings run, and print what they show."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import tabchameleon

PACKAGE = Path(tabchameleon.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if re.search(r">>> (?!.*doctest: \+SKIP)", path.read_text("utf-8"))
)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, folder):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", tabchameleon.__all__)
def test_each_exported_name_has_an_example(name):
    assert ">>> " in getattr(tabchameleon, name).__doc__
