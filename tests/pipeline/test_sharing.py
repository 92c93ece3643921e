"""Results that travel: through a DVC remote, between queued experiments, and from one setting to the next."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient
from ruamel.yaml import YAML

from tabchameleon.study.params import select_profile
from tabchameleon.study.tracking.database import sqlite_uri
from tests.support.manual import documented, text_of
from tests.support.processes import environment, git, new_workspace, run, stages_run
from tests.support.studies import TINY

pytestmark = pytest.mark.slow
SMALL = {"methods": ["pad", "chameleon", "logistic"], "modes": ["split"]}


def computed(output):
    return sum(map(int, re.findall(r"(\d+) units of work were computed", output)))


def test_a_colleague_pulls_two_profiles_and_computes_only_a_new_method(folder):
    def write_profiles(workspace, selected, methods):
        profiles = {"tiny": TINY | SMALL | {"methods": methods}, "other": TINY | SMALL | {"seeds": [7]}}
        YAML(typ="safe").dump({"profile": selected, "profiles": profiles}, workspace / "params.yaml")

    mine, theirs = new_workspace(folder / "mine"), folder / "theirs"
    run(mine, "dvc", "remote", "add", "--default", "store", "../remote")
    for name in ("other", "tiny"):
        write_profiles(mine, name, SMALL["methods"])
        assert computed(run(mine, "dvc", "repro")) > 0
        run(mine, "dvc", "push", "--run-cache")
    assert not (mine / ".prefect").exists()  # so little work is not worth a server
    git(mine, "add -A", "commit -qm study")

    git(folder, "clone -q mine theirs")
    run(theirs, "dvc", "pull", "--run-cache")
    write_profiles(theirs, "tiny", [*SMALL["methods"], "frozen"])
    output = run(theirs, "dvc", "repro")
    assert stages_run(output) == ["check", "meta_train", "analyse", "track"]
    assert computed(output) == 2 * 2  # its training and its cell, for each seed

    select_profile(theirs / "params.yaml", "other")
    assert stages_run(run(theirs, "dvc", "repro", "--pull")) == ["check", "track"]
    results = [(workspace / "reports/other/results.csv").read_bytes() for workspace in (mine, theirs)]
    assert results[0] == results[1]


def test_dvc_repro_runs_the_documented_learner_and_after_an_edit_that_alone(folder):
    def rows():
        return set((folder / "reports/ablation/results.csv").read_text().splitlines())

    new_workspace(folder)
    (folder / "my_methods.py").write_text(source := text_of("examples/my_methods.py"))
    (folder / "params.yaml").write_text(documented("yaml", "ablation"))
    run(folder, "dvc", "repro")
    before = rows()

    (folder / "my_methods.py").write_text(source.replace("+ 0.1)", "+ 0.5)"))
    output = run(folder, "dvc", "repro")
    assert stages_run(output) == ["check", "meta_train", "analyse", "track"]
    assert computed(output) == 2 * 2 * 2  # its training and its cell, for two tables and two seeds
    assert [",linear," in row for row in rows() - before] == [True] * 4


def test_queued_experiments_share_their_cells_and_both_reach_mlflow(folder):
    new_workspace(folder, **SMALL)
    git(folder, "config user.name test", "config user.email test@example.org", "add -A", "commit -qm start")
    for steps in (9, 10):
        run(
            folder,
            "dvc",
            "exp",
            "run",
            "--queue",
            "-n",
            f"steps-{steps}",
            "-S",
            f"profiles.tiny.meta.steps={steps}",
        )
    run(folder, "dvc", "exp", "run", "--run-all")
    logs = [run(folder, "dvc", "queue", "logs", f"steps-{steps}") for steps in (9, 10)]
    # For each of two seeds: a split, two task banks, an aligner, two trainings and three cells.
    assert sorted(map(computed, logs)) == [2 * 4, 2 * 9], logs

    client = MlflowClient(sqlite_uri(folder / "mlflow.db"))
    runs = client.search_runs([client.get_experiment_by_name("tiny").experiment_id], "tags.level = 'method'")
    used = [(one.data.tags["method"], *sorted(one.data.tags["dvc.experiment"].split())) for one in runs]
    assert sorted(used) == [
        ("chameleon", "steps-10"),
        ("chameleon", "steps-9"),
        ("logistic", "steps-10", "steps-9"),
        ("pad", "steps-10"),
        ("pad", "steps-9"),
    ]
    assert {one.data.tags["status"] for one in runs} == {"experiment"}
    assert len(list(folder.glob("mlruns/tiny/*/artifacts/weights.safetensors"))) == 8


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_clone_stays_clean_after_make_run(folder):
    """With the repository's own files, but a smaller `quick`, and this environment in place of a new one."""
    new_workspace(folder)
    shutil.rmtree(folder / ".chameleon")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(Path(__file__).parents[2] / name, folder)
    YAML(typ="safe").dump({"profile": "quick", "profiles": {"quick": TINY | SMALL}}, folder / "params.yaml")
    git(folder, "add -A", "commit -qm start")
    make = ["make", "run", f"BIN={Path(sys.executable).parent}", "INSTALLED=nothing", "--old-file=nothing"]
    subprocess.run(make, cwd=folder, env=environment(folder), check=True)
    assert (folder / "reports/quick/index.html").exists()
    assert git(folder, "status --porcelain") == ""
    assert stages_run(run(folder, "dvc", "repro")) == ["check", "track"]
