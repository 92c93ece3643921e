"""A site's sources as the Chameleon paper's networks take them: tables of numbers, and a shared schema."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabchameleon.episodes.stack import Stack
from tabchameleon.records import Array
from tabchameleon.validation.family import Site, TrueMap
from tabchameleon.validation.methods.encoding import typed
from tabchameleon.validation.scoring import CannotError

SourceColumn = tuple[str, str]
"""A source's name, and its column's."""
SharedColumns = tuple[tuple[SourceColumn, ...], ...]
"""Groups of the sources' columns that hold one quantity."""


def shared_columns(true_map: TrueMap, sources: Sequence[str]) -> SharedColumns:
    """All that may be known of a true map while a site is left out.

    Dropping that site's entries is not enough. A true map tends to list a column only if it has a
    counterpart, so a concept that just one source has betrays that the left-out site has it too. Such
    concepts are dropped, and so are the names and the order of the others.
    """
    groups: dict[str, list[SourceColumn]] = defaultdict(list)
    for source in sources:
        for column, concept in true_map.get(source, {}).items():
            groups[concept].append((source, column))
    return tuple(sorted(tuple(sorted(group)) for group in groups.values() if len(dict(group)) > 1))


def as_numbers(rows: pd.DataFrame, min_max: bool) -> tuple[list[str], Array]:
    """The usable columns' names, and their values [rows, names], with the median for a missing one.

    A category is a code, as in the paper's heart tables: a true map pairs columns, and not their levels.
    """
    columns, values = typed(rows)
    if not columns:
        raise CannotError("the site or a source has no column that can be learned from")
    values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    if min_max:
        span = np.ptp(values, axis=0)
        values = (values - values.min(axis=0)) / np.where(span > 0, span, 1)
    return [str(column.name) for column in columns], values.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Sources:
    stack: Stack
    columns: list[list[SourceColumn]]  # of each table of the stack
    classes: list[str]

    @classmethod
    def of(cls, sites: Sequence[Site], rows: int, min_max: bool) -> Self:
        """Those of the sites that can fill an episode of `rows`, with equally many of each class."""
        classes = sites[0].classes
        if any(site.classes != classes for site in sites):
            raise CannotError("the sources' labels differ from each other")
        if rows % len(classes):
            raise CannotError(f"an episode of {rows} rows cannot have equally many of {len(classes)} classes")
        values, labels, columns = [], [], []
        for site in sites:
            positions = np.searchsorted(classes, site.target)
            if np.bincount(positions).min() >= rows // len(classes):
                names, numbers = as_numbers(site.features, min_max)
                values.append(numbers)
                labels.append(positions)
                columns.append([(site.name, name) for name in names])
        if not values:
            raise CannotError(f"no source has {rows // len(classes)} rows of each class")
        return cls(Stack.of(values, labels), columns, classes)

    def schema(self, shared: SharedColumns) -> tuple[list[SourceColumn], Array]:
        """The K features, each named by its first column, and each column's position [tables, widest].

        As in the paper's example, the schema is the union: a column that is in no group has its own position.
        """
        if len(self.columns) > 1 and not shared:
            raise CannotError("reordering training needs a true map that pairs columns of the sources")
        group_of = {column: group for group in shared for column in group}
        features: list[SourceColumn] = []
        places: dict[tuple[SourceColumn, ...], int] = {}
        positions = np.zeros((len(self.columns), self.stack.widths.max()), np.int32)
        for table, columns in enumerate(self.columns):
            for number, column in enumerate(columns):
                group = group_of.get(column, (column,))
                if group not in places:
                    places[group] = len(features)
                    features.append(column)
                positions[table, number] = places[group]
        return features, positions
