"""Testing any classifier, trained or not, on the same episodes."""

from collections.abc import Callable, Sequence

import numpy as np

from tabchameleon.records import Array, Record
from tabchameleon.target_models.episodes.classes import ClassEpisodes, Classes, EpisodeShape

SHOWN = 4
"""Test episodes whose decision regions are kept, if the inputs are points in the plane."""
PIXELS = 120
MARGIN = 2.0

Predict = Callable[[ClassEpisodes, Array, Array, float], Array]
"""Labels [E, Q], from the episodes, some inputs, the rows [E, Q] of those, and the likelihood threshold."""


def accuracies(predicted: Array, shape: EpisodeShape) -> Array:
    """[E], from labels [E, ways * queries]."""
    return np.asarray((predicted == np.repeat(np.arange(shape.ways), shape.queries)).mean(axis=1))


def score(predict: Predict, tests: Sequence[Record], seed: int, count: int, shape: EpisodeShape) -> Record:
    """The mean accuracy on each test set, and half the width of its 95% interval over episodes."""
    metrics: dict[str, float] = {}
    picture: dict[str, Array] = {}
    for record in tests:
        classes, threshold = Classes.from_record(record), record.meta.get("threshold", 1)
        episodes = classes.draw(seed, "test", count, shape)
        scores = accuracies(predict(episodes, classes.inputs, episodes.rows["query"], threshold), shape)
        suffix = "" if threshold == 1 else f"_below_{threshold}"
        metrics[f"accuracy{suffix}"] = float(scores.mean())
        metrics[f"ci95{suffix}"] = float(1.96 * scores.std(ddof=1) / count**0.5)
        if threshold == 1 and classes.inputs.ndim == 2:
            picture = _regions(predict, episodes)
    return Record({"metrics": metrics}, picture)


def _regions(predict: Predict, episodes: ClassEpisodes) -> dict[str, Array]:
    source = episodes.source
    shown = ClassEpisodes(source, episodes.shape, episodes.classes[:SHOWN], episodes.members[:SHOWN])
    reach = np.ceil(np.abs(source.inputs[shown.rows["support"]]).max() + MARGIN)
    axis = np.linspace(-reach, reach, PIXELS)
    inputs = np.vstack([source.inputs, np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)])
    rows = np.tile(np.arange(len(source.inputs), len(inputs)), (len(shown.classes), 1))
    return {
        "axis": axis,
        "regions": predict(shown, inputs, rows, 1).reshape(-1, PIXELS, PIXELS).astype(np.int16),
        "support": source.inputs[shown.rows["support"]].reshape(*shown.classes.shape, -1, 2),
    }
