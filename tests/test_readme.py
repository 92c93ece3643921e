"""The README's code blocks run as they stand."""

import re
import subprocess

import pandas as pd
from ruamel.yaml import YAML

from tests.support.manual import ROOT, blocks, text_of
from tests.support.processes import environment

# One more block stops this module, until it has a test.
(_, MAKE), (_, COMMANDS), (_, PYTHON) = blocks(text_of("README.md"))


def test_the_make_targets_lead_to_the_study_and_the_tests():
    """A dry run: the study takes minutes, and the other target is this suite."""
    dry = "\n".join(['make() { command make --dry-run "$@"; }', MAKE, "make install"])
    planned = subprocess.check_output(["sh", "-ec", dry], cwd=ROOT, text=True)
    profile = re.search(r"-m flows\.pipeline (\w+)", planned)[1]
    assert profile in YAML().load(ROOT / "params.yaml")["profiles"]
    assert f"reports/{profile}/index.html" in MAKE
    assert all(f'/{tool}"' in planned for tool in ("ruff", "mypy", "pytest"))


def test_the_worked_example(folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    subprocess.run(["sh", "-ec", COMMANDS], env=environment(folder), check=True)
    predicted, truth = pd.read_csv("sites/predictions.csv")["prediction"], pd.read_csv("sites/new_truth.csv")
    assert (predicted == truth["cultivar"]).mean() > 0.9

    exec(PYTHON, names := {})
    assert (names["predictions"] == truth["cultivar"]).mean() > 0.9
