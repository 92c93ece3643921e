"""The content of a prior: its parts, and the links between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import Name, distinct, quoted
from tabchameleon.transfer import constants
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.matching.names import plain_names
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.targets import MAX_CLASSES, Task

MAX_SOURCES = 200


@dataclass(frozen=True)
class Origin:
    """A source's column, by positions."""

    part: int
    column: int


@dataclass(frozen=True, eq=False)
class Sources:
    task: Task
    parts: list[Part]  # the largest first
    links: Links

    @classmethod
    def of(cls, task: Task, parts: Sequence[Part], settings: TransferSettings) -> Self:
        names = distinct([part.name for part in parts])
        named = [replace(part, name=str(name)) for part, name in zip(parts, names, strict=True)]
        named.sort(key=lambda part: -part.summary.labelled)
        links = Links.between(named, settings, constants.of(settings).matcher)
        if len(links.classes) > MAX_CLASSES:
            raise InputError(
                f"Together the tables have {len(links.classes)} classes, and the limit is {MAX_CLASSES}. "
                "Spell the labels alike, or use fewer tables."
            )
        return cls(task, named, links)

    @cached_property
    def origins(self) -> list[list[Origin]]:
        """For each shared column. The first gives it its name, its units and its codes."""
        origins: list[list[Origin]] = [[] for _ in self.links.names]
        for part, shared in enumerate(self.links.columns):
            for column, position in enumerate(shared.tolist()):
                origins[position].append(Origin(part, column))
        return origins

    def summary_of(self, origin: Origin) -> ColumnSummary:
        return self.parts[origin.part].summary.columns[origin.column]

    def reference(self, name: Name) -> Origin:
        """The source column whose units and codes the shared column of this name has."""
        return self.origins[self.positions[str(name)]][0]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the shared columns, by any name that they have at a source."""
        found: dict[str, int] = {}
        for position, origins in reversed(list(enumerate(self.origins))):
            for summary in map(self.summary_of, origins):
                found |= dict.fromkeys([*summary.aliases, str(summary.column.name)], position)
        return found | {str(name): position for position, name in enumerate(self.links.names)}

    @cached_property
    def plain_positions(self) -> dict[str, int]:
        """The same by `plain_names`, for the names that say something."""
        plain = zip(plain_names(list(self.positions)), self.positions.values(), strict=True)
        return {name: position for name, position in plain if name}

    @property
    def privacy_warnings(self) -> list[str]:
        return [
            f"The source {quoted(part.name)} was learned by release 0.2 from a table with unlabelled rows, "
            "so this file may reveal single rows' labels. Withdraw the file, and learn that source again."
            for part in self.parts
            if part.may_reveal_labels
        ]

    @property
    def grades(self) -> list[int]:
        """The shared classes from least to most, if a source that has them all gave their order."""
        for part, positions in zip(self.parts, self.links.class_positions, strict=True):
            if part.order and len(part.order) == len(self.links.classes):
                return [int(positions[part.classes.index(label)]) for label in part.order]
        return []

    @property
    def class_shares(self) -> Array:
        """The mean over the sources."""
        shares = np.zeros(len(self.links.classes))
        for part, positions in zip(self.parts, self.links.class_positions, strict=True):
            shares[positions] += part.class_shares
        return np.asarray(shares / shares.sum())


def check_count(sources: int) -> None:
    if sources > MAX_SOURCES:
        raise InputError(
            f"A prior may have {MAX_SOURCES} sources, and there are {sources:,}. Stack some of them."
        )
