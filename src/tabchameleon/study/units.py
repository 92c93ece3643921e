"""A unit of work: a pure function of its fields, whose result is stored under their hash."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

from tabchameleon.errors import InputError
from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.settings import Settings

Load = Callable[["Unit"], Record]
"""Gives the result of one of a unit's `needs`."""


@dataclass(frozen=True)
class Unit(ABC):
    """Subclasses are frozen dataclasses. Their fields are JSON values, settings, units, or tuples of those.

    A unit may run on another machine, so it reads and writes no file: all that it needs is in its fields.
    """

    kind: ClassVar[str]
    """Names its files, so it outlives a renamed class."""
    version: ClassVar[int] = 1
    """Raise it when the same fields give another result."""

    @abstractmethod
    def compute(self, load: Load, advance: Advance) -> Record: ...

    @property
    def gpu(self) -> bool:
        """Whether a GPU can do this work."""
        return False

    @property
    def cost(self) -> float:
        """A guess at its CPU seconds, for batching and for the time left."""
        return 0.05

    @property
    def needs(self) -> list["Unit"]:
        values = [getattr(self, field.name) for field in fields(self)]
        flat = [item for value in values for item in (value if isinstance(value, tuple) else (value,))]
        return [value for value in flat if isinstance(value, Unit)]

    @cached_property
    def key(self) -> str:
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        text = json.dumps([self.version, content], sort_keys=True, default=_identity)
        return f"{self.kind}-{hashlib.sha256(text.encode()).hexdigest()[:24]}"


def _identity(value: object) -> Any:
    if isinstance(value, Unit):
        return value.key
    if isinstance(value, Settings):
        return value.model_dump(mode="json")
    raise TypeError(f"A unit's field cannot be a {type(value).__name__}.")


@dataclass(frozen=True)
class Data(Unit):
    """What the download stage fetched, known by its content."""

    kind = "data"
    digest: str

    def compute(self, load: Load, advance: Advance) -> Record:
        raise InputError(
            "A downloaded data set is missing or damaged. Run `dvc repro --force` to fetch it again."
        )
