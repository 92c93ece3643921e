"""Labelling rounds, reasons and external validation, by command."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tabchameleon import ChameleonClassifier, InputError, Prior
from tests.cli.test_signing_off import Page, patients, run


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = patients(400, 0)
    Prior.learn([(source.drop(columns="state"), source["state"])], summary_only=True).save("prior")


@pytest.fixture
def pool():
    rows = patients(300, 1).rename(columns={"enzyme": "lab"})
    rows = rows.assign(name=[f"Person {k}" for k in range(300)], patient=[f"P{k // 2}" for k in range(300)])
    rows.drop(columns="state").to_csv("pool.csv", index=False)
    return rows


def fill(pool, column="label"):
    rows = pd.read_csv("todo.csv")
    assert rows[column].isna().all()
    rows[column] = pool.set_index("name").loc[rows["name"], "state"].to_numpy()
    rows.to_csv("todo.csv", index=False)
    return rows


def test_each_round_takes_two_commands_and_keeps_the_labels_the_map_and_the_options(pool):
    Path("map.csv").write_text("column,match,conversion,missing\nlab,enzyme,value * 1.5,\nage,?,,50\n")
    run(
        "adapt prior pool.csv --no-labels --map map.csv "
        "--group patient --positive fit --same-target --out 0.model"
    )
    assert b"P149" not in Path("0.model").read_bytes()
    rounds = []
    for number in range(3):
        run(f"suggest {number}.model pool.csv --out todo.csv")
        rounds.append(fill(pool))
        printed = run(f"adapt {number}.model todo.csv --out {number + 1}.model").stdout
    labelled, model = pd.concat(rounds), ChameleonClassifier.load("3.model")
    assert labelled["name"].is_unique
    assert model.fitted_.checks.same_target
    assert "20 labelled rows were added to 40" in printed
    assert "60 of the rows were labelled in a later round" in printed
    kept = ["age", "lab", "smoker"]
    at_once = ChameleonClassifier(Prior.load("prior")).fit(
        labelled[kept],
        labelled["label"],
        pool[kept],
        pd.read_csv("map.csv"),
        groups=labelled["patient"],
        positive="fit",
    )
    assert_allclose(model.predict_proba(pool), at_once.predict_proba(pool))
    assert model.performance_.metrics == at_once.performance_.metrics
    stored = np.asarray(model.fitted_.command["rows"]).tobytes()
    assert not pd.read_parquet(io.BytesIO(stored)).isin([*pool["name"], *pool["patient"]]).any(axis=None)


def test_rows_that_are_given_again_replace_the_earlier_ones_and_a_lost_file_is_named(pool):
    pool[:30].to_csv("few.csv", index=False)
    run("adapt prior few.csv --target state --unlabelled pool.csv --out model")
    pool[20:50].to_csv("more.csv", index=False)
    Path("pool.csv").unlink()
    result = run("adapt model more.csv --out next")
    assert ChameleonClassifier.load("next").performance_.rows == 50
    assert "pool.csv, which has moved or changed" in result.stderr


def test_typed_labels_take_the_models_spelling_and_a_slip_is_named(pool):
    pool[:30].to_csv("few.csv", index=False)
    run("adapt prior few.csv --target state --out model")
    pool[30:34].assign(state=["Sick", "FIT", "sik", None]).to_csv("more.csv", index=False)
    assert "more.csv has the label 'sik'" in run("adapt model more.csv --out next").stderr
    assert ChameleonClassifier.load("next").classes_.tolist() == ["fit", "sick", "sik"]


def test_a_category_that_suggest_guards_from_the_spreadsheet_comes_back_whole(pool):
    pool = pool.replace({"yes": "+ve", "no": "-ve"})
    pool[:30].to_csv("few.csv", index=False)
    pool.drop(columns="state").to_csv("pool.csv", index=False)
    run("adapt prior few.csv --target state --out model")
    run("suggest model pool.csv --out todo.csv")
    assert set(fill(pool, "state")["smoker"]) == {"'+ve", "'-ve"}
    run("adapt model todo.csv --out next")
    assert ChameleonClassifier.load("next").schema_.columns[2].levels == ("+ve", "-ve")


def test_a_round_without_a_header_has_its_labels_where_they_were(pool):
    rows = pool[["age", "state", "lab", "smoker"]]
    rows[:30].to_csv("few.csv", index=False, header=False)
    rows[30:].drop(columns="state").to_csv("rest.csv", index=False, header=False)
    run("adapt prior few.csv --no-header --target 2 --out model")
    run("suggest model rest.csv --no-header -n 10 --out todo.csv")
    todo = pd.read_csv("todo.csv", header=None)
    assert todo[1].isna().all()
    todo[1] = "sick"
    todo.to_csv("todo.csv", index=False, header=False)
    assert "40 labelled rows (20 'fit', 20 'sick')" in run("adapt model todo.csv --out next").stdout


def test_a_model_from_python_says_that_it_keeps_no_rows_for_a_round(pool):
    X = pool[["age", "lab", "smoker"]]
    ChameleonClassifier(Prior.load("prior")).fit(X[:30], pool["state"][:30], None, {"lab": None}).save(
        "model"
    )
    pool[30:60].to_csv("more.csv", index=False)
    assert "only the labels in more.csv count" in run("adapt model more.csv --target state --out next").stderr
    alignment = ChameleonClassifier.load("next").alignment_.set_index("column")
    assert alignment["decided_by"][list(X)].tolist() == ["matcher", "user", "matcher"]


def test_a_round_says_that_it_cannot_bring_back_a_column(pool):
    pool[:30].to_csv("few.csv", index=False)
    pool[30:40].to_csv("more.csv", index=False)
    Path("map.csv").write_text("column,match,ignore\nlab,,yes\n")
    run("adapt prior few.csv --target state --map map.csv --out model")
    assert "not used" not in run("adapt model more.csv --map map.csv --out next").stderr
    Path("map.csv").write_text("column,match\nlab,enzyme\n")
    assert "('lab'): This line is not used" in run("adapt model more.csv --map map.csv --out next").stderr


def test_a_group_must_be_a_column(pool):
    pool.to_csv("rows.csv", index=False)
    with pytest.raises(InputError, match=r"no column 'patent' for --group.*patient"):
        run("adapt prior rows.csv --target state --group patent --out model")


def test_predict_writes_the_largest_reasons_and_keeps_a_name_as_text():
    rows = patients(60, 2).rename(columns={"smoker": "=smoker"})
    rows.to_csv("rows.csv", index=False)
    run("adapt prior rows.csv --target state --positive fit --out model")
    written = pd.read_csv(
        io.StringIO(run("predict model rows.csv --explain 9 --threshold 0.9 --out -").stdout)
    )
    parts = ChameleonClassifier.load("model").explain(rows).drop(columns="baseline")
    assert list(written)[3:] == [f"reason_{k}{end}" for k in (1, 2, 3) for end in ("", "_size")]
    assert written["reason_1"].tolist() == parts.abs().idxmax(axis=1).replace("=smoker", "'=smoker").tolist()
    assert_allclose(written.filter(like="_size").sum(axis=1), parts.sum(axis=1))
    assert ((written["prediction"] == "fit") == (written["p_fit"] >= 0.9)).all()


def test_score_gives_what_measure_does_as_json_and_as_a_page_in_which_text_stays_text():
    hostile = ['"><img src=x>', "<script>{{ 7 * 7 }}</script>"]
    patients(60, 2).to_csv("few.csv", index=False)
    rows = patients(200, 3).assign(**{"<u>ward": np.resize(hostile, 200)})
    rows.to_csv("later.csv", index=False)
    run("adapt prior few.csv --target state --out model")
    printed = run("score model later.csv --target state --by <u>ward --json --report page.html").stdout
    model, found = ChameleonClassifier.load("model"), json.loads(printed)
    assert found == model.measure(rows, rows["state"], by="<u>ward").to_dict() | {"warnings": []}
    assert list(found["subgroups"]) == hostile
    model.report("python.html", rows, rows["state"], by="<u>ward")
    for page in map(Page, ("page.html", "python.html")):
        assert not {"script", "img", "u"} & set(page.tags)
        assert all(text in page.text for text in [*hostile, f"{found['metrics']['brier']['estimate']:.3f}"])
        assert page.tags.count("circle") == 8


def test_the_report_flags_an_effect_that_contradicts_the_sources():
    rows = patients(300, 2)
    rows.assign(age=110 - rows["age"]).to_csv("rows.csv", index=False)
    Path("map.csv").write_text("column,match,conversion\nage,age,value\n")
    run("adapt prior rows.csv --target state --map map.csv --out model --report page.html")
    text = Page("page.html").text
    assert "'age' contradicts the sources. A larger value lowers the probability of 'sick'." in text
    assert "A larger value raises the probability of 'sick'." in text
    assert "'enzyme' contradicts" not in text


@pytest.mark.parametrize(("effect", "flagged"), [("Lowers", True), ("raises", False)])
def test_the_report_flags_an_effect_that_contradicts_the_map(effect, flagged):
    patients(300, 2).to_csv("rows.csv", index=False)
    Path("map.csv").write_text(f"column,effect\nenzyme,{effect}\n")
    run("adapt prior rows.csv --target state --map map.csv --out model --report page.html")
    assert ("'enzyme' contradicts the direction that your map expects" in Page("page.html").text) == flagged


def test_the_report_of_a_leak_does_not_call_the_model_good():
    rows = patients(60, 2)
    rows.assign(billed=rows["state"] == "sick").to_csv("rows.csv", index=False)
    run("adapt prior rows.csv --target state --out model")
    ChameleonClassifier.load("model").report("page.html")
    assert "Do not sign this model off yet" in Page("page.html").text
    assert "Column 'billed' gives the outcome away" in Page("page.html").text


def test_validate_refuses_exports_of_one_site_and_chooses_the_task_as_learn_does():
    rows = patients(120, 2)
    rows[5:].to_csv("a.csv", index=False)
    rows[:-5].iloc[:, ::-1].to_csv("b.csv", index=False)
    with pytest.raises(InputError, match=r"have the same rows \(110 of them\)"):
        run("validate a.csv b.csv --target state --out report")
    for seed, name in enumerate("ab"):
        patients(60, seed).assign(state=np.resize([0, 0.5, 1], 60)).to_parquet(f"{name}.parquet")
    assert "a numeric target" in run("learn a.parquet b.parquet --target state --out prior").stdout
    printed = run(
        "validate a.parquet b.parquet --target state --label-count 10 --draws 1 --out report"
    ).stdout
    assert "rank correlation" in " ".join(printed.split())
    assert "Is it better than pooled" in printed


def test_a_round_remembers_that_the_site_lacks_a_column(pool):
    Path("map.csv").write_text("column,match\n(none),age\n")
    run("adapt prior pool.csv --no-labels --map map.csv --group patient --out 0.model")
    run("suggest 0.model pool.csv --out todo.csv")
    fill(pool)
    run("adapt 0.model todo.csv --out 1.model --map-out written.csv")
    assert "age" not in set(ChameleonClassifier.load("1.model").alignment_["match"])
    assert pd.read_csv("written.csv").set_index("column").loc["(none)", "match"] == "age"
