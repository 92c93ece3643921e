"""Models for MLflow: what they answer, in a process and from a server, and what they hold."""

import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from tabchameleon import ChameleonClassifier, InputError, Prior
from tabchameleon.cli import app
from tabchameleon.mlflow import load_model, save_model
from tabchameleon.records import Record
from tabchameleon.transfer import estimators
from tests.support.manual import blocks, text_of
from tests.support.processes import free_port, module, wait_until
from tests.support.sites import clinic

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RELEASES = Path(__file__).parents[1] / "releases"
MODELS = [
    *(
        f"86d27b8/{name}"
        for name in ("mapped", "other_units", "three_classes", "no_labels", "decimal_commas")
    ),
    *("86d27b8/number_log", "86d27b8/number_no_labels", "c92f025/recoded"),
]


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files_of(name):
    return RELEASES / f"{name}.model", RELEASES / f"{name}.csv"


def rows_of(name):
    style = {"sep": ";", "decimal": ","} if "commas" in name else {}
    return pd.read_csv(files_of(name)[1], dtype={"ward": str}, **style).dropna(how="all", ignore_index=True)


def assert_as_the_command(answer, name):
    expected = pd.read_csv(io.StringIO(run("predict", *files_of(name), "--out", "-")))
    assert_frame_equal(answer, expected, check_dtype=False, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_an_exported_model_answers_as_the_command_does(name, folder):
    model, rows = files_of(name)
    assert "It reveals:" in run("export", model, "--out", "served")
    served = mlflow.pyfunc.load_model("served")
    assert_as_the_command(answer := served.predict(rows_of(name)), name)
    assert served.metadata.get_output_schema().input_names() == list(answer)
    assert_as_the_command(
        pd.read_csv(io.StringIO(run("predict", "served/model.safetensors", rows, "--out", "-"))), name
    )
    as_text = rows_of(name).map(str, na_action="ignore")
    assert_as_the_command(served.predict(as_text), name)


def test_a_fresh_model_takes_whole_numbers_other_spellings_and_any_index(folder):
    table = clinic(0).astype({"age": int})
    X, y = table.drop(columns="outcome"), table.outcome
    model = ChameleonClassifier().fit(X[:60], y[:60])
    save_model(model, folder / "a" / "b")
    later = X[::-3].assign(smoker=X.smoker == "yes", extra=1)
    answer = mlflow.pyfunc.load_model(folder / "a" / "b").predict(later)
    assert answer.index.equals(later.index)
    assert_allclose(answer[["p_sick", "p_well"]], model.predict_proba(X[::-3]), atol=1e-12)


def test_a_model_of_an_array_is_served_by_position(folder):
    table = clinic(0).drop(columns="smoker").assign(constant=1.0)
    X = table.drop(columns="outcome").to_numpy()
    save_model(model := ChameleonClassifier().fit(X, table.outcome), "served")
    answer = mlflow.pyfunc.load_model("served").predict(pd.DataFrame(X).rename(columns=str))
    assert list(answer.prediction) == list(model.predict(X))


def test_the_folder_has_the_light_requirements_and_no_pickle(folder):
    run("export", files_of("86d27b8/mapped")[0], "--out", "served")
    (wheel,) = folder.glob("served/wheels/*")
    names = {path.name for path in folder.glob("served/*")}
    assert names == {
        "MLmodel",
        "model.safetensors",
        "requirements.txt",
        "python_env.yaml",
        "conda.yaml",
        "wheels",
    }
    required = (folder / "served/requirements.txt").read_text().split()
    assert f"wheels/{wheel.name}" in required
    assert {line.split("==")[0] for line in required}.isdisjoint(["torch", "numba", "dvc", "prefect"])
    assert "tabchameleon/mlflow/serving.py" in zipfile.ZipFile(wheel).namelist()
    described = mlflow.models.Model.load("served")
    assert "record" not in described.signature.inputs.input_names()  # an identifier, which is not used
    stated = estimators.load_model(files_of("86d27b8/mapped")[0]).performance_
    assert described.metadata["quality"]["auc"]["estimate"] == stated.estimate
    assert any("values of 50 labelled rows" in sentence for sentence in described.metadata["reveals"])


def test_it_holds_nothing_that_predicting_does_not_need(folder):
    source = clinic(0, 300).assign(secret_test=lambda table: 777.125 + table.index % 9)
    pair = source.drop(columns="outcome"), source.outcome
    prior = Prior.learn([pair], names=["Saint Elsewhere"], descriptions=[{"age": "a private remark"}])
    site = clinic(0, 60).assign(clinic="The Priory", religion=["rare faith", "other"] * 30)
    known = {"religion": {"ignore": True, "missing": ["undisclosed"]}, "age": "age"}
    model = ChameleonClassifier(prior).fit(site.drop(columns="outcome"), site.outcome, column_map=known)
    assert "network" in model.scorer_.model.experts
    model.save("whole")
    save_model(model, "served")
    whole, exported = (Path(name).read_bytes() for name in ("whole", "served/model.safetensors"))
    secrets = [b"Saint Elsewhere", b"private remark", b"secret_test", b"The Priory", b"undisclosed"]
    secrets += [np.float64(777.125).tobytes(), model.fitted_.validation.scores.tobytes()]
    secrets.append(model.fitted_.validation.target.labels.tobytes())
    assert [secret in whole for secret in secrets] == [True] * len(secrets)
    assert [secret in exported + Path("served/MLmodel").read_bytes() for secret in secrets] == [False] * len(
        secrets
    )
    assert {name.split("/")[0] for name in Record.from_bytes(exported).arrays} == {"operators"}
    assert "values of 60 labelled rows" in run("inspect", "served/model.safetensors")

    loaded = load_model("served")
    assert_allclose(loaded.predict_proba(site), model.predict_proba(site), atol=1e-12)
    with pytest.raises(InputError, match="was exported, so it can only predict"):
        loaded.suggest(site)


def test_a_model_without_labels_reveals_no_row(folder):
    assert "labelled rows" not in run("export", files_of("86d27b8/no_labels")[0], "--out", "served")


def test_bad_arguments_are_refused_and_lose_nothing(folder):
    Path("served").mkdir()
    Path("served/mine.txt").write_text("mine")
    with pytest.raises(InputError, match="served exists already"):
        run("export", files_of("86d27b8/mapped")[0], "--out", "served")
    with pytest.raises(InputError, match="holds a prior, not a model"):
        run("export", RELEASES / "86d27b8/summary.prior", "--out", "other")
    with pytest.raises(InputError, match="not a str"):
        save_model("model.safetensors", "other")
    assert [path.name for path in folder.rglob("*")] == ["served", "mine.txt"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="inches"), r"missing inputs \['inches'\]"),
        (lambda rows: rows.assign(inches="tall"), "Column 'inches' takes numbers, and it has 'tall'"),
        (lambda rows: rows.assign(ward=[[1, 2]] * len(rows)), "Column 'ward' holds a list"),
    ],
)
def test_bad_rows_get_a_clear_error(folder, change, message):
    run("export", files_of("86d27b8/mapped")[0], "--out", "served")
    with pytest.raises(MlflowException, match=message):
        mlflow.pyfunc.load_model("served").predict(change(rows_of("86d27b8/mapped")))


