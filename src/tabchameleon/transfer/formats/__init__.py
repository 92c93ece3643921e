"""Priors and models as files: one checksummed safetensors file, with JSON in its header and a format number.

Each format has a module. An old model is never converted: it goes on predicting by its own code.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.records import DamagedRecordError, Record
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.formats import tree, v1, v1_prior, v2, v2_prior
from tabchameleon.transfer.sources import Sources

FORMAT = 2
FilePath = str | os.PathLike[str]
T = TypeVar("T")

_WRITERS = {"prior": "`chameleon learn` or Prior.save", "model": "`chameleon adapt` or an estimator's save"}


def prior_record(sources: Sources) -> Record:
    return tree.pack("prior", FORMAT, v2_prior.write_prior(sources))


def model_record(fitted: Fitted | v1.FirstModel) -> Record:
    if isinstance(fitted, v1.FirstModel):
        return fitted.record
    return tree.pack("model", FORMAT, v2.write_model(fitted))


def prior_from(record: Record) -> Sources:
    with _opening("prior", record) as version:
        return (v1_prior.read_prior if version == 1 else v2_prior.read_prior)(tree.unpack(record))


def model_from(record: Record) -> Fitted | v1.FirstModel:
    with _opening("model", record) as version:
        return v1.FirstModel.of(record) if version == 1 else v2.read_model(tree.unpack(record))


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
def _opening(kind: str, record: Record) -> Iterator[int]:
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
