"""Priors and models as files: one checksummed safetensors file, with a kind and a format number.

The content is nested dicts and lists, in which {"array": ...} points to an array. Formats 1 and 2 have it in
the header, beside one tensor for each array. A header holds only 100 MB, so format 3 has named parts instead.
Each part is a tensor of JSON text, and for each data type one tensor of all its arrays, end to end.
"""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.records import Array, DamagedRecordError, Record

FORMAT = 3
FilePath = str | os.PathLike[str]
Json = dict[str, Any]
T = TypeVar("T")

_WRITERS = {"prior": "`chameleon learn` or Prior.save", "model": "`chameleon adapt` or an estimator's save"}


def write(path: FilePath, record: Record) -> None:
    write_atomically(Path(path), record.to_bytes())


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


@contextmanager
def opening(kind: str, record: Record) -> Iterator[int]:
    """Yields the record's format, if it is of this kind and can be read."""
    found, version = record.meta.get("kind"), record.meta.get("format")
    if found != kind or not isinstance(version, int):
        other = found in _WRITERS and found != kind
        holds = f"it holds a {found}, not a {kind}" if other else f"it holds no {kind}"
        raise InputError(f"{holds}. Give a file written by {_WRITERS[kind]}.")
    if version > FORMAT:
        raise InputError(
            f"it has format {version}, newer than the {FORMAT} that this version reads. Upgrade tabchameleon."
        )
    try:
        yield version
    except (KeyError, TypeError, IndexError) as error:
        raise InputError(f"it is damaged: a part is missing ({error}). Write it again.") from error


def pack(kind: str, parts: Mapping[str, Any]) -> Record:
    tensors: dict[str, Array] = {}
    for name, content in parts.items():
        tensors |= {f"{name}/{key}": tensor for key, tensor in _tensors(content).items()}
    return Record({"kind": kind, "format": FORMAT}, tensors)


def has_part(record: Record, name: str) -> bool:
    return record.meta["format"] < 3 or f"{name}/json" in record.arrays


def unpack(record: Record, name: str) -> Any:
    """One part or, of an earlier format, the whole content."""
    if record.meta["format"] < 3:
        return _with_arrays(record.meta["content"], record.arrays)

    def resolved(value: Json) -> Any:
        if "array" not in value:
            return value
        dtype, start, shape = value["array"]
        return record.arrays[f"{name}/{dtype}"][start : start + math.prod(shape)].reshape(shape)

    return json.loads(record.arrays[f"{name}/json"].tobytes(), object_hook=resolved)


def _tensors(content: Any) -> dict[str, Array]:
    arrays: dict[str, list[Array]] = {}
    sizes: dict[str, int] = {}

    def pointer(value: Array | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        dtype = value.dtype.name
        arrays.setdefault(dtype, []).append(value.ravel())
        start = sizes.get(dtype, 0)
        sizes[dtype] = start + value.size
        return {"array": [dtype, start, value.shape]}

    text = json.dumps(content, default=pointer, ensure_ascii=False, separators=(",", ":"))
    joined = {dtype: np.concatenate(own) for dtype, own in arrays.items()}
    return joined | {"json": np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)}


def _with_arrays(value: Any, arrays: Mapping[str, Array]) -> Any:
    """Users' text is never a key, so it cannot pass for a pointer."""
    if isinstance(value, list):
        return [_with_arrays(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    return {key: _with_arrays(item, arrays) for key, item in value.items()}