def test_words_that_the_map_explains_may_stand_among_numbers(folder):
    table = clinic(0).astype({"age": object})
    table.loc[:3, "age"] = ["refused", "over 90", "refused", "over 90"]
    X, y = table.drop(columns="outcome"), table.outcome
    known = {"age": {"match": "age", "missing": ["refused"], "conversion": "over 90 -> 92"}}
    prior = Prior.learn([(clinic(1).drop(columns="outcome"), clinic(1).outcome)], summary_only=True)
    save_model(model := ChameleonClassifier(prior).fit(X, y, column_map=known), "served")
    assert_allclose(mlflow.pyfunc.load_model("served").predict(X).p_sick, model.predict_proba(X)[:, 0])


REGISTER = """
import sys, mlflow, pandas
from tabchameleon import ChameleonRegressor
from tabchameleon.mlflow import load_model, log_model

mlflow.register_model("served", "mapped")
model, rows = ChameleonRegressor.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
signature = mlflow.models.infer_signature(rows)
log_model(model, registered_model_name="number_log", metadata={"by": "us"}, signature=signature)
print(type(load_model("models:/number_log/1")), mlflow.models.Model.load("models:/number_log/1").metadata)
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """It has a model from `export`, and one from `log_model`."""
    folder = tmp_path_factory.mktemp("registry")
    run("export", files_of("86d27b8/mapped")[0], "--out", folder / "served")
    script = f"import mlflow; mlflow.set_tracking_uri('sqlite:///{folder}/mlflow.db')\n{REGISTER}"
    command = [sys.executable, "-c", script, *files_of("86d27b8/number_log")]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    assert "ChameleonRegressor" in printed
    assert "'by': 'us'" in printed
    return folder


@pytest.mark.parametrize("name", ["mapped", "number_log"])
def test_a_registered_model_is_served_on_loopback(registry, name):
    port, rows = free_port(), rows_of(f"86d27b8/{name}")
    serve = f"mlflow models serve -m models:/{name}/1 --env-manager local --host 127.0.0.1 --port {port}"

    def is_up():
        assert server.poll() is None, (registry / "background.log").read_text()
        try:
            return client.get("/ping").is_success
        except httpx.TransportError:
            return False

    with (
        module(registry, *serve.split(), MLFLOW_TRACKING_URI=f"sqlite:///{registry}/mlflow.db") as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        wait_until(is_up)
        records = json.loads(rows.to_json(orient="records"))
        requests = [
            {"json": {"dataframe_records": records}},
            {"json": {"dataframe_split": json.loads(rows.to_json(orient="split"))}},
            {"json": {"inputs": records}},
        ]
        if name == "number_log":  # its signature has types, which MLflow needs in order to read CSV
            requests.append({"content": rows.to_csv(index=False), "headers": {"Content-Type": "text/csv"}})
        for request in requests:
            reply = client.post("/invocations", **request)
            assert reply.is_success, reply.text
            assert_as_the_command(pd.DataFrame(reply.json()["predictions"]), f"86d27b8/{name}")
        empty = client.post("/invocations", json={"dataframe_records": records[4:5]})
        assert empty.json()["predictions"] == [pytest.approx(reply.json()["predictions"][4])]

        for bad in ([records[0] | {"enzyme": "high"}], [records[0] | {"enzyme": [1]}], [{"ward": "007"}]):
            reply = client.post("/invocations", json={"dataframe_records": bad})
            assert reply.status_code == 400
            said = reply.json()["message"].rpartition("Error: ")[2] if name == "mapped" else reply.text
            assert re.search(
                "'enzyme' (takes numbers|holds a list)|convert.*enzyme|missing inputs|lack the column", said
            ), said


def test_the_manuals_example(folder):
    (code,) = (code for language, code in blocks(text_of("docs/guide/serving.md")) if language == "python")
    check = "assert (answers.iloc[:, 1:] == probabilities).all(axis=None)\nassert answers.shape == (178, 4)"
    subprocess.run([sys.executable, "-c", f"{code}\n{check}"], check=True)
