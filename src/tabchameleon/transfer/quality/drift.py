"""Whether later rows still look like those that the model was adapted to."""

import math

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.names import quoted
from tabchameleon.transfer.summary import ColumnSummary

FAR = 0.35
"""The share of the rows that must have moved. Populations differ by less, and units and codes by more."""
FALSE_ALARMS = 0.001
"""The chance that sampling alone sets off any warning."""


class Drift:
    """Counts later rows into each column's bins, chunk after chunk."""

    def __init__(self, columns: list[ColumnSummary]) -> None:
        self._columns = columns
        self._counts = [np.zeros(len(column.values)) for column in columns]
        self._missing = np.zeros(len(columns))
        self._rows, self._sampled = 0.0, 0

    def add(self, values: Array, weight: float = 1.0) -> None:
        """Each of these encoded rows stands for `weight` rows."""
        self._rows += weight * len(values)
        self._sampled += len(values)
        self._missing += weight * np.isnan(values).sum(axis=0)
        for column, counts, vector in zip(self._columns, self._counts, values.T, strict=True):
            known = np.isin(vector, column.values) if column.column.levels else ~np.isnan(vector)
            bins = np.searchsorted((column.values[1:] + column.values[:-1]) / 2, vector[known])
            counts += weight * np.bincount(bins, minlength=len(counts))

    def warnings(self) -> list[str]:
        changes = [self._change(j) if self._sampled else "" for j in range(len(self._columns))]
        return [
            f"Column {quoted(column.column.name)} has drifted since adapt: {change}. "
            "Check its units and codes, or adapt again."
            for column, change in zip(self._columns, changes, strict=True)
            if change
        ]

    def _change(self, j: int) -> str:
        column, counts, missing = self._columns[j], self._counts[j], self._missing[j] / self._rows
        if not column.rows:
            return ""
        if missing - column.missing > self._limit(column.rows / (1 - column.missing), self._sampled):
            return f"{missing:.0%} of its values are missing or unknown, and {column.missing:.0%} were"
        if not counts.any():
            return ""
        gaps = counts / counts.sum() - column.shares
        limit = self._limit(column.rows, self._sampled * counts.sum() / self._rows)
        if column.column.levels:
            k = int(np.abs(gaps).argmax())
            what, now, then = quoted(column.words[k]), column.shares[k] + gaps[k], column.shares[k]
        else:  # Kolmogorov's distance, at the edges of the bins
            k = int(np.abs(gaps.cumsum()).argmax())
            what, then = f"above {column.values[k : k + 2].mean():.4g}", column.shares[k + 1 :].sum()
            now = counts[k + 1 :].sum() / counts.sum()
        return f"{now:.0%} of its values are {what}, and {then:.0%} were" if abs(now - then) > limit else ""

    def _limit(self, rows_then: float, rows_now: float) -> float:
        """By the bound of Dvoretzky, Kiefer and Wolfowitz, shared out among the columns."""
        chance = math.log(2 * len(self._columns) / FALSE_ALARMS) / 2 * (1 / rows_then + 1 / rows_now)
        return max(FAR, math.sqrt(chance))
