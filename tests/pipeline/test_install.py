"""The package as users install it, away from the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.studies import blobs, write_params

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_runs_a_study_and_adapts(folder, origin):
    """The new environment borrows this one's dependencies. With FULL_INSTALL=1 it installs its own."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*command, cwd=folder):
        subprocess.run(list(map(str, command)), cwd=cwd, env=variables, check=True)

    call(sys.executable, "-m", "venv", "env")
    tools, package = folder / "env/bin", f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        call(tools / "pip", "wheel", "--quiet", "--no-deps", ROOT)
        (package,) = folder.glob("*.whl")
    if os.environ.get("FULL_INSTALL"):
        call(tools / "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", package)
        dvc = [tools / "dvc"]
    else:
        call(tools / "pip", "install", "--quiet", "--no-deps", package)
        next(folder.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(
            sysconfig.get_path("purelib")
        )
        dvc = [tools / "python", "-m", "dvc"]

    call(tools / "chameleon", "init", "study")
    write_params(folder / "study", modes=["split"], seeds=[0])
    call(*dvc, "repro", cwd=folder / "study")
    assert len((folder / "study/reports/tiny/results.csv").read_text().splitlines()) == 5

    blobs().head(21).rename(columns={"x0": "renamed"}).to_csv(folder / "site.csv", index=False)
    call(tools / "chameleon", "learn", "study/blobs.csv", "--target", "label", "--out", "prior")
    call(tools / "chameleon", "adapt", "prior", "site.csv", "--target", "label", "--out", "model")
    call(tools / "chameleon", "predict", "model", "site.csv", "--out", "predictions.csv")
    assert (folder / "predictions.csv").read_text().startswith("prediction,p_class 0,p_class 1,p_class 2\n")
