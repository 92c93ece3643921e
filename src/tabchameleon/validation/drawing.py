"""Which of a site's rows are labelled, and which are given unlabelled and then scored."""

from dataclasses import dataclass

import numpy as np

from tabchameleon.records import Array
from tabchameleon.streams import stream
from tabchameleon.validation.family import Site

FEWEST_OF_A_CLASS = 3
MOST_SCORED = 1000


@dataclass(frozen=True, eq=False)
class Draw:
    """Positions of rows. None is in both, and their order says nothing of their targets."""

    labelled: Array
    scored: Array


def draw(site: Site, labels: int, seed: int, number: int = 0, development: bool = False) -> Draw:
    """`labels` rows at the site's own prevalence, and up to 1,000 others.

    Each class has at least three labelled rows if `labels` allows it, and never more than half of its rows,
    so a small site gives fewer than `labels`. One seed and number shuffle the rows alike for every `labels`,
    which keeps luck out of the difference between two counts. `development` takes another random stream.
    """
    rng = stream(seed, "development" if development else "test", site.name, number)
    order = rng.permutation(len(site.target))
    strata = [order[site.target[order] == label] for label in site.classes] or [order]
    sizes = np.array([len(rows) for rows in strata])
    taught = _shares(labels, sizes, min(FEWEST_OF_A_CLASS, labels // len(sizes)), sizes // 2)
    scored = _shares(MOST_SCORED, sizes, 1, sizes - taught)
    return Draw(
        rng.permutation(np.concatenate([rows[:n] for rows, n in zip(strata, taught, strict=True)])),
        rng.permutation(np.concatenate([rows[-n:] for rows, n in zip(strata, scored, strict=True)])),
    )


def draws(site: Site, labels: int, seed: int, count: int, development: bool = False) -> list[Draw]:
    """One seed's draws. With no labels there is one, as little or nothing would differ between them."""
    return [draw(site, labels, seed, number, development) for number in range(count if labels else 1)]


def most_labels(site: Site) -> int:
    """How many labelled rows a draw can have."""
    sizes = np.unique(site.target, return_counts=True)[1] if site.classes else np.array([len(site.target)])
    return int((sizes // 2).sum())


def _shares(total: int, sizes: Array, least: int, most: Array) -> Array:
    """Whole numbers within their bounds, as near to proportional to `sizes` as they can be."""
    quotas = total * sizes / sizes.sum()
    counts: Array = np.minimum(least, most)
    for _ in range(min(total, most.sum()) - counts.sum()):
        counts[np.argmax(np.where(counts < most, quotas - counts, -np.inf))] += 1
    return counts
