"""A candidate is a source column together with a way to convert a new column's values into its values."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from tabchameleon.records import Array


class Kind(IntEnum):
    AS_IS = 0
    RESCALED = 1
    RECODED = 2


@dataclass(frozen=True)
class Candidate:
    column: int
    source: int
    kind: Kind
    scale: float = 1.0
    shift: float = 0.0
    keys: tuple[float, ...] = ()  # sorted; if there are any, they become `values` and all else is missing
    values: tuple[float, ...] = ()


@dataclass(frozen=True)
class Candidates:
    """R candidates of one column. Each is a line or a table."""

    sources: Array  # [R]
    kinds: Array  # [R]
    evidence: Array  # [R, 2], log Bayes factors against "no match": same population, and shifted
    lines: Array  # [R, 2], scale and shift; NaN for a table
    keys: Array  # [L], the column's few values
    tables: Array  # [R, L], what each key becomes

    @classmethod
    def of_lines(cls, sources: Array, kind: Kind, evidence: Array, lines: Array, keys: Array) -> Self:
        kinds = np.full(len(sources), kind)
        return cls(sources, kinds, evidence, lines, keys, np.zeros((len(sources), len(keys))))

    @classmethod
    def of_tables(cls, sources: Array, kind: Kind, evidence: Array, tables: Array, keys: Array) -> Self:
        kinds = np.full(len(sources), kind)
        return cls(sources, kinds, evidence, np.full((len(sources), 2), np.nan), keys, tables)

    @classmethod
    def joined(cls, groups: list[Self], keys: Array) -> Self:
        none = cls.of_lines(np.arange(0), Kind.AS_IS, np.zeros((0, 2)), np.zeros((0, 2)), keys)
        groups = [none, *groups]
        return cls(
            sources=np.concatenate([group.sources for group in groups]),
            kinds=np.concatenate([group.kinds for group in groups]),
            evidence=np.concatenate([group.evidence for group in groups]),
            lines=np.concatenate([group.lines for group in groups]),
            keys=keys,
            tables=np.concatenate([group.tables for group in groups]),
        )

    def __len__(self) -> int:
        return len(self.sources)

    def take(self, kept: Array) -> "Candidates":
        return Candidates(
            self.sources[kept],
            self.kinds[kept],
            self.evidence[kept],
            self.lines[kept],
            self.keys,
            self.tables[kept],
        )

    def one(self, column: int, index: int) -> Candidate:
        source, kind = int(self.sources[index]), Kind(self.kinds[index])
        scale, shift = self.lines[index].tolist()
        if not math.isnan(scale):
            return Candidate(column, source, kind, scale, shift)
        known = ~np.isnan(self.tables[index])
        keys, values = self.keys[known].tolist(), self.tables[index, known].tolist()
        return Candidate(column, source, kind, keys=tuple(keys), values=tuple(values))

    def convert(self, vector: Array) -> Array:
        """[R, rows]: every conversion of values that are all among those it was made from."""
        values: Array = self.lines[:, :1] * vector + self.lines[:, 1:]
        if len(self.keys):
            looked_up = np.where(
                np.isnan(vector), np.nan, self.tables[:, np.searchsorted(self.keys[:-1], vector)]
            )
            values = np.where(np.isnan(self.lines[:, :1]), looked_up, values)
        return values
