import json
import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from tabchameleon.errors import InputError
from tabchameleon.records import Record
from tabchameleon.study.params import load_profile
from tabchameleon.study.profile import Result
from tabchameleon.study.sites.methods.registry import METHODS
from tabchameleon.study.sites.profile import SitesProfile
from tabchameleon.transfer import constants
from tabchameleon.validation.report.outcomes import Outcomes
from tests.support.sites import NAMES, clinic, results_of, workspace_of, write_clinics

PARAMS = Path(__file__).parents[2] / "params.yaml"
SUMMARIES = {
    "name": "chameleon_plus",
    "params": {"summary_only": True},
}  # it trains no network, so it is quick


def keys(workspace, method):
    return {cell.unit.key for cell in workspace.plan().cells if cell.labels["method"] == method}


def test_a_study_of_the_users_files(folder):
    rows = [f"{site},{column},{column}" for site in NAMES for column in ("age", "pressure", "smoker")]
    (folder / "truth.csv").write_text("\n".join(["site,column,concept", *rows]))
    classes = write_clinics(folder) | {"name": "=<b>clinics", "true_map": "truth.csv"}
    families = [classes, write_clinics(folder, numeric=True, suffix="_costs")]
    workspace = workspace_of(folder, families, methods=[SUMMARIES, "logistic", "pooled"], draws=1)
    results = results_of(workspace)

    assert list(results) == ["family", "site", "method", "labels", "seed", "metric", "value"]
    assert set(results["metric"]) == {"auc", "log_loss", "balanced_accuracy", "spearman", "r2", "map_f1"}
    assert set(results["family"]) == {"'=<b>clinics", "clinics_costs"}
    means = results.groupby(["metric", "method", "labels"])["value"].mean()
    assert means["auc", "chameleon_plus", 20] > means["auc", "logistic", 20] > 0.7
    assert means["map_f1", "chameleon_plus", 20] > 0.5
    assert means["auc", "chameleon_plus", 0] > 0.85
    assert means["spearman", "chameleon_plus", 0] > 0.8
    assert list(means["spearman", "ridge"].index) == [20]
    metrics = json.loads((workspace.report / "metrics.json").read_text())
    assert metrics["classification"]["pooled"]["auc_at_0"] == pytest.approx(
        means["auc", "pooled", 0], abs=1e-5
    )

    page = (workspace.report / "index.html").read_text()
    assert "logistic cannot do this task with no labels" in page
    assert "not independent" in page
    assert "<b>clinics" not in page
    linked = set(re.findall(r'href="([^"#:]+)"', page))
    figures = ("label_curves", "gains", "calibration", "at_20/cd_nemenyi")
    assert {f"classification/{name}.svg" for name in figures} | {"classification/map.csv"} <= linked
    assert all((workspace.report / name).exists() for name in linked)


def test_one_prior_serves_every_count_and_seed_and_all_methods_get_the_same_draws(folder):
    plan = workspace_of(folder, [write_clinics(folder)], labels=[10, 20], seeds=[0, 1]).plan()
    priors = {unit.key: unit.method.kind for unit in plan.pretrain}
    assert Counter(priors.values()) == {"chameleon_plus": 3, "pooled": 3}
    assert set(Counter(unit.key for unit in plan.task_bank).values()) == {5}
    assert len({source.key for prior in plan.pretrain for source in prior.sources}) == 6
    for unit in (cell.unit for cell in plan.cells if cell.unit.prior):
        assert unit.site not in [learning.source for learning in unit.prior.sources]


def test_keys_follow_the_data_the_settings_and_the_stream(folder):
    family = write_clinics(folder)
    before = workspace_of(folder, [family])
    logistic, pooled = keys(before, "logistic"), keys(before, "pooled")
    assert not keys(workspace_of(folder, [family], development=True), "logistic") & logistic
    firmer = workspace_of(folder, [family], methods=[{"name": "logistic", "params": {"C": 0.1}}])
    assert not keys(firmer, "logistic") & logistic
    clinic(5).to_csv("west.csv", index=False)
    after = workspace_of(folder, [family])
    assert (len(keys(after, "logistic") & logistic), len(keys(after, "pooled") & pooled)) == (2, 0)


