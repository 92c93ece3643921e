"""Arrays plus JSON in one checksummed safetensors file: the form of everything that we store."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

Array = NDArray[Any]


class DamagedRecordError(ValueError):
    """The bytes are cut short, altered, or not a record at all."""


@dataclass(frozen=True)
class Record:
    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def digest(self) -> str:
        """SHA-256 of the content."""
        digest = hashlib.sha256(json.dumps(self.meta, sort_keys=True).encode())
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        # One metadata entry: safetensors writes several in an arbitrary order.
        header = json.dumps({"meta": self.meta, "sha256": self.digest()})
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays, metadata={"tabchameleon": header})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            arrays = safetensors.numpy.load(content)
            length = int.from_bytes(content[:8], "little")
            header = json.loads(json.loads(content[8 : 8 + length])["__metadata__"]["tabchameleon"])
            record, expected = cls(header["meta"], arrays), header["sha256"]
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise DamagedRecordError("it is cut short, or was not written by tabchameleon") from error
        if record.digest() != expected:
            raise DamagedRecordError("its checksum does not match its content")
        return record
