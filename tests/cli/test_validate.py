import json
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tabchameleon.validation import validating
from tabchameleon.validation.report import sections
from tests.support.sites import clinic, write_clinics

TWO = "north.csv south.csv --target outcome --out report"


def validate(command, *more):
    result = CliRunner().invoke(app, ["validate", *command.split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing them takes longer than the rest."""
    for section in ("add_curves", "add_gains", "add_calibration", "add_tests"):
        monkeypatch.setattr(sections, section, lambda *_: None)


def means(folder):
    (of_task,) = json.loads((folder / "report" / "metrics.json").read_text()).values()
    return of_task


def test_it_answers_both_questions(folder):
    write_clinics(folder)
    said = validate(f"{TWO} --draws 3 --label-count 10 --label-count 50 --goal 0.8 --summary-only")
    found = means(folder)
    assert found["chameleon_plus"]["auc_at_10"] > found["support_only"]["auc_at_10"] + 0.03
    assert "Does transfer help? Yes" in said or "Does transfer help? Probably" in said
    assert f"the mean AUC is {found['chameleon_plus']['auc_at_10']:.3f} with a prior" in said
    assert "How many labels?" in said
    assert "Your goal of 0.8 is reached on average with 10 labels" in said
    assert "How many labels?" in (folder / "report" / "index.html").read_text()
    assert set(pd.read_csv(folder / "report" / "results.csv")["site"]) == {"north", "south"}
    assert {path.name for path in folder.iterdir()} == {"north.csv", "south.csv", "west.csv", "report"}


def test_a_numeric_target_in_other_units(folder, no_figures):
    write_clinics(folder, numeric=True)
    said = validate(f"{TWO} --draws 2 --label-count 0 --label-count 50 --summary-only")
    found = means(folder)["chameleon_plus"]
    assert f"With no labels at all, the mean rank correlation is {found['spearman_at_0']:.3f}" in said
    assert found["spearman_at_0"] > 0.8
    assert found["r2_at_50"] > 0.7
    assert 0.8 < found["coverage_at_50"] < 0.98
    assert "r2_at_0" not in found
    assert "90% prediction interval" in (folder / "report" / "index.html").read_text()


def test_labels_that_are_spelt_differently_need_pairing_only_when_there_are_none(folder, no_figures):
    write_clinics(folder)
    clinic(1).replace({"outcome": {"sick": "Cad", "well": "Normal"}}).to_csv("south.csv", index=False)
    command = f"{TWO} --draws 1 --label-count 0 --label-count 20 --summary-only"
    assert "north and south could not be scored" in validate(command)
    assert means(folder)["chameleon_plus"]["auc_at_20"] > 0.85
    assert "auc_at_0" not in means(folder)["chameleon_plus"]
    assert "could not" not in validate(command, "--labels", "", "--labels", "Cad -> sick, Normal -> well")
    assert means(folder)["chameleon_plus"]["auc_at_0"] > 0.85


def test_a_dictionary_reaches_the_sources_and_the_site_that_is_left_out(folder, no_figures, monkeypatch):
    write_clinics(folder)
    (folder / "words.csv").write_text("column,description\npressure,Systolic blood pressure\n")
    with (
        patch.object(Prior, "learn", wraps=Prior.learn) as learn,
        patch.object(ChameleonClassifier, "fit", autospec=True, side_effect=ChameleonClassifier.fit) as fit,
    ):
        validate(f"{TWO} --draws 1 --label-count 0 --summary-only --dictionary words.csv")
    words = {"pressure": "Systolic blood pressure"}
    assert (learn.call_args.kwargs["descriptions"], learn.call_args.kwargs["summary_only"]) == ([words], True)
    assert fit.call_args.kwargs["descriptions"] == words


def test_small_sites_with_many_classes(folder, no_figures):
    for seed, name in enumerate(("north", "south")):
        frame = clinic(seed, 41).drop(columns="outcome").sort_values("age")
        frame.assign(outcome=[f"band {row // 5}" for row in range(41)]).to_csv(f"{name}.csv", index=False)
    said = validate(f"{TWO} --draws 1 --summary-only")
    assert "north loses the classes that have one row: 'band 8'" in said
    assert means(folder)["chameleon_plus"]["auc_at_16"] > 0.6


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("north.csv --target outcome --out report", "two or more sources"),
        ("north.csv north.csv --target outcome --out report", "have the same rows"),
        (f"{TWO} --target a --target b", "once for each of the 2 sources"),
        (f"{TWO} --labels ill->1", "'ill', which no source has"),
        (f"{TWO} --goal 80", "cannot be 80"),
        (f"{TWO} --label-count 1", "one label"),
        (f"{TWO} --out west.csv", "west.csv is a file"),
        ("north.csv results.csv --target outcome --out .", "would overwrite an input"),
        ("north.csv results.csv --target outcome --out report", "'results' has 5 usable rows"),
    ],
)
def test_what_cannot_be_answered_is_refused_before_any_work(folder, command, message):
    write_clinics(folder)
    clinic(4, 5).assign(outcome=np.array(["sick", "well"])[[0, 0, 1, 1, 1]]).to_csv(
        "results.csv", index=False
    )
    with pytest.raises(InputError, match=message):
        validate(command)
    assert not (folder / "report").exists()


WITHOUT_THE_LABORATORY = """
import sys

LABORATORY = "pipeline study methods target_models fused learners models episodes".split()
ABSENT = "torch numba mlflow dvc prefect openml httpx psutil ruamel resource fcntl".split()


class Absent:
    def find_spec(name, path, target=None):
        if name in ABSENT or name.removeprefix("tabchameleon.") in LABORATORY:
            raise ModuleNotFoundError(name)


sys.meta_path.insert(0, Absent)
from tabchameleon.cli import app

app(sys.argv[1:])
"""


@pytest.mark.parametrize("command", [f"validate {TWO} --draws 1 --label-count 20", "example report"])
def test_it_runs_without_the_laboratory_and_without_unix(folder, command):
    write_clinics(folder)
    subprocess.run([sys.executable, "-c", WITHOUT_THE_LABORATORY, *command.split()], check=True)
    assert (folder / "report" / ("index.html" if "validate" in command else "men.csv")).exists()


def test_many_sites_are_each_scored_once_and_never_by_a_prior_that_knows_them(folder, no_figures):
    names = [f"site_{number}" for number in range(12)]
    for number, name in enumerate(names):
        rng = np.random.default_rng(number)
        table = pd.DataFrame(rng.normal(size=(60, 2)).round(2), columns=["dose", "weight"])
        table.assign(outcome=table["dose"] + rng.normal(size=60) > 0).to_csv(f"{name}.csv", index=False)
    files = " ".join(f"{name}.csv" for name in names)
    with patch.object(validating, "assess", wraps=validating.assess) as assess:
        validate(f"{files} --target outcome --out report --label-count 0 --draws 1 --summary-only")
    scored = [(call.args[1].name, call.args[5]) for call in assess.call_args_list[: len(names)]]
    assert sorted(site for site, _ in scored) == sorted(names)
    assert all(site not in sources and len(sources) >= 10 for site, sources in scored)
    assert len({tuple(sources) for _, sources in scored}) == 10
    assert "a tenth of them are left out" in (folder / "report" / "index.html").read_text()


def test_draws_fall_only_above_ten_sites():
    assert [validating.usual_draws(sites) for sites in (2, 10, 15, 50, 500)] == [10, 10, 4, 1, 1]
