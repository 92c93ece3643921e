import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tabchameleon.tables.reading import delimited

RELEASE = Path(__file__).parents[1] / "releases" / "c92f025"
MAP = """column,match,conversion,missing,ignore
Age,age,,,
Chol,chol,value * 38.67,0; -9,
Sex,sex,"Male -> 1, Fmale -> 0",,
FBS,fbs,value > 120,,
BMI,bmi,703 * weight / height ** 2,,
weight,,,,yes
height,,,,yes
DLP,,,,
PatientNo,,,,yes
"""
ADAPT = "adapt prior other.csv --target y --labels 'Cad -> 1, Normal -> 0'"
READ_BACK = ["column", "match", "conversion", "missing", "ignore"]


def run(command):
    arguments = [word.replace("$RELEASE", str(RELEASE)) for word in shlex.split(command)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def printed(command):
    return pd.read_csv(io.StringIO(run(f"{command} --out -").stdout), dtype={"PatientNo": str})


def hospitals(seed, rows=150):
    """The same patients in the shared schema, and as MAP's hospital keeps them."""
    rng, sick = np.random.default_rng(seed), np.arange(rows) % 2
    other = pd.DataFrame(
        {
            "Age": np.round(rng.normal(50 + 8 * sick, 9)),
            "Chol": np.where(np.arange(rows) % 11, np.round(rng.normal(5 + sick, 1), 1), -9),
            "Sex": np.where(rng.random(rows) < 0.3 + 0.4 * sick, "Male", "Fmale"),
            "FBS": np.round(rng.normal(105 + 15 * sick, 20)),
            "weight": np.round(rng.normal(170 + 15 * sick, 20)),
            "height": np.round(rng.normal(67, 3, rows)),
            "DLP": rng.choice(["=1+1", "@x"], rows),
            "PatientNo": [f"{number:05}" for number in range(rows)],
            "y": np.where(sick, "Cad", "Normal"),
        }
    )
    plain = {
        "age": other.Age,
        "chol": other.Chol.where(other.Chol > 0) * 38.67,
        "sex": 1 * (other.Sex == "Male"),
        "fbs": 1 * (other.FBS > 120),
        "bmi": 703 * other.weight / other.height**2,
    }
    return pd.DataFrame(plain | {"y": sick}), other


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hospitals(0, 400)[0].to_csv("source.csv", index=False)
    hospitals(1)[1].to_csv("other.csv", index=False)
    Path("map.csv").write_text(MAP)
    run("learn source.csv --target y --summary-only --out prior")


def test_predict_and_harmonise_apply_the_map_to_raw_rows_in_any_chunks(monkeypatch):
    run(f"{ADAPT} --map map.csv --out model")
    plain, other = hospitals(2)
    other.iloc[:, ::-1].to_csv("rows.csv", sep=";", decimal=",", index=False)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    expected = ChameleonClassifier.load("model").predict_proba(other)
    assert_allclose(printed("predict model rows.csv")[["p_Cad", "p_Normal"]], expected, atol=1e-9)
    shared = printed("harmonise model rows.csv --keep PatientNo --keep dlp")
    assert list(shared) == ["PatientNo", "DLP", "age", "chol", "sex", "fbs", "bmi"]
    assert list(shared.PatientNo) == list(other.PatientNo)
    assert set(shared.DLP) == {"'=1+1", "'@x"}
    assert_allclose(shared.iloc[:, 2:], plain.iloc[:, :-1])


def test_a_written_map_is_made_for_its_reader_and_passes_back():
    Path("map.csv").write_text(MAP + 'y,,"Cad -> 1, Normal -> 0",,\n')
    run("adapt prior other.csv --target y --map map.csv --map-out first.csv --out first")
    run("adapt prior other.csv --target y --map first.csv --map-out second.csv --out second")
    first, second = pd.read_csv("first.csv"), pd.read_csv("second.csv")
    pd.testing.assert_frame_equal(first[READ_BACK], second[READ_BACK])
    assert printed("predict first other.csv").equals(printed("predict second other.csv"))
    rows = first.set_index("column")
    assert rows.conversion["y"] == "Cad -> 1, Normal -> 0"
    assert "Fmale (" in rows.examples["Sex"]
    assert "median 2" in rows.match_examples["Chol"]
    assert rows.examples["DLP"].startswith("'")
    assert rows.influence.sum() == pytest.approx(1, abs=0.03)
    assert rows.review[rows.influence.idxmax()] == "3 influential"


def test_a_guessed_conversion_is_marked_for_review():
    Path("map.csv").write_text("column,match\nheight,bmi\n")
    run(f"{ADAPT} --map map.csv --map-out written.csv --out model")
    row = pd.read_csv("written.csv", index_col="column").loc["height"]
    assert row.conversion == "ranks"
    assert "doubtful" in row.review


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Agee,age", "Did you mean 'Age'"),
        ("FBS,fbs,value >", "neither a formula"),
        ("FBS,fbs," + "9**" * 5000 + "value", "500 characters"),
        ("Sex,sex,Female -> 0", "has the code 'Female'"),
        ("FBS,chol", "two columns to 'chol'"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.parametrize("command", [ADAPT, "learn other.csv --target y"])
def test_a_bad_map_stops_with_its_line_in_the_file(command, line, message):
    Path("bad.csv").write_text(f"column,match,conversion\nChol,chol\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 4.*{message}"):
        run(f"{command} --map bad.csv --out result")
    assert not Path("result").exists()


def test_sources_take_maps_and_labels_and_their_written_maps_pass_back():
    learn = "learn source.csv other.csv --target y --summary-only --labels 'Cad -> 1, Normal -> 0'"
    run(f"{learn} --map - --map map.csv --map-out first --out joined")
    prior = Prior.load("joined")
    assert prior.classes == ["0", "1"]
    assert set(prior.columns) == {"age", "chol", "sex", "fbs", "bmi", "DLP"}
    assert prior.origins["bmi"] == [("source", "bmi"), ("other", "BMI")]
    run(f"{learn} --map first --map-out second --out again")
    for name in ("source", "other"):
        first, second = (pd.read_csv(f"{folder}/{name}.map.csv") for folder in ("first", "second"))
        pd.testing.assert_frame_equal(first[READ_BACK], second[READ_BACK])
    assert Prior.load("again").origins == prior.origins


def test_inferred_maps_of_sources_pass_back():
    plain = hospitals(3)[0]
    plain.assign(chol=plain.chol / 38.665, sex=plain.sex.map({0: "no", 1: "yes"})).to_csv(
        "b.csv", index=False
    )
    learn = "learn source.csv b.csv --target y --summary-only"
    run(f"{learn} --map-out first --out joined")
    run(f"{learn} --map first --map-out second --out again")
    first, second = (pd.read_csv(f"{folder}/b.map.csv") for folder in ("first", "second"))
    assert list(first.conversion.dropna()) == [
        "rescaled: 38.665 * value",
        "recoded: no -> 0, yes -> 1",
        "0 -> 0, 1 -> 1",
    ]
    pd.testing.assert_frame_equal(first[READ_BACK], second[READ_BACK])


def test_one_map_serves_sources_that_have_only_some_of_its_columns():
    Path("map.csv").write_text("column,match,ignore\nFBS,,yes\nDLP,,yes\nbmi,body mass,\n")
    run("learn source.csv other.csv --target y --summary-only --map map.csv --out joined")
    assert {"fbs", "FBS", "DLP", "bmi", "body mass"} & set(Prior.load("joined").columns) == {"body mass"}


def test_learn_joins_priors_with_each_other_and_with_tables():
    hospitals(4)[0].to_csv("b.csv", index=False)
    run("learn b.csv --target y --summary-only --out b.prior")
    run("learn source.csv b.csv --target y --summary-only --out together")
    run("learn prior b.prior --out joined")
    run("learn prior b.csv --target y --summary-only --out mixed")
    assert Path("joined").read_bytes() == Path("mixed").read_bytes() == Path("together").read_bytes()


def test_a_class_of_one_row_is_named_on_standard_error_alone():
    pd.read_csv("source.csv").astype({"y": str}).pipe(
        lambda t: t.assign(y=t.y.mask(t.index == 0, "rare"))
    ).to_csv("rare.csv", index=False)
    result = run("learn rare.csv --target y --summary-only --out rare")
    assert "The class 'rare' was left out" in result.stderr
    assert Prior.load("rare").classes == ["0", "1"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn prior source.csv --out x", "Give --target"),
        ("learn prior --map map.csv --out x", "every source is a prior"),
        ("learn prior --task regression --out x", "learned for classification"),
        ("learn $RELEASE/patients.prior --summary-only --out x", "more than a summary"),
        ("learn $RELEASE/recoded.model --out x", "holds a model, not a prior"),
        ("learn source.csv other.csv --target y --labels 'Cat -> 1' --out x", "no source has"),
        ("learn source.csv --target y --map . --out x", "has no source's map"),
        ("learn source.csv --target y --map-out map.csv --out x", "is a file"),
        ("harmonise $RELEASE/no_prior.model $RELEASE/no_prior.csv --out x", "without a prior"),
        ("harmonise prior other.csv --out other.csv", "would overwrite an input"),
    ],
)
def test_a_mistake_is_explained(command, message):
    with pytest.raises(InputError, match=message):
        run(command)
    assert not Path("x").exists()


def test_a_model_of_the_first_release_harmonises():
    rows = pd.read_csv(RELEASE / "recoded.csv")
    shared = printed("harmonise $RELEASE/recoded.model $RELEASE/recoded.csv")
    assert list(shared.smoker) == list(rows.smoker.map({1: "yes", 2: "no"}))
    assert list(shared.ward) == list(rows.ward.map({"a": "12", "b": "A3", "c": "7"}))
    shared = printed("harmonise $RELEASE/rescaled.model $RELEASE/rescaled.csv")
    assert_allclose(shared.weight, 0.391 * pd.read_csv(RELEASE / "rescaled.csv").weight + 11.4)


def test_validate_gives_every_method_the_mapped_table():
    hospitals(1)[0].assign(DLP=hospitals(1)[1].DLP).to_csv("plain.csv", index=False)
    Path("twin").mkdir()
    Path("plain.csv").rename("twin/other.csv")
    options = "--target y --summary-only --label-count 0 --draws 1"
    mapping = "--map - --map map.csv --labels 'Cad -> 1, Normal -> 0'"
    run(f"validate source.csv other.csv {options} {mapping} --out a")
    run(f"validate source.csv twin/other.csv {options} --out b")
    mapped, twin = (pd.read_csv(f"{name}/results.csv").query("metric == 'auc'") for name in "ab")
    assert {"pooled", "chameleon_plus"} <= set(mapped.method)
    assert_allclose(mapped.value, twin.value, atol=0.005)


def test_a_dictionary_is_kept_and_one_for_another_table_is_pointed_out():
    Path("words.csv").write_text("Column;Description\nCHOL;Serum cholesterol\nother;Not here\n")
    assert not run("learn source.csv --target y --summary-only --dictionary words.csv --out x").stderr
    assert b"Serum cholesterol" in Path("x").read_bytes()
    Path("words.csv").write_text("column,description\nother,Not here\n")
    assert "describes none" in run(f"{ADAPT} --dictionary words.csv --out x").stderr


@pytest.mark.parametrize("labels", ["--target y", "--no-labels"])
def test_maps_that_are_passed_back_unchanged_change_no_prediction(labels):
    plain = hospitals(3)[0]
    plain = plain.assign(chol=plain.chol / 38.665, sex=plain.sex.map({0: "no", 1: "yes"}))
    plain.assign(own=plain.index % 7).to_csv("b.csv", index=False)
    plain[:60].drop(columns=[] if "target" in labels else "y").to_csv("rows.csv", index=False)
    for name, given in (("first", ""), ("second", "--map first"), ("third", "--map second")):
        run(f"learn source.csv b.csv --target y --summary-only {given} --map-out {name} --out {name}.prior")
        run(
            f"adapt {name}.prior rows.csv {labels} {given}{'.csv' * bool(given)} --map-out {name}.csv --out m"
        )
        printed("predict m rows.csv").to_csv(f"{name}.p")
        assert Path(f"{name}.p").read_text() == Path("first.p").read_text()
    assert pd.read_csv("first/b.map.csv", index_col="column").match["own"] == "?"
    assert ("(labels)" in list(pd.read_csv("first.csv").column)) == ("target" in labels)


def test_a_corrected_map_is_not_lost_to_a_written_one():
    run(f"{ADAPT} --map-out written.csv --out model")
    assert "corrections" not in run(f"{ADAPT} --map-out written.csv --out model").stderr
    assert "map.csv.1.bak" in run(f"{ADAPT} --map-out map.csv --out model").stderr
    assert Path("map.csv.1.bak").read_text() == MAP


def test_one_map_may_name_the_source_of_each_line():
    Path("map.csv").write_text("source,column,match\nother,FBS,sugar\nsource,fbs,flag\n")
    learn = "learn source.csv other.csv --target y --summary-only --map map.csv --out joined"
    run(learn)
    assert Prior.load("joined").origins["sugar"] == [("other", "FBS")]
    Path("map.csv").write_text("source,column,match\nothers,FBS,sugar\n")
    with pytest.raises(InputError, match=r"line 2.*Did you mean 'other'"):
        run(learn)


def test_a_written_map_shows_a_code_that_the_usual_range_hides():
    rows = pd.read_csv("other.csv")
    rows.assign(FBS=rows.FBS.mask(rows.index < 4, 99999999)).to_csv("other.csv", index=False)
    assert "99999999 (4 rows) may stand for missing" in run(f"{ADAPT} --map-out m.csv --out model").stderr
    assert "99999999 in 4 rows" in pd.read_csv("m.csv", index_col="column").examples["FBS"]
    assert "99999999" in ChameleonClassifier.load("model").alignment_.set_index("column").examples["FBS"]


def test_unlabelled_rows_that_still_have_the_target_do_not_predict_from_it():
    assert "'y' is not used" in run("adapt prior other.csv --no-labels --out model").stderr
    assert "AUC" in run("score model other.csv --target y --labels 'Cad -> 1, Normal -> 0'").stdout


def test_a_source_is_not_linked_to_a_column_that_its_map_says_it_lacks():
    Path("map.csv").write_text("source,column,match\nother,(none),age\n")
    run("learn source.csv other.csv --target y --summary-only --map map.csv --out joined")
    assert Prior.load("joined").origins["age"] == [("source", "age")]
