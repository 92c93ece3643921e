"""The cases of ../shared/inputs, each run as its README says."""

import io

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tabchameleon import ChameleonClassifier, Prior
from tests.support.commands import run

RIGHT = """asis-refused-in-stata codes-dots-between-poles codes-formula-on-labelled dictionary-redcap
language-h-m language-hombre-mujer lookalike-h-is-low lookalike-hypotension map-heading-not-known
map-missing-range order-very-good prefix-dash prefix-round-brackets same-unit-children unit-crp-per-decilitre
unit-fahrenheit-as-inches unit-hba1c unit-pounds-heavier-site"""


def adapted(folder, out):
    """The rows' file, and what `adapt` printed."""
    rows = next(folder.glob("rows.*"))
    run(
        "learn",
        folder / "source.csv",
        "--target",
        "outcome",
        "--task",
        "classification",
        "--out",
        out / "prior",
    )
    options = ["--target", "outcome"] if b"outcome" in rows.read_bytes()[:99] else ["--no-labels"]
    for name in ("map", "dictionary"):
        options += [f"--{name}", folder / f"{name}.csv"] * (folder / f"{name}.csv").exists()
    return rows, run("adapt", out / "prior", rows, *options, "--out", out / "model")


@pytest.mark.parametrize("case", RIGHT.split())
def test_it_gives_the_right_values(case, shared, tmp_path):
    rows, _ = adapted(shared / "inputs" / case, tmp_path)
    table = pd.read_csv(io.StringIO(run("harmonise", tmp_path / "model", rows, "--out", "-").stdout))
    values = table["anxiety"] if "anxiety" in table else table.iloc[:, -1]
    expected = pd.read_csv(shared / "inputs" / case / "expected.csv").iloc[:, -1]
    if expected.dtype.kind in "fi":
        assert_allclose(values, expected, rtol=1e-3)
    else:
        assert all(
            got in allowed.split("|") for got, allowed in zip(values.fillna("(empty)"), expected, strict=True)
        )


@pytest.mark.parametrize(
    ("case", "column"), [("asis-mixed-degrees", "temp"), ("asis-scale-reversed", "health")]
)
def test_it_warns(case, column, shared, tmp_path):
    assert f"Check column '{column}'" in adapted(shared / "inputs" / case, tmp_path)[1].stderr


def test_a_number_keeps_its_class(shared, tmp_path):
    adapted(shared / "inputs/labels-whole-numbers", tmp_path)
    pairs = ChameleonClassifier.load(tmp_path / "model").label_map_
    assert pairs == {label: None if label in (17, 41) else str(label) for label in pairs}


def test_a_labelled_scale_is_a_numeric_target(shared, tmp_path):
    for name in ("source.sav", "twin.csv"):
        source = shared / "inputs/codes-numeric-target" / name
        run("learn", source, "--target", "pain", "--task", "regression", "--out", tmp_path / name)
    labelled, plain = (
        Prior.load(tmp_path / name).sources.parts[0].summary for name in ("source.sav", "twin.csv")
    )
    assert_allclose(labelled.columns[0].effects, plain.columns[0].effects)
