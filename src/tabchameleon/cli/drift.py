"""Watching a stream of rows for columns that have changed since `adapt`."""

import numpy as np
import pandas as pd

from tabchameleon.cli.common import tell
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.formats.v1 import FirstModel
from tabchameleon.transfer.quality.drift import Drift

ROWS_A_CHUNK = 500
"""A sample shows a large drift as well, and does not slow the predictions."""
MAX_WARNINGS = 10


class DriftWatch:
    def __init__(self, fitted: Fitted | FirstModel) -> None:
        self._findings, self._rng = fitted.findings, np.random.default_rng(0)
        self._drift = Drift(fitted.columns) if isinstance(fitted, Fitted) else None  # format 1 kept none

    def see(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """Returns the chunk, which begins with the model's columns."""
        if self._drift and len(chunk):
            rows = self._rng.choice(len(chunk), min(len(chunk), ROWS_A_CHUNK), replace=False)
            table = RawTable.of(chunk.iloc[rows, : len(self._findings.raw_schema.columns)])
            for values in self._findings.schema.encode_in_blocks(self._findings.mapped(table), warn=False):
                self._drift.add(values, len(chunk) / len(rows))
        return chunk

    def warn(self) -> None:
        found = self._drift.warnings() if self._drift else []
        for warning in found[:MAX_WARNINGS]:
            tell(f"Warning: {warning}")
        if len(found) > MAX_WARNINGS:
            tell(
                f"Warning: {len(found):,} columns have drifted in all. Check that these are the site's rows."
            )
