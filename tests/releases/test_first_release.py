"""Priors, models and maps that the release c92f025 wrote."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.cli import app

FOLDER = Path(__file__).with_name("c92f025")
CASES = ["category_007", "rescaled", "recoded", "wide", "many_classes", "no_prior"]


def case(name):
    rows = pd.read_csv(FOLDER / f"{name}.csv")
    return rows.drop(columns="label"), rows["label"], json.loads((FOLDER / f"{name}.json").read_text())


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("name", CASES)
def test_a_model_answers_as_it_did_also_when_saved_again(name, tmp_path):
    X, _, expected = case(name)
    ChameleonClassifier.load(FOLDER / f"{name}.model").save(tmp_path / "again")
    model = ChameleonClassifier.load(tmp_path / "again")
    assert_allclose(model.predict_proba(X), expected["probabilities"], rtol=0, atol=1e-9)
    assert model.classes_.tolist() == expected["classes"]
    assert model.alignment_.iloc[:, :5].to_dict("list") == expected["alignment"]
    gain = model.transfer_gain_
    assert [gain.estimate, *gain.interval, gain.used, str(gain)] == expected["gain"]
    assert model.notes_ == expected["notes"]
    assert (model.prior is None) == (expected["prior"] is None)


@pytest.mark.parametrize("name", CASES)
def test_the_command_predicts_as_it_did(name):
    printed = run("predict", FOLDER / f"{name}.model", FOLDER / f"{name}.csv", "--out", "-")
    assert_allclose(
        pd.read_csv(io.StringIO(printed)).iloc[:, 1:], case(name)[2]["probabilities"], rtol=0, atol=1e-9
    )


def test_one_more_model_predicts_the_same():
    rows = pd.read_csv(FOLDER / "format1.csv")
    model = ChameleonClassifier.load(FOLDER / "format1.model")
    assert_allclose(model.predict_proba(rows)[:, 0], rows.p_sick, rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", CASES[:-1])
def test_a_prior_adapts_about_as_well_as_it_did(name, tmp_path):
    X, y, expected = case(name)
    Prior.load(FOLDER / f"{expected['prior']}.prior").save(tmp_path / "prior")
    labelled = expected["labelled"]
    model = ChameleonClassifier(Prior.load(tmp_path / "prior")).fit(X[:labelled], y[:labelled])
    then = np.array(expected["classes"])[np.argmax(expected["probabilities"], axis=1)]
    assert model.transfer_gain_.used
    assert list(model.alignment_.match) == list(X.columns)
    assert model.score(X[labelled:], y[labelled:]) >= (then == y)[labelled:].mean() - 0.1


@pytest.mark.parametrize("name", ["rescaled", "recoded"])
def test_a_map_file_is_read(name, tmp_path):
    given, model = FOLDER / f"{name}.map.csv", tmp_path / "model"
    run(
        "adapt",
        FOLDER / "patients.prior",
        FOLDER / f"{name}.csv",
        "--target",
        "label",
        "--map",
        given,
        "--out",
        model,
    )
    alignment = ChameleonClassifier.load(model).alignment_
    assert list(alignment.match) == list(pd.read_csv(given).match)
    assert set(alignment.decided_by) == {"user"}
