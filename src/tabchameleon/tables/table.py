"""One typed table, wherever it came from."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Table:
    """Predictors and labels, row for row.

    A column with a numeric dtype (not bool) is numeric; any other holds categories or text. Missing values
    are whatever `pandas.isna` finds.
    """

    features: pd.DataFrame
    target: pd.Series
