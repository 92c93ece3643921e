"""The fitted constants. `make publish PROFILE=training` puts that study's here.

constants.json has those that were fitted on all families. held_out.json has a set for each fold of families,
fitted without that fold. Only studies read it.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from tabchameleon.errors import InputError, suggest
from tabchameleon.transfer.parameters import Parameters
from tabchameleon.transfer.settings import TransferSettings

Weights = dict[str, float]
"""A coefficient for each named feature."""
Matcher = dict[str, Weights]
"""The pair model's stages `first`, `second` and `joint`, and each again as `..._encoded`, for an encoder."""
SHIPPED = Path(__file__).with_name("constants.json")
HELD_OUT = "held_out.json"


@dataclass(frozen=True, eq=False)
class Constants:
    families: list[str]  # on which they were fitted
    matcher: Matcher
    model: Parameters

    @classmethod
    def from_json(cls, content: Any) -> Self:
        return cls(content["families"], content["matcher"], Parameters.from_json(content["model"]))

    def to_json(self) -> dict[str, Any]:
        return {"families": self.families, "matcher": self.matcher, "model": self.model.to_json()}


def of(settings: TransferSettings) -> Constants:
    path = _path(settings)
    fitted = _read(path)[0]
    if settings.without is None:
        return fitted
    if settings.without in fitted.families:
        for fold in _read(path.with_name(HELD_OUT)):
            if settings.without not in fold.families:
                return fold
        raise InputError(f"{path} was fitted on {settings.without!r}, and {HELD_OUT} has no fold without it.")
    raise InputError(
        f"No constants were fitted without {settings.without!r}. {suggest(settings.without, fitted.families)}"
    )


def families(settings: TransferSettings) -> list[str]:
    """Those that played a part in the constants, whatever `without` says."""
    return _read(_path(settings))[0].families


def digest(settings: TransferSettings) -> str:
    """Enters a study's cache keys, so that refitting the constants recomputes its cells."""
    return _digest(of(settings))


@lru_cache(maxsize=32)
def _digest(constants: Constants) -> str:
    return hashlib.sha256(json.dumps(constants.to_json(), sort_keys=True).encode()).hexdigest()[:16]


def _path(settings: TransferSettings) -> Path:
    return Path(settings.constants) if settings.constants else SHIPPED


def _read(path: Path) -> list[Constants]:
    try:
        return _parsed(path.absolute(), path.stat().st_mtime_ns)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read the constants in {path}: {error}. A `training` study writes them."
        ) from error


@lru_cache(maxsize=8)
def _parsed(path: Path, modified: int) -> list[Constants]:
    content = json.loads(path.read_bytes())
    return [Constants.from_json(one) for one in (content if isinstance(content, list) else [content])]
