"""Means, intervals and paired differences in which each family counts once.

The sites of a family are each other's sources, so only families are independent.
"""

import math
from dataclasses import dataclass
from typing import Self

import pandas as pd
from scipy.special import stdtrit

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean over families, with its 95% t interval. One family has no interval: its ends are NaN."""

    mean: float
    low: float
    high: float
    families: int
    positive: int  # the families whose value is above zero

    @classmethod
    def of(cls, by_family: pd.Series) -> Self:
        values = by_family.dropna()
        count, mean = len(values), float(values.mean())
        margin = float(stdtrit(count - 1, (1 + LEVEL) / 2) * values.sem()) if count > 1 else math.nan
        return cls(mean, mean - margin, mean + margin, count, int((values > 0).sum()))

    def text(self, sign: str = "") -> str:
        """As `0.753 (0.701 to 0.805)`. With the sign "+", positive numbers have theirs."""
        mean, low, high = (f"{number:{sign}z.3f}" for number in (self.mean, self.low, self.high))
        return f"{mean} ({low} to {high})" if self.families > 1 else mean


def by_family(by_site: pd.DataFrame) -> pd.DataFrame:
    """Families x methods. A method that lacks a site which others were scored on has no mean there."""
    scored = by_site.dropna(how="all")
    complete = scored.notna().groupby("family", sort=False).all()
    return scored.groupby("family", sort=False).mean().where(complete)
