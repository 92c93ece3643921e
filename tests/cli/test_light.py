"""The product without the laboratory: what its commands import, and what the others say."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import tabchameleon
from tabchameleon.installs import LIGHT
from tests.support.sites import write_clinics

ROOT = Path(__file__).parents[2]
RELEASE = ROOT / "tests/releases/86d27b8"
HEAVY = [
    "torch",
    "numba",
    "llvmlite",
    "mlflow",
    "dvc",
    "prefect",
    "openml",
    "httpx",
    "psutil",
    "ruamel",
    "dask",
]
CHARTS = ["matplotlib", "scikit_posthocs", "statsmodels", "PIL"]
NOT_ON_WINDOWS = ["resource", "fcntl", "pwd", "grp", "termios"]
LABORATORY = ["pipeline", "study", "methods", "target_models", "fused", "learners", "models", "episodes"]

SCRIPT = """
import os, shlex, signal, subprocess, sys, multiprocessing

class Absent:  # not as None in sys.modules, which SciPy takes for the module
    def __init__(self, finder):
        self.finder = finder

    def find_spec(self, name, *details):
        return None if name.split(".")[0] in sys.blocked else self.finder.find_spec(name, *details)

    def __getattr__(self, name):
        return getattr(self.finder, name)

sys.blocked, commands = sys.argv[1].split(), sys.argv[2:]
sys.meta_path[:] = map(Absent, sys.meta_path)
for name in sys.blocked:
    sys.modules.pop(name, None)
del signal.SIGHUP, signal.SIGKILL, os.sched_getaffinity
from tabchameleon.__main__ import main

for command in commands:
    sys.argv[1:] = shlex.split(command)
    try:
        main()
    except SystemExit as ending:
        print("status", ending.code)
print("modules", *sys.modules)
"""


def ran(*commands, without=(), **variables):
    """The statuses, the modules that were imported, and all that was printed."""
    arguments = [sys.executable, "-c", SCRIPT, " ".join(without), *commands]
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(arguments, env=os.environ | variables, encoding="latin-1", **both)
    assert done.returncode == 0, done.stdout
    statuses = list(map(int, re.findall(r"^status (\d+)", done.stdout, re.MULTILINE)))
    return statuses, set(done.stdout.splitlines()[-1].split()), done.stdout


def test_the_products_commands_run_as_on_windows_with_the_light_distribution(folder):
    for name in write_clinics(folder)["sites"]:
        pd.read_csv(name).rename(columns={"age": "wiek_\u015b"}).to_csv(name, index=False)
    Path("scores.csv").write_text(
        "dataset,a,b,c\n" + "".join(f"d{n},0.{n}1,0.{n}3,0.{n}2\n" for n in range(9))
    )
    commands = [
        "learn north.csv south.csv --target outcome --summary-only --out prior --map-out maps",
        "adapt prior west.csv --target outcome --out model --map-out map.csv --report page.html",
        "predict model west.csv --out predictions.parquet",
        "score model west.csv --target outcome",
        "suggest model west.csv --out chosen.csv",
        "harmonise model west.csv --out shared.csv",
        "inspect model",
    ]
    with_charts = [
        "validate north.csv south.csv --target outcome --summary-only --draws 1 --label-count 20 --out v",
        "compare scores.csv --out compared",
    ]
    statuses, modules, printed = ran(
        *commands, without=HEAVY + CHARTS + NOT_ON_WINDOWS, PYTHONIOENCODING="cp1252"
    )
    assert statuses == [0] * len(commands), printed
    statuses, more, told = ran(*with_charts, without=HEAVY + NOT_ON_WINDOWS)
    assert statuses == [0, 0], told
    assert r"wiek_\u015b" in printed
    assert (modules | more).isdisjoint(f"tabchameleon.{name}" for name in LABORATORY)


def test_the_other_commands_give_their_install_line(folder):
    commands = ["evaluate t.csv --target y --method pad", "init new", "cache ls", "export model --out served"]
    commands += ["validate a b --target y --out report", "compare scores.csv --out report"]
    statuses, _, printed = ran(*commands, without=HEAVY + CHARTS)
    assert statuses == [2] * 6
    assert printed.count("pip install matplotlib scikit-posthocs") == 2
    assert printed.count("pip uninstall -y tabchameleon-lite; pip install .") == 3
    assert printed.count('pip install "mlflow') == 1
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "statement",
    [
        "from tabchameleon import Method",
        "from tabchameleon import check_method",
        "import tabchameleon.workbench",
        "import tabchameleon.mlflow",
    ],
)
def test_the_other_names_give_their_install_line(statement):
    script = f"import sys; sys.modules.update(dict.fromkeys({HEAVY})); {statement}"
    told = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert re.search("NotInstalledError: .* pip install", told.splitlines()[-1])


def test_predict_imports_nothing_that_trains(folder):
    names = ["mapped", "number_log"]
    statuses, modules, _ = ran(
        *(f"predict {RELEASE / n}.model {RELEASE / n}.csv --out {n}.csv" for n in names)
    )
    assert statuses == [0, 0]
    assert modules.isdisjoint(["tabchameleon.transfer", "sklearn", "scipy"])


def test_a_mistyped_path_is_noticed_before_any_heavy_import(folder):
    Path("there").touch()
    commands = [
        "learn there absent --target y --out new",
        "learn there --target y --map absent --labels 'a -> b' --out new",
        "adapt absent there --target y --labels 'a -> b' --out new",
        "adapt there there --no-labels --unlabelled absent --out new",
        "predict absent there --out -",
        "predict there absent --out new",
        "score there absent --target y",
        "suggest there absent --out new",
        "harmonise absent there --out new",
        "inspect absent",
        "export absent --out new",
        "validate there absent --target y --out new",
        "compare absent --out new",
        "evaluate absent --target y --method pad",
    ]
    statuses, modules, printed = ran(*commands)
    assert statuses == [2] * len(commands)
    assert printed.count("Error: Cannot read absent: No such file") == len(commands), printed
    assert modules.isdisjoint(["numpy", "pandas", "mlflow", "torch"])


def test_the_light_distribution_is_the_full_one_with_fewer_requirements():
    full, light = (
        tomllib.loads((ROOT / f"{at}pyproject.toml").read_text())["project"] for at in ("", "lite/")
    )
    assert set(light["dependencies"]) < set(full["dependencies"])
    assert [re.match(r"[\w.-]+", line)[0] for line in light["dependencies"]] == list(LIGHT)
    assert set(LIGHT).isdisjoint(HEAVY)
    for extra, required in light["optional-dependencies"].items():
        assert set(required) <= set(full["optional-dependencies"].get(extra, full["dependencies"]))
    for key in ("scripts", "requires-python", "license"):
        assert light[key] == full[key]
    assert full["version"] == tabchameleon.__version__
