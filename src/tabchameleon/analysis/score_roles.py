"""What a row or column of a score table is for, by its name and by its numbers."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.tables.names import folded


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ROLES = {  # what each of the columns that hold no scores may be called, the plainest name first
    "dataset": (
        *("dataset", "data set", "dataset name", "datasets", "data sets", "dataset id"),
        *("data", "task", "task name", "task id", "benchmark", "problem", "site"),
    ),
    "method": (
        *("method", "model", "algorithm", "classifier", "classifier name", "method name", "model name"),
        *("methods", "models", "algorithms", "classifiers", "learner", "estimator", "approach", "algo"),
    ),
    "seed": (
        *("seed", "run", "fold", "repeat", "repetition", "rep", "replicate", "trial", "random seed"),
        *("random state", "cv fold", "fold id", "run id", "resample"),
    ),
    "number of a fold": ("split", "iteration", "cv"),
}
SUMMARIES = _set(
    "mean average avg ave median total overall sum geomean min minimum max maximum best worst std sd "
    "stdev deviation variance rank ranks ranking win wins loss losses tie ties wtl count"
)
QUALIFIERS = _set(
    "of all the over across no number times dev standard geometric harmonic weighted macro grand score "
    "scores accuracy acc auc error datasets data sets tasks methods models friedman vs w t l d"
)
BASELINES = frozenset({"mean", "median", "min", "max", "best"})  # as in "predict the mean"
SIZES = _set(
    "n p d k m size sizes samples rows instances examples observations obs records features attributes "
    "columns cols variables dim dims dimension dimensions classes labels train test params parameters"
)
COUNTING = frozenset({"n", "no", "nr", "num", "number", "of", "sample", "total", "set", "dataset", "data"})
IDENTIFIERS = frozenset({"", "id", "no", "nr", "index", "idx", "row", "did", "openml", "openml id", "year"})
METRICS = _set(
    "accuracy acc score value loss error auc auroc auprc f1 precision recall rmse mse mae r2 mcc kappa "
    "brier sensitivity specificity logloss"
)
DEVIATIONS = frozenset({"std", "sd", "stdev", "se", "sem", "stderr", "ci", "var"})
COSTS = frozenset({"time", "seconds", "runtime", "duration", "memory", "timestamp", "date"})
CONTRASTS = frozenset(
    {"p value", "pvalue", "p", "diff", "difference", "delta", "δ", "gain", "gap", "improvement"}
)

MOST_SEARCHED = 300  # rows, for one that is the mean of the others
TELLING_CELLS = 3
"""So many cells must equal a mean, among values that lie far apart, before that counts as no accident."""


def words(name: str) -> list[str]:
    """`n_Samples` and `# samples` alike, without a remark in brackets."""
    return re.findall(r"[^\W_]+", re.sub(r"\(.*\)", "", folded(name[:200])))


def role(name: str) -> str | None:
    """A corner cell such as `Method / Data set` names the rows first."""
    phrase = " ".join(words(re.split(r"[/\\]", name[:200])[0]))
    return next((role for role, names in ROLES.items() if phrase in names), None)


def preference(name: str) -> int:
    phrase = " ".join(words(name))
    return next((names.index(phrase) for names in ROLES.values() if phrase in names), 0)


def is_summary(name: str) -> bool:
    parts = words(name)
    is_tally = "".join(parts) in ("wtl", "wlt", "wdl", "pvalue")
    return is_tally or (not SUMMARIES.isdisjoint(parts) and set(parts) <= SUMMARIES | QUALIFIERS)


def may_be_method(name: str) -> bool:
    return " ".join(words(name)) in BASELINES


def is_metric(name: str) -> bool:
    return not METRICS.isdisjoint(words(name))


def is_outcome(name: str) -> bool:
    """Whether a column holds something that a run measured."""
    return is_metric(name) or not (COSTS | DEVIATIONS).isdisjoint(words(name))


def is_identifier(name: str) -> bool:
    return " ".join(words(name)) in IDENTIFIERS


def is_size(name: str) -> bool:
    parts = set(words(name))
    return bool(parts) and ((parts <= SIZES | COUNTING and not is_identifier(name)) or name.startswith("#"))


def is_no_score(name: str, is_whole: bool, names: Sequence[str]) -> bool:
    """Whether a wide table's column is a size, a cost, a contrast or another column's deviation."""
    parts = words(name)
    if is_whole and (is_size(name) or is_identifier(name)):
        return True
    if parts and (" ".join(parts) in CONTRASTS or set(parts) <= COSTS | {"s", "train", "fit", "total"}):
        return not COSTS.isdisjoint(parts) or " ".join(parts) in CONTRASTS
    parts = re.findall(r"[^\W_]+", folded(name[:200]))
    stem = [part for part in parts if part not in DEVIATIONS | COSTS | {"rank"}]
    # `SE net` is a method, unless there is a `net` or a `net mean` beside it.
    others = (
        [part for part in words(other) if part not in SUMMARIES | METRICS] for other in names if other != name
    )
    return (stem != parts and (not stem or stem in others)) or name.strip() in ("±", "+/-")


def alike(first: Array, others: Sequence[Array]) -> bool:
    """Whether whole numbers could be scores like the others, and do not just number the rows."""
    finite = np.concatenate([[], *others])
    finite = finite[np.isfinite(finite)]
    if not len(finite) or (len(first) > 1 and (np.diff(first) == 1).all()):
        return False
    middle = np.nanmedian(first)
    return bool(
        finite.min() / 2 <= middle <= 2 * finite.max() and (finite.max() > 100 or np.nanmax(first) <= 100)
    )


def out_of_scale(columns: Mapping[str, Array], lower_is_better: bool) -> list[str]:
    """Where most columns hold shares or percentages, those that cannot. A loss has no such bound."""
    for bound in (1, 100):
        within = [name for name, numbers in columns.items() if not (np.abs(numbers) > bound).any()]
        if len(within) >= 2 and 2 * len(within) >= len(columns):
            return [
                name
                for name, numbers in columns.items()
                if 2 * (numbers > bound).sum() > len(numbers)
                and not (lower_is_better and (numbers[np.isfinite(numbers)] % 1).any())
            ]
    return []


def summarises(column: pd.Series, others: pd.DataFrame, any_statistic: bool) -> bool:
    """Whether the column is the others' mean in every row, to the digits that it has."""
    values, rest = column.to_numpy(float), others.to_numpy(float)
    if rest.shape[1] < 2 or not (np.abs(values) < 1e100).all() or not (np.abs(rest) < 1e100).all():
        return False
    digits = next((n for n in range(10) if np.allclose(values.round(n), values, rtol=1e-12, atol=0)), 9)
    rounding = 1.01 * 10.0**-digits
    if any_statistic:  # its name already says so; others with such names are no part of it
        methods = rest[:, [not may_be_method(name) for name in others.columns]]
        statistics = (np.mean, np.median, np.min, np.max) if methods.size else ()
        return any(
            (np.abs(statistic(methods, axis=1) - values) <= rounding).all() for statistic in statistics
        )
    is_mean = np.abs(rest.mean(axis=1) - values) <= rounding
    far_apart = np.ptp(rest, axis=1) > 30 * rounding
    # The middle one of evenly spaced scores is their mean too, but it is also their median.
    is_median = np.abs(np.median(rest, axis=1) - values) <= rounding
    return bool(is_mean.all() and far_apart.sum() >= TELLING_CELLS and not is_median.all())
