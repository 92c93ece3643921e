"""The fitted constants. `python benchmarks/calibrate.py` writes constants.json, and nothing else does."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

from tabchameleon.errors import InputError, suggest

Weights = dict[str, float]
"""A coefficient for each named feature."""


@dataclass(frozen=True)
class Constants:
    pairs: dict[str, Weights]
    """The pair model: its `first` and `second` pass, and each again `..._encoded`, with an encoder."""
    blends: dict[str, dict[str, list[float]]]
    """For each blend, each expert's expected weight at the corners of `experts.blend.Situation`."""

    @classmethod
    def from_json(cls, content: Any) -> Self:
        return cls(content["pairs"], content["blends"])

    def to_json(self) -> dict[str, Any]:
        return {"pairs": self.pairs, "blends": self.blends}


@cache
def _stored() -> Any:
    return json.loads((files(__package__) / "constants.json").read_bytes())


def held_out_families() -> list[str]:
    """The families of the `sites` study for which there are constants fitted without them."""
    return list(_stored()["without"])


@cache
def fitted(without: str | None = None) -> Constants:
    if without is None:
        return Constants.from_json(_stored()["all"])
    if without not in held_out_families():
        raise InputError(
            f"No constants were fitted without {without!r}. {suggest(without, held_out_families())}"
        )
    return Constants.from_json(_stored()["without"][without])


@cache
def digest() -> str:
    """Enters a study's cache keys, so that refitting the constants recomputes its cells."""
    return hashlib.sha256(json.dumps(_stored(), sort_keys=True).encode()).hexdigest()[:16]
