"""Workspaces of the releases, with their cells and their MLflow databases."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tabchameleon.study.scaffold import create, upgrade
from tabchameleon.study.workspace import Workspace
from tests.pipeline.test_dvc import mlflow_runs
from tests.support.processes import run

ARCHIVE = Path(__file__).parents[1] / "releases/c92f025/workspace.tar.xz"
RENEWED = {"chameleon_plus", "sklearn.naive_bayes.GaussianNB"}
"""The one has a new version, and the other is known by that of the installed scikit-learn."""


@pytest.fixture
def old(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    subprocess.run(["git", "init", "--quiet"], check=True)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def results(folder):
    lines = (folder / "reports/tiny/results.csv").read_text().splitlines()
    return [line for line in lines if "chameleon_plus" not in line]


def stored(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob(".cells/*.safetensors")}


@pytest.mark.parametrize("release", ["c92f025", "86d27b8"])
def test_a_releases_cells_are_reused(folder, release):
    """The slow tests below see the same through DVC, and with MLflow."""
    with tarfile.open(ARCHIVE.parents[1] / release / ARCHIVE.name) as archive:
        archive.extractall(folder, filter="data")
    (workspace := Workspace.open(folder)).download("cpu")
    cells = workspace.plan().cells
    reused = {cell.labels["method"] for cell in cells if workspace.store.find(cell.unit.key)}
    assert {cell.labels["method"] for cell in cells} - reused <= RENEWED
    assert ("linear" in reused) is (release == "86d27b8")  # the workspace's own method


@pytest.mark.slow
def test_it_names_the_upgrade_and_then_gives_its_results_from_its_cells(old):
    expected, before = results(old), stored(old)
    index = json.loads((old / "work/tiny/meta_train/index.json").read_text())
    assert "chameleon init . --upgrade" in run(old, "dvc", "repro", status=255)
    for command in ("flows.pipeline", "flows.serve", "flows.publish"):
        assert "chameleon init . --upgrade" in run(old, command, status=2)

    assert "You had edited" not in run(old, "tabchameleon.cli", "init", ".", "--upgrade")
    assert "Warning: MLflow" not in run(old, "dvc", "repro")
    assert results(old) == expected
    assert before.items() <= stored(old).items()
    now = json.loads((old / "work/tiny/meta_train/index.json").read_text())
    keys = [{cell["labels"]["method"]: cell["key"] for cell in of["cells"]} for of in (index, now)]
    assert {name for name in keys[0] if keys[0][name] != keys[1][name]} <= RENEWED
    # The prior and the cell of chameleon_plus, and the classifier, whose key now has its package's version.
    assert len(stored(old)) - len(before) <= 3


@pytest.mark.slow
def test_a_workspace_of_the_second_release_runs_as_it_is_and_gains_no_duplicates(folder):
    with tarfile.open(ARCHIVE.parents[1] / "86d27b8" / ARCHIVE.name) as archive:
        archive.extractall(folder, filter="data")
    subprocess.run(["git", "init", "--quiet"], check=True)
    expected, before, runs = results(folder), stored(folder), len(mlflow_runs(folder))
    cells = Workspace.open(folder).index("meta_train")["cells"]

    assert "Warning" not in run(folder, "dvc", "repro")
    assert results(folder) == expected
    assert before.items() <= stored(folder).items()
    now = Workspace.open(folder).index("meta_train")["cells"]
    changed = {
        new["labels"]["method"] for old, new in zip(cells, now, strict=True) if old["key"] != new["key"]
    }
    assert changed <= RENEWED
    assert mlflow_runs(folder) == ["FINISHED"] * (runs + 2 * len(changed))  # a new cell, and its method's run
    assert "You had edited" not in CliRunner().invoke(app, ["init", ".", "--upgrade"]).stdout
    assert (folder / "flows/ui.py").exists()


def test_an_upgrade_keeps_what_was_edited_and_touches_nothing_else(old, tmp_path_factory):
    edited = ["flows/meta_train.py", "tasks/local.py", "prefect.yaml"]  # the second is no longer generated
    for name in (*edited, ".gitignore", ".dvc/config", "flows/mine.py", "prefect.yaml.orig"):
        with (old / name).open("a") as file:
            file.write("# mine\n")
    # Neither of these is the user's edit.
    stages = old / "dvc.yaml"
    stages.write_text(stages.read_text().replace("python: python", 'python: "/opt/env/bin/python"'))
    (old / "flows/split.py").write_bytes((old / "flows/split.py").read_bytes().replace(b"\n", b"\r\n"))
    before = contents(old)

    told = CliRunner().invoke(app, ["init", ".", "--upgrade"]).stdout
    after = contents(old)
    copies = {name: f"{name}.orig" for name in edited} | {"prefect.yaml": "prefect.yaml.orig1"}
    assert told.count("You had edited") == len(copies)
    for name, copy in copies.items():
        assert after.pop(copy) == before[name]
        assert copy in told

    create(fresh := tmp_path_factory.mktemp("fresh"))
    ours = ("flows/", "tasks/", "dvc.yaml", "prefect.yaml", ".chameleon/")
    own = ("flows/mine.py", "prefect.yaml.orig")
    assert after == {name: text for name, text in contents(fresh).items() if name.startswith(ours)} | {
        name: text for name, text in before.items() if not name.startswith(ours) or name in own
    }
    assert upgrade(old) == {}


def test_an_upgrade_refuses_another_folder(folder):
    (folder / "dvc.yaml").write_text("mine")
    with pytest.raises(InputError, match="is not a workspace"):
        upgrade(folder)
    assert contents(folder) == {"dvc.yaml": b"mine"}


def test_no_file_that_git_would_track_names_this_machine(folder):
    create(folder)
    tracked = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-standard"], text=True
    ).split()
    assert "dvc.yaml" in tracked
    naming = {name for name, content in contents(folder).items() if sys.prefix.encode() in content}
    assert naming == {".chameleon/python"}
    assert naming.isdisjoint(tracked)
