"""The light distribution and an exported model, each in a new environment that borrows nothing."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tabchameleon.cli.export import export
from tests import test_readme, test_tutorial
from tests.support.network import GUARD, registry_environment

ROOT = Path(__file__).parents[2]
RELEASE = ROOT / "tests/releases/86d27b8"
MOST_MEGABYTES = 750

pytestmark = pytest.mark.slow


def install(folder, *arguments, cwd=None):
    """Returns a function that runs a command in the new environment, and gives what it printed."""
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    pip = [folder / "env/bin/pip", "install", "--quiet", *arguments]
    subprocess.run(pip, cwd=cwd or folder, env=registry_environment(), check=True)
    variables = os.environ | {
        "PYTHONPATH": GUARD,
        "PATH": f"{folder / 'env/bin'}{os.pathsep}{os.environ['PATH']}",
    }

    def printed_by(command, status=0):
        both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(shlex.split(command), env=variables, text=True, **both)
        assert done.returncode == status, done.stdout
        return done.stdout

    assert printed_by("python -c 'import tabchameleon; print(tabchameleon.__file__)'").startswith(str(folder))
    assert "torch" not in printed_by("pip list")
    return printed_by


@pytest.mark.parametrize("origin", ["folder", "git"])
def test_the_light_distribution_runs_the_tutorial(folder, monkeypatch, origin):
    # Older pips take a URL without a host for a path.
    url = "git+" + ROOT.as_uri().replace("file://", "file://localhost") + "#subdirectory=lite"
    package = f"{ROOT / 'lite'}[examples]" if origin == "folder" else f"tabchameleon-lite[examples] @ {url}"
    printed_by = install(folder, package)
    megabytes = int(printed_by("du -sm env").split()[0]) * 2**20 / 1e6
    print(f"The environment takes {megabytes:.0f} MB.")
    assert megabytes < MOST_MEGABYTES

    (folder / "examples").symlink_to(ROOT / "examples")
    printed_by(test_readme.LITE.splitlines()[1])
    assert "confidence" in printed_by(shlex.join(["python", "-c", test_readme.PYTHON]))
    monkeypatch.setattr(test_tutorial, "printed_by", printed_by)
    test_tutorial.test_the_tutorial(folder)
    for command in (
        "export men.model --out served",
        "init study",
        "cache ls",
        "evaluate a --target b --method pad",
    ):
        assert "pip install" in printed_by(f"chameleon {command}", status=2)

    validate = "chameleon validate acs_2012.csv census_2000.csv --target high_income --out v"
    advised = printed_by(validate, status=2).partition("Run: pip install")[2].split()
    pip = [folder / "env/bin/pip", "install", "--quiet", "--no-compile", *advised]
    subprocess.run(pip, env=registry_environment(), check=True)
    assert "Does transfer help?" in printed_by(validate)


def test_an_exported_models_requirements_are_enough_to_load_it(folder):
    export(RELEASE / "mapped.model", folder / "served")
    printed_by = install(folder, "--no-compile", "-r", "requirements.txt", cwd=folder / "served")
    script = f"import mlflow, pandas; rows = pandas.read_csv('{RELEASE}/mapped.csv')"
    script += "; print(mlflow.pyfunc.load_model('served').predict(rows).shape)"
    assert "(30, 3)" in printed_by(f'python -c "{script}"')
