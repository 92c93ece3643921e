"""The order in which training episodes are given a target model."""

from collections.abc import Callable

import numpy as np

from tabchameleon.records import Array
from tabchameleon.streams import stream


def hardest_first(metric: str, hardness: Callable[[str], Array], episodes: int, seed: int) -> Array:
    """The episodes' positions by falling `hardness(metric)`. The metric `random` is the control."""
    if metric == "random":
        return stream(seed, "random hardness").permutation(episodes)
    return np.argsort(-hardness(metric), kind="stable")


def class_similarity(means: Array, classes: Array) -> Array:
    """[E]: the cosine between `means`, summed over the pairs of each episode's `classes` [E, ways]."""
    first, second = np.triu_indices(classes.shape[1], 1)
    return np.asarray(_cosines(means)[classes[:, first], classes[:, second]].sum(axis=1))


def least_similar(means: Array, count: int) -> Array:
    """[count], ascending: the classes whose `means` have the least sum of cosines with all others."""
    return np.sort(np.argsort(_cosines(means).sum(axis=1), kind="stable")[:count])


def _cosines(means: Array) -> Array:
    directions = means / np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-12)
    return np.asarray(directions @ directions.T)
