"""Model files: one checksummed safetensors file, with JSON in its header and a format version."""

import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array, DamagedRecordError, Record

FORMAT = 1
FilePath = str | os.PathLike[str]
T = TypeVar("T")

_WRITERS = {
    "prior": "`chameleon learn` or Prior.save",
    "model": "`chameleon adapt` or ChameleonClassifier.save",
}


def pack(kind: str, content: Any) -> Record:
    """Nested dataclasses as a record. Field names are the file format: renaming one needs a new FORMAT."""
    arrays: dict[str, Array] = {}

    def flatten(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return {"array": path}
        if is_dataclass(value):
            return {f.name: flatten(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)}
        if isinstance(value, list | tuple):
            return [flatten(item, f"{path}.{index}") for index, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return Record({"kind": kind, "format": FORMAT, "content": flatten(content, kind)}, arrays)


def unpack(kind: str, record: Record, shape: type[T]) -> T:
    """The reverse of `pack`. Only `shape` decides which classes are built, never the file."""
    found, version = record.meta.get("kind"), record.meta.get("format")
    if found != kind or not isinstance(version, int):
        holds = (
            f"it holds a {found}, not a {kind}"
            if found in _WRITERS and found != kind
            else f"it holds no {kind}"
        )
        raise InputError(f"{holds}. Give a file written by {_WRITERS[kind]}.")
    if version > FORMAT:
        raise InputError(
            f"it has format {version}, newer than the {FORMAT} that this version reads. Upgrade tabchameleon."
        )

    def build(value: Any, hint: Any) -> Any:
        if value is None:
            return None
        if isinstance(hint, UnionType):
            hint = next(option for option in get_args(hint) if option is not NoneType)
        if isinstance(hint, type) and is_dataclass(hint):
            return hint(**{name: build(value[name], part) for name, part in get_type_hints(hint).items()})
        if get_origin(hint) in (list, tuple):
            return get_origin(hint)(build(item, get_args(hint)[0]) for item in value)
        return record.arrays[value["array"]] if isinstance(value, dict) else value

    try:
        content: T = build(record.meta["content"], shape)
    except (KeyError, TypeError) as error:
        raise InputError(f"it is damaged: a part is missing ({error}). Write it again.") from error
    return content


def read(kind: str, path: FilePath, build: Callable[[Record], T]) -> T:
    try:
        return build(Record.from_bytes(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}. Check the path.") from error
    except DamagedRecordError as error:
        raise InputError(
            f"The {kind} {path} is damaged: {error}. Copy it again, or write a new one with {_WRITERS[kind]}."
        ) from error
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from error
