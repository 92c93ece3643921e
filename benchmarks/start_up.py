"""The CPU time of `chameleon predict` on 30 rows, as a multiple of that of importing pandas.

    python benchmarks/start_up.py [--repeats 9]

The commands take turns, so that a machine's changing speed touches them alike. Each figure is a median.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior

ROWS = 30


def write_model(folder: Path, name: str, X: pd.DataFrame, y: pd.Series, kind: type) -> list[str]:
    """A model with a prior and 50 labels, and the arguments that predict by it."""
    prior = Prior.learn([(X[::2], y[::2])], task=kind.task)
    kind(prior).fit(X[1::2][:50], y[1::2][:50], X[1::2]).save(folder / f"{name}.model")
    X[1::2][-ROWS:].to_csv(folder / f"{name}.csv", index=False)
    return ["-m", "tabchameleon", "predict", f"{name}.model", f"{name}.csv", "--out", "out.csv"]


def cpu_seconds(arguments: list[str], folder: Path, status: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == status, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path, repeats: int) -> None:
    options = {"return_X_y": True, "as_frame": True}
    commands = {
        "import pandas": (["-c", "import pandas"], 0),
        "predict classes": (write_model(folder, "a", *load_breast_cancer(**options), ChameleonClassifier), 0),
        "predict numbers": (write_model(folder, "b", *load_diabetes(**options), ChameleonRegressor), 0),
        "a mistyped path": (["-m", "tabchameleon", "predict", "a.model", "absent", "--out", "out.csv"], 2),
    }
    rounds = [
        [cpu_seconds(arguments, folder, status) for arguments, status in commands.values()]
        for _ in range(1 + repeats)  # the first fills the caches
    ]
    medians = [statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True)]
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name:16} {seconds:5.2f} CPU s  {seconds / medians[0]:4.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().repeats)
