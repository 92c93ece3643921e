"""A user's `SiteMethod` or scikit-learn estimator in a study on sites."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from tabchameleon.errors import InputError
from tabchameleon.study.runner import compute_here
from tabchameleon.study.sites.methods.estimator import Estimator
from tabchameleon.study.sites.methods.own import SiteMethod, gathered
from tabchameleon.study.workspace import Workspace
from tabchameleon.validation.assessing import assess
from tabchameleon.validation.drawing import draws
from tabchameleon.validation.meaning import Meaning
from tests.support.manual import blocks, text_of
from tests.support.sites import clinic, family_of, results_of, workspace_of, write_clinics

DOCUMENTED = blocks(text_of("docs/research/benchmark.md"))
BY_NAME, CHECK = (code for language, code in DOCUMENTED if language == "python")
(PARAMS,) = (code for language, code in DOCUMENTED if language == "yaml")

TRAINED = """
import numpy as np
from sklearn.dummy import DummyRegressor

from tabchameleon.workbench import Record, SiteMethod


class Mean(SiteMethod):
    developed_on = ("clinics",)

    def train(self, sources):
        rows = np.array([len(source.target) for source in sources.values()])
        return Record({"sources": list(sources)}, {"rows": rows})

    def fit(self, sources, site):
        assert site.trained.meta["sources"] == list(sources) and site.site not in sources
        assert list(site.trained.arrays["rows"]) == [160, 160]
        return DummyRegressor().fit(site.rows, site.target)
