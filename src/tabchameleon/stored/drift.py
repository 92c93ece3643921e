"""Whether later rows still look like those that the model was adapted to."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabchameleon.errors import quoted
from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import Column

FAR = 0.35
"""The share of the rows that must have moved. Populations differ by less, and units and codes by more."""
FALSE_ALARMS = 0.001
"""The chance that sampling alone sets off any warning."""
SAMPLED_ROWS = 500
"""Of each block of rows. A sample shows a large drift as well, and does not slow the predictions."""
MAX_WARNINGS = 10


@dataclass(frozen=True)
class Bins:
    """How a column was distributed when the model was adapted."""

    values: Array  # [bins], increasing: a category's code, or the mean of a bin's numbers
    shares: Array  # [bins], of the rows that had a value
    rows: int  # that had a value
    missing: float  # share of all rows


class Drift:
    """Counts later rows into each column's bins, block after block, from any thread."""

    def __init__(self, columns: Sequence[Column], bins: Sequence[Bins]) -> None:
        """Without `bins` it finds nothing."""
        self._columns, self.bins, self._lock = columns, bins, threading.Lock()
        self._counts = [np.zeros(len(own.values)) for own in bins]
        self._missing = np.zeros(len(bins))
        self._rows, self._sampled = 0, 0

    def add(self, values: Array) -> None:
        """Encoded rows."""
        if not (self.bins and len(values)):
            return
        sample = values
        if len(values) > SAMPLED_ROWS:
            sample = values[np.random.default_rng(0).choice(len(values), SAMPLED_ROWS, replace=False)]
        weight = len(values) / len(sample)
        with self._lock:
            self._rows += len(values)
            self._sampled += len(sample)
            self._missing += weight * np.isnan(sample).sum(axis=0)
            for column, own, counts, vector in zip(
                self._columns, self.bins, self._counts, sample.T, strict=True
            ):
                known = np.isin(vector, own.values) if column.levels else ~np.isnan(vector)
                places = np.searchsorted((own.values[1:] + own.values[:-1]) / 2, vector[known])
                counts += weight * np.bincount(places, minlength=len(counts))

    def warnings(self) -> list[str]:
        found = [
            f"Column {quoted(self._columns[j].name)} has drifted since adapt: {change}. "
            "Check its units and codes, or adapt again."
            for j in range(len(self.bins))
            if self._sampled and (change := self._change(j))
        ]
        in_all = f"{len(found):,} columns have drifted in all. Check that these are the site's rows."
        return [*found[:MAX_WARNINGS], in_all] if len(found) > MAX_WARNINGS else found

    def _change(self, j: int) -> str:
        bins, counts, missing = self.bins[j], self._counts[j], self._missing[j] / self._rows
        if not bins.rows:
            return ""
        if missing - bins.missing > self._limit(bins.rows / (1 - bins.missing), self._sampled):
            return f"{missing:.0%} of its values are missing or unknown, and {bins.missing:.0%} were"
        if not counts.any():
            return ""
        gaps = counts / counts.sum() - bins.shares
        limit = self._limit(bins.rows, self._sampled * counts.sum() / self._rows)
        if (column := self._columns[j]).levels:
            k = int(np.abs(gaps).argmax())
            word = column.levels[column.codes.index(bins.values[k])]
            what, now, then = quoted(word), bins.shares[k] + gaps[k], bins.shares[k]
        else:  # Kolmogorov's distance, at the edges of the bins
            k = int(np.abs(gaps.cumsum()).argmax())
            what, then = f"above {bins.values[k : k + 2].mean():.4g}", bins.shares[k + 1 :].sum()
            now = counts[k + 1 :].sum() / counts.sum()
        return f"{now:.0%} of its values are {what}, and {then:.0%} were" if abs(now - then) > limit else ""

    def _limit(self, rows_then: float, rows_now: float) -> float:
        """By the bound of Dvoretzky, Kiefer and Wolfowitz, shared out among the columns."""
        chance = math.log(2 * len(self._columns) / FALSE_ALARMS) / 2 * (1 / rows_then + 1 / rows_now)
        return max(FAR, math.sqrt(chance))
