"""Which rows and features are for training, and which are kept for test episodes."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt

from tabchameleon.episodes.dataset import Dataset
from tabchameleon.errors import InputError
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream

Mode = Literal["no_split", "split", "cross"]


class SplitSettings(Settings):
    shots: PositiveInt = 10
    """Support rows of each class in an episode, and as many query rows."""
    test_share: float = Field(default=0.25, gt=0, lt=1)
    """The share of the rows from which test episodes are drawn."""
    held_back_share: float = Field(default=0.2, gt=0, le=0.5)
    """In the mode `split`, the share of the features that training never sees."""
    validation: bool = False
    """Draws the test episodes from a quarter of the training rows, or in the mode `cross` of the source
    table, and leaves the test rows unseen. Choose settings this way."""


@dataclass(frozen=True)
class Split:
    """Indices. In mode `cross` the test rows and columns are those of another table."""

    train_rows: Array
    test_rows: Array
    train_columns: Array
    test_columns: Array  # what a test episode draws its F features from
    held_back: Array  # what it adds to them in mode `split`

    def to_record(self) -> Record:
        return Record(arrays=dict(vars(self)))

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(**record.arrays)


def without_small_classes(
    dataset: Dataset, settings: SplitSettings, whole: bool = False
) -> tuple[Dataset, list[str]]:
    """Drops the classes too small for an episode on each side of the split, and names them.

    `whole` is for a table that serves one side alone.
    """
    counts = np.bincount(dataset.labels, minlength=len(dataset.classes))
    needed = 2 * settings.shots
    if not whole:
        while min(needed - _test_count(needed, settings), _test_count(needed, settings)) < 2 * settings.shots:
            needed += 1
    kept = counts >= needed
    if kept.sum() < 2:
        largest = ", ".join(f"{dataset.classes[i]!r} has {counts[i]}" for i in np.argsort(-counts)[:3])
        raise InputError(
            f"The table is too small for an episode: {settings.shots} shots need two classes with at least "
            f"{needed} rows each, but {largest or 'no row has a label'}. Add rows, use fewer shots, or "
            "check that the target is a column of classes."
        )
    smaller = dataset.take(np.flatnonzero(kept[dataset.labels]), np.arange(len(dataset.features)))
    classes = np.array(dataset.classes, dtype=object)
    labels = (np.cumsum(kept) - 1).astype(np.int32)[smaller.labels]
    return replace(smaller, labels=labels, classes=tuple(classes[kept])), list(classes[~kept])


def split_table(dataset: Dataset, mode: Mode, seed: int, settings: SplitSettings) -> Split:
    rng = stream(seed, mode, "rows")
    train_rows, test_rows = _split_rows(np.arange(len(dataset.labels)), dataset.labels, settings, rng)
    if settings.validation:
        train_rows, test_rows = _split_rows(train_rows, dataset.labels, settings, rng)
    width = len(dataset.features)
    if mode == "split" and width < 3:
        raise InputError(
            f"Mode split needs at least 3 features, and the table has {width}. Use mode no_split."
        )
    count = max(1, int(settings.held_back_share * width)) if mode == "split" else 0
    order = stream(seed, mode, "features").permutation(width)
    columns = np.sort(order[count:])
    return Split(train_rows, test_rows, columns, columns, np.sort(order[:count]))


def split_across(source: Dataset, test: Dataset) -> Split:
    """All of one table for training, all of the other for test episodes."""
    if len(source.classes) != len(test.classes):
        raise InputError(
            "Mode cross needs as many classes in the test table as in the source, "
            f"but they have {len(test.classes)} and {len(source.classes)}."
        )
    rows, test_rows = np.arange(len(source.labels)), np.arange(len(test.labels))
    return Split(
        rows, test_rows, np.arange(len(source.features)), np.arange(len(test.features)), np.arange(0)
    )


def _test_count(rows: int, settings: SplitSettings) -> int:
    return round(settings.test_share * rows)


def _split_rows(
    rows: Array, labels: Array, settings: SplitSettings, rng: np.random.Generator
) -> tuple[Array, Array]:
    train, test = [], []
    for label in np.unique(labels):
        members = rng.permutation(rows[labels[rows] == label])
        count = max(_test_count(len(members), settings), 2 * settings.shots)
        if len(members) - count < 2 * settings.shots:
            raise InputError(
                f"The table is too small for an episode: a class has {len(members)} rows to divide, "
                f"and each side needs {2 * settings.shots}. Add rows or use fewer shots."
            )
        test.append(members[:count])
        train.append(members[count:])
    return np.sort(np.concatenate(train)), np.sort(np.concatenate(test))
