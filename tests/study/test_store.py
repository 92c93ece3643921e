"""Work is done once, and no failure loses other work."""

import errno
import json
import re
import subprocess
import sys
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tabchameleon.cli import app
from tabchameleon.study.parcel import Parcel
from tabchameleon.study.pool import WorkerPool
from tabchameleon.study.runner import StudyError
from tabchameleon.study.workspace import Workspace
from tests.support.studies import TINY, blobs, downloaded, metrics, run_study


def stored(folder, kind="*"):
    return {path.name: path.stat().st_mtime_ns for path in (folder / ".cells").glob(f"{kind}-*")}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with chdir(elsewhere := tmp_path_factory.mktemp("expected")):
        run_study(workspace := downloaded(elsewhere))
    return metrics(workspace)


@pytest.mark.parametrize("workers", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_results_do_not_depend_on_the_worker_count(folder, expected, workers):
    workspace = downloaded(folder)
    with WorkerPool(workspace.store, workers) as pool:
        workspace.run("meta_train", pool, batch_seconds=0.1)
    assert metrics(workspace) == expected


def test_a_parcel_holds_all_that_its_batch_needs(folder, expected):
    workspace = downloaded(folder)
    store = workspace.store
    run_study(workspace, lambda batches: ((b, Parcel(b, store).compute().unpack(store)) for b in batches))
    assert metrics(workspace) == expected


def test_adding_a_method_or_a_seed_computes_only_the_new_cells(folder, expected):
    run_study(downloaded(folder, methods=TINY["methods"][:-1], seeds=[1]))
    before = stored(folder)
    assert run_study(downloaded(folder, methods=TINY["methods"][:-1], seeds=[1])) == 0
    assert run_study(downloaded(folder, seeds=[1])) == 2  # logistic, in both modes
    run_study(workspace := downloaded(folder))
    assert before.items() <= stored(folder).items()
    assert len(stored(folder, "cell")) == 16
    assert metrics(workspace) == expected


def test_a_setting_recomputes_only_what_depends_on_it(folder):
    run_study(downloaded(folder))
    assert (
        run_study(downloaded(folder, pretrain={"epochs": 6})) == 3 * 4
    )  # chameleon's aligner, training, cell


def test_a_file_counts_by_its_content_not_its_name(folder):
    run_study(downloaded(folder))
    (folder / "other.csv").write_bytes((folder / "blobs.csv").read_bytes())
    renamed = [{"name": "other", "source": {"file": "other.csv", "target": "label"}}]
    assert run_study(downloaded(folder, datasets=renamed)) == 0
    blobs(seed=1).to_csv(folder / "other.csv", index=False)
    assert run_study(downloaded(folder, datasets=renamed)) > 16


def test_evaluate_gives_the_studys_cell(folder):
    blobs(rows=300).to_csv(folder / "blobs.csv", index=False)
    workspace = downloaded(folder, methods=["chameleon"], split={}, meta={"steps": 8})
    run_study(workspace)
    options = "--method chameleon --mode split --seed 1 --engine fused"
    options += " --meta-steps 8 --pretrain-epochs 5 --episodes 20"
    result = CliRunner().invoke(
        app, ["evaluate", "blobs.csv", "--target", "label", "--json", *options.split()]
    )
    assert json.loads(result.stdout) == metrics(workspace)["blobs", "split", "chameleon", 1]


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:-1] + bytes([b[-1] ^ 1])])
def test_a_damaged_cell_is_recomputed(folder, expected, damage):
    run_study(workspace := downloaded(folder))
    key = next(c["key"] for c in workspace.index("meta_train")["cells"] if c["labels"]["method"] == "pad")
    for copy in folder.rglob(f"{key}.*"):
        copy.write_bytes(damage(copy.read_bytes()))
    assert run_study(workspace) == 1
    assert metrics(workspace) == expected


def test_a_full_disk_is_reported_and_loses_no_cell(folder, expected, monkeypatch):
    workspace, write = downloaded(folder), Path.write_bytes

    def until_full(path, content):
        if len(stored(folder, "cell")) < 5:
            return write(path, content)
        write(path, content[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        with pytest.raises(StudyError, match=r"(?s)No space left.*11 of 16 results are missing"):
            run_study(workspace)
    kept = stored(folder)
    assert not list(folder.rglob("*.part"))
    run_study(workspace)
    assert kept.items() <= stored(folder).items()
    assert metrics(workspace) == expected


def test_a_diverging_cell_is_named_and_loses_no_other(folder):
    huge = blobs()
    huge.iloc[:, :-1] *= 1e37
    huge.to_csv(folder / "huge.csv", index=False)
    datasets = [*TINY["datasets"], {"name": "huge", "source": {"file": "huge.csv", "target": "label"}}]
    workspace = downloaded(
        folder, datasets=datasets, methods=["chameleon", "logistic"], modes=["split"], seeds=[0]
    )
    with pytest.raises(StudyError, match=r"(?s)^huge split chameleon seed=0: .*diverged.*1 of 4 results"):
        run_study(workspace)
    assert len(stored(folder, "cell")) == 3


def test_a_worker_whose_parent_is_already_gone_ends():
    start = "import os; from tabchameleon.study.pool import _start_worker; _start_worker(os.getppid() + {})"
    assert [subprocess.run([sys.executable, "-c", start.format(off)]).returncode for off in (0, 1)] == [0, 1]


def test_the_first_releases_cells_are_reused_and_reported_without_episodes(folder):
    with tarfile.open(Path(__file__).parents[1] / "releases/c92f025/workspace.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    old = (folder / "reports/tiny/results.csv").read_text().splitlines()
    (workspace := Workspace.open(folder)).download("cpu")
    due = {
        cell.labels["method"] for cell in workspace.plan().cells if not workspace.store.find(cell.unit.key)
    }
    assert due - {"chameleon_plus"} == {"sklearn.naive_bayes.GaussianNB"}  # its key now has its version
    run_study(workspace)
    workspace.analyse()
    new = (workspace.report / "results.csv").read_text().splitlines()
    assert [row for row in new if "plus" not in row] == [row for row in old if "plus" not in row]
    intervals = (workspace.report / "split/intervals.csv").read_text()
    assert re.search(r"\nlogistic,0.\d+,,\n.*GaussianNB(,0.\d+){3}\n", intervals, re.DOTALL)
