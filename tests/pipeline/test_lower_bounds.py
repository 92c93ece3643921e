"""The oldest version of each dependency that pyproject.toml allows."""

import os
import re
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from tests.support.network import registry_environment

ROOT = Path(__file__).parents[2]
TESTS = (
    *("tests/tables/test_formats.py", "tests/tables/test_read.py", "tests/tables/test_schema.py"),
    *("tests/cli/test_compare.py", "tests/study/test_limits.py", "tests/test_readme.py"),
    "tests/tables/test_sources.py::test_real_replies_with_categories_and_missing_values",
    "tests/pipeline/test_dvc.py::test_a_killed_run_resumes_and_a_finished_one_does_nothing",
)


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    required = [*project["dependencies"], *extras["dask"], *extras["stats"]]
    return dict(re.match(r"([\w.-]+)>=([\d.]+)", requirement).groups() for requirement in required)


@pytest.mark.slow
def test_the_lower_bounds_install_together_and_work(folder):
    """All but torch, whose wheels are gigabytes: that is borrowed from this environment."""

    def call(*command, **options):
        subprocess.run(list(map(str, command)), check=True, **options)

    call(sys.executable, "-m", "venv", "env")
    tools = folder / "env/bin"
    pins = [f"{name}=={version}" for name, version in lower_bounds().items() if name != "torch"]
    install = [tools / "pip", "install", "--quiet", "--no-compile"]
    call(*install, *pins, "pytest", "openpyxl", env=registry_environment())
    call(*install, "--no-deps", "--editable", ROOT, env=registry_environment())
    next(folder.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )

    # What an older numba compiles stays out of the checkout.
    variables = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "NUMBA_CACHE_DIR": str(folder / "numba"),
    }
    call(tools / "chameleon", "--help", env=variables)
    call(tools / "python", "-c", "import prefect.server.api.server", env=variables)
    call(tools / "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *TESTS, cwd=ROOT, env=variables)
