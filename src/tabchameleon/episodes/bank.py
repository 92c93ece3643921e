"""The task bank: the fixed test episodes that every method is scored on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, PositiveInt

from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.sampling import draw_rows, draw_subsets, rows_by_class, width_range
from tabchameleon.episodes.split import Mode, Split
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream

BATCH = 16
"""Episodes that share one width."""


class BankSettings(Settings):
    episodes: PositiveInt = 1600
    column_share: float | None = Field(default=None, gt=0, le=1)
    """The share of the columns in each episode. By default, the paper's 40% to 60%."""


@dataclass(frozen=True)
class Episodes:
    """What a method may see of E episodes with N rows and F columns."""

    first: int  # the position of the first of them in the bank
    support: Array  # float32 [E, N, F]
    labels: Array  # int32 [E, N], of the support rows
    query: Array  # float32 [E, N, F]
    categorical: Array  # bool [E, F]
    columns: Array | None  # [E, F], the true positions: for the oracle alone


@dataclass(frozen=True)
class TaskBank:
    support: Array  # [episodes, N] rows
    query: Array  # [episodes, N] rows
    columns: Array  # [episodes, widest], filled up with -1

    def to_record(self) -> Record:
        return Record(arrays=dict(vars(self)))

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(**record.arrays)

    def batches(self, dataset: Dataset, reveal_columns: bool = False) -> Iterator[tuple[Episodes, Array]]:
        """The episodes, a batch at a time, each batch with its query labels [E, N]."""
        for first in range(0, len(self.support), BATCH):
            support, query, columns = (part[first : first + BATCH] for part in vars(self).values())
            columns = columns[:, columns[0] >= 0]
            episodes = Episodes(
                first=first,
                support=dataset.values[support[:, :, None], columns[:, None, :]],
                labels=dataset.labels[support],
                query=dataset.values[query[:, :, None], columns[:, None, :]],
                categorical=dataset.categorical[columns],
                columns=columns if reveal_columns else None,
            )
            yield episodes, dataset.labels[query]


def draw_bank(
    labels: Array, split: Split, mode: Mode, seed: int, shots: int, settings: BankSettings
) -> TaskBank:
    """A smaller bank is the start of a larger one."""
    rng = stream(seed, mode, "task_bank")
    pools = rows_by_class(split.test_rows, labels)
    rows, columns = [], []
    for _ in range(0, settings.episodes, BATCH):
        rows.append(draw_rows(pools, shots, 2, BATCH, rng))
        columns.append(_draw_columns(split, settings.column_share, rng))
    widest = max(part.shape[1] for part in columns)
    padded = [np.pad(part, ((0, 0), (0, widest - part.shape[1])), constant_values=-1) for part in columns]
    support, query = np.concatenate(rows, axis=1)
    return TaskBank(
        *(part[: settings.episodes].astype(np.int32) for part in (support, query, np.vstack(padded)))
    )


def _draw_columns(split: Split, share: float | None, rng: np.random.Generator) -> Array:
    if share is None:
        width = min(int(rng.integers(*width_range(len(split.train_columns)))), len(split.test_columns))
    else:
        width = max(1, round(share * min(len(split.train_columns), len(split.test_columns))))
    columns = draw_subsets(split.test_columns, width, BATCH, rng)
    if len(split.held_back):
        extra = min(max(1, width // 5), len(split.held_back))
        columns = columns[:, : len(split.train_columns) - extra]  # no network takes more than K
        columns = rng.permuted(np.hstack([columns, draw_subsets(split.held_back, extra, BATCH, rng)]), axis=1)
    return columns
