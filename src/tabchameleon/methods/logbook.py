"""What a method says of its own training, for the report and MLflow."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array


@dataclass(frozen=True)
class Logbook:
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    maps: dict[str, Array] = field(default_factory=dict)

    def add(self, name: str, value: Any, step: int | None) -> None:
        try:
            number = float(_plain(value))
            if step is None:
                self.metrics[_checked(name)] = number
            else:
                self.curves.setdefault(_checked(name), {})[int(step)] = number
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"`training.log` takes a name, one number and perhaps a whole step. For {name!r}: {error}"
            ) from error

    def add_map(self, name: str, matrix: Any) -> None:
        try:
            values = np.array(_plain(matrix).tolist() if hasattr(matrix, "detach") else matrix, np.float32)
            if values.ndim != 2 or not values.size:
                raise ValueError(f"its shape is {list(values.shape)}.")
            self.maps[_checked(name)] = values
        except (TypeError, ValueError) as error:
            raise InputError(
                f"`training.log_map` takes a name and a matrix. For {name!r}: {error}"
            ) from error


def _plain(value: Any) -> Any:
    """A torch tensor may be part of a graph."""
    return value.detach() if hasattr(value, "detach") else value


def _checked(name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= 100:
        raise ValueError("a name is a text of 1 to 100 characters.")
    return name
