"""A site's rows as the matrix that a practitioner would give to scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.tables.columns import Column
from tabchameleon.tables.names import folded
from tabchameleon.validation.scoring import CannotError, Question

MOST_LEVELS = 50
"""Of one column. The rarer ones get no indicator, which bounds the matrix."""
FARTHEST = 3.0
"""In standard deviations. With 20 rows, one outlier would otherwise set a coefficient."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """Numbers standardised, with the median for a missing one, and a centred indicator for each category.

    It needs no labels, so it is done on all the rows at hand.
    """

    names: list[str]  # `column` or `column=category`, ignoring case and spacing
    values: Array  # [rows, names]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        features: dict[str, Array] = {}
        columns, values = typed(rows)
        for column, vector in zip(columns, values.T, strict=True):
            known = vector[~np.isnan(vector)]
            if column.levels:
                codes, counts = np.unique(known, return_counts=True)
                for code in codes[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]:
                    word = column.levels[column.codes.index(code)]
                    is_level = vector == code
                    features[f"{folded(column.name)}={folded(word)}"] = is_level - is_level.mean()
            else:
                filled = np.where(np.isnan(vector), np.median(known), vector)
                features[folded(column.name)] = ((filled - filled.mean()) / filled.std()).clip(
                    -FARTHEST, FARTHEST
                )
        return cls(list(features), np.array(list(features.values())).reshape(-1, len(rows)).T)

    @classmethod
    def of_question(cls, question: Question) -> Self:
        """The labelled rows first."""
        encoded = cls.of(pd.concat([question.rows, question.unlabelled], ignore_index=True))
        if not encoded.names:
            raise CannotError("no column of the site can be learned from")
        return encoded


def typed(rows: pd.DataFrame) -> tuple[list[Column], Array]:
    """The columns' types, as every part of the library decides them, and their values."""
    from tabchameleon.tables.schema import RawTable, Schema

    table = RawTable.of(rows)
    schema = Schema.infer(table)
    return schema.features, np.vstack(list(schema.encode_in_blocks(table, warn=False)))
