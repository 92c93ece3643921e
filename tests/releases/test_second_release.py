"""Priors, models and maps that the release 86d27b8 wrote. No flag rewrites what they are compared with."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.cli import app
from tabchameleon.transfer.quality.performance import performance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FOLDER = Path(__file__).with_name("86d27b8")
CASES = sorted(path.stem for path in FOLDER.glob("*.model"))
WITHOUT_PRIOR = ("no_prior", "repeated_rows", "few_repeated_rows")
SAME = {"rtol": 1e-12, "atol": 1e-9}  # the relative part is for large numbers, such as prices


def load(path):
    is_numeric = path.name.startswith(("number", "prices"))
    return (ChameleonRegressor if is_numeric else ChameleonClassifier).load(path)


def case(name):
    style = {"sep": ";", "dtype": str} if name == "decimal_commas" else {"dtype": {"ward": str}}
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    return load(FOLDER / f"{name}.model"), pd.read_csv(FOLDER / f"{name}.csv", **style), expected


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def assert_same_table(text, expected):
    found, expected = (pd.read_csv(io.StringIO(t), dtype={"ward": str}) for t in (text, expected))
    assert_frame_equal(found, expected, check_dtype=False, **SAME)


def test_every_model_is_there():
    assert len(CASES) == 18


@pytest.mark.parametrize("name", CASES)
def test_a_model_predicts_as_it_did_also_when_saved_again(name, tmp_path):
    model, rows, expected = case(name)
    model.save(tmp_path / name)
    for each in (model, load(tmp_path / name)):
        if "classes" in expected:
            assert each.classes_.tolist() == expected["classes"]
            assert each.predict(rows).tolist() == expected["predict"]
            assert_allclose(each.predict_proba(rows), expected["probabilities"], **SAME)
        else:
            assert_allclose(each.predict(rows), expected["predict"], **SAME)
        for level, limits in expected.get("intervals", {}).items():
            assert_allclose(each.predict_interval(rows, float(level)), limits, **SAME)


@pytest.mark.parametrize("name", ["same_instruments", "mapped", "number_log"])
def test_a_row_gets_the_same_among_very_many(name):
    model, rows, expected = case(name)
    many = pd.concat([rows] * 100)
    found = model.predict_proba(many) if "classes" in expected else model.predict(many)
    assert_allclose(found, expected.get("probabilities", expected["predict"]) * 100, **SAME)


@pytest.mark.parametrize("name", CASES)
def test_the_command_predicts_as_it_did(name):
    printed = run("predict", FOLDER / f"{name}.model", FOLDER / f"{name}.csv", "--out", "-")
    assert_same_table(printed, case(name)[2]["predict command"])


@pytest.mark.parametrize("name", [name for name in CASES if name not in WITHOUT_PRIOR])
def test_it_harmonises_as_it_did(name):
    model, rows, expected = case(name)
    assert_frame_equal(model.harmonise(rows), pd.DataFrame(expected["harmonise"]), check_dtype=False, **SAME)
    printed = run("harmonise", FOLDER / f"{name}.model", FOLDER / f"{name}.csv", "--out", "-")
    assert_same_table(printed, expected["harmonise command"])


@pytest.mark.parametrize("name", CASES)
def test_it_keeps_its_map_and_its_statement_of_quality(name):
    model, _, expected = case(name)
    assert model.alignment_[list(expected["alignment"])].to_dict("list") == expected["alignment"]
    assert model.notes_ == expected["notes"]
    gain, now, stated = model.transfer_gain_, model.performance_, expected["performance"]
    assert_allclose([gain.estimate, *gain.interval, gain.used], expected["gain"][:4], **SAME)
    assert (now.basis, now.rows) == (stated["basis"], stated["rows"])
    # Without labels, format 2 holds no figure: it is worked out from the prior, by today's matcher.
    assert now.sites == pytest.approx(stated["sites"], abs=2e-3)
    assert list(now.metrics) == list(stated["metrics"])
    for metric, found in now.metrics.items():
        tolerance = 2e-3 if now.sites else 0
        assert_allclose([found.estimate, *found.interval], stated["metrics"][metric], 1e-6, tolerance)
    assert_allclose(model.importance_, expected["importance"], **SAME)


@pytest.mark.parametrize("name", CASES)
def test_it_suggests_rows_and_can_be_inspected(name):
    model, rows, _ = case(name)
    chosen = model.suggest(rows, n=5)
    assert len(set(chosen) & set(range(len(rows)))) == 5
    printed = run("suggest", FOLDER / f"{name}.model", FOLDER / f"{name}.csv", "-n", "5", "--out", "-")
    assert len(printed.splitlines()) == 6
    assert "A model of format 2" in run("inspect", FOLDER / f"{name}.model")


@pytest.mark.parametrize(
    ("prior", "like"),
    [("networks", "same_instruments"), ("summary", "no_prior"), ("combined", "many_rows")],
)
def test_a_prior_adapts_also_when_saved_again(prior, like, tmp_path):
    Prior.load(FOLDER / f"{prior}.prior").save(tmp_path / "prior")
    _, rows, expected = case(like)
    ordinary = rows[7:]  # the first are outliers
    found = [
        ChameleonClassifier(Prior.load(path)).fit(ordinary, None).predict_proba(ordinary)[:, 0]
        for path in (FOLDER / f"{prior}.prior", tmp_path / "prior")
    ]
    assert np.array_equal(*found)
    assert np.corrcoef(found[0], np.array(expected["probabilities"])[7:, 0])[0, 1] > 0.6


def test_a_written_map_is_obeyed(tmp_path):
    given = FOLDER / "written.map.csv"
    files = FOLDER / "combined.prior", FOLDER / "decimal_commas.labelled.csv"
    run("adapt", *files, "--target", "label", "--map", given, "--out", tmp_path / "model")
    alignment = ChameleonClassifier.load(tmp_path / "model").alignment_.set_index("column")
    assert list(alignment.match) == list(pd.read_csv(given).match)
    assert alignment.loc["enzyme", ["conversion", "missing"]].tolist() == ["value * 1.1", "0.5"]


REAL = ["alone", "mapped", "no_labels", "prices", "prices_no_labels", "same_instruments", "summaries"]


@pytest.mark.parametrize("name", [*REAL, "three_classes"])
def test_a_model_of_real_sites_answers_as_it_did(name, shared):
    stem = shared / "data/releases/86d27b8" / name
    model, rows = load(stem.with_suffix(".model")), pd.read_parquet(stem.with_suffix(".rows.parquet"))
    expected = json.loads(stem.with_suffix(".json").read_text())
    predict = model.predict_proba if "classes" in expected else model.predict
    assert_allclose(predict(rows), expected["p"], **SAME)
    printed = run("predict", stem.with_suffix(".model"), stem.with_suffix(".rows.parquet"), "--out", "-")
    written = pd.read_csv(io.StringIO(printed))
    assert_allclose(
        written.iloc[:, 1:] if "classes" in expected else written.prediction, expected["p"], **SAME
    )
    if "interval" in expected:
        assert_allclose(model.predict_interval(rows), expected["interval"], **SAME)
    if "harmonised" in expected:
        assert_same_table(model.harmonise(rows).to_csv(index=False), expected["harmonised"])
    # Without labels, format 2 holds no figure: it is worked out from the prior, by today's matcher.
    tolerance = 0.02 if "no_labels" in name else 1e-6
    assert model.performance_.estimate == pytest.approx(expected["performance"], rel=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_it_warns_beside_its_figure_if_its_labelled_rows_repeat(name, recwarn):
    stated, repeats = case(name)[0].performance_, "repeated" in name
    assert ("Warning: Release 0.2 made this model" in str(stated)) == repeats
    assert any("far too high" in str(warning.message) for warning in recwarn) == repeats
    assert run("inspect", FOLDER / f"{name}.model").count("repeat another") == repeats


def test_a_model_that_holds_no_rows_says_that_it_cannot_tell_whether_they_repeat():
    fitted = case("repeated_rows")[0].fitted_
    model = replace(fitted.scorer.model, experts={"additive": fitted.scorer.model.experts["additive"]})
    assert "cannot tell" in performance(replace(fitted, scorer=replace(fitted.scorer, model=model))).warning


def test_a_model_is_saved_again_as_it_was(tmp_path):
    case("mapped")[0].save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (FOLDER / "mapped.model").read_bytes()
