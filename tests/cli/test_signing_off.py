import csv
import io
import re
import shutil
from contextlib import chdir
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, ChameleonRegressor
from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tabchameleon.records import Record
from tabchameleon.tables.reading import delimited

RELEASED = Path(__file__).parents[1] / "releases" / "c92f025"


def run(command, *more):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    sick = np.arange(rows) % 3 == 0
    return pd.DataFrame(
        {
            "age": np.round(50 + 9 * sick + 9 * rng.normal(size=rows)),
            "enzyme": np.round(np.exp(0.8 * sick + 0.6 * rng.normal(size=rows)), 3),
            "smoker": np.where(rng.random(rows) < 0.15 + 0.4 * sick, "yes", "no"),
            "state": np.where(sick, "sick", "fit"),
        }
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signoff")
    with chdir(folder):
        for seed, (name, rows) in enumerate({"a": 300, "b": 200, "few": 60, "later": 200}.items()):
            patients(rows, seed).to_csv(f"{name}.csv", index=False)
        run("learn a.csv b.csv --target state --summary-only --out prior")
        run("adapt prior few.csv --target state --out model")
        run("learn a.csv --target enzyme --out numeric.prior")
        run("adapt numeric.prior few.csv --target enzyme --out numeric.model --report numeric.html")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_kept_columns_stay_as_typed_in_any_chunks(monkeypatch):
    ids = ["007", "1e5", "1.50", "NA", "", 'a,"b"', "é\nb", "12345678901234567890", "-3", "-1,5", "=1+1"]
    patients(len(ids), 5).assign(ID=ids, prediction="old").to_csv("rows.csv", index=False)
    plain = list(csv.reader(io.StringIO(run("predict model rows.csv --out -").stdout)))
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 120)
    printed = run("predict model rows.csv --keep id --keep age --keep prediction --out -").stdout
    header, *rows = csv.reader(io.StringIO(printed))
    assert header == ["ID", "age", "prediction (2)", "prediction", "p_fit", "p_sick"]
    assert [row[0] for row in rows] == [*ids[:-1], "'=1+1"]
    assert [row[3] for row in rows] == [row[0] for row in plain[1:]]
    with pytest.raises(InputError, match="no column 'code' to keep"):
        run("predict model rows.csv --keep code --out -")


@pytest.mark.parametrize(("text", "label"), [("0.2", "sick"), ("20%", "sick"), ("FIT -> 0,2", "fit")])
def test_a_threshold_decides_the_prediction(text, label):
    found = pd.read_csv(io.StringIO(run("predict model later.csv --out - --threshold", text).stdout))
    assert ((found["prediction"] == label) == (found[f"p_{label}"] >= 0.2)).all()
    assert found[f"p_{label}"].between(0.2, 0.5).any()


@pytest.mark.parametrize(
    ("model", "text", "message"),
    [
        ("model", "20", "is a probability"),
        ("model", "nan", "is a probability"),
        ("model", "ill -> 0.2", "'ill', which is not a class"),
        ("numeric.model", "0.2", "predicts a number"),
    ],
)
def test_a_bad_threshold_is_refused(model, text, message):
    with pytest.raises(InputError, match=message):
        run(f"predict {model} later.csv --out out.csv --threshold", text)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("enzyme", lambda cells: cells * 38.67, "of its values are above"),
        ("smoker", lambda cells: cells.where(cells == "yes", "yes"), "of its values are '"),
        ("age", lambda cells: cells * np.nan, "100% of its values are missing"),
    ],
)
def test_only_a_drifted_column_is_warned_of(column, change, message):
    rows = pd.read_csv("later.csv")
    assert not run("predict model later.csv --out -").stderr
    rows.assign(**{column: change(rows[column])}).to_csv("changed.csv", index=False)
    (warning,) = run("predict model changed.csv --out -").stderr.splitlines()
    assert warning.startswith(f"Warning: Column '{column}' has drifted")
    assert message in warning


def test_one_odd_row_is_no_drift():
    patients(1, 0).assign(age=99).to_csv("one.csv", index=False)
    assert not run("predict model one.csv --out -").stderr


