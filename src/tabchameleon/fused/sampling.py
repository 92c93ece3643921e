"""Drawing episodes, with the same distribution as `episodes.sampling`."""

import numpy as np

from tabchameleon.fused.jit import entry, kernel
from tabchameleon.records import Array


@kernel
def _draw(pool: Array, count: int, state: np.uint64) -> np.uint64:
    """Moves `count` random members of `pool` to its front, in random order. The generator is SplitMix64."""
    for i in range(count):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        j = np.uint64(i) + (((bits >> np.uint64(32)) * np.uint64(len(pool) - i)) >> np.uint64(32))
        pool[i], pool[j] = pool[j], pool[i]
    return state


@entry
def shuffle(pool: Array, state: np.uint64) -> None:
    _draw(pool, len(pool), state)


@entry
def draw_episodes(
    rows: Array, columns: Array, by_class: Array, starts: Array, features: Array, state: np.uint64
) -> None:
    """Fills rows [episodes, N] and columns [episodes, widest]. Class c begins at `by_class[starts[c]]`."""
    classes = len(starts) - 1
    shots = rows.shape[1] // classes
    for episode in range(len(rows)):
        for label in range(classes):
            pool = by_class[starts[label] : starts[label + 1]]
            state = _draw(pool, shots, state)
            for shot in range(shots):
                rows[episode, label * shots + shot] = pool[shot]
        state = _draw(rows[episode], rows.shape[1], state)
        state = _draw(features, columns.shape[1], state)
        for f in range(columns.shape[1]):
            columns[episode, f] = features[f]