def test_a_family_is_scored_with_constants_that_were_fitted_without_it(folder, monkeypatch):
    own = write_clinics(folder)
    families = [own, own | {"name": "wages"}, own | {"name": "sugar", "held_out": "diabetes"}]
    workspace = workspace_of(folder, families, methods=["chameleon_plus"])
    used = {
        (cell.labels["family"], unit.method.settings.without)
        for cell in workspace.plan().cells
        for unit in (cell.unit, cell.unit.prior, *cell.unit.prior.sources)
    }
    assert used == {("clinics", None), ("wages", "wages"), ("sugar", "diabetes")}
    cell = result("wages", "x", "chameleon_plus", cannot="why")
    workspace.profile.report("own", [Result(cell, Record(cell))], {}, folder)
    page = (folder / "index.html").read_text()
    assert "fitted without it: wages and sugar (without diabetes)." in page
    assert re.search(
        "played no part in the constants, and are scored with those that users get.*: clinics", page
    )
    before = keys(workspace, "chameleon_plus")
    monkeypatch.setattr(constants, "digest", lambda settings: "refitted")
    assert not keys(workspace, "chameleon_plus") & before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": ["poled"]}, "Did you mean 'pooled'"),
        ({"methods": [{"name": "firm", "method": "logistic", "params": {"c": 1}}]}, "params.c: unknown key"),
        ({"methods": ["logistic"], "labels": [0]}, "None of the profile's methods"),
        ({"labels": [20, 20]}, "labels lists 20 2 times"),
        ({"families": [{"name": "f", "sites": ["a.csv", "b.csv"]}]}, "a.csv needs a `target`"),
        ({"families": [{"name": "f", "target": "y", "sites": ["a/x.csv", "b/x.csv"]}]}, "Give each a `name`"),
        ({"families": [{"catalogue": "wage"}]}, "no family called 'wage'. Did you mean 'wages'"),
        ({"families": [{"example": "wages", "held_out": "wage"}]}, "no family called 'wage'"),
        ({"families": [{"example": "wages", "leave_out": ["a"]}]}, "only goes with `catalogue`"),
        ({"methods": [{"method": "pooled", "encode": False}]}, "only goes with a scikit-learn estimator"),
        ({"methods": [{"method": "logistic", "sweep": {"C": [1, -1]}}]}, "params.C: Input should be greater"),
        (
            {"methods": [{"method": "logistic", "sweep": {"C": [1, 2]}, "choose": True}]},
            "choose: unknown key",
        ),
        ({"methods": ["sklearn.svm.LinearSVC"]}, "has no predict_proba"),
        ({"methods": [{"method": "sklearn.svm.SVR", "params": {"c": 1}}]}, "cannot be built.*'c'"),
        ({"methods": ["tabchameleon.workbench.Aligned"]}, "for another kind of study"),
        ({"methods": ["tabchameleon.workbench.SiteMethod"]}, "must define fit"),
        ({"methods": ["logistic", {"name": "ridge", "method": "pooled"}]}, "methods lists 'ridge' 2 times"),
        ({"families": [{"example": "wage"}]}, "Did you mean 'wages'"),
    ],
)
def test_a_slip_in_the_profile_is_named(folder, changes, message):
    with pytest.raises(InputError, match=message):
        workspace_of(folder, **{"families": [write_clinics(folder)]} | changes)


def result(family, site, method, labels=20, **meta):
    cell = {"task": "classification", "family": family, "site": site, "method": method, "labels": labels}
    return cell | {"seed": 0, "labelled": labels, "metrics": {}} | meta


def outcomes_of(results):
    return Outcomes.of("classification", results, {name: METHODS[name]() for name in METHODS}, [20])


def test_each_family_weighs_the_same_and_its_matches_are_pooled():
    def cell(family, site, auc, right, made):
        counts = {"matchable": made, "made": made, "right": right, "confident": 0, "confident_right": 0}
        return result(family, site, "pooled", metrics={"auc": auc}, map=counts)

    outcomes = outcomes_of([cell("a", "x", 0.5, 1, 1), cell("a", "y", 0.7, 0, 9), cell("b", "z", 1.0, 1, 2)])
    assert outcomes.curves().loc[20, "pooled"] == pytest.approx(0.8)
    assert list(outcomes.map_by_family()["map_f1"]) == pytest.approx([0.1, 0.5])


def test_a_mean_over_fewer_sites_is_not_set_beside_the_others():
    scored = [result("a", site, "logistic", metrics={"auc": 0.6}) for site in "xy"]
    partly = [result("a", "x", "pooled", metrics={"auc": 0.9}), result("a", "y", "pooled", cannot="why")]
    outcomes = outcomes_of(scored + partly)
    assert list(outcomes.curves()) == ["logistic"]
    assert "pooled cannot do this task at y with 20 labels: why." in outcomes.reasons()


def test_opposite_errors_of_calibration_do_not_cancel():
    high, low = ([[1.0, 0.5, outcome]] for outcome in (0.7, 0.3))
    outcomes = outcomes_of(
        [result("a", "x", "pooled", calibration=high), result("a", "y", "pooled", calibration=low)]
    )
    assert outcomes.calibration_errors().loc["pooled", 20] == pytest.approx(0.2)


def test_the_published_figures_stand_beside_ours(folder, shared, monkeypatch):
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(shared / "data"))
    _, defects = load_profile(PARAMS, "defects")
    assert isinstance(defects, SitesProfile)
    assert [family.unseen for family in defects.families] == ["software_defects"]
    workspace = workspace_of(folder, [{"mirror": "hdp28"}], methods=["sum_of_ranks"], labels=[0])
    results_of(workspace)
    means = pd.read_csv(workspace.report / "classification" / "published.csv", index_col=0).loc["Mean"]
    assert list(means[["HDP 2015", "HDP 2018"]]) == [0.711, 0.701]
    assert means["sum_of_ranks"] == pytest.approx(0.723, abs=0.003)