def test_score_agrees_with_scikit_learn_and_passes_over_rows_without_a_label():
    rows = pd.read_csv("later.csv")
    respelled = rows["state"].map({"sick": "Cad", "fit": "Normal"}).where(rows.index >= 50)
    rows.assign(state=respelled).to_csv("respelled.csv", index=False)
    sick, p = rows["state"][50:] == "sick", ChameleonClassifier.load("model").predict_proba(rows[50:])[:, 1]
    command = "score model respelled.csv --target state --threshold 0.2"
    result = run(command, "--labels", "Cad -> sick, Normal -> fit")
    assert "150 labelled rows" in result.stdout
    assert f"AUC          {roc_auc_score(sick, p):.2f}" in result.stdout
    assert f"Sensitivity  {np.mean(p[sick] >= 0.2):.2f}" in result.stdout
    assert f"Specificity  {np.mean(p[~sick] < 0.2):.2f}" in result.stdout
    assert not result.stderr
    with pytest.raises(InputError, match="'Cad' is none of the model's classes"):
        run(command)


def test_score_on_numbers_and_on_rows_that_cannot_tell():
    rows = pd.read_csv("later.csv")
    error = np.abs(ChameleonRegressor.load("numeric.model").predict(rows) - rows["enzyme"]).mean()
    assert f"{error:.3g}" in run("score numeric.model later.csv --target enzyme").stdout
    assert "flatters" in run("score model few.csv --target state").stderr
    rows[rows["state"] == "sick"].to_csv("sick.csv", index=False)
    one_class = run("score model sick.csv --target state")
    assert "no AUC" in one_class.stderr
    assert "Sensitivity" in one_class.stdout
    with pytest.raises(InputError, match="predicts from the column 'age'"):
        run("score model later.csv --target age")


def test_suggest_writes_the_estimators_rows_as_typed():
    rows = pd.read_csv("later.csv").assign(id=[f"{number:04}" for number in range(200)])
    rows.to_csv("rows.csv", index=False)
    run("suggest model rows.csv -n 7 --out next.csv")
    lines, chosen = (
        Path("rows.csv").read_text().splitlines(),
        ChameleonClassifier.load("model").suggest(rows, 7),
    )
    assert Path("next.csv").read_text().splitlines() == [lines[0], *(lines[1 + row] for row in chosen)]


def test_inspect_reads_each_kind_of_file():
    assert "summaries" in run("inspect prior").stdout
    assert str(ChameleonClassifier.load("model").performance_) in run("inspect model").stdout
    assert "a numeric target" in run("inspect numeric.prior").stdout
    safetensors.numpy.save_file({"head.weight": np.zeros((3, 4), np.float32)}, "weights")
    assert "head.weight  F32   3 x 4" in run("inspect weights").stdout
    Path("cell").write_bytes(Record({"metrics": {"accuracy": 0.5}}).to_bytes())
    assert '"accuracy": 0.5' in run("inspect cell").stdout
    Path("cut").write_bytes(Path("model").read_bytes()[:-9])
    for name in ("a.csv", "cut"):
        with pytest.raises(InputError, match="is not a prior, a model"):
            run(f"inspect {name}")


def test_a_model_of_format_1_gets_what_is_possible():
    model = RELEASED / "format1.model"
    assert "cannot tell how good it is" in run("inspect", model).stdout
    assert "format 1" in run("inspect", RELEASED / "format1.prior").stdout
    loaded, rows = ChameleonClassifier.load(model), pd.read_csv(RELEASED / "format1.csv")
    rows.assign(truth=loaded.predict(rows)).to_csv("own.csv", index=False)
    assert "AUC          1.00" in run("score", model, "own.csv", "--target", "truth").stdout
    assert loaded.importance_.isna().all()
    with pytest.raises(InputError, match="format 1 cannot suggest"):
        loaded.suggest(rows)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_has_every_warning_and_keeps_text_as_text():
    name, word, label = "<script>x</script>", '"><img src=x>{{ 7 * 7 }}', "<iframe>"
    for file in ("a.csv", "few.csv"):
        rows = pd.read_csv(file).replace({"yes": word, "sick": label}).rename(columns={"smoker": name})
        rows = rows.astype({"age": object, "enzyme": object})
        if file == "few.csv":
            rows.loc[0, "enzyme"] = "<u>low"  # the reader warns of this
            rows["age"] += 500  # and the matcher of this
        rows.to_csv(file, index=False)
    run("learn a.csv --target state --summary-only --out prior")
    result = run("adapt prior few.csv --target state --out model --report page.html")
    page, warnings = Page("page.html"), result.stderr.splitlines()
    assert not {"script", "img", "iframe", "u"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert len(warnings) >= 2
    for text in (name, word, label, *(warning.removeprefix("Warning: ") for warning in warnings)):
        assert text in page.text
    model = ChameleonClassifier.load("model")
    assert str(model.performance_) in result.stdout
    assert model.performance_.table()[0][2] in page.text
    assert page.tags.count("figure") == 2 * model.alignment_["match"].count() + 1
    assert Page("numeric.html").tags.count("circle") == 60


def test_a_report_without_labels_says_so():
    pd.read_csv("later.csv").drop(columns="state").to_csv("rows.csv", index=False)
    run("adapt prior rows.csv --no-labels --out model --report page.html")
    assert "has not been tested at this site" in Page("page.html").text
    assert "leave-one-site-out" in Page("page.html").text


@pytest.mark.parametrize("ids", ["{}", "{:05}", "P-{}"])
@pytest.mark.parametrize("with_map", [False, True])
def test_an_id_is_no_predictor_when_the_labelled_rows_are_among_the_others(ids, with_map):
    rows = patients(100, 7).assign(id=[ids.format(number) for number in range(100)])
    rows.drop(columns="state").to_csv("all.csv", index=False)
    rows[::2].to_csv("labelled.csv", index=False)
    Path("map.csv").write_text("column,match,conversion\nenzyme,enzyme,value * 1.1\n")
    command = "adapt prior labelled.csv --target state --unlabelled all.csv --out model"
    assert "Column 'id' was left out" in run(command + " --map map.csv" * with_map).stdout
    assert [c.name for c in ChameleonClassifier.load("model").schema_.columns if c.left_out] == ["id"]


def test_a_row_of_dashes_under_the_header_is_not_predicted_in_silence():
    header, body = Path("later.csv").read_text().split("\n", 1)
    Path("units.csv").write_text(f"{header}\n,-,,\n{body}")
    assert "line 2 has no number" in run("predict model units.csv --out -").stderr


def test_suggest_adds_no_column_for_separators_at_the_end_of_rows():
    Path("rows.csv").write_text(Path("later.csv").read_text().replace("\n", ",,\n"))
    assert run("suggest model rows.csv --out -").stdout == run("suggest model later.csv --out -").stdout


def test_the_screen_the_map_and_the_report_doubt_the_same_columns():
    rows = pd.read_csv("later.csv")
    rows.assign(enzyme=rows["enzyme"] * 1000).to_csv("rows.csv", index=False)
    printed = run(
        "adapt prior rows.csv --target state --out model --map-out map.csv --report page.html"
    ).stdout
    written = pd.read_csv("map.csv", keep_default_na=False).set_index("column")
    assert float(written.loc["enzyme", "confidence"]) > 0.9
    assert list(written.index[written["review"].str.contains("doubtful")]) == ["enzyme"]
    assert "In doubt: 'enzyme'." in printed
    assert "To check: enzyme." in Page("page.html").text


def test_the_threshold_that_is_advised_finds_a_rare_class():
    rows = pd.read_csv("later.csv")
    pd.concat([rows.query("state == 'fit'"), rows.query("state == 'sick'")[:15]]).to_csv(
        "rare.csv", index=False
    )
    run("adapt prior few.csv --target state --prevalence 0.05 --out model")
    before = run("score model rare.csv --target state").stdout
    advised = re.search(r'try --threshold "(sick -> 0.1)"', before)[1]
    after = run("score model rare.csv --target state --threshold", advised).stdout
    low, high = (float(re.search(r"Sensitivity +(\S+)", text)[1]) for text in (before, after))
    assert low < 0.5 < high
    assert "--threshold" not in after


def test_sources_that_do_not_predict_each_other_are_called_that():
    pd.read_csv("later.csv").drop(columns="state").to_csv("rows.csv", index=False)
    assert "hardly" not in run("adapt prior rows.csv --no-labels --out model").stdout
    other = pd.read_csv("b.csv")
    other.assign(state=other["state"].sample(frac=1, random_state=0).to_numpy()).to_csv("b.csv", index=False)
    run("learn a.csv b.csv --target state --summary-only --out prior --labels", "fit -> fit, sick -> sick")
    assert "hardly predict each other" in run("adapt prior rows.csv --no-labels --out model").stdout


def test_a_score_without_a_unit_is_called_that():
    pd.read_csv("later.csv").drop(columns="enzyme").to_csv("rows.csv", index=False)
    run("adapt numeric.prior rows.csv --no-labels --out model")
    assert "no unit" in run("predict model rows.csv --out -").stderr
    assert not run("predict numeric.model rows.csv --out -").stderr


def test_score_asks_for_every_label_to_be_paired():
    pd.read_csv("later.csv").replace({"fit": "sick", "sick": "worse"}).to_csv("rows.csv", index=False)
    with pytest.raises(InputError, match=re.escape('--labels "sick -> ..., worse -> ..."')):
        run("score model rows.csv --target state")


def test_csv_under_a_workbooks_name_is_warned_of():
    assert "out.xlsx will not be a .xlsx file" in run("predict model later.csv --out out.xlsx").stderr


def test_learn_says_how_to_name_targets_that_differ():
    pd.read_csv("b.csv").rename(columns={"state": "outcome"}).to_csv("b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv has no column 'state'.*give --target 2 times"):
        run("learn a.csv b.csv --target state --out prior")


def test_inspect_lists_shared_columns_first_with_all_that_a_map_can_name():
    wards = [f"ward {letter}" for letter in "abcdef"]
    pd.read_csv("a.csv").assign(area=wards * 50).to_csv("a.csv", index=False)
    pd.read_csv("b.csv").rename(columns={"age": "AGE"}).to_csv("b.csv", index=False)
    run("learn a.csv b.csv --target state --summary-only --out prior")
    lines = run("inspect prior").stdout.split("\n\n")[2].splitlines()[1:]
    assert [line.split()[0] for line in lines] == ["age", "enzyme", "smoker", "area"]
    assert "a, b (AGE)" in lines[0]
    assert all(ward in lines[-1] for ward in wards)


def test_the_report_puts_equal_values_on_one_line():
    for file, values in (("a.csv", [0, 1, 2, 3]), ("few.csv", [1, 2, 3, 4])):
        rows = pd.read_csv(file)
        rows.assign(rooms=np.resize(values, len(rows))).to_csv(file, index=False)
    run("learn a.csv --target state --summary-only --out prior")
    Path("map.csv").write_text("column,match,conversion\nrooms,rooms,value\n")
    run("adapt prior few.csv --target state --map map.csv --out model --report page.html")
    section = Path("page.html").read_text().split("<h3>rooms")[1].split("</section>")[0]
    bars = re.findall(r"<span>(\d)</span>.*<span>(\d+)%", section)
    assert [value for value, _ in bars] == list("0123401234")
    assert [share for _, share in bars] == ["0", *["25"] * 8, "0"]


def test_the_report_gives_each_of_a_few_whole_numbers_a_bar():
    for file in ("a.csv", "few.csv"):
        rows = pd.read_csv(file)
        rows.assign(rooms=np.resize(range(3, 13), len(rows))).to_csv(file, index=False)
    run("learn a.csv --target state --summary-only --out prior")
    run("adapt prior few.csv --target state --out model --report page.html")
    section = Path("page.html").read_text().split("<h3>rooms")[1].split("</section>")[0]
    assert re.findall(r"height: (\d+)%", section) == ["100"] * 20
