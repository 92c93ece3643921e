"""The rows that a model has labels for, and knowing them again."""

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.rows import row_keys

SELDOM_REPEATED, NOTICEABLE, NEARLY_ALL = 0.9, 0.1, 0.9


def labelled_rows(fitted: Fitted) -> Array:
    """Encoded: those that the model's kernel keeps. Of many rows that is a sample."""
    kept = [expert.anchors for expert in fitted.scorer.model.experts.values() if hasattr(expert, "anchors")]
    return kept[0] if kept and fitted.format > 1 else np.zeros((0, len(fitted.scorer.encoder.used)))


def keys_of(values: Array) -> Array:
    """A fingerprint of each encoded row."""
    return row_keys(values).view(np.int64)


def repeats(rows: Array) -> int:
    """How many rows equal an earlier one."""
    return len(rows) - len(np.unique(keys_of(rows)))


def are_labelled(fitted: Fitted, values: Array) -> Array:
    """bool [rows]: whether each encoded row equals one that the model has a label for."""
    return np.isin(keys_of(values), _known(fitted))


def reused_rows(fitted: Fitted, values: Array) -> int:
    """How many of these rows the model was adapted on. 0 if they are few, or could be equal by chance."""
    known, keys = _known(fitted), np.unique(keys_of(values))
    if not len(known) or len(keys) < SELDOM_REPEATED * len(values):
        return 0
    reused, distinct = int(np.isin(keys, known).sum()), len(np.unique(known))
    # New rows hit the labelled ones about twice as often as those repeat each other.
    by_chance = 2 * (len(known) - distinct + 1) / len(known) * len(keys)
    return reused if reused >= NEARLY_ALL * distinct or reused > NOTICEABLE * len(keys) + by_chance else 0


def _known(fitted: Fitted) -> Array:
    return keys_of(labelled_rows(fitted)) if fitted.checks.labelled is None else fitted.checks.labelled
