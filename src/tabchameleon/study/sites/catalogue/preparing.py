"""From a site's public files to its table, and the checksum that says that it is the right table."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabchameleon.study.sites.catalogue.steps import OtherSite, Sample, Step


def prepare(
    frames: Sequence[pd.DataFrame], steps: Sequence[Step], target: str, other: OtherSite
) -> pd.DataFrame:
    """The rows that have a target, with the target last."""
    rows = pd.concat(frames, ignore_index=True)
    for step in steps:
        if isinstance(step, Sample):
            rows = rows.dropna(subset=target)
        rows = step.apply(rows, other)
    rows = rows.dropna(subset=target).reset_index(drop=True)
    return pd.DataFrame({name: typed(rows[name]) for name in [*rows.columns.drop(target), target]})


def typed(column: pd.Series) -> pd.Series:
    """Whole numbers with no gap are integers, as a reader of CSV would give them."""
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) and (column % 1 == 0).all():
        return column.astype(np.int64)
    return column


def checksum(table: pd.DataFrame) -> str:
    """SHA-256 of the names and the values. A Parquet file's bytes change with the library that wrote it."""
    columns = [
        [name, [None if pd.isna(value) else value for value in typed(column).tolist()]]
        for name, column in table.items()
    ]
    return hashlib.sha256(json.dumps(columns).encode()).hexdigest()
