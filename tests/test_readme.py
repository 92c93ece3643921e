"""The README's code blocks run as they stand. tests/pipeline/test_documented.py runs those for studies."""

import re
import subprocess

import pandas as pd
from ruamel.yaml import YAML

import tabchameleon
from tests.support.manual import ROOT, blocks, text_of
from tests.support.processes import environment

# One more block stops this module, until it has a test.
MAKE, LITE, PYTHON, REPRO, DEPLOYMENT = (code for _, code in blocks(text_of("README.md")))


def test_the_make_targets_lead_to_the_study_and_the_tests():
    """A dry run: the study takes minutes, and the other target is this suite."""
    dry = "\n".join(['make() { command make --dry-run "$@"; }', MAKE, "make install"])
    planned = subprocess.check_output(["sh", "-ec", dry], cwd=ROOT, text=True)
    profile = re.search(r"-m flows\.pipeline (\w+)", planned)[1]
    assert profile in YAML().load(ROOT / "params.yaml")["profiles"]
    assert f"reports/{profile}/index.html" in MAKE
    assert all(f'/{tool}"' in planned for tool in ("ruff", "mypy", "pytest"))


def test_the_worked_example(folder):
    """tests/serving/test_lite_install.py does the install, and runs this example in it too."""
    install, make_sites = LITE.splitlines()
    assert install == "pip install ./lite"
    (folder / "examples").symlink_to(ROOT / "examples")
    subprocess.run(["sh", "-ec", make_sites], env=environment(folder), check=True)
    exec(PYTHON, names := {})
    assert (names["predictions"] == pd.read_csv("sites/new_truth.csv")["cultivar"]).mean() > 0.9


def test_the_citation_is_of_this_release():
    assert YAML().load(ROOT / "CITATION.cff")["version"] == tabchameleon.__version__
