"""The scores of a study of target models: one row for each run, and differences paired by seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tabchameleon.analysis.page import mean_and_std
from tabchameleon.records import Record

SETTINGS = ("shots", "lambda", "share", "hardness", "match_on", "episodes", "rate")
METHODS = {
    "zero": "Predicting zero",
    "bayes": "Bayes",
    "nearest": "Nearest neighbour",
    "centroid": "Nearest centroid",
    "kernel": "Gaussian kernel",
    "qda": "QDA",
    "gaussian_process": "Gaussian process",
    "pretrained": "Pretrained",
    "protonet": "ProtoNet",
    "feat": "FEAT",
    "maml": "MAML",
    "maml_first_order": "First-order MAML",
}
LEVEL = 0.05


@dataclass(frozen=True)
class Run:
    labels: Mapping[str, Any]
    record: Record

    @property
    def learner(self) -> str:
        if self.labels["dataset"] == "authors_program":
            return f"{self.labels['episodes']:,} steps at {self.labels['rate']:g}"
        shots = f", {self.labels['shots']}-shot" if self.labels["dataset"] == "images" else ""
        return f"{METHODS[self.labels['method']]}{shots}"

    @property
    def arm(self) -> str:
        """Tells apart the runs of one study and seed."""
        labels = self.labels
        if labels["dataset"] == "authors_program":
            share = f"-{100 * labels['share']:g}%" if labels["protocol"] == "S/T" else ""
            return f"{self.learner}: {labels['protocol']}{share}"
        if labels["protocol"] != "S/T":
            return self.learner if labels["protocol"] == "control" else f"{self.learner} {labels['protocol']}"
        chosen = f"{labels['hardness']}, " if "hardness" in labels else ""
        details = f"{chosen}λ {labels['lambda']:g}, {labels['match_on']}"
        return f"{self.learner} S/T-{100 * labels['share']:g}% ({details})"


@dataclass(frozen=True)
class Sizes:
    """What a study's captions say of its settings."""

    validation_episodes: int
    test_episodes: int
    points: int = 0  # of each Gaussian class


@dataclass(frozen=True)
class Study:
    name: str
    runs: Sequence[Run]
    sizes: Sizes

    @cached_property
    def scores(self) -> pd.DataFrame:
        return wide_scores(self.runs)

    @property
    def metric(self) -> str:
        return "mse" if "mse" in self.scores else "accuracy"

    @property
    def first_seed(self) -> list[Run]:
        return [run for run in self.runs if run.labels["seed"] == self.runs[0].labels["seed"]]

    def validation_curve(self, run: Run) -> list[tuple[int, float]]:
        """Steps and scores. A control has none."""
        return list(run.record.meta.get("curves", {}).get(f"validation_{self.metric}", ()))


def mean_table(scores: pd.DataFrame, columns: Mapping[str, str], scale: float, decimals: int) -> pd.DataFrame:
    """Arms x metrics, under the headings that `columns` gives them: mean ± standard deviation over seeds."""
    arms = (scale * scores[list(columns)]).groupby(scores["arm"], sort=False)
    cells = {
        heading: arms[name].apply(lambda values: mean_and_std(values.mean(), values.std(), decimals))
        for name, heading in columns.items()
    }
    return pd.DataFrame(cells)


def wide_scores(runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each run, with its names, settings and metrics."""
    empty = dict.fromkeys(SETTINGS, np.nan)
    return pd.DataFrame(
        {"arm": run.arm, "learner": run.learner, **empty, **run.labels, **run.record.meta["metrics"]}
        for run in runs
    )


def long_scores(runs: Sequence[Run]) -> pd.DataFrame:
    """method, protocol, seed, metric, value, and a column for each setting that some run has."""
    rows = []
    for run in runs:
        for name, value in run.record.meta["metrics"].items():
            metric, _, below = name.partition("_below_")
            tested = run.labels["dataset"] in ("gaussian", "authors_program") and metric in (
                "accuracy",
                "ci95",
            )
            threshold = {"threshold": float(below or 1)} if tested else {}
            rows.append({**run.labels, **threshold, "metric": metric, "value": float(value)})
    frame = pd.DataFrame(rows)
    settings = [name for name in (*SETTINGS, "threshold") if name in frame]
    for name in {"lambda", "share", "rate", "threshold"} & set(settings):
        frame[name] = frame[name].map("{:g}".format, na_action="ignore")
    return frame[["method", "protocol", "seed", "metric", "value", *settings]]


def against_sq(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each trained arm minus the same learner under S/Q."""
    others = scores[~scores["protocol"].isin(["S/Q", "control"])]
    return _paired(others, scores[scores["protocol"] == "S/Q"], ["learner"], metric)


def against_control(scores: pd.DataFrame, protocol: str, metric: str) -> pd.DataFrame:
    """Each S/T arm minus the same learner under `protocol`, which has no teacher."""
    taught, control = (scores[scores["protocol"] == name] for name in ("S/T", protocol))
    return _paired(taught, control, ["learner"], metric)


def against_random(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each arm that chooses the hardest episodes, minus the one that chooses as many at random."""
    partial = scores[scores["hardness"].notna()]
    random = partial["hardness"] == "random"
    return _paired(partial[~random], partial[random], ["learner", "share", "lambda", "match_on"], metric)


def _paired(arms: pd.DataFrame, baselines: pd.DataFrame, shared: list[str], metric: str) -> pd.DataFrame:
    """By arm: the mean `difference`, the `margin` of its 95% t interval, and `p` after Holm's correction."""
    keys = [*shared, "seed"]
    pairs = arms.merge(baselines[[*keys, metric]], on=keys, suffixes=("", "_baseline"))
    differences = (pairs[metric] - pairs[f"{metric}_baseline"]).groupby(pairs["arm"], sort=False)
    mean, error, freedom = differences.mean(), differences.sem(), differences.size() - 1
    # One seed, or differences that do not vary, give no evidence either way.
    error = error.where(error > 1e-12)
    p = np.nan_to_num(2 * stats.t.sf((mean / error).abs(), freedom), nan=1.0)
    return pd.DataFrame(
        {
            "difference": mean,
            "margin": stats.t.ppf(1 - LEVEL / 2, freedom) * error,
            "p": multipletests(p, method="holm")[1] if len(p) else p,
        }
    )


def verdict(differences: pd.DataFrame, lower_is_better: bool) -> str:
    """Whether S/T helps, from `against_sq`."""
    arms = differences[differences.index.str.contains(" S/T-")]
    if arms["margin"].isna().all():
        return "Whether S/T helps cannot be judged: that takes S/T arms and seeds that differ."
    gain = -arms["difference"] if lower_is_better else arms["difference"]
    clear, certain = gain.abs() > arms["margin"], arms["p"] < LEVEL
    return (
        f"Of {len(arms)} S/T arms, {(clear & (gain > 0)).sum()} did better than S/Q and "
        f"{(clear & (gain < 0)).sum()} worse, by a 95% interval paired over seeds. After Holm's correction "
        f"for the number of comparisons, {(certain & (gain > 0)).sum()} did better and "
        f"{(certain & (gain < 0)).sum()} worse."
    )
