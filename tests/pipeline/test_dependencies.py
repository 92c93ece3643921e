"""Which stages a change makes stale."""

import shutil
from pathlib import Path

import pytest

from tabchameleon.study import provenance
from tabchameleon.study.dependencies import stage_inputs
from tabchameleon.study.provenance import fingerprint, library_fingerprint
from tabchameleon.study.workspace import Workspace
from tabchameleon.target_models import TargetModelsProfile
from tests.support.studies import TINY, blobs, write_params


def inputs(folder, **changes):
    write_params(folder, **changes)
    return stage_inputs(Workspace.open(folder).profile, folder, [])


def stale(before, after):
    return " ".join(sorted(stage for stage in before if before[stage] != after[stage]))


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"meta": {"steps": 9}}, "analyse meta_train"),
        ({"methods": [*TINY["methods"], "frozen"]}, "analyse meta_train"),
        ({"pretrain": {"epochs": 6}}, "analyse meta_train pretrain"),
        ({"episodes": 21}, "analyse meta_train task_bank"),
        ({"seeds": [0]}, "analyse meta_train pretrain split task_bank"),
        ({"split": {"shots": 3}}, "analyse download meta_train pretrain split task_bank"),
        ({"beside_published": True}, "analyse"),
        ({"joined": {"maml_rate": 1}}, "analyse"),  # no method of the profile reads it
        ({"modes": ["no_split", "split"]}, ""),  # the default, spelt out
    ],
)
def test_a_setting_reaches_only_the_stages_that_read_it(folder, changes, stages):
    assert stale(inputs(folder), inputs(folder, **changes)) == stages


def test_a_setting_of_target_models_reaches_only_the_stages_that_read_it(folder):
    def reads(**changes):
        images = {"source": "rotated_digits"} | changes
        return stage_inputs(TargetModelsProfile(study="target_models", images=images), folder, [])

    assert stale(reads(), reads(maml={"steps": 1}, learners=["maml"])) == "analyse meta_train"
    assert stale(reads(), reads(resize=99)) == "analyse download"


def test_data_and_devices_reach_download_and_the_rest_through_its_output(folder, monkeypatch):
    on_cpu, anywhere = inputs(folder), inputs(folder, device="auto", engine="torch")
    monkeypatch.setenv("CHAMELEON_POOLS", "gpu")
    assert stale(on_cpu, inputs(folder)) == ""
    assert stale(anywhere, inputs(folder, device="auto", engine="torch")) == "download"
    blobs(seed=1).to_csv(folder / "blobs.csv", index=False)
    assert stale(on_cpu, inputs(folder)) == "download"


@pytest.fixture
def library(folder, monkeypatch):
    """A copy of the library, which the fingerprints then read."""
    package = Path(provenance.__file__).parents[1]
    expected = library_fingerprint()
    copy = shutil.copytree(package, folder / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(provenance, "__file__", str(copy / "study/provenance.py"))
    assert library_fingerprint() == expected
    return copy


@pytest.mark.parametrize(
    ("file", "stages"),
    [("analysis/report.py", "analyse"), ("tables/table.py", "analyse download"), ("cli/init.py", "")],
)
def test_an_edit_to_the_library_reaches_only_the_stages_that_run_it(folder, library, file, stages):
    before = inputs(folder)
    (library / file).write_text("edited")
    assert stale(before, inputs(folder)) == stages


def test_a_wheel_has_the_fingerprint_of_its_checkout(library):
    checkout = library_fingerprint()
    (library / "_workspace").mkdir()
    (library / "_workspace/dvc.yaml").write_text("stages:")
    assert library_fingerprint() == checkout


def test_a_folders_fingerprint_follows_links_but_not_in_circles(folder):
    for name in ("images", "elsewhere"):
        (folder / name).mkdir()
    (folder / "images/cats").symlink_to(folder / "elsewhere")
    (folder / "elsewhere/up").symlink_to(folder / "images")
    before = fingerprint(folder / "images")
    (folder / "elsewhere/new.png").write_text("image")
    assert fingerprint(folder / "images") != before
