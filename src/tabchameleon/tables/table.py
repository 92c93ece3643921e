"""One typed table, wherever it came from."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Table:
    """Predictors and labels, row for row.

    A column with a numeric dtype (not bool) is numeric; any other holds categories or text. Missing values
    are whatever `pandas.isna` finds.
    """

    features: pd.DataFrame
    target: pd.Series
    descriptions: dict[str, str] = field(default_factory=dict)
    """What the file says that its columns mean: the variable labels of SPSS, Stata and SAS."""
