"""What labelled source tables know, in a form that a table with other columns can use."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.records import Array, Record
from tabchameleon.transfer import storage
from tabchameleon.transfer.columns import Column, Name
from tabchameleon.transfer.matching import Sources, match
from tabchameleon.transfer.network import Network
from tabchameleon.transfer.profile import Profile
from tabchameleon.transfer.readings import AS_IS, Reading
from tabchameleon.transfer.report import describe_conversion, name_warnings
from tabchameleon.transfer.schema import (
    MAX_CLASSES,
    MAX_COLUMNS,
    Sample,
    balanced_weights,
    even_subset,
    spell_classes,
)

MAX_CELLS = 5_000_000
"""Of one source table. A larger one is sampled, rare classes first: training would not reach all its rows."""


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, int | np.integer | np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """Made by `Prior.learn` or `Prior.load`, and never changed afterwards."""

    _sources: Sources
    _network: Network
    notes: list[str]
    """Sentences on columns that were left out, and on how the tables were aligned."""

    @classmethod
    def learn(cls, tables: Iterable[tuple[Any, Any]], random_state: Any = 0) -> Self:
        """Learns from pairs (X, y), whose columns and labels may differ.

        The tables are aligned to one another, largest first, and the prior has the union of their columns.
        """
        pairs = list(tables)
        if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise InputError("Prior.learn takes a list of one or more pairs, such as [(X, y)].")
        rng = generator(random_state)
        titles = [f"Table {number}: " if len(pairs) > 1 else "" for number in range(1, len(pairs) + 1)]
        samples = [_read(pair, title) for pair, title in zip(pairs, titles, strict=True)]
        union, notes = _Union(), []
        for index in sorted(range(len(samples)), key=lambda index: -len(samples[index].labels)):
            found = samples[index].schema.notes() + union.add(samples[index], index + 1, rng)
            notes += [titles[index] + note for note in found]
        sources = union.sources()
        network = Network.learn(
            union.values, union.labels, union.within, sources.profile, sources.columns, rng
        )
        if network.is_blank:
            notes.append(
                "The columns predict the labels no better than chance, so this prior will not be used."
            )
        return cls(sources, network, notes)

    @property
    def columns(self) -> list[Name]:
        """What a new column can be matched to."""
        return sorted(
            (column.name for column in self._sources.columns), key=lambda name: (str(type(name)), name)
        )

    @property
    def classes(self) -> list[str]:
        return list(self._sources.classes)

    def to_record(self) -> Record:
        return storage.pack("prior", self)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return storage.unpack("prior", record, cls)

    def save(self, path: storage.FilePath) -> None:
        write_atomically(Path(path), self.to_record().to_bytes())

    @classmethod
    def load(cls, path: storage.FilePath) -> Self:
        return storage.read("prior", path, cls.from_record)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, so the clones that scikit-learn makes can share it

    def __repr__(self) -> str:
        return f"Prior({len(self.columns)} columns, {len(self.classes)} classes)"


def _read(pair: tuple[Any, Any], title: str) -> Sample:
    try:
        sample = Sample.of(*pair)
    except InputError as error:
        raise InputError(f"{title}{error}") from error
    rows = even_subset(sample.labels, MAX_CELLS // max(len(sample.schema.used), 1))
    values = sample.values[rows]
    present = ~np.isnan(values).all(axis=0)
    if not present.any():
        raise InputError(f"{title}No column can be learned from. {' '.join(sample.schema.notes()[:5])}")
    schema = replace(sample.schema, used=tuple(np.array(sample.schema.used)[present].tolist()))
    return Sample(
        schema, values[:, present], sample.labels[rows], sample.classes, sample.unlabelled[:, present]
    )


class _Union:
    """The source tables so far, stacked in one schema."""

    def __init__(self) -> None:
        self.columns: list[Column] = []
        self.aliases: list[list[str]] = []
        self.classes: list[str] = []
        self.values: Array = np.zeros((0, 0))
        self.labels: Array = np.zeros(0, np.int64)
        self.within: Array = np.zeros(0)

    def sources(self) -> Sources:
        profile = Profile.learn(self.values, self.labels, self.within, self.columns)
        return Sources(list(self.columns), self.aliases, list(self.classes), profile)

    def add(self, sample: Sample, number: int, rng: np.random.Generator) -> list[str]:
        """Aligns a table and stacks it under the others. Returns notes on what was not plain."""
        columns, labels = sample.schema.features, spell_classes(sample.classes)
        readings: dict[int, Reading] = {}
        classes, notes = np.zeros(len(labels), np.int64), []
        if self.columns:
            sources = self.sources()
            found = match(sample, sources, {}, rng)
            readings = {reading.column: reading for reading in found.consensus(len(self.columns))}
            classes = found.classes.copy()
            notes = name_warnings(sample, sources, readings)
            for j, reading in readings.items():
                source = self.columns[reading.source]
                how = describe_conversion(reading, columns[j], source)
                if how or source.name != columns[j].name:
                    notes.append(
                        f"Column {columns[j].name!r} was read as {source.name!r}{how and f' ({how})'}."
                    )
        known = len(self.classes)
        for index, label in enumerate(labels):
            if classes[index] == known:
                classes[index] = len(self.classes)
                self.classes.append(label if label not in self.classes else f"{label} (table {number})")
            elif self.classes[classes[index]] != label:
                notes.append(f"Label {label!r} was read as {self.classes[classes[index]]!r}.")
        placed = dict(
            self._merge(readings[j], column, vector)
            if j in readings
            else (self._append(column, number), vector)
            for j, (column, vector) in enumerate(zip(columns, sample.values.T, strict=True))
        )
        if len(self.columns) > MAX_COLUMNS or len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"Together the tables have {len(self.columns):,} columns and {len(self.classes)} classes, "
                f"and the limits are {MAX_COLUMNS:,} and {MAX_CLASSES}. Use fewer tables or columns."
            )
        values = np.full((len(self.labels) + len(sample.labels), len(self.columns)), np.nan)
        values[: len(self.labels), : self.values.shape[1]] = self.values
        for k, vector in placed.items():
            values[len(self.labels) :, k] = vector
        self.values, self.labels = values, np.append(self.labels, classes[sample.labels])
        # Each table's classes weigh the same, or a column that only a sicker site has would mean sick.
        weights = balanced_weights(sample.labels)
        self.within = np.append(self.within, weights / np.mean(weights**2))
        return notes

    def _append(self, column: Column, number: int) -> int:
        self.aliases.append([column.name] if isinstance(column.name, str) else [])
        if any(str(column.name) == str(other.name) for other in self.columns):
            column = replace(column, name=f"{column.name} (table {number})")
        self.columns.append(column)
        return len(self.columns) - 1

    def _merge(self, reading: Reading, column: Column, vector: Array) -> tuple[int, Array]:
        k, source = reading.source, self.columns[reading.source]
        if isinstance(column.name, str) and column.name not in self.aliases[k]:
            self.aliases[k].append(column.name)
        if reading.kind == AS_IS and source.worded:  # categories that only this table has join the others
            known = {word.casefold() for word in source.levels}
            levels = (*source.levels, *(word for word in column.levels if word.casefold() not in known))
            self.columns[k] = replace(source, levels=levels)
            code = {word.casefold(): float(index) for index, word in enumerate(levels)}
            codes = tuple(code[word.casefold()] for word in column.levels)
            reading = replace(reading, keys=tuple(map(float, range(len(codes)))), values=codes)
        return k, reading.convert(vector)
