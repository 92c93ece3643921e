"""Which method and setting is best: a study's cells, summed up by what its profile's `Ranking` says."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tabchameleon.analysis.intervals import balanced, mean_interval, standard_error
from tabchameleon.records import Record
from tabchameleon.study.profile import Labels, Ranking
from tabchameleon.study.provenance import title
from tabchameleon.study.workspace import Workspace

Entry = Mapping[str, Any]
"""A cell, as the index of meta_train describes it, with its `details`.

While a study runs, an unfinished cell has only its key, labels and params, and a failed one also its `error`.
"""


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
    """None also while it lacks cells, since a mean over other data sets would not compare."""

    @property
    def title(self) -> str:
        others = title({key: value for key, value in self.labels.items() if key != "method"})
        return f"{self.labels['method']} ({others})" if others else str(self.labels["method"])

    @property
    def finished(self) -> list[Entry]:
        return [cell for cell in self.cells if "metrics" in cell]


def details(record: Record, ranking: Ranking) -> dict[str, Any]:
    """What the leaderboard needs of a cell's record, besides its metrics."""
    return {
        "errors": {name: standard_error(record.arrays.get(f"episodes/{name}")) for name in ranking.scores},
        "diagnostics": record.meta.get("diagnostics", {}),
        "curves": record.meta.get("curves", {}),
    }


def leaderboard(workspace: Workspace) -> list[Row]:
    """Of the study as it last ran to its end."""
    ranking, cells = workspace.profile.ranking, workspace.index("meta_train")["cells"]
    return ranked([cell | details(workspace.store.read(cell["key"]), ranking) for cell in cells], ranking)


def ranked(cells: Iterable[Entry], ranking: Ranking) -> list[Row]:
    """One contest after another, each with its best row first."""
    contests: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        contests[title(ranking.contest(cell["labels"]))][title(ranking.row(cell["labels"]))].append(cell)
    return [row for groups in contests.values() for row in _contest(list(groups.values()), ranking)]


def _contest(groups: Sequence[Sequence[Entry]], ranking: Ranking) -> list[Row]:
    scores = pd.DataFrame(
        [
            (row, *score)
            for row, cells in enumerate(groups)
            for cell in cells
            for score in _scores(cell, ranking)
        ],
        columns=["row", "group", "dataset", "score", "first", "value", "error"],
    )
    complete = [row for row, cells in enumerate(groups) if all("metrics" in cell for cell in cells)]
    # From here on, a higher merit is better for every score.
    sign = {name: -1 if name in ranking.lower_is_better else 1 for name in ranking.scores}
    decisive = scores[scores["first"].astype(bool) & scores["row"].isin(complete)]
    merit = decisive["value"].astype(float) * [sign[name] for name in decisive["score"]]
    on_each = merit.groupby([decisive["dataset"], decisive["score"], decisive["row"]]).mean()
    mean_ranks = on_each.groupby(["dataset", "score"]).rank(ascending=False).groupby("row").mean()

    metrics: list[dict[str, float]] = [{} for _ in groups]
    for (row, name), cells in scores.groupby(["row", "score"]):
        interval = mean_interval(balanced(cells))
        ends = {"": interval.mean, "_low": interval.low, "_high": interval.high}
        metrics[row] |= {f"mean_{name}{end}": value for end, value in ends.items() if math.isfinite(value)}
        if row in complete:
            metrics[row]["mean_rank"] = float(mean_ranks[row])

    rows, rivals = [], [metrics[row] for row in complete]
    for row, (cells, own) in enumerate(zip(groups, metrics, strict=True)):
        name = next((name for name in ranking.scores if f"mean_{name}" in own), None)
        score, place = name and f"mean_{name}", None
        if name and score and row in complete:
            place = 1 + sum(
                sign[name] * (other[score] - own[score]) > 0 for other in rivals if score in other
            )
        rows.append(Row(ranking.row(cells[0]["labels"]), cells, _settings(cells, ranking), own, score, place))
    return sorted(rows, key=lambda row: row.place or math.inf)


def _scores(cell: Entry, ranking: Ranking) -> Iterable[tuple[str, str, str, bool, float, float]]:
    found, labels = cell.get("metrics", {}), cell["labels"]
    names = [name for name in ranking.scores if math.isfinite(found.get(name, math.nan))]
    for name in names:
        yield (
            ranking.group(labels),
            ranking.data_set(labels),
            name,
            name == names[0],
            found[name],
            cell["errors"][name],
        )


def _settings(cells: Sequence[Entry], ranking: Ranking) -> dict[str, str]:
    """What all the cells have in common, less what they would not share with another data set or seed."""
    incidental = {"seed", "shape", "data_hash", *ranking.over}
    return {
        name: value
        for name, value in cells[0]["params"].items()
        if incidental.isdisjoint(name.split(".")) and all(cell["params"].get(name) == value for cell in cells)
    }
