"""The operator that finds a model's columns in a table, and encodes their cells as numbers."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tabchameleon.errors import InputError, listed, quoted
from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.names import Name, find_names

BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class NamedCells:
    """Rows, taken apart into columns."""

    names: list[Name]
    vectors: list[Array]
    labelled: bool  # whether `names` are a frame's labels rather than positions
    rows: int


@dataclass(frozen=True)
class Encoder:
    kind: ClassVar[str] = "encode"
    columns: tuple[Column, ...]
    used: tuple[int, ...]
    """Positions in `columns` of the columns of the encoded matrix."""

    @property
    def features(self) -> list[Column]:
        return [self.columns[position] for position in self.used]

    def select(self, table: NamedCells, estimator: str = "ChameleonClassifier") -> dict[int, Array]:
        """The cells of each column that was seen at fit, by its position then. Frames are read by name."""
        vectors = dict(zip(table.names, table.vectors, strict=True))
        expected = [column.name for column in self.columns]
        found = find_names(expected, table.names)
        named_then, named_now = (any(isinstance(n, str) for n in names) for names in (expected, table.names))
        if table.labelled and ((named_then and named_now) or len(found) == len(expected)):
            if missing := [c.name for c in self.columns if c.name not in found and not c.left_out]:
                added = [name for name in table.names if name not in found.values()]
                raise InputError(
                    f"The rows lack columns that the model was fitted with: {listed(missing)}. "
                    + (f"They have these instead: {listed(added)}. " if added else "")
                    + "Rename or add them; a column may be empty."
                )
            return {position: vectors[found[name]] for position, name in enumerate(expected) if name in found}
        if len(table.names) != len(expected):
            raise InputError(
                f"X has {len(table.names)} features, but {estimator} is expecting {len(expected)} "
                "features as input. Without names, columns must be those of fit, in the same order."
            )
        return dict(enumerate(table.vectors))

    def encode_in_blocks(
        self,
        table: NamedCells,
        warn: bool = True,
        estimator: str = "ChameleonClassifier",
        doubts: list[str] | None = None,
    ) -> Iterator[Array]:
        """float64 [rows, used columns], NaN for missing; in blocks, so a large table is never copied.

        The sentence on values that it has not seen joins `doubts`, if they are given, and is no warning.
        """
        vectors, size = self.select(table, estimator), BLOCK_CELLS // max(len(self.used), 32)
        strangers: dict[int, set[str]] = {}
        for start in range(0, max(table.rows, 1), size):
            values = np.empty((len(self.used), min(size, table.rows - start)))
            for index, position in enumerate(self.used):
                values[index], unknown = self._encode(position, vectors[position][start : start + size])
                if unknown:
                    strangers.setdefault(position, set()).update(unknown)
            yield values.T
        if strangers and doubts is not None:
            doubts.append(self._unseen_message(strangers))
        elif strangers and warn:
            warnings.warn(self._unseen_message(strangers), stacklevel=4)

    def _unseen_message(self, strangers: dict[int, set[str]]) -> str:
        found = (
            f"{listed(sorted(words), 3)} in column {quoted(self.columns[position].name)}"
            for position, words in sorted(strangers.items())
        )
        return f"Values not seen at fit count as missing: {'; '.join(found)}."

    def _encode(self, position: int, cells: Array) -> tuple[Array, list[str]]:
        return self.columns[position].encode(cells)
