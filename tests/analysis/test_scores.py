"""Every method in a score table is ranked, and nothing else is."""

import warnings

import numpy as np
import pandas as pd
import pytest

from tabchameleon.analysis.scores import read_scores
from tabchameleon.errors import InputError


def random_scores(seed, datasets=8, methods=3):
    values = np.random.default_rng(seed).uniform(0.5, 0.99, (datasets, methods)).round(3)
    index = pd.Index([f"set {n:02}" for n in range(datasets)], name="dataset")
    return pd.DataFrame(values, index, ["boost", "forest", "linear", "tree", "vote"][:methods])


SCORES = random_scores(0)
LONG = SCORES.rename_axis(columns="method").stack().rename("accuracy").reset_index()


def read(folder, frame, index=True, **options):
    frame.to_csv(folder / "scores.csv", index=index)
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = read_scores(folder / "scores.csv", **options)
    return table, " ".join(str(warning.message) for warning in caught)


def same(table, expected=SCORES):
    pd.testing.assert_frame_equal(
        table.sort_index(axis=1), expected, check_names=False, check_index_type=False, check_column_type=False
    )
    return True


@pytest.mark.parametrize(
    "pattern",
    [
        *("{} +/- 0.01", "{}+-0.01", "{}±.01", "{} (0.01)", "{} (±0.01)", "{} [0.5, 0.9]", "{}*", "**{}**"),
        *(r"${} \pm 0.01$", r"\textbf{{{}}} ± 0.01", "{1:.1f} ± 1.0%", "{1:.1f}% (1.0%)", r"{1:.1f}\%"),
    ],
)
def test_a_mean_with_its_deviation_is_the_mean(folder, pattern):
    printed = SCORES.map(lambda score: pattern.replace("{}", "{0}").format(score, 100 * score))
    table, warned = read(folder, printed)
    assert same(table)
    assert not warned
    printed.to_parquet(folder / "scores.parquet")
    assert same(read_scores(folder / "scores.parquet"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, SCORES.mean(axis=1).round(3)) for name in ("Average", "Mean", "Avg. accuracy", "Keskiarvo")),
        ("Best", SCORES.max(axis=1)),
        ("Winner", SCORES.idxmax(axis=1)),
        ("#Classes", [2, 3] * 4),
        ("Patients", range(300, 1100, 100)),
        ("Imbalance", [1.5, 9.25] * 4),
        ("forest_std", SCORES["forest"] / 50),
        ("forest rank", [1, 2] * 4),
        ("p-value", SCORES["forest"] / 10),
        ("time (s)", SCORES["forest"]),
    ],
)
def test_a_column_that_is_no_method_is_left_out(folder, name, values):
    table, warned = read(folder, SCORES.assign(**{name: values}))
    assert same(table)
    assert repr(name) in warned


@pytest.mark.parametrize("name", ["Mean", "SE net", "Model", "Best subset", "Rank SVM", "k"])
def test_a_method_with_a_suspicious_name_is_ranked(folder, name):
    assert name in read(folder, SCORES.assign(**{name: SCORES["forest"].to_numpy()[::-1]}))[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *(
            (name, [1.1, 1.9, 3.0])
            for name in ("Avg. rank", "Mean Rank", "# wins", "Std. dev.", "Geometric mean")
        ),
        ("W/T/L", ["-", "7/0/1", "8/0/0"]),
        ("Keskiarvo", SCORES.mean().round(3)),
    ],
)
def test_a_row_that_is_no_data_set_is_left_out(folder, name, cells):
    scores = SCORES.astype(object)
    scores.loc[name] = cells
    table, warned = read(folder, scores)
    assert same(table)
    assert repr(name) in warned


@pytest.mark.parametrize("factor", [1, 100])
def test_without_a_column_of_data_sets_the_first_method_is_kept(folder, factor):
    scores = (SCORES * factor).round(3 if factor == 1 else 0)
    table, warned = read(folder, scores, index=False)
    assert table.to_dict("list") == scores.to_dict("list")
    assert "each row is taken for one" in warned


@pytest.mark.parametrize("numbers", [range(1, 9), [6, 18, 23, 32, 37, 50, 54, 151]])
def test_data_sets_may_be_numbered(folder, numbers):
    assert list(read(folder, SCORES.set_axis(pd.Index(numbers, name="UCI")))[0]) == list(SCORES)


@pytest.mark.parametrize("corner", ["Model", "Method \\ Data set"])
def test_methods_in_rows(folder, corner):
    table, warned = read(folder, SCORES.T.rename_axis(corner).assign(Average=0.5))
    assert same(table)
    assert "rows were read as methods" in warned
    assert "call their column 'method'" in read(folder, SCORES.T.rename_axis(None))[1]


@pytest.mark.parametrize(
    ("column", "values", "seeds"),
    [
        ("split", ["test", "train"], [0, 0]),
        ("split", ["test", "train"], [0, 1]),
        ("split", ["test", "train"], None),
        ("rate", [0.1, 0.01], [0, 0]),
        ("rate", [0.1, 0.01], [0, 1]),
        ("shots", [5, 10], None),
    ],
)
def test_rows_that_differ_in_a_setting_are_not_averaged(folder, column, values, seeds):
    parts = [LONG.assign(**{column: values[0]}), LONG.assign(**{column: values[1]}, accuracy=1.0)]
    both = pd.concat([part.assign(seed=seeds[n]) if seeds else part for n, part in enumerate(parts)])
    with pytest.raises(InputError, match=f"differ in column '{column}'.*--where {column}={values[0]}"):
        read(folder, both, index=False)
    assert same(read(folder, both, index=False, where={column: str(values[0])})[0])


def test_one_run_has_one_score(folder):
    with pytest.raises(
        InputError, match="lines 2 and 26 give different scores for 'boost' on 'set 00' with seed"
    ):
        read(folder, pd.concat([LONG, LONG[:1].assign(accuracy=0.1)]).assign(seed=0), index=False)
    table, warned = read(folder, pd.concat([LONG, LONG[:2]]).assign(seed=0), index=False)
    assert same(table)
    assert "2 repeated rows count once" in warned


@pytest.mark.parametrize("seed", range(40))
def test_random_scores_come_back_however_the_table_is_laid_out(folder, seed):
    rng = np.random.default_rng(seed)
    scores = random_scores(seed, rng.integers(6, 20), rng.integers(2, 6))
    layout = ["wide", "methods in rows", "long", "wide with folds"][seed % 4]
    if layout == "wide":
        saved = scores.reset_index().assign(n=rng.integers(50, 5000, len(scores)))
    elif layout == "methods in rows":
        saved = scores.T.rename_axis("algorithm").reset_index()
    else:
        runs = [
            (scores + shift).assign(fold=n).set_index("fold", append=True)
            for n, shift in enumerate([-0.01, 0.01])
        ]
        saved = pd.concat(runs).rename_axis(columns="model")
        saved = saved.stack().rename("score").reset_index() if layout == "long" else saved.reset_index()
        if layout == "long":
            saved = saved.assign(seconds=rng.random(len(saved)), best_epoch=rng.integers(9, size=len(saved)))
    saved = saved.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    style = [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}][rng.integers(3)]
    saved.to_csv(folder / "scores.csv", index=False, **style)
    with warnings.catch_warnings(action="ignore"):
        assert same(read_scores(folder / "scores.csv").sort_index(), scores)
