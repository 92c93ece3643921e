"""N-way episodes from a set of classes, whose rows may be points or images."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, PositiveInt

from tabchameleon.episodes.sampling import draw_subsets
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream


class EpisodeShape(Settings):
    ways: int = Field(ge=2)
    shots: PositiveInt
    queries: PositiveInt
    """Query rows of each class."""


@dataclass(frozen=True)
class Classes:
    inputs: Array  # [rows, ...], one class after another
    sizes: Array  # [classes], how many rows each has

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record.arrays["inputs"], record.arrays["sizes"])

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    def rows_of(self, classes: Array) -> tuple[Array, Array]:
        """All the rows of these classes, and for each row its class's position among them."""
        rows = np.concatenate([self.starts[label] + np.arange(self.sizes[label]) for label in classes])
        return rows, np.repeat(np.arange(len(classes)), self.sizes[classes])

    def draw_classes(self, seed: int, split: str, episodes: int, ways: int) -> Array:
        """[episodes, ways]. They do not depend on the shots, so 1-shot and 5-shot share target models."""
        return draw_subsets(np.arange(len(self.sizes)), ways, episodes, stream(seed, split, "classes"))

    def draw(self, seed: int, split: str, episodes: int, shape: EpisodeShape) -> "ClassEpisodes":
        classes = self.draw_classes(seed, split, episodes, shape.ways)
        rng, rows = stream(seed, split, "rows"), shape.shots + shape.queries
        members = np.empty((*classes.shape, rows), np.int64)
        for label, size in enumerate(self.sizes):
            chosen = classes == label
            members[chosen] = draw_subsets(np.arange(size), rows, int(chosen.sum()), rng)
        return ClassEpisodes(self, shape, classes, members)


@dataclass(frozen=True)
class ClassEpisodes:
    """Support and query rows are listed class by class, so their labels are `np.repeat(range(ways), n)`."""

    source: Classes
    shape: EpisodeShape
    classes: Array  # [E, ways]
    members: Array  # [E, ways, shots + queries], positions within each class

    @cached_property
    def rows(self) -> dict[str, Array]:
        """`support` [E, ways * shots] and `query` [E, ways * queries]: rows of the source."""
        return self._divided(self.source.starts[self.classes])

    @cached_property
    def own_rows(self) -> dict[str, Array]:
        """The same rows, as positions in `source.rows_of` the episode's classes."""
        sizes = self.source.sizes[self.classes]
        return self._divided(np.cumsum(sizes, axis=1) - sizes)

    def _divided(self, starts: Array) -> dict[str, Array]:
        support, query = np.split(starts[..., None] + self.members, [self.shape.shots], axis=2)
        return {"support": support.reshape(len(starts), -1), "query": query.reshape(len(starts), -1)}
