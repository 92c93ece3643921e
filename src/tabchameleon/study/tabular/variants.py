"""The entries under `methods`, and the variants that their `params` and `sweep` stand for."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from tabchameleon.methods.registry import check_name
from tabchameleon.settings import Settings

MAX_VARIANTS = 200
"""Of one entry. Beyond it a slip is likelier than a plan, and no report could be read."""
SHOTS = "split.shots"

Dotted = dict[str, JsonValue]


def dotted(settings: Mapping[str, JsonValue]) -> Dotted:
    """`{meta: {steps: 5}}` and `{meta.steps: 5}` alike become the latter."""
    found: Dotted = {}
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            found |= {f"{key}.{name}": member for name, member in dotted(value).items()}
        else:
            found[key] = value
    return found


def text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def named(name: str, settings: Mapping[str, JsonValue]) -> str:
    return f"{name}[{','.join(f'{k}={text(v)}' for k, v in settings.items())}]" if settings else name


def _axes(sweep: Dotted) -> Dotted:
    axes = dotted(sweep)
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"{key} must be a list of the values to try, but is {values!r}.")
        if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
            raise ValueError(f"{key} lists {repeated[0]!r} twice.")
    return axes


Sweep = Annotated[Dotted, AfterValidator(_axes)]
"""A list of values for each dotted name. Every combination is tried."""


def grid(sweep: Mapping[str, Any]) -> Iterator[Dotted]:
    return (dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values()))


def grid_size(sweep: Mapping[str, Any]) -> int:
    return math.prod(map(len, sweep.values()))


class MethodEntry(Settings):
    """A built-in method, or a user's `Method` or scikit-learn classifier by its import path."""

    name: str | None = Field(default=None, min_length=1)
    method: str | None = None
    classifier: str | None = None
    """As `method`, for a classifier alone."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    sweep: Sweep = Field(default_factory=dict)
    choose: bool = False
    """Try the sweep on validation rows, and test only its winner."""

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method and self.classifier:
            raise ValueError("Give `method` or `classifier`, not both.")
        if not self.target:
            raise ValueError("An entry needs `method`: a built-in method's name, or an import path.")
        if self.classifier is None:
            check_name(self.target)
        if both := self.sweep.keys() & dotted(self.params).keys():
            raise ValueError(f"{min(both)} is in both `params` and `sweep`.")
        if self.choose and grid_size(self.sweep) < 2:
            raise ValueError("`choose` needs a `sweep` with at least two values to choose from.")
        if self.choose and SHOTS in self.sweep:
            raise ValueError(
                f"{SHOTS} cannot be chosen, since it changes the task. Use the profile's `sweep`."
            )
        return self

    @property
    def target(self) -> str:
        return self.classifier or self.method or self.name or ""

    @property
    def title(self) -> str:
        """Its name, before any swept values."""
        return self.name or named(self.target, dotted(self.params)) + ("[chosen]" if self.choose else "")


@dataclass(frozen=True)
class Point:
    """An entry at one point of its sweep, or, with `candidates`, whichever of them validates best."""

    name: str
    swept: Dotted
    candidates: tuple["Point", ...] = ()


def variants(entry: MethodEntry, common: Mapping[str, Any]) -> list[Point]:
    """`common` is the part of the profile's sweep that applies to this entry."""
    if (count := grid_size(common) * grid_size(entry.sweep)) > MAX_VARIANTS:
        raise ValueError(f"its sweep has {count:,} combinations, and the limit is {MAX_VARIANTS}.")
    found: list[Point] = []
    for outer in grid(common):
        points = tuple(Point(named(entry.title, own | outer), own | outer) for own in grid(entry.sweep))
        found += [Point(named(entry.title, outer), outer, points)] if entry.choose else points
    return found
