import json
import os
import subprocess
import sys
from importlib.resources import files

import pandas as pd
import pytest
from typer.testing import CliRunner

from tabchameleon.analysis.scores import read_scores
from tabchameleon.cli import app
from tabchameleon.errors import InputError

PUBLISHED = files("tabchameleon.study.tabular") / "published.csv"
WIDE = "name,a,b\niris,0.5,0.25\nNA,0.75,1\n"
LONG = "dataset,method,seed,accuracy\niris,a,0,0.25\niris,a,1,0.75\niris,b,0,0.25\niris,b,1,0.25\n"
SCORES = {"a": {"iris": 0.5, "NA": 0.75}, "b": {"iris": 0.25, "NA": 1}}


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)


def scores_in(tmp_path, text, **options):
    (tmp_path / "scores.csv").write_text(text, "utf-8")
    return read_scores(tmp_path / "scores.csv", **options).to_dict()


def test_the_published_accuracies_give_the_known_figures_under_any_hash_seed(tmp_path):
    output = compare(PUBLISHED, "--mode", "no_split", "--out", tmp_path / "one").stdout
    statistics = json.loads((tmp_path / "one" / "statistics.json").read_text())
    assert statistics["friedman_statistic"] == pytest.approx(100.249, abs=5e-4)
    assert statistics["critical_difference"] == pytest.approx(1.572, abs=5e-4)
    ranks = {
        "oracle": 1.304,
        "chameleon": 2.261,
        "frozen": 2.565,
        "untrained": 4.37,
        "pad": 4.5,
        "scratch": 6,
    }
    assert statistics["mean_ranks"] == pytest.approx(ranks, abs=5e-4)
    assert statistics["wilcoxon_holm"]["chameleon"]["pad"] < 0.05 < statistics["nemenyi"]["pad"]["scratch"]
    assert "oracle ranks first among 6 methods on 23 data sets" in output

    pd.read_csv(PUBLISHED).sample(frac=1, random_state=0).to_csv(tmp_path / "shuffled.csv", index=False)
    command = ["-m", "tabchameleon.cli", "compare", "shuffled.csv", "--mode", "no_split", "--out", "two"]
    subprocess.run(
        [sys.executable, *command], cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": "7"}, check=True
    )
    one, two = ({f.name: f.read_bytes() for f in (tmp_path / name).iterdir()} for name in ("one", "two"))
    assert {"index.html", "cd_nemenyi.svg", "cd_wilcoxon_holm.pdf"} < one.keys()
    assert one == two


def test_lower_is_better_compares_the_loss(tmp_path):
    output = compare(PUBLISHED, "--mode", "split", "--lower-is-better", "--out", tmp_path).stdout
    losses = pd.read_csv(PUBLISHED).query("mode == 'split'").pivot(index="dataset", columns="method")["loss"]
    ranks = losses.rank(axis=1).mean()
    assert json.loads((tmp_path / "statistics.json").read_text())["mean_ranks"] == pytest.approx(dict(ranks))
    assert f"Comparing loss in mode split; lower is better.\n{ranks.idxmin()} ranks first" in output


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        WIDE.replace(",", ";").replace(".", ","),
        "name,a,b\niris,50%,25%\nNA,75%,100%\n",
        "name,a,b\niris,0.5 ± 0.1,0.25 ± 0.1\nNA,0.75 ± 0.1,1 ± 0\n",
        ",a,b,dataset\n0,0.5,0.25,iris\n1,0.75,1,NA\n",
        ",a,b\niris,0.5,0.25\nNA,0.75,1\n",
        "name,seed,a,b\niris,0,0,0.25\niris,1,1,0.25\nNA,0,0.75,1\n",
        LONG + "NA,b,0,1\nNA,a,0,0.75\n",
        "Model,Data set,AUC\na,iris,0.5\nb,iris,0.25\na,NA,0.75\nb,NA,1\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_wide_and_long_tables_give_the_same_scores(tmp_path, text):
    assert scores_in(tmp_path, text) == SCORES


def test_other_forms(tmp_path):
    assert scores_in(tmp_path, "iris,a,0.5\niris,b,0.25\nNA,a,0.75\nNA,b,1\n", header=False) == SCORES
    assert list(scores_in(tmp_path, WIDE.partition("\n")[2], header=False)) == ["2", "3"]
    assert scores_in(tmp_path, "dataset,method,auc,f1\nx,a,1,2\n", score="F1") == {"a": {"x": 2}}
    pd.DataFrame(SCORES).to_parquet(tmp_path / "scores.parquet")
    assert read_scores(tmp_path / "scores.parquet").to_dict() == SCORES
    with pytest.warns(UserWarning, match="'Mean' is a summary"):
        assert scores_in(tmp_path, WIDE + "Mean,0.6,0.6\n") == SCORES
    with pytest.warns(UserWarning, match="2 for 'a' on 'iris', and 1 for 'b' on 'iris'"):
        scores_in(tmp_path, LONG.removesuffix("iris,b,1,0.25\n"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (WIDE.replace("0.25", ""), [], "no finite score for 'b' on 'iris'"),
        (LONG.replace("0.75", "NA"), [], "no finite score for 'a' on 'iris'"),
        (LONG + "wine,a,0,1\n", [], "no finite score for 'b' on 'wine'"),
        (WIDE.replace("0.25", "crashed"), [], "line 2, column 'b': 'crashed' is not a score"),
        (WIDE.replace("iris", ""), [], "row 1 names no dataset"),
        ("name,a\niris,1\n", [], "at least two methods"),
        ("name,a,b\n", [], "no scores"),
        ("dataset,method,auc,f1\nx,a,1,2\n", [], "--score. Choose from: auc, f1"),
        (PUBLISHED.read_text(), [], "modes no_split, split. Pick one with --mode"),
        (PUBLISHED.read_text(), ["--mode", "nosplit"], "Did you mean 'no_split'"),
        (WIDE, ["--mode", "split"], "Leave out --mode"),
    ],
    ids=range(11),
)
def test_a_bad_table_is_explained_and_nothing_is_written(tmp_path, text, options, message):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(InputError, match=rf"scores\.csv.*{message}"):
        compare(tmp_path / "scores.csv", "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_the_scores_are_never_overwritten(tmp_path):
    (tmp_path / "mean_scores.csv").write_text(WIDE)
    with pytest.raises(InputError, match="would overwrite an input"):
        compare(tmp_path / "mean_scores.csv", "--out", tmp_path)
