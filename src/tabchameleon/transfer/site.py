"""One real table as matrices of numbers, in an order that does not depend on the user's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import Column
from tabchameleon.tables.names import quoted
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer import targets
from tabchameleon.transfer.rows import content_order
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Target, Task, Transform

FEW_CLASSES = 5


@dataclass(frozen=True)
class Labels:
    """A site's target as the user gave it."""

    present: Array  # bool [rows]
    known: Array  # [labelled rows]: positions in `classes`, or numbers
    classes: Array | None  # sorted; None for a numeric target

    @classmethod
    def of(cls, y: Any, rows: int, task: Task) -> Self:
        known, present = (np.zeros(0), np.zeros(rows, bool)) if y is None else targets.as_vector(y)
        if len(present) != rows:
            raise InputError(
                f"X has {rows} rows and y has {len(present)} labels. Give one label for each row."
            )
        if task == "regression":
            return cls(present, targets.as_numbers(known), None)
        classes, positions = targets.as_classes(known)
        return cls(present, positions, classes)

    @property
    def varies(self) -> bool:
        return len(self.known) > 0 and self.known.min() < self.known.max()

    def require_variety(self) -> None:
        if self.varies:
            return
        if self.classes is None:
            found = f"one value, in {len(self.known)} sample(s)" if len(self.known) else "no labelled row"
            raise InputError(f"The target has {found}. Label rows whose values differ.")
        found = f"one class, {quoted(self.classes.tolist()[0])}" if len(self.known) else "no labelled row"
        raise InputError(f"The target has {found}. Label rows of at least two classes.")

    def doubts(self) -> list[str]:
        if self.classes is None or len(self.classes) <= FEW_CLASSES:
            return []
        if 2 * (np.bincount(self.known) == 1).sum() <= len(self.classes):
            return []
        return [
            f"Most of the target's {len(self.classes)} classes have one row. If it is a quantity, use "
            "--task regression (task='regression' and ChameleonRegressor in Python)."
        ]


@dataclass(frozen=True)
class Site:
    """Rows and columns are shuffled, the same way whatever their order in the user's table."""

    schema: Schema
    values: Array  # [labelled rows, columns]; NaN is missing
    target: Target
    unlabelled: Array  # [other rows, columns]
    classes: list[str]  # spelled; none for a numeric target
    transform: Transform
    positions: Array  # [labelled rows]: where each stands in the user's table

    @classmethod
    def of(cls, table: RawTable, schema: Schema, labels: Labels) -> Self:
        """The table may have more rows than `labels`: those are unlabelled."""
        values = np.vstack(list(schema.encode_in_blocks(table, warn=False)))
        outcome = np.full(table.rows, np.nan)
        outcome[np.flatnonzero(labels.present)] = labels.known
        rows, order = content_order(values, outcome, schema.features)
        values, outcome = values[np.ix_(rows, order)], outcome[rows]
        schema = Schema(schema.columns, tuple(schema.used[index] for index in order))
        labelled = ~np.isnan(outcome)
        known, transform, classes = outcome[labelled], Transform(), []
        target: Target
        if labels.classes is None:
            transform = Transform.learn(known) if len(known) else transform
            target = NumericTarget(transform.scores(known))
        else:
            classes = targets.spell_classes(labels.classes)
            target = ClassTarget(known.astype(np.int64), len(classes))
        return cls(schema, values[labelled], target, values[~labelled], classes, transform, rows[labelled])

    @property
    def columns(self) -> list[Column]:
        return self.schema.features

    @property
    def has_labelled_values(self) -> bool:
        return not np.isnan(self.values).all()

    @cached_property
    def pool(self) -> Array:
        """All rows, the labelled ones first."""
        return np.vstack([self.values, self.unlabelled])

    @cached_property
    def latent(self) -> Array:
        """[labelled rows, outputs]: the target on a scale that all sites share."""
        return self.target.latent() if len(self.target) else np.zeros((0, self.target.outputs))

    @cached_property
    def latent_variance(self) -> Array:
        return np.asarray(self.latent.var(axis=0).clip(1e-9))
