"""The one place that decides the folds of cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.copies import with_copies
from tabchameleon.transfer.rows import rank_in_class
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.targets import Target, Transform

FEW_GROUPS = 50
"""Up to this many rows or groups are cross-validated in ten folds, and more in five."""
SCORED_ROWS, SCORED_CELLS = 20_000, 400_000
"""Of more rows, or more rows x classes, only some folds are scored. Each still trains on all other rows."""
ADVICE = (
    "Cross-validation keeps each set of copies in one fold. If a column says which rows belong together, "
    "name it with --group (groups= in Python). If you oversampled, give each row once: copies distort the "
    "probabilities."
)


@dataclass(frozen=True)
class Folds:
    """All positions are among the site's labelled rows."""

    splits: list[tuple[Array, Array]]  # each fold's training rows and test rows
    rows: Array  # the test rows of all folds, sorted: a sample with the site's own class shares
    target: Target  # of `rows`
    groups: Array  # of `rows`. Rows with one number are not independent, and are in one fold
    warnings: list[str]
    transform: Transform  # of a numeric target

    @classmethod
    def of(cls, site: Site, groups: Array | None = None) -> Self:
        """`groups` come from `group_numbers`. Copies that are found join them."""
        target = site.target
        given = np.arange(len(target)) if groups is None else groups[site.positions]
        categorical = np.array([bool(column.levels) for column in site.columns], bool)
        numbers, copies = with_copies(site.values, categorical, target, given)
        warnings = [f"{copies} {ADVICE}"] if copies else []
        if groups is not None and not numbers.any():
            raise InputError(
                "All labelled rows are in one group, so none can be held out. Label rows of more groups."
            )
        most = min(SCORED_ROWS, SCORED_CELLS // target.outputs)
        count = 10 if numbers.max() < FEW_GROUPS else max(5, len(target) // most)
        fold = _deal(numbers, target.strata, count)
        sizes = np.bincount(fold)
        tests = [fold == number for number in np.flatnonzero(sizes.cumsum() - sizes < most)]
        rows = np.flatnonzero(np.any(tests, axis=0))
        splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests if not test.all()]
        return cls(splits, rows, target.take(rows), numbers[rows], warnings, site.transform)

    def held_out(self, predict: Callable[[Array, Array], Array]) -> Array:
        """[rows, outputs]. `predict(train, test)` scores the rows `test` from the labels of `train` alone."""
        scores = np.zeros((len(self.rows), self.target.outputs))
        for train, test in self.splits:
            scores[np.searchsorted(self.rows, test)] = predict(train, test)
        return scores


def group_numbers(groups: Any, rows: int) -> Array | None:
    """The user's `groups` as a number for each row. A row without a group is a group of its own."""
    if groups is None:
        return None
    cells = np.asarray(groups, dtype=object)
    if cells.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"groups needs one value for each of the {rows:,} rows of X, such as X['patient'], "
            f"but its shape is {cells.shape}."
        )
    numbers = pd.factorize(pd.Series(cells.ravel()).replace("", None))[0]
    return np.where(numbers < 0, rows + np.arange(rows), numbers)


def _deal(groups: Array, strata: Array, count: int) -> Array:
    """Each row's fold. Within each class the groups are dealt out in turn, the largest first.

    So a fold takes rows of every class: leaving out one row alone would tilt the rest against its class.
    """
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    stratum = strata[rarest_first[np.unique(groups[rarest_first], return_index=True)[1]]]
    order, fold = np.argsort(-np.bincount(groups), kind="stable"), np.empty(len(stratum), np.int64)
    fold[order] = rank_in_class(stratum[order]) % count
    return np.asarray(fold[groups])
