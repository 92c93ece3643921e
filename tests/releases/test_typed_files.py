"""The reader now keeps codes, 32-bit floats and dates as files declare them. Earlier work is not affected."""

import io
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.commands import run

FOLDER = Path(__file__).with_name("86d27b8") / "typed"


def printed(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments, "--out", "-").stdout))


@pytest.mark.parametrize("suffix", ["sav", "dta", "parquet", "xlsx"])
def test_an_old_model_predicts_the_same_from_the_same_file(suffix):
    then = pd.read_csv(FOLDER / f"{suffix}.predicted.csv")
    now = printed("predict", FOLDER / f"{suffix}.model", FOLDER / f"rows.{suffix}")
    assert_allclose(now.filter(like="p_"), then.iloc[:, -2:], rtol=1e-9)


def test_an_old_map_that_names_value_labels_is_obeyed(tmp_path):
    rows, model = FOLDER / "rows.sav", tmp_path / "model"
    run(
        "adapt",
        FOLDER / "source.prior",
        rows,
        "--target",
        "sick",
        "--map",
        FOLDER / "labels.map.csv",
        "--out",
        model,
    )
    then, now = pd.read_csv(FOLDER / "sav.harmonised.csv"), printed("harmonise", model, rows)
    assert then.grade.isna().any()
    assert_allclose(now[["grade", "male"]], then[["grade", "male"]])
