"""Several tables with different columns, and the blocks and episodes that are drawn across them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabchameleon.episodes.sampling import draw_rows, draw_subsets, rows_by_class, width_range
from tabchameleon.records import Array

BLOCKS_AT_ONCE = 10_000
"""Drawing a block can take a copy of its table's row numbers, so this bounds the memory."""


@dataclass(frozen=True, eq=False)
class Stack:
    """The tables' rows, one table below the other. Each has its own columns, from the left."""

    values: Array  # float32 [rows, widest]
    labels: Array  # int32 [rows]
    tables: Array  # [rows], which table a row is from
    widths: Array  # [tables]

    @classmethod
    def of(cls, values: Sequence[Array], labels: Sequence[Array]) -> Self:
        widths = np.array([table.shape[1] for table in values])
        padded = [np.pad(table, ((0, 0), (0, widths.max() - table.shape[1]))) for table in values]
        tables = np.repeat(np.arange(len(values)), [len(table) for table in values])
        return cls(
            np.vstack(padded, dtype=np.float32), np.concatenate(labels, dtype=np.int32), tables, widths
        )

    def _turns(self, steps: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        """For each table, its steps and its rows. Tables are drawn alike, so a large one weighs no more."""
        drawn = rng.integers(len(self.widths), size=steps)
        return [
            (np.flatnonzero(drawn == table), np.flatnonzero(self.tables == table))
            for table in range(len(self.widths))
        ]

    def draw_blocks(self, size: int, steps: int, rng: np.random.Generator) -> Array:
        """[steps, size]: for each step, rows of one table."""
        rows = np.empty((steps, size), np.int32)
        for turns, pool in self._turns(steps, rng):
            for part in np.split(turns, range(BLOCKS_AT_ONCE, len(turns), BLOCKS_AT_ONCE)):
                rows[part] = draw_subsets(pool, size, len(part), rng)
        return rows

    def draw_episodes(
        self, shots: int, batch: int, steps: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Support rows [steps, batch, N], columns [steps, batch, widest], and the widths [steps] in use.

        A meta-batch is from one table. Its width starts at the paper's 40% of that table's columns, but
        goes up to all of them, because a new table brings all of its own.
        """
        classes = int(self.labels.max()) + 1
        rows = np.empty((steps, batch, shots * classes), np.int32)
        columns = np.zeros((steps, batch, self.widths.max()), np.int32)
        widths = np.empty(steps, np.int32)
        for (turns, pool), width in zip(self._turns(steps, rng), self.widths, strict=True):
            episodes = len(turns) * batch
            drawn = draw_rows(rows_by_class(pool, self.labels), shots, 1, episodes, rng)
            rows[turns] = drawn.reshape(len(turns), batch, shots * classes)
            orders = draw_subsets(np.arange(width), width, episodes, rng)
            columns[turns, :, :width] = orders.reshape(len(turns), batch, width)
            widths[turns] = rng.integers(width_range(width)[0], width + 1, size=len(turns))
        return rows, columns, widths
