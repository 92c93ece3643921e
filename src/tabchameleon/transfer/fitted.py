"""All that `fit` finds, which is also the content of a model file."""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.model import Model, Validation
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.targets import Task, Transform
from tabchameleon.transfer.user_map.recipe import Recipe


@dataclass(frozen=True)
class Findings:
    """What a model tells its user, whichever release wrote it."""

    task: Task
    sources: Sources | None
    random_state: int | None
    schema: Schema
    classes: Array  # the user's own labels, sorted; none for a numeric target
    source_classes: list[str | None]
    pairings: list[Pairing]
    gain: TransferGain
    notes: list[str]
    recipe: Recipe | None = None  # what the user's map does to raw rows; `schema` is of the result

    @property
    def raw_schema(self) -> Schema:
        """Of the user's own columns."""
        return self.recipe.schema if self.recipe else self.schema

    def mapped(self, table: RawTable, estimator: str = "ChameleonClassifier") -> RawTable:
        """Raw rows as `schema` expects them."""
        return self.recipe.apply(table, estimator) if self.recipe else table


@dataclass(frozen=True)
class Fitted:
    findings: Findings
    model: Model
    transform: Transform
    validation: Validation | None  # None without labels
    columns: list[ColumnSummary]  # of the rows that were seen, in the order of `schema.used`

    def scores(self, table: RawTable, estimator: str) -> Array:
        """[rows, outputs]: logits, or the transformed number."""
        blocks = self.findings.schema.encode_in_blocks(
            self.findings.mapped(table, estimator), estimator=estimator
        )
        return np.vstack([self.model.scores(values) for values in blocks])
