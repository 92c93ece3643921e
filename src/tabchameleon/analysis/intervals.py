"""95% intervals for a method's mean score over a fixed list of data sets."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from tabchameleon.records import Array

LEVEL = 0.95


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float  # both ends are NaN if nothing shows the spread
    high: float
    over: Literal["seeds", "episodes"]


def standard_error(scores: Array | None) -> float:
    """Of the mean of one cell's episodes. NaN for a cell that kept none, or has only one."""
    if scores is None or len(scores) < 2:
        return math.nan
    return float(np.std(scores, ddof=1, dtype=np.float64) / math.sqrt(len(scores)))


def mean_interval(cells: pd.DataFrame) -> Interval:
    """The mean over seeds and then data sets. `cells` has the columns dataset, value and error.

    Seeds differ in their split, their training and their episodes, so their spread holds all three, and gives
    Welch's interval. With one seed there is only `error`, the standard error over episodes: that interval
    takes the split and the training as given, and is narrower than the truth.
    """
    by_dataset = cells.groupby("dataset")
    seeds = by_dataset["value"].count()
    mean = float(by_dataset["value"].mean().mean())
    over: Literal["seeds", "episodes"] = "seeds" if seeds.min() > 1 else "episodes"
    if over == "seeds":
        variances = by_dataset["value"].var() / seeds
        total = variances.sum()
        freedom = total**2 / (variances**2 / (seeds - 1)).sum() if total > 0 else math.inf
    else:
        total = (cells["error"] / cells["dataset"].map(seeds)).pow(2).sum(skipna=False)
        freedom = math.inf
    margin = float(stdtrit(freedom, (1 + LEVEL) / 2)) * math.sqrt(total) / len(seeds)
    return Interval(mean, mean - margin, mean + margin, over)


def intervals_by_method(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Methods x the fields of `Interval`. `rows` may have the standard errors, as `<metric>_error`."""
    cells = rows.assign(value=rows[metric], error=rows.get(f"{metric}_error", math.nan))
    found = {method: vars(mean_interval(of)) for method, of in cells.groupby("method", sort=False)}
    return pd.DataFrame.from_dict(found, orient="index").rename_axis("method")
