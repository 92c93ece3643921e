"""The package as users install it, away from the checkout."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests import test_tutorial
from tests.support.network import GUARD, registry_environment
from tests.support.studies import write_params

ROOT = Path(__file__).parents[2]


def install(folder, origin):
    """Returns the new environment's bin/. It borrows this one's dependencies, unless FULL_INSTALL=1."""

    def pip(*arguments):
        command = [tools / "pip", "--quiet", *arguments]
        subprocess.run(command, cwd=folder, env=registry_environment(), check=True)

    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    # Older pips take a URL without a host for a path.
    tools, url = folder / "env/bin", "git+" + ROOT.as_uri().replace("file://", "file://localhost")
    if origin == "wheel":
        pip("wheel", "--no-deps", ROOT)
        (url,) = (wheel.as_uri() for wheel in folder.glob("*.whl"))
    package = f"tabchameleon[examples] @ {url}"
    if os.environ.get("FULL_INSTALL"):
        pip("install", "--no-compile", "--constraint", ROOT / "constraints.txt", package)
    else:
        pip("install", "--no-deps", package)
        (libraries,) = folder.glob("env/lib/*/site-packages")
        (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return tools


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_runs_a_study_and_the_tutorial(folder, monkeypatch, origin):
    tools = install(folder, origin)
    variables = os.environ | {"PYTHONPATH": GUARD, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}

    def printed_by(command):
        both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(shlex.split(command), env=variables, text=True, **both)
        assert done.returncode == 0, done.stdout
        return done.stdout

    assert printed_by("python -c 'import tabchameleon; print(tabchameleon.__file__)'").startswith(str(folder))
    printed_by("chameleon init study")
    monkeypatch.chdir(study := folder / "study")
    write_params(study, modes=["split"], seeds=[0])
    printed_by("python -m dvc repro")
    assert len((study / "reports/tiny/results.csv").read_text().splitlines()) == 5

    (tutorial := folder / "tutorial").mkdir()
    monkeypatch.chdir(tutorial)
    monkeypatch.setattr(test_tutorial, "printed_by", printed_by)
    test_tutorial.test_the_tutorial(tutorial)
