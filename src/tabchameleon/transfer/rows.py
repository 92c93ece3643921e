"""Weighing, sampling and ordering rows, the same way however the table was shuffled."""

import zlib
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tabchameleon.records import Array
from tabchameleon.tables.columns import Column


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, int | np.integer | np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def balanced_weights(labels: Array) -> Array:
    """Row weights with a mean of 1 that give every class the same total."""
    weights: Array = 1 / np.bincount(labels)[labels]
    return weights / float(weights.mean()) if len(weights) else weights


def rank_in_class(labels: Array) -> Array:
    """For each row, how many rows of its class come before it."""
    order = np.argsort(labels, kind="stable")
    rank = np.empty(len(labels), np.int64)
    rank[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return rank


def even_subset(labels: Array, size: int) -> Array:
    """At most `size` rows, taken from the classes in turn."""
    if len(labels) <= size:
        return np.arange(len(labels))
    return np.sort(np.argsort(rank_in_class(labels), kind="stable")[:size])


def content_order(values: Array, target: Array, columns: list[Column]) -> tuple[Array, Array]:
    """Orders of the rows and of the columns that depend on their content alone. `target` is NaN if missing.

    The rows are in random order, so that any first rows, and any fold, are a fair sample.
    """
    cells, keys = _hashed(values), _hashed(target)
    column_keys = np.array([zlib.crc32(repr(column.levels).encode()) for column in columns], np.uint64)
    for _ in range(2):  # the second round tells apart columns that hold the same values in different rows
        column_keys += _scramble(cells + keys[:, None]).sum(axis=0)
        keys += _scramble(cells + column_keys).sum(axis=1)
    # Names only break ties, so that respelling a header does not change the random draws.
    names = np.array([column.name if isinstance(column.name, str) else "" for column in columns])
    # Equal rows have equal hashes, so sorting alone would put them side by side.
    shuffle = np.random.default_rng(0).permutation(len(keys))
    return np.argsort(keys, kind="stable")[shuffle], np.lexsort((names, column_keys))


def row_keys(values: Array) -> Array:
    """uint64 [rows]: a hash that equal rows share, and other rows all but never."""
    keys = np.zeros(len(values), np.uint64)
    for vector in values.T:
        keys = _scramble(keys + _hashed(vector) + np.uint64(1))
    return keys


def _hashed(numbers: Array) -> Array:
    # Adding 0 turns -0.0 into 0.0, and pi stands for missing, since NaN has many bit patterns.
    return _scramble((np.where(np.isnan(numbers), np.pi, numbers) + 0.0).view(np.uint64))


def _scramble(keys: Array) -> Array:
    mixed: Array = keys ^ (keys >> np.uint64(31))
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed
