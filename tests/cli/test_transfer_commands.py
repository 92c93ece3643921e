import io
import runpy
import shutil
from contextlib import chdir
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tabchameleon.tables.reading import delimited
from tabchameleon.transfer.user_map.files import map_csv, read_map

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "make_sites.py"))
ADAPT = "adapt prior new_labelled.csv --target cultivar"


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def predictions(command):
    return pd.read_csv(io.StringIO(run(f"predict {command} --out -").stdout))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    EXAMPLE["make_sites"](folder)
    with chdir(folder):
        run("learn site_a.csv site_b.csv --target cultivar --out prior")
        printed = run(f"{ADAPT} --unlabelled new_rows.csv --out model --map-out map.csv").stdout
    return folder, printed


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_example(example, tmp_path, monkeypatch):
    shutil.copytree(example[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_the_example_finds_the_columns_and_predicts_well(example):
    truth = {name: source for source, (name, _) in EXAMPLE["NEW_SITE"].items()}
    found = pd.read_csv("map.csv", index_col="column")["match"].drop("(labels)")
    assert (found == pd.Series(truth)).sum() >= 6
    assert "runner_up" in example[1]
    assert str(ChameleonClassifier.load("model").transfer_gain_) in example[1]
    run("predict model new_rows.csv --out predictions.csv")
    predicted = pd.read_csv("predictions.csv")
    assert list(predicted) == ["prediction", "p_A", "p_B", "p_C"]
    assert (predicted["prediction"] == pd.read_csv("new_truth.csv")["cultivar"]).mean() > 0.9


def test_predict_gives_the_estimators_probabilities_in_any_chunks_and_form(monkeypatch):
    rows = pd.read_csv("new_rows.csv")
    rows.iloc[:9, 0] = np.nan
    expected = ChameleonClassifier.load("model").predict_proba(rows)
    messy = rows.iloc[:, ::-1].rename(columns=str.upper).assign(note="x")
    messy.to_csv("messy.csv", sep=";", decimal=",", na_rep="-", encoding="utf-16", index=False)
    rows.to_csv("bare.csv", header=False, index=False)
    rows.to_parquet("rows.parquet")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
    for source in ("messy.csv", "bare.csv --no-header", "rows.parquet"):
        np.testing.assert_allclose(predictions(f"model {source}").iloc[:, 1:], expected, atol=1e-9)


def test_a_corrected_map_is_kept():
    corrected = pd.read_csv("map.csv", index_col="column")
    corrected.loc["tint", "match"], corrected.loc["abv", "match"] = "ASH", None
    corrected.to_csv("corrected.csv", sep=";", decimal=",")
    assert "(no match)" in run(f"{ADAPT} --map corrected.csv --out model").stdout
    matches = ChameleonClassifier.load("model").alignment_.set_index("column")["match"]
    assert matches["tint"] == "ash"
    assert pd.isna(matches["abv"])


def test_the_map_file_round_trips_any_name():
    names = [
        "=1+x",
        "'=1+x",
        "a",
        " a",
        "A",
        "NA",
        "007",
        "1,5",
        'say "x"',
        '"x"',
        "a\r\nb",
        "年齢",
        "e\u0301",
        "é",
    ]
    names += ["(no match)", "column", "a;b", "-", "a\tb"]
    alignment = pd.DataFrame({"column": names, "match": [None, *names[:-1]], "confidence": 0.5}, dtype=object)
    Path("any.csv").write_bytes(map_csv(alignment))
    assert "\n=" not in Path("any.csv").read_text("utf-8")
    read = [[rule.column, rule.match] for rule in read_map(Path("any.csv")).rules]
    assert read == alignment[["column", "match"]].to_numpy().tolist()


def test_files_without_a_header_with_or_without_the_target():
    labelled = pd.read_csv("new_labelled.csv").iloc[:, ::-1]
    labelled.to_csv("bare.csv", header=False, index=False)
    labelled.iloc[:, 1:].to_csv("rows.csv", header=False, index=False)
    run("adapt prior bare.csv --target 1 --no-header --unlabelled rows.csv --out bare")
    predicted = predictions("bare rows.csv --no-header")
    assert predicted.equals(predictions("bare bare.csv --no-header"))
    assert (predicted["prediction"] == labelled["cultivar"]).mean() >= 0.9


def test_categories_and_labels_stay_the_users_own(monkeypatch):
    rows = pd.DataFrame({"kind": ["Red", "1", "white"] * 6, "y": ["=A1", "b,c", "-1"] * 6})
    rows.to_csv("kinds.csv", index=False)
    run("adapt prior kinds.csv --target y --out kinds")
    Path("rows.csv").write_text("kind\n1.0\nRED\nwhite\nrosé\nblue\n", "utf-8")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    result = run("predict kinds rows.csv --out -")
    predicted = pd.read_csv(io.StringIO(result.stdout))
    assert list(predicted) == ["prediction", "p_-1", "p_=A1", "p_b,c"]
    assert list(predicted["prediction"][:3]) == ["b,c", "'=A1", "-1"]
    assert result.stderr.count("Warning") == 1


def test_each_source_may_name_its_target():
    pd.read_csv("site_b.csv").rename(columns={"cultivar": "grape"}).to_csv("site_b.csv", index=False)
    run("learn site_a.csv site_b.csv --target cultivar --target grape --out again")
    sources = Prior.load("again").sources
    assert {part.target for part in sources.parts} == {"cultivar", "grape"}
    Prior(replace(sources, parts=[replace(part, target="cultivar") for part in sources.parts])).save("again")
    assert Path("again").read_bytes() == Path("prior").read_bytes()


def test_no_rows_give_only_the_header():
    pd.read_csv("new_rows.csv")[:0].to_csv("none.csv", index=False)
    assert run("predict model none.csv --out -").stdout == "prediction,p_A,p_B,p_C\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn site_a.csv --target cultivar --out link", "would overwrite an input"),
        ("learn site_a.csv --target a --target b --out x", "Give --target once"),
        (
            "learn site_a.csv --target cultivars --out x",
            r"site_a\.csv has no column.*Did you mean 'cultivar'",
        ),
        (f"{ADAPT} --out prior", "would overwrite an input"),
        (f"{ADAPT} --out x --map-out ./x", "would overwrite another output"),
        (f"{ADAPT} --out x --map map.csv --map-out map.csv", "would overwrite an input"),
        (f"{ADAPT} --out model --map wrong.csv", r"wrong\.csv.*'hew'"),
        (f"{ADAPT} --out model --map site_a.csv", r"site_a\.csv has no column 'column'"),
        (f"{ADAPT} --out model --unlabelled site_a.csv", r"site_a\.csv lacks columns"),
        ("predict model new_rows.csv --out new_rows.csv", "would overwrite an input"),
        ("predict model new_rows.csv --out .", "is a folder"),
        ("predict prior new_rows.csv --out map.csv", "holds a prior, not a model"),
        ("predict model site_a.csv --out map.csv", r"site_a\.csv lacks columns.*'tint'.*'hue'"),
        ("predict model site_a.csv --no-header --out map.csv", "Leave out --no-header"),
        ("predict model cut.csv --out map.csv", r"cut\.csv, line 55"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(monkeypatch, command, message):
    Path("link").symlink_to("site_a.csv")
    Path("wrong.csv").write_text("column,match\ntint,hew\n")
    Path("cut.csv").write_text(Path("new_rows.csv").read_text() + "1,2")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        run(command)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_table_too_wide_for_a_model_is_refused_from_its_header():
    Path("wide.csv").write_text(",".join(f"c{i}" for i in range(5000)) + "\n" + "1," * 4999 + "1\n" * 3)
    with pytest.raises(InputError, match=r"wide\.csv has 5,000 columns, and the limit is 2,000"):
        run("learn wide.csv --target c0 --out x")


LONG = 123456789012345678


def rows_with(ids, kind):
    table = pa.Table.from_pandas(pd.read_csv("new_rows.csv")[: len(ids)])
    pq.write_table(table.append_column("id", pa.array(ids, kind)), "rows.parquet")


@pytest.mark.parametrize("command", ["predict --keep id", "harmonise --keep ID", "suggest -n 4"])
@pytest.mark.parametrize(
    ("kind", "first"),
    [
        (pa.int64(), LONG),
        (pa.uint64(), 2**63 + 1),
        (pa.decimal128(38, 0), Decimal(LONG)),
        (pa.decimal128(38, 0), Decimal(10**27 + 1)),
        (pa.decimal128(38, 10), Decimal(LONG)),
        (pa.decimal128(20, 1), LONG + Decimal("0.5")),
    ],
)
def test_long_identifiers_keep_every_digit(command, kind, first):
    ids = [first, first + 1, None, first + 2]
    rows_with(ids, kind)
    printed = run(f"{command} model rows.parquet --out -").stdout
    written = pd.read_csv(io.StringIO(printed), dtype=str, keep_default_na=False)["id"]
    assert sorted(written) == sorted("" if each is None else str(each) for each in ids)


def test_a_kept_column_of_decimals_is_still_a_predictor():
    rows = pd.read_csv("new_rows.csv").round(2)
    name = rows.columns[0]
    rows.to_parquet("floats.parquet")
    rows.assign(**{name: [Decimal(str(number)) for number in rows[name]]}).to_parquet("decimals.parquet")
    found, expected = (predictions(f"model {file}.parquet --keep {name}") for file in ("decimals", "floats"))
    pd.testing.assert_frame_equal(found, expected)


def test_identifiers_that_their_file_has_rounded_get_a_warning():
    rows_with([float(LONG), 1.0], pa.float64())
    assert "their last digits may be wrong" in run("predict model rows.parquet --keep id --out -").stderr
