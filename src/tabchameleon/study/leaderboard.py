"""Which method and setting is best: a study's cells, summed up by what its profile's `Ranking` says."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tabchameleon.analysis.intervals import mean_interval, standard_error
from tabchameleon.study.profile import Labels, Ranking
from tabchameleon.study.provenance import title
from tabchameleon.study.workspace import Workspace

Entry = Mapping[str, Any]
"""A cell, as the index of meta_train describes it."""


@dataclass(frozen=True)
class Row:
    """One method under one configuration and mode."""

    labels: Labels
    cells: Sequence[Entry]
    settings: Mapping[str, str]
    metrics: Mapping[str, float]
    """`mean_rank`, and for each score `mean_<score>` with its 95% interval, `..._low` and `..._high`."""
    score: str | None
    """The metric by which it has its place. None if no cell has a score."""
    place: int | None

    @property
    def title(self) -> str:
        others = title({key: value for key, value in self.labels.items() if key != "method"})
        return f"{self.labels['method']} ({others})" if others else str(self.labels["method"])


def leaderboard(workspace: Workspace) -> list[Row]:
    """One contest after another, each with its best row first."""
    ranking = workspace.profile.ranking
    contests: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for cell in workspace.index("meta_train")["cells"]:
        contest = title({key: value for key, value in cell["labels"].items() if key in ranking.within})
        contests[contest][title(_row_labels(cell, ranking))].append(cell)
    return [row for groups in contests.values() for row in _contest(list(groups.values()), workspace)]


def data_set(cell: Entry, ranking: Ranking) -> str:
    """Its name. It is empty where each row has one data set alone."""
    return " ".join(str(cell["labels"][key]) for key in ranking.over if key in cell["labels"])


def _row_labels(cell: Entry, ranking: Ranking) -> Labels:
    return {key: value for key, value in cell["labels"].items() if key not in (*ranking.over, "seed")}


def _contest(groups: Sequence[Sequence[Entry]], workspace: Workspace) -> list[Row]:
    ranking = workspace.profile.ranking
    scores = pd.DataFrame(
        [
            (row, *score)
            for row, cells in enumerate(groups)
            for cell in cells
            for score in _scores(cell, workspace)
        ],
        columns=["row", "group", "dataset", "score", "first", "value", "error"],
    )
    # From here on, a higher merit is better for every score.
    sign = {name: -1 if name in ranking.lower_is_better else 1 for name in ranking.scores}
    decisive = scores[scores["first"].astype(bool)]
    merit = (decisive["value"] * decisive["score"].map(sign)).astype(float)
    on_each = merit.groupby([decisive["dataset"], decisive["score"], decisive["row"]]).mean()
    mean_ranks = on_each.groupby(["dataset", "score"]).rank(ascending=False).groupby("row").mean()

    metrics: list[dict[str, float]] = [{} for _ in groups]
    for (row, name), cells in scores.groupby(["row", "score"]):
        interval = mean_interval(_balanced(cells))
        ends = {"": interval.mean, "_low": interval.low, "_high": interval.high}
        metrics[row] |= {f"mean_{name}{end}": value for end, value in ends.items() if math.isfinite(value)}
        metrics[row]["mean_rank"] = float(mean_ranks[row])

    rows = []
    for cells, own in zip(groups, metrics, strict=True):
        name = next((name for name in ranking.scores if f"mean_{name}" in own), None)
        score, place = None, None
        if name is not None:
            score = f"mean_{name}"
            place = 1 + sum(
                sign[name] * (other[score] - own[score]) > 0 for other in metrics if score in other
            )
        rows.append(Row(_row_labels(cells[0], ranking), cells, _settings(cells, ranking), own, score, place))
    return sorted(rows, key=lambda row: row.place or math.inf)


def _scores(cell: Entry, workspace: Workspace) -> Iterable[tuple[str, str, str, bool, float, float]]:
    ranking, found = workspace.profile.ranking, cell["metrics"]
    names = [name for name in ranking.scores if math.isfinite(found.get(name, math.nan))]
    arrays = workspace.store.read(cell["key"]).arrays if names else {}
    group = " ".join(str(cell["labels"].get(key)) for key in ranking.over[:-1])
    for name in names:
        error = standard_error(arrays.get(f"episodes/{name}"))
        yield group, data_set(cell, ranking), name, name == names[0], found[name], error


def _balanced(cells: pd.DataFrame) -> pd.DataFrame:
    """Scaled so that the mean over data sets counts each group alike, such as a family of sites."""
    sizes = cells.groupby("group")["dataset"].transform("nunique")
    weights = cells["dataset"].nunique() / cells["group"].nunique() / sizes
    return cells.assign(value=weights * cells["value"], error=weights * cells["error"])


def _settings(cells: Sequence[Entry], ranking: Ranking) -> dict[str, str]:
    """What all the cells have in common, less what they would not share with another data set or seed."""
    incidental = {"seed", "shape", "data_hash", *ranking.over}
    return {
        name: value
        for name, value in cells[0]["params"].items()
        if incidental.isdisjoint(name.split(".")) and all(cell["params"].get(name) == value for cell in cells)
    }


def as_markdown(rows: Iterable[Row]) -> str:
    lines = ["| Place | Method | Score | Mean | 95% interval | Mean rank |", "|--:|---|---|--:|---|--:|"]
    for row in rows:
        name = re.sub(r"([^\w\s]|_)", lambda mark: f"&#{ord(mark[0])};", " ".join(row.title.split()))
        if row.score is None:
            lines.append(f"| | {name} | none | | | |")
            continue
        low, high = (row.metrics.get(f"{row.score}_{end}") for end in ("low", "high"))
        interval = "" if low is None else f"{low:.3f} to {high:.3f}"
        score, mean, rank = row.score.removeprefix("mean_"), row.metrics[row.score], row.metrics["mean_rank"]
        lines.append(f"| {row.place} | {name} | {score} | {mean:.3f} | {interval} | {rank:.2f} |")
    return "\n".join(lines)
