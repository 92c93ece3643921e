"""Scoring a predictor on episodes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tabchameleon.episodes.bank import Episodes
from tabchameleon.errors import InputError
from tabchameleon.methods.method import Predictor
from tabchameleon.progress import Advance, silent
from tabchameleon.records import Array

SMALLEST_PROBABILITY = 1e-7
SUM_TOLERANCE = 1e-2  # half precision passes; logits and scores do not


@dataclass(frozen=True)
class Scores:
    """Accuracy and cross-entropy on the query rows."""

    means: dict[str, float]
    episodes: dict[str, Array]  # float32 [episodes]


def score(predict: Predictor, batches: Iterable[tuple[Episodes, Array]], advance: Advance = silent) -> Scores:
    """`advance` is told the episodes done."""
    correct, of_truth = [], []
    for episodes, labels in batches:
        probabilities = checked(predict(episodes), episodes)
        correct.append(probabilities.argmax(axis=2) == labels)
        of_truth.append(np.take_along_axis(probabilities, labels[..., None], axis=2)[..., 0])
        advance(len(labels))
    losses = -np.log(np.concatenate(of_truth, dtype=np.float64).clip(SMALLEST_PROBABILITY))
    by_row = {"accuracy": np.concatenate(correct), "loss": losses}
    return Scores(
        {name: float(values.mean()) for name, values in by_row.items()},
        {name: values.mean(axis=1).astype(np.float32) for name, values in by_row.items()},
    )


def checked(predicted: Array, episodes: Episodes) -> Array:
    """What a predictor returned, if it is a probability for each episode, query row and class."""
    probabilities = np.asarray(predicted)
    shape = (*episodes.query.shape[:2], int(episodes.labels.max()) + 1)
    if probabilities.shape != shape:
        raise InputError(
            f"A predictor must return [episodes, query rows, classes], here {list(shape)}, "
            f"but returned {list(probabilities.shape)}."
        )
    if not np.isfinite(probabilities).all():
        raise FloatingPointError("The predictions diverged. Lower the rates, or rescale huge values.")
    if probabilities.min() < 0 or np.abs(probabilities.sum(axis=2) - 1).max() > SUM_TOLERANCE:
        raise InputError(
            "A predictor must return probabilities that add up to 1 for each row. If these are logits, "
            "apply a softmax."
        )
    return probabilities
