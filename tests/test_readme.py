"""The README's examples run as they stand."""

import re
import subprocess
from pathlib import Path

import pandas as pd

from tests.support.processes import environment

ROOT = Path(__file__).parents[1]


def block(language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (found,) = (text for text in blocks if containing in text)
    return found


def test_the_worked_example(folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    subprocess.run(["sh", "-ec", block("sh", "chameleon learn")], env=environment(folder), check=True)
    predicted, truth = pd.read_csv("sites/predictions.csv")["prediction"], pd.read_csv("sites/new_truth.csv")
    assert (predicted == truth["cultivar"]).mean() > 0.9

    names = {}
    exec(block("python", "Prior.learn"), names)
    assert (names["predictions"] == truth["cultivar"]).mean() > 0.9
