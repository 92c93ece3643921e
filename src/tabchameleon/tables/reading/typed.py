"""Parquet and ARFF, which declare their types. Their names and values are taken as they are."""

import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import distinct

CHUNK_CELLS = 1_000_000
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)


def is_arff(text: IO[str]) -> bool:
    first = next((line for line in iter(text.readline, "") if line.strip()[:1] not in ("", "%")), "")
    text.seek(0)
    return re.match(r"\s*@relation\s", first, re.IGNORECASE) is not None


def parquet_chunks(stream: IO[bytes], path: Path) -> Iterator[pd.DataFrame]:
    try:
        # Unbuffered, a whole row group would be read at once.
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        schema = file.schema_arrow
        rows = CHUNK_CELLS // max(len(schema), 1) + 1
        kept = _parquet_columns(schema, path)
        names = distinct([re.sub(r"^__index_level_\d+__$", "", schema[place].name) for place in kept])
        batches = (
            file.iter_batches(rows, use_threads=False) if file.metadata.num_rows else [schema.empty_table()]
        )
        for batch in batches:
            columns = [batch.column(place) for place in kept]
            columns = [c.cast(pa.float64()) if pa.types.is_decimal(c.type) else c for c in columns]
            yield pa.table(columns, names=names).to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file ({error}). Copy it again.") from error


def _parquet_columns(schema: pa.Schema, path: Path) -> list[int]:
    """The columns to read: pandas' index first, unless it just numbers the rows."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    kept = []
    for place, field in enumerate(schema):
        if pa.types.is_nested(field.type):
            warnings.warn(
                f"{path}: column {field.name!r} holds lists or records, and is left out.", stacklevel=2
            )
        elif not (field.name.startswith("__index_level_") and pa.types.is_integer(field.type)):
            kept.append(place)
    return sorted(kept, key=lambda place: schema[place].name not in index)


def arff_chunks(text: IO[str], path: Path) -> Iterator[pd.DataFrame]:
    import arff

    line_number = 0

    def lines() -> Iterator[str]:
        nonlocal line_number
        for line in text:
            line_number += 1
            yield _plain_arff(line)

    try:
        content = arff.load(lines(), return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        while True:
            rows = list(itertools.islice(content["data"], CHUNK_CELLS // len(attributes) + 1))
            cells = np.array(rows, object).reshape(len(rows), len(attributes))
            yield pd.DataFrame(
                {name: _arff_column(cells[:, n], kind) for n, (name, kind) in enumerate(attributes)}
            )
            if not rows:
                return
    except arff.ArffException as error:
        error.line = line_number
        try:
            cause = str(error)
        except (TypeError, ValueError):  # the library formats its message with the row in it
            cause = f"Bad data at line {line_number}."
        raise InputError(f"{path} is not valid ARFF. {cause[:300]} Correct that line.") from error


def _plain_arff(line: str) -> str:
    """Rewrites declarations that liac-arff refuses (tabs, comments, dates) or rounds (integers)."""
    if not line.lstrip().startswith("@"):
        return line
    if line.lower().split()[0] == "@relation":
        return "@relation table"
    if not (declared := _ATTRIBUTE.match(line)):
        return line.strip()
    name, kind = declared.groups()
    if kind.startswith("{"):
        return f"@attribute {name} " + kind[: kind.rfind("}") + 1]
    kind = re.split(r"[\s%]", kind.lower())[0]
    return f"@attribute {name} " + {"integer": "numeric", "date": "string"}.get(kind, kind)


def _arff_column(cells: Array, kind: str | list[str]) -> pd.Series:
    if isinstance(kind, list):
        levels = dict.fromkeys(level for level in kind if level is not None)
        return pd.Series(pd.Categorical(cells, categories=list(levels)))
    return pd.Series(cells if kind == "STRING" else cells.astype(np.float64))
