"""Test episodes as another site might have recorded them."""

from dataclasses import replace

import numpy as np

from tabchameleon.episodes.bank import Episodes


def distort(episodes: Episodes, rng: np.random.Generator) -> Episodes:
    """Puts half of each episode's numeric columns into other units, and recodes all its categories.

    A unit is a factor between 1/50 and 50, and every other one has an offset too, as degrees Fahrenheit do.
    """
    both = np.concatenate([episodes.support, episodes.query], axis=1)
    for values, categorical in zip(both, episodes.categorical, strict=True):
        numeric = rng.permutation(np.flatnonzero(~categorical))
        for column in numeric[: (len(numeric) + 1) // 2]:
            factor = np.exp(rng.choice([-1, 1]) * rng.uniform(np.log(1.5), np.log(50)))
            values[:, column] = values[:, column] * factor + rng.integers(2) * rng.uniform(-50, 50)
        for column in np.flatnonzero(categorical):
            known = ~np.isnan(values[:, column])
            levels, codes = np.unique(values[known, column], return_inverse=True)
            values[known, column] = rng.permutation(len(levels))[codes]
    support, query = np.split(both, 2, axis=1)
    return replace(episodes, support=support, query=query)
