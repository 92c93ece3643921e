"""The labelled rows that a model keeps, and knowing them again."""

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.kernel import Kernel
from tabchameleon.transfer.fitted import Fitted

NEARLY_ALL = 0.9


def labelled_rows(fitted: Fitted) -> Array:
    """Encoded. A model keeps up to 600, and none if it has no kernel."""
    kept = [expert.anchors for expert in fitted.scorer.model.experts.values() if isinstance(expert, Kernel)]
    return kept[0] if kept else np.zeros((0, len(fitted.columns)))


def repeats(rows: Array) -> int:
    """How many rows equal an earlier one."""
    return len(rows) - len(set(_keys(rows)))


def occur_in(rows: Array, others: Array) -> Array:
    """bool [rows]."""
    known = set(_keys(others))
    return np.array([key in known for key in _keys(rows)], bool)


def are_labelled(fitted: Fitted, values: Array) -> bool:
    """Whether `values` hold nearly all of the labelled rows, in a table whose rows seldom repeat."""
    labelled = labelled_rows(fitted)
    if not len(labelled) or len(set(_keys(values))) < NEARLY_ALL * len(values):
        return False
    return bool(occur_in(labelled, values).mean() >= NEARLY_ALL)


def _keys(values: Array) -> list[bytes]:
    # Adding 0 turns -0.0 into 0.0, and NaN has many bit patterns.
    return [row.tobytes() for row in np.where(np.isnan(values), np.inf, values + 0.0)]
