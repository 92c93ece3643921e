from types import SimpleNamespace

import numpy as np
import pytest

from tabchameleon.pipeline.summary import as_markdown
from tabchameleon.records import Record
from tabchameleon.study.leaderboard import leaderboard
from tabchameleon.study.profile import Ranking


def rows_of(cells, ranking):
    """`cells` are pairs of labels and metrics."""
    entries = [
        {"key": "", "labels": {"seed": 0} | labels, "metrics": metrics, "params": {}}
        for labels, metrics in cells
    ]
    record = Record(arrays={"episodes/accuracy": np.array([0.0, 1.0] * 50)})
    workspace = SimpleNamespace(
        profile=SimpleNamespace(ranking=ranking),
        index=lambda _: {"cells": entries},
        store=SimpleNamespace(read=lambda _: record),
    )
    return {row.title: row for row in leaderboard(workspace)}


def test_a_place_follows_the_mean_and_a_rank_is_taken_on_each_data_set():
    accuracies = {"steady": [0.6, 0.6, 0.6], "lucky": [0.5, 0.5, 0.9]}
    cells = [
        ({"dataset": dataset, "mode": mode, "method": method}, {"accuracy": values[dataset]})
        for mode in ("a", "b")
        for method, values in accuracies.items()
        for dataset in range(3)
    ]
    rows = rows_of(cells, Ranking())
    assert list(rows) == ["lucky (a)", "steady (a)", "lucky (b)", "steady (b)"]
    assert [row.place for row in rows.values()] == [1, 2, 1, 2]
    assert [row.metrics["mean_rank"] for row in rows.values()] == pytest.approx([5 / 3, 4 / 3] * 2)
    # With one seed, from the episodes: each cell's standard error is 0.0503.
    assert rows["steady (a)"].metrics["mean_accuracy_high"] == pytest.approx(
        0.6 + 1.96 * 0.0503 / 3**0.5, abs=1e-3
    )


def test_cells_may_have_other_scores_or_none():
    ranking = Ranking(over=("site",), within=(), scores=("auc", "mse"), lower_is_better=("mse",))
    scores = {"close": {"mse": 1.0}, "far": {"mse": 2.0}, "unable": {}, "lost": {"mse": float("nan")}}
    rows = rows_of([({"site": "x", "method": name}, metrics) for name, metrics in scores.items()], ranking)
    assert {name: (row.place, row.metrics) for name, row in rows.items()} == {
        "close": (1, {"mean_mse": 1.0, "mean_rank": 1.0}),
        "far": (2, {"mean_mse": 2.0, "mean_rank": 2.0}),
        "unable": (None, {}),
        "lost": (None, {}),
    }
    assert rows_of([({"site": "x", "method": "unable"}, {})], ranking)["unable"].score is None


def test_each_family_counts_alike_however_many_sites_it_has():
    sites = [("big", "a", 0.9), ("big", "b", 0.7), ("big", "c", 0.8), ("small", "a", 0.6)]
    cells = [({"family": family, "site": site, "method": "m"}, {"auc": auc}) for family, site, auc in sites]
    rows = rows_of(cells, Ranking(over=("family", "site"), scores=("auc",)))
    assert rows["m"].metrics["mean_auc"] == pytest.approx(0.7)


def test_a_name_stays_text_in_the_summary():
    rows = rows_of([({"dataset": "x", "method": "a|b <i>\n[c](d)"}, {"accuracy": 0.5})], Ranking())
    line = as_markdown(rows.values(), Ranking()).splitlines()[-1]
    assert line.startswith("| 1 | `a¦b <i> [c](d)` | accuracy | 0.500 |")


def test_the_summary_opens_with_the_conclusion_and_marks_yardsticks():
    scores = {"oracle": 0.9, "pad": 0.5}
    rows = rows_of([({"dataset": "x", "method": m}, {"accuracy": s}) for m, s in scores.items()], Ranking())
    plain = (
        "No-Split: pad gains +0.012 in Spearman's correlation (paired 95% interval -0.1 to 0.2; p < 0.01)."
    )
    text = as_markdown(rows.values(), Ranking(), [plain, "# my_net <b>\n[a](b) www.c.org wins"], ["oracle"])
    assert text.split("\n\n")[:2] == [plain, "`#` `my_net` `<b>` `[a](b)` `www.c.org` wins"]
    assert "| 1 | oracle (yardstick) |" in text
    assert "| 2 | pad |" in text
