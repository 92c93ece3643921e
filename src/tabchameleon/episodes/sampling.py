"""Drawing the rows and columns of episodes."""

import numpy as np

from tabchameleon.records import Array


def width_range(features: int) -> tuple[int, int]:
    """The widths F of episodes over K training features: from 40% of K up to but excluding 60%."""
    low = max(1, 2 * features // 5)
    return low, max(low + 1, 3 * features // 5)


def rows_by_class(rows: Array, labels: Array) -> list[Array]:
    return [rows[labels[rows] == label] for label in range(int(labels.max()) + 1)]


def draw_subsets(pool: Array, size: int, episodes: int, rng: np.random.Generator) -> Array:
    """[episodes, size]: for each episode, distinct members of `pool` in random order."""
    if len(pool) < size * size:
        return rng.permuted(np.tile(pool, (episodes, 1)), axis=1)[:, :size]
    # In a large pool repeats are rare, so drawing those episodes again is cheaper than shuffling it.
    picks = np.empty((episodes, size), np.int64)
    again = np.arange(episodes)
    while len(again):
        picks[again] = rng.integers(len(pool), size=(len(again), size))
        again = again[(np.diff(np.sort(picks[again], axis=1), axis=1) == 0).any(axis=1)]
    subsets: Array = pool[picks]
    return subsets


def draw_rows(pools: list[Array], shots: int, parts: int, episodes: int, rng: np.random.Generator) -> Array:
    """[parts, episodes, shots * classes]: disjoint sets of rows, such as support and query.

    Each set is shuffled, because the aligner reads rows by position and could learn labels from their order.
    """
    drawn = [
        draw_subsets(pool, parts * shots, episodes, rng).reshape(episodes, parts, shots) for pool in pools
    ]
    return rng.permuted(np.concatenate(drawn, axis=2), axis=2).swapaxes(0, 1)
