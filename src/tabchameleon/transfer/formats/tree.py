"""Nested dicts and lists as a record. An array lies beside the JSON, and {"array": name} points to it."""

from typing import Any

import numpy as np

from tabchameleon.records import Array, Record


def pack(kind: str, version: int, content: Any) -> Record:
    arrays: dict[str, Array] = {}

    def flatten(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if isinstance(value, dict):
            return {key: flatten(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [flatten(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    return Record({"kind": kind, "format": version, "content": flatten(content)}, arrays)


def unpack(record: Record) -> Any:
    """Users' text is never a key, so it cannot pass for a pointer."""

    def build(value: Any) -> Any:
        if isinstance(value, dict):
            return (
                record.arrays[value["array"]] if "array" in value else {k: build(v) for k, v in value.items()}
            )
        return [build(item) for item in value] if isinstance(value, list) else value

    return build(record.meta["content"])