"""


def test_the_example_of_the_docs(folder):
    (folder / "by_name.py").write_text(BY_NAME)
    (folder / "params.yaml").write_text(PARAMS)
    workspace = Workspace.open(folder)
    workspace.download("cpu")
    means = results_of(workspace).groupby(["metric", "method", "labels"])["value"].mean()
    bayes = "sklearn.naive_bayes.GaussianNB"
    assert set(means["auc"].index.unique("method")) == {
        "by_name[cutoff=0.6]",
        "by_name[cutoff=0.9]",
        bayes,
        "pooled",
    }
    assert min(means["auc", "by_name[cutoff=0.9]", 0], means["auc", bayes, 20]) > 0.57
    assert list(means["auc", bayes].index) == [20]
    assert means["map_f1", "by_name[cutoff=0.9]", 0] > 0.4
    page = (workspace.report / "index.html").read_text()
    assert "whose names look alike. Settings: cutoff = 0.6." in page
    assert json.loads((workspace.report / "manifest.json").read_text())["methods"][bayes]["encode"]


def test_an_edit_computes_that_method_again_and_no_other(folder):
    (folder / "by_name.py").write_text(BY_NAME)
    family, methods = (
        write_clinics(folder),
        [{"method": "by_name.ByName", "sweep": {"cutoff": [0.5, 1]}}, "pooled"],
    )
    before = workspace_of(folder, [family], methods=methods).plan()
    assert (
        len({unit.key for unit in before.pretrain if unit.kind == "site_sources"}) == 3
    )  # shared by the sweep
    (folder / "by_name.py").write_text(BY_NAME.replace("LogisticRegression()", "LogisticRegression(C=2)"))
    after = workspace_of(folder, [family], methods=methods).plan()
    for old, new in zip(before.cells, after.cells, strict=True):
        assert (old.unit.key == new.unit.key) == (old.labels["method"] == "pooled")


def test_a_method_runs_in_a_process_that_lacks_its_file(folder):
    (folder / "by_name.py").write_text(BY_NAME)
    workspace = workspace_of(folder, [write_clinics(folder)], methods=["by_name.ByName"], labels=[20])
    unit = workspace.plan().cells[0].unit
    compute_here([unit], workspace.store)
    work = pickle.dumps((unit, {need.key: workspace.store.read(need.key) for need in [*unit.needs]}))
    (folder / "by_name.py").unlink()
    script = (
        "import pickle, sys; unit, needs = pickle.load(sys.stdin.buffer); "
        "print(unit.compute(lambda need: needs[need.key], print).meta['metrics']['auc'])"
    )
    auc = float(subprocess.check_output([sys.executable, "-c", script], input=work))
    assert auc == workspace.store.read(unit.key).meta["metrics"]["auc"] > 0.8


def test_train_runs_once_for_a_site_and_the_report_heeds_developed_on(folder):
    (folder / "trained.py").write_text(TRAINED)
    family = write_clinics(folder, numeric=True)
    workspace = workspace_of(folder, [family], methods=["trained.Mean"], labels=[10], seeds=[0, 1])
    assert len({unit.key for unit in workspace.plan().pretrain}) == 3
    assert set(results_of(workspace)["metric"]) == {"spearman", "r2"}
    page = (workspace.report / "index.html").read_text()
    assert "trained.Mean: developed on clinics." in page
    assert "(cross-validated)" in page


def test_an_estimator_does_its_own_task_and_takes_params(folder):
    methods = [
        {
            "name": "tree",
            "classifier": "sklearn.tree.DecisionTreeClassifier",
            "params": {"class_weight": {"sick": 2}},
        },
        {"name": "ridge", "method": "sklearn.linear_model.Ridge", "sweep": {"alpha": [1, 10]}},
    ]
    families = [write_clinics(folder), write_clinics(folder, numeric=True, suffix="_costs")]
    cells = workspace_of(folder, families, methods=methods).plan().cells
    assert {(c.labels["task"], c.labels["method"], c.labels["labels"]) for c in cells} == {
        ("classification", "tree", 20),
        ("regression", "ridge[alpha=1]", 20),
        ("regression", "ridge[alpha=10]", 20),
    }
    tree = cells[0].unit.method.build(seed=7)
    assert (tree.class_weight, tree.random_state) == ({"sick": 2}, 7)


class Seeing(DummyClassifier):
    def fit(self, X, y):
        Seeing.seen = X
        return super().fit(X, y)


def test_an_estimator_can_be_given_categories_and_gaps():
    frame = clinic(0)
    frame.loc[::2, "age"] = np.nan
    site = family_of(frame, frame).sites[0]
    method = Estimator(path=f"{__name__}:Seeing", encode=False)
    assess(method.predictor(None), site, draws(site, 20, 0, 1))
    assert list(Seeing.seen["smoker"].cat.categories) == ["no", "yes"]
    assert (len(Seeing.seen), Seeing.seen["age"].isna().any(), Seeing.seen["age"].mean() > 40) == (
        20,
        True,
        True,
    )


def outcome(fit, values=None):
    method = type(
        "Own", (SiteMethod,), {"fit": lambda self, sources, site: fit(sources, site), "__module__": __name__}
    )()
    true_map = {name: {"pressure": "pressure", "smoker": "smoker"} for name in ("north", "south")}
    site, source = family_of(clinic(0), clinic(1)).sites
    predict = method.predictor(gathered([source], None))
    return assess(predict, site, draws(site, 20, 0, 2), 0, true_map, ["south"], values)


def guessing(site, **attributes):
    model = DummyClassifier().fit(site.rows, site.target)
    vars(model).update(attributes)
    return model


PRESSURE = {"column": "pressure", "source": "south", "source_column": "pressure"}
SMOKER = {"column": "smoker", "source": "south", "source_column": "smoker"}


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_matches_and_conversions_are_scored(form):
    matches = [
        PRESSURE | {"conversion": lambda cell: cell / 2},
        SMOKER | {"conversion": {"yes": "no", "no": "yes"}, "confidence": 0.5},
        {"column": "age", "source": "south", "source_column": "age"},
    ]
    values = {
        name: {"pressure": Meaning(unit="Pa", scale=scale), "smoker": Meaning(order=["no", "yes"])}
        for name, scale in (("north", 1), ("south", 2))
    }
    found = outcome(lambda sources, site: guessing(site, matches_=form(matches)), values)
    assert found["map"] == {"matchable": 4, "made": 6, "right": 4, "confident": 4, "confident_right": 2}
    assert [found["metrics"][f"{kind}_right"] for kind in ("units", "directions", "codes")] == [1, 0.5, 0]


def test_changing_its_arguments_spoils_no_later_draw():
    def fit(sources, site):
        sources["south"].features.pop("age")
        site.rows.pop("age")
        site.classes.reverse()
        return guessing(site)

    assert outcome(fit)["metrics"]["auc"] == 0.5


def test_none_says_that_it_cannot():
    assert "returned None" in outcome(lambda sources, site: None)["cannot"]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"predict_proba": lambda rows: np.ones(len(rows))}, r"shape \(140, 2\), but its shape is \(140,\)"),
        ({"predict_proba": lambda rows: np.ones((len(rows), 2))}, "add up to 1"),
        ({"predict_proba": lambda rows: np.full((len(rows), 2), np.nan)}, "NaN or infinity"),
        ({"predict_proba": lambda rows: "sick"}, "must give numbers"),
        ({"matches_": {"age": "age"}}, "Each of matches_ is a dict"),
        ({"matches_": [PRESSURE | {"source": "sout"}]}, "not a source. Did you mean 'south'"),
        ({"matches_": [PRESSURE | {"source_column": "iron_a"}]}, "not a column of south"),
        ({"matches_": [PRESSURE, PRESSURE]}, "'pressure' twice"),
        ({"matches_": [PRESSURE | {"conversion": 2.2}]}, "a function of one cell or a dict"),
        ({"matches_": [PRESSURE | {"confidence": 95}]}, "from 0 to 1"),
    ],
)
def test_a_wrong_answer_is_explained(attributes, message):
    with pytest.raises(InputError, match=message):
        outcome(lambda sources, site: guessing(site, **attributes))


def test_predictions_in_place_of_an_estimator_are_explained():
    with pytest.raises(InputError, match="the fitted estimator needs predict_proba and classes_"):
        outcome(lambda sources, site: np.ones((len(site.unlabelled), 2)) / 2)
