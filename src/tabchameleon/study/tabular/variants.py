"""A tabular study's entries under `methods`, and the variants that they stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import model_validator

from tabchameleon.methods.registry import METHODS
from tabchameleon.study.entries import Dotted, Entry, check_size, grid, grid_size, named

SHOTS = "split.shots"


class MethodEntry(Entry):
    """A built-in method, or a user's `Method` or scikit-learn classifier by its import path."""

    registry = METHODS

    choose: bool = False
    """Scores the sweep on validation rows, by accuracy and then loss, and tests only its winner. Each data
    set and seed chooses for itself, because one seed's validation rows are another's test rows."""

    @model_validator(mode="after")
    def _can_choose(self) -> Self:
        if self.choose and grid_size(self.sweep) < 2:
            raise ValueError("`choose` needs a `sweep` with at least two values to choose from.")
        if self.choose and SHOTS in self.sweep:
            raise ValueError(
                f"{SHOTS} cannot be chosen, since it changes the task. Use the profile's `sweep`."
            )
        return self

    @property
    def title(self) -> str:
        return super().title + ("[chosen]" if self.choose and not self.name else "")


@dataclass(frozen=True)
class Point:
    """An entry at one point of its sweep, or, with `candidates`, whichever of them validates best."""

    name: str
    swept: Dotted
    candidates: tuple["Point", ...] = ()


def variants(entry: MethodEntry, common: Mapping[str, Any]) -> list[Point]:
    """`common` is the part of the profile's sweep that applies to this entry."""
    check_size(grid_size(common) * grid_size(entry.sweep))
    found: list[Point] = []
    for outer in grid(common):
        points = tuple(Point(named(entry.title, own | outer), own | outer) for own in grid(entry.sweep))
        found += [Point(named(entry.title, outer), outer, points)] if entry.choose else points
    return found
