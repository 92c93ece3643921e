"""A user's file of scores, wide or long, as one score for each data set and method."""

import warnings
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.names import UNNAMED, Spellings, folded
from tabchameleon.tables.reading.read import read_columns
from tabchameleon.tables.reading.text_columns import TextColumn
from tabchameleon.tables.spreadsheet import unguard

ROLES = {  # what each of the columns that hold no scores may be called
    "dataset": ("dataset", "data set", "data_set", "dataset_name"),
    "method": ("method", "model", "algorithm", "classifier", "classifier_name"),
    "mode": ("mode",),
    "seed": ("seed", "run", "fold", "repeat"),
}
SUMMARIES = ("mean", "average", "avg", "median", "total", "mean rank", "average rank")

Column: TypeAlias = TextColumn | pd.Series


def read_scores(
    path: Path,
    mode: str | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    header: bool = True,
) -> pd.DataFrame:
    """Data sets x methods, with seeds averaged. A long table's score names the columns' axis."""
    columns: dict[str, Column] = dict(read_columns(path, header).items())
    keys = _take_keys(columns, header)
    if keys.empty:
        raise InputError(f"{path} has a header, but no scores.")
    if (is_summary := keys["dataset"].map(folded).isin(SUMMARIES)).any():
        name = keys["dataset"][is_summary].iloc[0]
        warnings.warn(f"{path}: the row {name!r} is a summary, and is left out.", stacklevel=2)
        keys = keys[~is_summary]
    keys = _one_mode(keys, mode, path)
    for role in keys.columns.intersection(["dataset", "method"]):
        if (keys[role] == "").any():
            raise InputError(f"{path}: row {(keys[role] == '').idxmax() + 1} names no {role}. Fill it in.")
    if "method" in keys:
        score = _score_column(list(columns), score, lower_is_better, path)
        long = keys.assign(score=_numbers(columns[score], keys.index, path))
    elif score is not None or len(columns) < 2:
        raise InputError(
            f"{path} needs a column of data sets and at least two methods: a column for each, or a column "
            "called 'method'. Only the second form takes --score."
        )
    else:
        long = pd.concat(
            keys.assign(method=unguard(name), score=_numbers(column, keys.index, path))
            for name, column in columns.items()
        )
    return _averaged(long, path).rename_axis(columns=score)


def _take_keys(columns: dict[str, Column], header: bool) -> pd.DataFrame:
    """Removes the columns that say what a score is for, and returns them under the names in ROLES."""
    by_name = {folded(name): name for name in reversed(columns)}
    found = {role: [by_name[word] for word in words if word in by_name] for role, words in ROLES.items()}
    if not header and len(columns) == 3 and _texts(columns["2"]).str.contains(r"^[^\W\d]").all():
        found["method"] = ["2"]
    keys = {role: _texts(columns.pop(names[0])) for role, names in found.items() if names}
    for name in found["seed"][1:]:
        keys["seed"] += "/" + _texts(columns.pop(name))
    if "dataset" in keys:
        columns.pop(f"{UNNAMED}0", None)  # pandas' row numbers
    elif columns:
        keys["dataset"] = _texts(columns.pop(next(iter(columns))))
    return pd.DataFrame(keys if "dataset" in keys else {})


def _one_mode(keys: pd.DataFrame, mode: str | None, path: Path) -> pd.DataFrame:
    modes = list(keys["mode"].unique()) if "mode" in keys else []
    if mode is None:
        if len(modes) > 1:
            raise InputError(f"{path} has the modes {', '.join(modes)}. Pick one with --mode.")
        return keys
    if not modes:
        raise InputError(f"{path} has no column called 'mode'. Leave out --mode.")
    if (found := Spellings(modes).find(mode)) is None:
        raise InputError(f"{path} has no mode {mode!r}. {suggest(mode, modes)}")
    return keys[keys["mode"].map(folded) == folded(found)]


def _score_column(names: list[str], asked: str | None, lower_is_better: bool, path: Path) -> str:
    known = Spellings(names)
    if asked is not None:
        if (found := known.find(asked)) is None:
            raise InputError(f"{path} has no column of scores called {asked!r}. {suggest(asked, names)}")
        return found
    usual = ("loss", "error", "score", "accuracy") if lower_is_better else ("accuracy", "score")
    found = names[0] if len(names) == 1 else next(filter(None, map(known.find, usual)), None)
    if found is None:
        raise InputError(f"{path}: name the column of scores with --score. {suggest('', names)}")
    return found


def _texts(column: Column) -> pd.Series:
    cells = column.verbatim() if isinstance(column, TextColumn) else column.astype(object)
    return cells.map(lambda cell: "" if pd.isna(cell) else unguard(str(cell))).astype(object)


def _numbers(column: Column, rows: pd.Index, path: Path) -> pd.Series:
    if isinstance(column, pd.Series):
        numbers = pd.to_numeric(column, errors="coerce").astype(float)
        if (is_text := (numbers.isna() & column.notna())[rows]).any():
            raise InputError(f"{path}, column {column.name!r}: {column[is_text.idxmax()]!r} is not a score.")
        return numbers
    values, is_text = column.before("±").parsed()
    is_text &= pd.RangeIndex(len(values)).isin(rows)
    if is_text.any():
        raise InputError(f"{path}, {column.place(is_text)} is not a score. Correct it, or remove the column.")
    return pd.Series(values)


def _averaged(long: pd.DataFrame, path: Path) -> pd.DataFrame:
    cells = long.groupby(["dataset", "method"])["score"]
    runs = cells.size()
    if runs.groupby("dataset").nunique().max() > 1 or ("seed" not in long and runs.max() > 1):
        (dataset, method), (other_dataset, other) = runs.idxmin(), runs.idxmax()
        warnings.warn(
            f"{path}: repeated scores were averaged. There are {runs.max()} for {other!r} on "
            f"{other_dataset!r}, and {runs.min()} for {method!r} on {dataset!r}.",
            stacklevel=2,
        )
    # One missing seed leaves its cell missing, for `compare_methods` to name.
    return cells.mean().where(cells.count() == runs).unstack()
