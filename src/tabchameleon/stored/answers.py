"""The columns that `chameleon predict` writes, and that a served model returns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tabchameleon.records import Array
from tabchameleon.stored.operators.output import Classes, Numbers

LEVEL = 0.9
"""Of their intervals."""


@dataclass(frozen=True)
class Threshold:
    """Of two classes, `positive` is predicted from this probability on."""

    positive: int
    probability: float


def decide(probabilities: Array, threshold: Threshold | None) -> Array:
    """Each row's class, by position."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    reached = probabilities[:, threshold.positive] >= threshold.probability
    return np.where(reached, threshold.positive, 1 - threshold.positive)


def in_target_units(output: Numbers) -> bool:
    """Without labels a number is only a score, unless `same_target` has given it the sources' unit."""
    return output.has_units or (output.transform.centre, output.transform.spread) != (0, 1)


def headings(output: Classes | Numbers) -> list[str]:
    if isinstance(output, Classes):
        return ["prediction", *(f"p_{label}" for label in output.values)]
    return ["prediction", "low_90", "high_90"] if output.has_units else ["prediction"]


def answers(output: Classes | Numbers, scores: Array, threshold: Threshold | None = None) -> list[pa.Array]:
    """One for each of the `headings`. A predicted class is a position in a dictionary of the labels."""
    if isinstance(output, Classes):
        probabilities, labels = output.probabilities(scores), pa.array(output.values)
        predicted = pa.DictionaryArray.from_arrays(decide(probabilities, threshold), labels)
        return [predicted, *map(pa.array, probabilities.T)]
    limits = list(output.interval(scores, LEVEL).T) if output.has_units else []
    return [pa.array(numbers) for numbers in (output.expected(scores), *limits)]
