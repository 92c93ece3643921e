"""A user's file of scores, wide or long, as one score for each data set and method."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.analysis import score_roles as roles
from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array
from tabchameleon.tables.names import UNNAMED, Spellings, as_text, folded, listed, quoted
from tabchameleon.tables.numbers import decimal_marks
from tabchameleon.tables.reading.read import read_columns
from tabchameleon.tables.reading.request import Request
from tabchameleon.tables.reading.text_columns import TextColumn
from tabchameleon.tables.spreadsheet import unguard

MAX_METHODS = 200
LONGEST_NAME = 500  # characters

_MARKUP = r"\\(textbf|mathbf|underline|emph|textit|bm|bf)|\^\{[^}]*\}|[{}$*†‡•◦]|\\[,;!]"
_DEVIATION = r"^([^±(\[]*?\d\s*%?)\s*(±|\+/?[-−]|\\pm|[(\[])\s*[±+.\d-][^%]*$"  # noqa: RUF001
_DEVIATION_IN_PERCENT = r"^([^±(\[%]*?\d)\s*(±|\+/?[-−]|\\pm|[(\[]).*%.?$"  # noqa: RUF001
_BOTH_IN_PERCENT = r"^([^±(\[%]*?\d\s*%)\s*(±|\+/?[-−]|\\pm|[(\[]).*$"  # noqa: RUF001


@dataclass(frozen=True)
class _Field:
    """One column of the file, which may hold names or scores."""

    column: TextColumn

    @classmethod
    def of(cls, name: str, cells: TextColumn | pd.Series, path: Path) -> Self:
        if isinstance(cells, TextColumn):
            return cls(cells)
        texts = pa.array(["" if pd.isna(cell) else as_text(cell) for cell in cells], pa.string())
        return cls(TextColumn(path, name, texts, np.arange(len(cells)) + 1, "."))

    def rows(self, wanted: Array) -> "_Field":
        return _Field(
            replace(self.column, cells=self.column.cells.filter(wanted), lines=self.column.lines[wanted])
        )

    @cached_property
    def texts(self) -> Array:
        return np.array([unguard(text) for text in self.column.verbatim()], object)

    @cached_property
    def _means(self) -> TextColumn:
        """As papers print them: without deviations, intervals, bold type and marks of significance."""
        cells = pc.replace_substring_regex(pc.replace_substring(self.column.cells, "\\%", "%"), _MARKUP, "")
        for pattern, mean in (
            (_BOTH_IN_PERCENT, r"\1"),
            (_DEVIATION_IN_PERCENT, r"\1%"),
            (_DEVIATION, r"\1"),
        ):
            cells = pc.replace_substring_regex(cells, pattern, mean)
        cells = pc.utf8_trim_whitespace(cells)
        return replace(self.column, cells=cells, mark=self.column.mark or decimal_marks([cells])[0])

    @cached_property
    def numbers(self) -> Array:
        return self._means.parsed()[0]

    @property
    def is_text(self) -> bool:
        return bool(np.isnan(self.numbers).all() and self._means.parsed()[1].any())

    @property
    def is_whole(self) -> bool:
        finite = self.numbers[np.isfinite(self.numbers)]
        return bool(len(finite)) and not (finite % 1).any()

    @property
    def is_fractional(self) -> bool:
        return not self.is_whole and 2 * np.isfinite(self.numbers).sum() > len(self.numbers)

    def scores(self) -> Array:
        if (is_text := self._means.parsed()[1]).any():
            raise InputError(
                f"{self.column.path}, {self.column.place(is_text)} is not a score. Correct it, or remove "
                "the column."
            )
        return self.numbers


def read_scores(
    path: Path,
    mode: str | None = None,
    score: str | None = None,
    lower_is_better: bool = False,
    header: bool = True,
    *,
    encoding: str | None = None,
    where: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Data sets x methods, with seeds averaged. A long table's score names the columns' axis.

    `where` keeps the rows that have these values in these columns.
    """
    request = Request(path, header, encoding, skip_subheaders=False)
    content = read_columns(request)[0]
    fields = {name: _Field.of(name, cells, path) for name, cells in content.items()}
    if not fields or not len(next(iter(fields.values())).texts):
        raise InputError(f"{path} has a header, but no scores.")
    fields = _chosen(fields, mode, where or {}, path)
    keys, fields = _take_keys(fields, score, request)
    if "method" in keys and "dataset" in keys:
        score = _score_column(list(fields), score, lower_is_better, path)
    elif score is not None:
        raise InputError(
            f"{path} needs a column of data sets and one called 'method' to take --score. Leave it out if "
            "each method has a column of its own."
        )
    keys, fields = _without_summary_rows(keys, fields, request)
    if score is not None:
        scores = pd.DataFrame({score: fields.pop(score).scores()})
        table = _averaged(keys, scores, fields, request)[score].unstack("method")
    else:
        table = _wide(keys, fields, lower_is_better, request)
    table = _without_summaries(table, request)
    if long := [name for name in (*table.columns, *table.index) if len(name) > LONGEST_NAME]:
        raise InputError(
            f"{path}: the name {quoted(long[0])} is past the limit of {LONGEST_NAME} characters. Shorten it."
        )
    return table.rename_axis(index="dataset", columns=score)


