"""Meta-training and testing a regressor on sinusoids."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from tabchameleon.learners.determinism import repeatable
from tabchameleon.learners.maml import Weights
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.target_models.episodes.hardness import hardest_first
from tabchameleon.target_models.episodes.sinusoids import REACH, Sinusoids
from tabchameleon.target_models.learners.descent import Descent
from tabchameleon.target_models.learners.regression import Lesson, Regressor
from tabchameleon.target_models.training.loop import descent, meta_train, stored
from tabchameleon.target_models.training.settings import Budget, Points, Schedule, Supervision

BOUND = 10.0
"""Predictions are cut at twice the largest amplitude, or one overflowing inner loop would decide the mean."""
SHOWN = 4
GRID = np.linspace(-REACH, REACH, 201, dtype=np.float32)


@repeatable()
def train_and_test(
    learner: Regressor,
    points: Points,
    supervision: Supervision,
    settings: Schedule,
    seed: int,
    advance: Advance,
) -> Record:
    optimiser = descent(learner.initial(stream(seed, "sinusoid", "weights")), settings)
    train = points.draw(seed, "train", settings.episodes)
    order = hardest_first(supervision.hardness, train.hardness, settings.episodes, seed)
    with_target = set(order[: supervision.targets].tolist())
    inputs, values, targets = train.inputs[..., None], train.values, train.targets
    support, query = slice(points.support), slice(points.support, None)

    def lesson(step: int) -> Lesson:
        x, y, target = inputs[step], values[step], targets[step]
        if step not in with_target:
            return Lesson(x[support], y[support], x[query], y[query])
        rows = support if supervision.match_on == "support" else query
        return Lesson(x[support], y[support], x[rows], y[rows], target[rows], supervision.weight)

    return fit_and_test(learner, optimiser, lesson, points, settings, seed, advance)


def fit_and_test(
    learner: Regressor,
    optimiser: Descent,
    lesson: Callable[[int], Lesson],
    points: Points,
    settings: Budget,
    seed: int,
    advance: Advance,
) -> Record:
    """Takes a step on each `lesson`, and tests the best checkpoint."""
    validation = points.draw(seed, "val", settings.validation_episodes)
    support, query = slice(points.support), slice(points.support, None)

    def episode_gradient(step: int) -> Tensor:
        return learner.gradient(optimiser, lesson(step))

    def predict(weights: Weights, episodes: Sinusoids, at: Array) -> Array:
        known = episodes.inputs[:, support, None], episodes.values[:, support]
        return np.nan_to_num(learner.predict(weights, *known, at[..., None]), nan=BOUND).clip(-BOUND, BOUND)

    def errors(weights: Weights, episodes: Sinusoids) -> dict[str, float]:
        return points.errors(predict(weights, episodes, episodes.inputs[:, query]), episodes)

    def validate(weights: Weights) -> float:
        return errors(weights, validation)["mse"]

    best = meta_train(optimiser, episode_gradient, validate, settings, advance, lower_is_better=True)
    metrics = errors(best.weights, points.draw(seed, "test", settings.test_episodes))
    shown = points.draw(seed, "test", SHOWN)
    picture = {
        "grid": GRID,
        "fitted": predict(best.weights, shown, np.tile(GRID, (SHOWN, 1))),
        "truth": shown.at(GRID),
        "support": np.stack([shown.inputs[:, support], shown.values[:, support]], axis=-1),
    }
    metrics |= {"validation_mse": best.score, "skipped_updates": optimiser.skipped}
    meta = {"metrics": metrics, "curves": {"validation_mse": best.curve}}
    return Record(meta, stored(best.weights) | picture)
