"""What a file declares about its columns reaches the model: codes and labels, dates, floats and units."""

import datetime
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.tables.reading.read import read_table
from tests.support.commands import run

RNG = np.random.default_rng(0)
SICK = np.arange(120) % 2
TIRED = {1: "Always", 2: "Often", 3: "Sometimes", 4: "Rarely", 5: "Never"}
ROWS = pd.DataFrame(
    {
        "tired": 1.0 + RNG.binomial(4, 0.7 - 0.4 * SICK),
        "sex": 1.0 + (RNG.random(120) < 0.5),
        "sugar": np.round(RNG.normal(5.5 + 0.4 * SICK, 0.3), 1),
        "y": SICK,
    }
)


@pytest.fixture(autouse=True)
def _prior(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = ROWS.assign(sex=ROWS.sex.map({1: "F", 2: "M"}), high=ROWS.sugar >= 5.7)
    Prior.learn([(source.drop(columns="y"), source.y)], summary_only=True).save("prior")


def adapt(rows, column_map="column,match\n", *more):
    Path("map.csv").write_text(column_map)
    return run("adapt", "prior", rows, "--target", "y", "--map", "map.csv", "--out", "model", *more)


def printed(command, rows):
    return pd.read_csv(io.StringIO(run(command, "model", rows, "--out", "-").stdout))


def test_a_model_takes_codes_or_labels_from_any_file():
    labels = {"tired": TIRED, "sex": {1: "Woman", 2: "Man"}}
    pyreadstat.write_sav(ROWS, "rows.sav", variable_value_labels=labels)
    ROWS.to_csv("codes.csv", index=False)
    ROWS.replace(labels).to_csv("labels.csv", index=False)
    turned = labels | {"sex": {2: "Woman", 1: "Man"}}
    pyreadstat.write_dta(ROWS.assign(sex=3 - ROWS.sex), "turned.dta", variable_value_labels=turned)
    adapt("rows.sav", "column,match\nsex,sex\n", "--unlabelled", "turned.dta")
    for rows in ("rows.sav", "codes.csv", "labels.csv", "turned.dta"):
        shared = printed("harmonise", rows)
        assert list(shared.sex) == list(ROWS.sex.map({1: "F", 2: "M"}))
        assert list(shared.tired) == list(ROWS.tired)
        assert printed("predict", rows).equals(printed("predict", "rows.sav"))


@pytest.mark.parametrize("labels", [TIRED, {1: "Always", 2: ".", 3: ".", 4: " ", 5: "Never"}])
def test_a_formula_and_a_numeric_target_get_the_codes(labels):
    pyreadstat.write_sav(ROWS, "rows.sav", variable_value_labels={"tired": labels})
    adapt("rows.sav", "column,match,conversion\ntired,tired,6 - value\n")
    assert list(printed("harmonise", "rows.sav").tired) == list(6 - ROWS.tired)
    assert list(read_table("rows.sav", "tired", numeric_target=True).target) == list(ROWS.tired)


def test_a_label_map_may_name_the_targets_codes():
    pyreadstat.write_sav(ROWS, "rows.sav", variable_value_labels={"y": {0: "a", 1: "b"}})
    adapt("rows.sav", "column,match\n", "--labels", "0 -> 1, 1 -> 0")
    assert ChameleonClassifier.load("model").label_map_ == {"a": "1", "b": "0"}


def test_a_code_that_is_labelled_as_a_refusal_is_missing():
    rows = ROWS.assign(sugar=ROWS.sugar.mask(ROWS.index < 9, -9))
    pyreadstat.write_dta(rows, "rows.dta", variable_value_labels={"sugar": {-9: "Refused"}})
    assert "-9 (Refused)" in adapt("rows.dta").stdout
    assert_allclose(printed("harmonise", "rows.dta").sugar, ROWS.sugar.mask(ROWS.index < 9))


@pytest.mark.parametrize("fitted_on", ["rows.csv", "rows.dta", "rows.parquet"])
def test_a_32_bit_float_is_the_decimal_that_was_typed(fitted_on):
    narrow = ROWS.astype({"sugar": np.float32})
    ROWS.to_csv("rows.csv", index=False)
    narrow.to_stata("rows.dta", write_index=False)
    narrow.to_parquet("rows.parquet")
    adapt(fitted_on, "column,match,conversion,missing\nsugar,sugar,,5.9\nhigh,high,sugar >= 5.7,\n")
    sugar = ROWS.sugar.mask(ROWS.sugar == 5.9)
    for shared in (printed("harmonise", "rows.dta"), ChameleonClassifier.load("model").harmonise(narrow)):
        assert shared.sugar.equals(sugar)
        assert list(shared.high[sugar == 5.7].astype(str).unique()) == ["True"]


@pytest.mark.parametrize(
    ("write", "layout"),
    [
        (pyreadstat.write_dta, "%tdDD/NN/CCYY"),
        (pyreadstat.write_dta, "%tm"),
        (pyreadstat.write_xport, "MONYY7."),
    ],
)
def test_dates_in_any_format_are_left_out_but_serve_a_formula(write, layout):
    write(ROWS.assign(left=700.0 + SICK + ROWS.index % 7), "rows", variable_format={"left": layout})
    assert "'left' was left out: it holds dates" in adapt("rows").stdout
    adapt("rows", "column,match,conversion\nstay,,left - 700\n")
    assert ChameleonClassifier.load("model").importance_["stay"] > 0


def test_a_workbooks_times_and_durations_are_left_out():
    times = [datetime.time(8 + row % 3) for row in range(120)]
    book = pd.ExcelWriter("rows.xlsx")
    ROWS.assign(at=times, took=(ROWS.index % 3 + 1) * 0.75).to_excel(book, index=False)
    for cell in book.book.active["F"][1:]:
        cell.number_format = "[h]:mm:ss"
    book.close()
    assert adapt("rows.xlsx").stdout.count("it holds dates or times") == 2


def test_parquet_declares_numbers_to_be_categories():
    ROWS.assign(ward=pd.Categorical(ROWS.index % 20 * 7)).to_parquet("rows.parquet")
    adapt("rows.parquet")
    assert len(ChameleonClassifier.load("model").schema_.columns[-1].levels) == 20


def test_units_in_cells_are_read_and_converted():
    cells = [
        f"{value * 18.016:.3f} mg/dL" if row % 4 else f"{value}mmol/l" for row, value in ROWS.sugar.items()
    ]
    source = ROWS.rename(columns={"sugar": "glucose (mmol/L)"})
    Prior.learn([(source.drop(columns="y"), source.y)], summary_only=True).save("prior")
    rows = ROWS.drop(columns="sugar").assign(glucose=cells)
    rows.to_csv("rows.csv", index=False)
    assert "glucose" not in adapt("rows.csv").stderr
    for shared in (printed("harmonise", "rows.csv"), ChameleonClassifier.load("model").harmonise(rows)):
        assert_allclose(shared["glucose (mmol/L)"], ROWS.sugar, rtol=1e-4)


def test_a_percentage_sign_in_the_cells_outweighs_the_header():
    source = ROWS.rename(columns={"sugar": "share (%)"})
    Prior.learn([(source.drop(columns="y"), source.y)], summary_only=True).save("prior")
    source.assign(**{"share (%)": ROWS.sugar.map("{}%".format)}).to_csv("rows.csv", index=False)
    adapt("rows.csv", "column,match\nshare (%),share (%)\n")
    assert_allclose(printed("harmonise", "rows.csv")["share (%)"], ROWS.sugar)


@pytest.mark.parametrize("encoding", ["cp1250", "latin-1"])
def test_a_file_that_declares_its_encoding_keeps_it(encoding):
    pyreadstat.write_sav(ROWS.assign(sex="Männlich"), "rows.sav")
    assert read_table("rows.sav", "y", encoding=encoding).features.sex[0] == "Männlich"


def test_an_arff_comment_may_have_braces():
    Path("rows.arff").write_text(
        "@relation r\n@attribute a numeric\n@attribute y {-1,1} %{<=5, >5}\n@data\n1,-1\n2,1\n"
    )
    assert list(read_table("rows.arff", "y").target) == ["-1", "1"]


@pytest.mark.parametrize(
    "dictionary",
    [
        '"Variable / Field Name","Form Name","Field Label","Field Note"\nq1,base,Blood sugar,mg/dL\n',
        "Name;Label;Units\nq1;Blood sugar;mg/dL\n",
    ],
)
def test_a_dictionary_may_have_other_headings_and_units(dictionary):
    Path("words.csv").write_text(dictionary)
    ROWS.assign(q1=ROWS.sugar * 18.016).drop(columns="sugar").to_csv("rows.csv", index=False)
    adapt("rows.csv", "column,match\n", "--dictionary", "words.csv")
    assert_allclose(printed("harmonise", "rows.csv").sugar, ROWS.sugar, rtol=1e-4)


def test_the_apostrophe_that_guards_a_category_is_taken_off_again():
    Path("rows.csv").write_text("test,y\n'+ve,'+ve\n+ve,+ve\n'-ve,'-ve\n'tis,-ve\n")
    table = read_table("rows.csv", "y")
    assert list(table.features.test) == ["+ve", "+ve", "-ve", "'tis"]
    assert set(table.target) == {"+ve", "-ve"}


def test_labels_at_the_ends_of_a_scale_show_that_it_is_reversed():
    pyreadstat.write_sav(ROWS, "source.sav", variable_value_labels={"tired": {1: "Always", 5: "Never"}})
    pyreadstat.write_sav(ROWS, "rows.sav", variable_value_labels={"tired": {1: "Never", 5: "Always"}})
    run("learn", "source.sav", "--target", "y", "--summary-only", "--out", "prior")
    assert "'tired' in the map: its match has the same value labels on other" in adapt("rows.sav").stderr
    assert "'tired'" not in adapt("source.sav").stderr


def test_learn_points_out_a_sources_missing_codes():
    ROWS.assign(sugar=ROWS.sugar.mask(ROWS.index < 9, 99)).to_csv("source.csv", index=False)
    result = run("learn", "source.csv", "--target", "y", "--summary-only", "--out", "prior")
    assert "'sugar', 99 (9 rows) may stand for missing" in result.stderr