def _chosen(
    fields: dict[str, _Field], mode: str | None, where: Mapping[str, str], path: Path
) -> dict[str, _Field]:
    """The rows that --mode and --where pick, without the columns that picked them."""
    modes = next((n for n, field in fields.items() if folded(n) == "mode" and not field.is_fractional), None)
    if mode is not None and modes is None:
        raise InputError(f"{path} has no column called 'mode'. Leave out --mode.")
    for asked, value in (({modes: mode} if modes and mode is not None else {}) | dict(where)).items():
        if (name := Spellings(fields).find(asked)) is None:
            raise InputError(f"{path} has no column {quoted(asked)} for --where. {suggest(asked, fields)}")
        present = list(pd.unique(fields[name].texts))
        if (found := Spellings(present).find(value)) is None:
            raise InputError(f"{path} has no {name} {quoted(value)}. {suggest(value, present)}")
        wanted = np.array([folded(text) == folded(found) for text in fields[name].texts], bool)
        stays = roles.role(name) in ("dataset", "method")
        fields = {n: field.rows(wanted) for n, field in fields.items() if n != name or stays}
    if modes in fields and len(present := list(pd.unique(fields.pop(modes).texts))) > 1:
        names = ", ".join(text[:60] for text in present[:20])
        raise InputError(f"{path} has the modes {names}. Pick one with --mode.")
    if not fields:
        raise InputError(f"{path} has no column of scores. Add one.")
    return fields


def _take_keys(
    fields: dict[str, _Field], score: str | None, request: Request
) -> tuple[pd.DataFrame, dict[str, _Field]]:
    """The columns that say what a score is for, under the names of their roles, and the other columns."""
    fields, lines = dict(fields), next(iter(fields.values())).column.lines
    named: dict[str, list[str]] = {}
    for name, field in fields.items():
        role = roles.role(name)
        # A method may be called Model or Run, and `split` may number folds or name train and test.
        if role and not field.is_fractional and (role != "number of a fold" or field.is_whole):
            named.setdefault("seed" if role == "number of a fold" else role, []).append(name)
    if not request.header and list(fields) == ["1", "2", "3"] and fields["2"].is_text:
        named["method"] = ["2"]
    seeds = [fields.pop(name).texts for name in named.pop("seed", [])]
    keys = {role: fields.pop(min(names, key=roles.preference)).texts for role, names in named.items()}
    if seeds:
        keys["seed"] = np.array(["/".join(parts) for parts in zip(*seeds, strict=True)], object)
    has_names = "dataset" in keys or any(field.is_text for field in fields.values())
    if has_names and (numbers := fields.get(f"{UNNAMED}0")) and numbers.is_whole:
        del fields[f"{UNNAMED}0"]  # pandas' or R's row numbers
    if "dataset" not in keys and (unnamed := _dataset_column(fields, "method" in keys, score)):
        keys["dataset"] = fields.pop(unnamed).texts
    if not keys.keys() & {"dataset", "method"}:
        if seeds:
            raise InputError(
                f"{request.path} has seeds or folds, but no column of data sets. The tests compare methods "
                "over data sets: add a column called 'dataset'."
            )
        request.warn("no column names the data sets, so each row is taken for one.")
        keys["dataset"] = np.array([f"line {line}" for line in lines], object)
    for role in sorted(keys.keys() & {"dataset", "method"}):
        if (is_blank := keys[role] == "").any():
            raise InputError(f"{request.path}: row {is_blank.argmax() + 1} names no {role}. Fill it in.")
    return pd.DataFrame(keys, dtype=object).assign(line=lines), fields


