"""The profile that fits Chameleon+'s constants, on a researcher's own families."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.errors import InputError
from tabchameleon.study.training import episodes, made_up
from tabchameleon.study.training.meta import START
from tabchameleon.study.workspace import Workspace
from tabchameleon.transfer import constants
from tabchameleon.transfer.settings import TransferSettings
from tests.support.pins import check_pin
from tests.support.sites import NAMES, clinic, write_clinics
from tests.support.studies import run_study


def opened(folder, **changes):
    concepts = [
        (site + suffix, name, name)
        for suffix in ("_a", "_b")
        for site in NAMES
        for name in ("age", "pressure", "smoker")
    ]
    families = []
    for suffix in ("_a", "_b"):
        own = [row for row in concepts if row[0].endswith(suffix)]
        pd.DataFrame(own, columns=["site", "column", "concept"]).to_csv(
            folder / f"map{suffix}.csv", index=False
        )
        families.append(write_clinics(folder, numeric=True, suffix=suffix) | {"true_map": f"map{suffix}.csv"})
    profile = {"study": "training", "families": families, "folds": 2, "steps": 4} | changes
    YAML(typ="safe").dump({"profile": "own", "profiles": {"own": profile}}, folder / "params.yaml")
    return Workspace.open(folder)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(episodes, "CONDITIONS", episodes.CONDITIONS[:4])
        patch.setattr(made_up, "EPISODES_A_TABLE", 4)
        clinic(7, rows=600).to_csv("table.csv", index=False)
        table = {"name": "table", "source": {"file": "table.csv", "target": "outcome"}}
        workspace = opened(folder, tables=[table], ablations=["untrained", "no_kernel"])
        workspace.download("cpu")
        run_study(workspace)
        workspace.analyse()
    return workspace


def test_each_fold_is_fitted_without_its_families_and_users_can_take_the_result(trained):
    path = str(trained.report / "constants.json")
    whole, fold = (
        constants.of(TransferSettings(constants=path, without=name)) for name in (None, "clinics_a")
    )
    assert (whole.families, fold.families) == (["clinics_a", "clinics_b"], ["clinics_b"])
    assert fold.matcher != whole.matcher
    assert whole.matcher["first"]["name.equal"] > 0
    assert len({json.dumps(p.to_json()) for p in (START, whole.model, fold.model)}) == 3

    source, site = clinic(0), clinic(0, rows=300)[160:]
    prior = Prior.learn([(source.drop(columns="outcome"), source.outcome)], summary_only=True)
    own, shipped = (
        ChameleonClassifier(prior, settings=settings)
        .fit(site.drop(columns="outcome"), None)
        .predict_proba(site)
        for settings in (TransferSettings(constants=path), None)
    )
    assert 0.9 < np.corrcoef(own[:, 0], shipped[:, 0])[0, 1] < 1


def test_the_report_has_the_ablations_and_each_cell_its_curve(trained):
    table = pd.read_csv(trained.report / "ablations.csv", index_col=0)
    assert list(table.index) == ["whole", "untrained", "no_kernel"]
    assert float(table.loc["whole", "Spearman, 20 labels"]) > 0.7
    cells = {cell.labels["method"]: trained.store.read(cell.unit.key).meta for cell in trained.plan().cells}
    assert [step for step, _ in cells["whole"]["curves"]["loss"]] == [1, 2, 3, 4]
    assert max(cells["no_kernel"]["model"]["regime_kernel"]) < 1e-6


def test_its_units_keep_their_results(trained):
    unit = trained.plan().cells[0].unit
    for own in (unit, unit.matcher, unit.parts[0]):
        check_pin("training", own, trained.store.read(own.key), 0.02)


def test_publishing_in_a_clone_puts_the_constants_in_the_package(trained):
    package = trained.root / "src" / "tabchameleon" / "transfer"
    package.mkdir(parents=True)
    shutil.copy(constants.SHIPPED, package)
    trained.publish()
    for name in ("constants.json", "held_out.json"):
        assert (package / name).read_text() == (trained.report / name).read_text()


def test_a_family_that_no_fold_left_out_is_refused_and_never_scored_in_silence(trained, tmp_path):
    shutil.copy(trained.report / "constants.json", tmp_path)
    (tmp_path / "held_out.json").write_text("[]")
    with pytest.raises(InputError, match="has no fold without it"):
        constants.of(TransferSettings(constants=str(tmp_path / "constants.json"), without="clinics_a"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"folds": 3}, "separate families, which is 2"),
        ({"together": [["clinics_a", "clinics_b"]]}, "separate families, which is 1"),
        ({"ablations": ["no_kernal"]}, "Did you mean 'no_kernel'"),
        ({"ablations": ["no_kernel"], "folds": 0}, "needs folds"),
    ],
)
def test_a_wrong_profile_is_refused(tmp_path, monkeypatch, changes, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        opened(tmp_path, **changes)
