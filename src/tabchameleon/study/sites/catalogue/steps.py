"""The named steps that turn a public file's rows into a site's table. Each is data in the catalogue."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from tabchameleon.settings import Settings

Value = str | int
OtherSite = Callable[[str], pd.DataFrame]
"""Gives the prepared table of another site of the family."""


class Step(Settings):
    why: str = ""

    @abstractmethod
    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame: ...


class DropColumns(Step):
    step: Literal["drop_columns"]
    columns: list[str]

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        return rows.drop(columns=self.columns)


class KeepColumns(Step):
    step: Literal["keep_columns"]
    columns: list[str]

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        return rows[self.columns]


class KeepRows(Step):
    """`where` is a condition, as `DataFrame.query` takes it."""

    step: Literal["keep_rows"]
    where: str

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        return rows.query(self.where, engine="python")


class DropRepeats(Step):
    """Drops the rows that repeat an earlier one, except those whose position in the file is in `keep`."""

    step: Literal["drop_repeats"]
    keep: list[int] = Field(default_factory=list)

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        return rows[~rows.duplicated() | rows.index.isin(self.keep)]


class DropShared(Step):
    """Drops the rows that agree with a row of another `site` on `least` or more of these numeric columns."""

    step: Literal["drop_shared"]
    site: str
    columns: list[str]
    least: int
    keep: list[int] = Field(default_factory=list)  # as in `DropRepeats`

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        own, others = (
            table[self.columns].apply(pd.to_numeric, errors="coerce").to_numpy(float)
            for table in (rows, other(self.site))
        )
        shared = np.array([(row == others).sum(axis=1).max() >= self.least for row in own])
        return rows[~shared | rows.index.isin(self.keep)]


class Compute(Step):
    """Sets a column to an expression, as `DataFrame.eval` takes it."""

    step: Literal["compute"]
    column: str
    to: str

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        return rows.assign(**{self.column: rows.eval(self.to, engine="python")})


class Classify(Step):
    """Sets a column to the label of the first condition that holds. It is missing where none does."""

    step: Literal["classify"]
    column: str
    cases: list[tuple[str, Value]]

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        holds = [rows.eval(condition, engine="python").to_numpy(bool) for condition, _ in self.cases]
        labels = np.select(holds, [np.array(label, object) for _, label in self.cases], np.array(None))
        return rows.assign(**{self.column: labels})


class NextDay(Step):
    """Sets a column to the next calendar day's value `of` another. `day` names a date, or its three parts."""

    step: Literal["next_day"]
    column: str
    of: str
    day: str | tuple[str, str, str]

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        days = pd.to_datetime(rows[self.day if isinstance(self.day, str) else list(self.day)])
        by_day = rows[self.of].groupby(days)
        # Several readings of a quantity in one day, such as hourly rain, are added up.
        daily = by_day.sum() if pd.api.types.is_numeric_dtype(rows[self.of]) else by_day.first()
        return rows.assign(**{self.column: (days + pd.Timedelta(days=1)).map(daily)})


class Widen(Step):
    """From a row for each `case` and `option` to one for each case, with columns named COLUMN.OPTION.

    The column `option` becomes the option for which `chosen` holds.
    """

    step: Literal["widen"]
    case: str
    option: str
    chosen: str
    columns: list[str]

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        wide = rows.pivot(index=self.case, columns=self.option, values=self.columns)
        wide.columns = [f"{column}.{option}" for column, option in wide.columns]
        picked = rows.query(self.chosen, engine="python").set_index(self.case).drop(columns=self.columns)
        return wide.join(picked).reset_index()


class Sample(Step):
    """Keeps this many rows, or this many of each value of `of_each`, in the file's order."""

    step: Literal["sample"]
    rows: int
    of_each: str | None = None

    def apply(self, rows: pd.DataFrame, other: OtherSite) -> pd.DataFrame:
        # pandas draws with NumPy's RandomState, whose numbers are promised never to change.
        drawn_from = rows.groupby(self.of_each) if self.of_each else rows
        return drawn_from.sample(self.rows, random_state=0).sort_index()


AnyStep = Annotated[
    DropColumns
    | KeepColumns
    | KeepRows
    | DropRepeats
    | DropShared
    | Compute
    | Classify
    | NextDay
    | Widen
    | Sample,
    Field(discriminator="step"),
]