def _dataset_column(fields: dict[str, _Field], has_methods: bool, score: str | None) -> str | None:
    """Among columns whose names do not tell: one of words, or else a first one of numbers unlike scores."""
    if not fields:
        return None
    (name, first), *others = fields.items()
    is_index = first.is_whole and not roles.is_size(name)
    if not (first.is_fractional or first.is_whole):
        return name
    if words := [other for other, field in others if field.is_text]:
        return words[0]
    if has_methods:  # either a long table, or one with a column for each data set
        is_long = score is not None or len(others) == 1 or any(roles.is_metric(other) for other, _ in others)
        return name if is_index and is_long else None
    unlike = roles.is_identifier(name) or not roles.alike(
        first.numbers, [field.numbers for _, field in others]
    )
    return name if name.startswith(UNNAMED) or (is_index and unlike) else None


def _score_column(names: list[str], asked: str | None, lower_is_better: bool, path: Path) -> str:
    known = Spellings(names)
    if asked is not None:
        if (found := known.find(asked)) is None:
            raise InputError(
                f"{path} has no column of scores called {quoted(asked)}. {suggest(asked, names)}"
            )
        return found
    usual = (
        ("loss", "error", "score", "accuracy", "value") if lower_is_better else ("accuracy", "score", "value")
    )
    found = names[0] if len(names) == 1 else next(filter(None, map(known.find, usual)), None)
    if found is None:
        raise InputError(f"{path}: name the column of scores with --score. {suggest('', names)}")
    return found


def _without_summary_rows(
    keys: pd.DataFrame, fields: dict[str, _Field], request: Request
) -> tuple[pd.DataFrame, dict[str, _Field]]:
    """By their names, and before any cell is read as a score: a row of wins may hold 7/2/1."""
    wanted = np.ones(len(keys), bool)
    for role in keys.columns.intersection(["dataset", "method", "seed"]):
        for name in keys[role].unique():
            if roles.is_summary(name) and not (role == "method" and roles.may_be_method(name)):
                request.warn(f"the row {quoted(name)} is a summary, and is left out.")
                wanted &= (keys[role] != name).to_numpy()
    if not wanted.any():
        raise InputError(f"{request.path} has summaries, but no scores.")
    return keys[wanted].reset_index(drop=True), {name: field.rows(wanted) for name, field in fields.items()}


def _wide(
    keys: pd.DataFrame, fields: dict[str, _Field], lower_is_better: bool, request: Request
) -> pd.DataFrame:
    """A column for each method or, if the rows name the methods, for each data set."""
    by_method = "method" in keys
    if by_method and (metrics := [name for name in fields if roles.is_metric(name)]):
        raise InputError(
            f"{request.path} has methods in its rows and {listed(metrics, 3)} in its columns, but no data "
            "sets. Add a column called 'dataset'."
        )
    _check_size(0 if by_method else len(fields), request.path)
    numeric = {name: field.numbers for name, field in fields.items() if not field.is_text}
    beyond = roles.out_of_scale(numeric, lower_is_better) if not by_method else []
    others = {}
    for name, field in fields.items():
        is_summary = roles.is_summary(name) and (by_method or not roles.may_be_method(name))
        if (
            field.is_text
            or is_summary
            or name in beyond
            or roles.is_no_score(name, field.is_whole, list(fields))
        ):
            others[name] = field
    scores = pd.DataFrame(
        {unguard(name): field.scores() for name, field in fields.items() if name not in others}
    )
    if len(scores.columns) < (1 if by_method else 2):
        raise InputError(
            f"{request.path} needs a column of data sets and at least two methods: a column for each, or a "
            f"column called 'method'."
            + (f" These hold no scores: {listed(list(others), 5)}." if others else "")
        )
    table = _averaged(keys, scores, others, request)
    if others:
        request.warn(f"these columns hold no method's scores, and are left out: {listed(list(others))}.")
    if by_method:
        request.warn("its rows were read as methods, and its columns as data sets.")
    elif len(table.columns) > len(table) > 1 and len(table.columns) > 3:
        request.warn(
            "it has more methods than data sets. If its rows are methods, call their column 'method'."
        )
    return table.T if by_method else table


