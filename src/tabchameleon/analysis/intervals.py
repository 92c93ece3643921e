"""95% intervals for a method's mean score over a fixed list of data sets."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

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
    mean, error, freedom, over = _estimate(cells)
    margin = float(stdtrit(freedom, (1 + LEVEL) / 2)) * error
    return Interval(mean, mean - margin, mean + margin, over)


def p_of_zero(cells: pd.DataFrame) -> float:
    """The two-sided p-value of the mean that `mean_interval` finds. NaN if nothing shows the spread."""
    mean, error, freedom, _ = _estimate(cells)
    return float(2 * stdtr(freedom, -abs(mean) / error)) if error > 1e-12 else math.nan


def balanced(cells: pd.DataFrame) -> pd.DataFrame:
    """Scaled so that the mean over data sets counts each `group` alike, such as a family of sites."""
    sizes = cells.groupby("group")["dataset"].transform("nunique")
    weights = cells["dataset"].nunique() / cells["group"].nunique() / sizes
    return cells.assign(value=weights * cells["value"], error=weights * cells["error"])


def _estimate(cells: pd.DataFrame) -> tuple[float, float, float, Literal["seeds", "episodes"]]:
    """The mean, its standard error, the degrees of freedom, and what they are taken over."""
    by_dataset = cells.groupby("dataset")
    seeds = by_dataset["value"].count()
    mean = float(by_dataset["value"].mean().mean())
    if seeds.min() > 1:
        variances = by_dataset["value"].var() / seeds
        total = variances.sum()
        freedom = total**2 / (variances**2 / (seeds - 1)).sum() if total > 0 else math.inf
        return mean, math.sqrt(total) / len(seeds), freedom, "seeds"
    total = (cells["error"] / cells["dataset"].map(seeds)).pow(2).sum(skipna=False)
    return mean, math.sqrt(total) / len(seeds), math.inf, "episodes"


def intervals_by_method(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Methods x the fields of `Interval`. `rows` may have the standard errors, as `<metric>_error`."""
    cells = rows.assign(value=rows[metric], error=rows.get(f"{metric}_error", math.nan))
    found = {method: vars(mean_interval(of)) for method, of in cells.groupby("method", sort=False)}
    return pd.DataFrame.from_dict(found, orient="index").rename_axis("method")
