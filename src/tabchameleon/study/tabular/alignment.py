"""How often an aligner puts a test episode's column in its true position."""

from collections.abc import Callable, Iterable

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array


def alignment_accuracy(
    scores_of: Callable[[Array], Array], batches: Iterable[tuple[Array, Array]], features: int
) -> float:
    """`batches` are support rows [E, N, F] with their columns' true positions [E, F].

    Columns that were held back have no position among the K `features`, and are not counted. Positions that
    tie for the best score share the credit, so an aligner that says nothing scores 1 / K.
    """
    credits = []
    for rows, positions in batches:
        scores, known = np.asarray(scores_of(rows)), positions < features
        if scores.shape != (expected := (*positions.shape, features)):
            raise InputError(
                f"The function from `position_scorer` must return [episodes, columns, features], here "
                f"{list(expected)}, but returned {list(scores.shape)}."
            )
        best = scores[known] == scores[known].max(axis=1, keepdims=True)
        credits.append(best[np.arange(len(best)), positions[known]] / np.maximum(best.sum(axis=1), 1))
    return float(np.concatenate(credits).mean())