def _averaged(
    keys: pd.DataFrame, scores: pd.DataFrame, others: Mapping[str, _Field], request: Request
) -> pd.DataFrame:
    """Over seeds and folds, and nothing else."""
    by = [role for role in ("dataset", "method") if role in keys]
    if "method" in keys:
        _check_size(keys["method"].nunique(), request.path)
    run = [*by, "seed"] if "seed" in keys else by
    repeated = keys.duplicated(run, keep=False)
    _check_settings(keys, by, others, bool(repeated.any()), request.path)
    if repeated.any() and "seed" in keys:
        is_copy = pd.concat([keys[run], scores], axis=1, ignore_index=True).duplicated()
        keys, scores = keys[~is_copy], scores[~is_copy]
        if (clashes := keys[keys.duplicated(run, keep=False)]).size:
            same = clashes[(clashes[run] == clashes[run].iloc[0]).all(axis=1)]
            raise InputError(
                f"{request.path}: lines {same['line'].iloc[0]} and {same['line'].iloc[1]} give different "
                f"scores for {_named(same.iloc[0], run)}. Remove one, or give each run a seed of its own."
            )
        request.warn(f"{is_copy.sum():,} repeated rows count once.")
    cells = scores.groupby([keys[role] for role in by])
    runs = cells.size()
    uneven = len(by) > 1 and runs.groupby("dataset").nunique().max() > 1
    if uneven or ("seed" not in keys and runs.max() > 1):
        most, fewest = (
            dict(zip(by, np.atleast_1d(np.array(key, object)), strict=True))
            for key in (runs.idxmax(), runs.idxmin())
        )
        request.warn(
            f"repeated scores were averaged. There are {runs.max()} for {_named(most, by)}, and "
            f"{runs.min()} for {_named(fewest, by)}."
        )
    # One missing seed leaves its cell missing, for `compare_methods` to name.
    return cells.mean().where(cells.count().eq(runs, axis=0))


def _check_size(methods: int, path: Path) -> None:
    if methods > MAX_METHODS:
        raise InputError(
            f"{path} has {methods:,} methods, and the limit is {MAX_METHODS}. Keep those that matter."
        )


def _named(row: Mapping[str, str], key: Sequence[str]) -> str:
    name = " on ".join(quoted(row[role]) for role in ("method", "dataset") if role in key)
    return f"{name} with seed {quoted(row['seed'])}" if "seed" in key else name


def _check_settings(
    keys: pd.DataFrame, by: list[str], others: Mapping[str, _Field], repeated: bool, path: Path
) -> None:
    """Refuses to average rows that differ in a setting, such as train and test, or a learning rate."""
    groups = [keys[role] for role in by]
    for name, field in others.items():
        values = pd.Series(field.texts).groupby(groups)
        if roles.is_outcome(name) or values.nunique().max() < 2:
            continue
        # An outcome, such as the best epoch, or a run's label differs everywhere. A setting recurs.
        recurs = 2 * len(set(field.texts)) <= len(keys)
        in_every_cell = values.ngroups > 1 and values.agg(frozenset).nunique() == 1
        if (recurs and (repeated or field.is_text or in_every_cell)) or (
            repeated and field.is_text and "seed" in keys
        ):
            present = list(pd.unique(field.texts))
            example = re.sub(r"(?s)^(.*\s.*)$", r"'\1'", f"{name[:60]}={present[0][:60]}")
            raise InputError(
                f"{path} has rows that differ in column {quoted(name)} ({listed(present, 5)}), and only "
                f"seeds and folds are averaged. Pick one, as in --where {example}. If the column tells "
                "runs apart, call it 'run'."
            )


def _without_summaries(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Those that show by their numbers, whatever they are called."""
    for name in list(table.columns):
        if roles.may_be_method(name) or name == table.columns[-1]:
            if roles.summarises(
                table[name], table.drop(columns=name), any_statistic=roles.may_be_method(name)
            ):
                request.warn(f"the column {quoted(name)} is a summary of the others, and is left out.")
                table = table.drop(columns=name)
            elif roles.may_be_method(name):
                request.warn(f"{quoted(name)} is ranked as a method. If it is a summary, remove it.")
    for name in list(table.index):
        if len(table) <= roles.MOST_SEARCHED and roles.summarises(
            table.loc[name], table.drop(index=name).T, False
        ):
            request.warn(f"the row {quoted(name)} is the mean of the others, and is left out.")
            return table.drop(index=name)
    return table
