"""Parquet, which declares its types. Its names and values are taken as they are."""

import re
from collections.abc import Iterator
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabchameleon.errors import InputError
from tabchameleon.tables.names import distinct, quoted
from tabchameleon.tables.reading.request import Request, brief
from tabchameleon.tables.schema import Coding, noting_codings

CHUNK_CELLS = 1_000_000
BYTES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary, pa.types.is_binary_view)


def parquet_chunks(stream: IO[bytes], request: Request) -> Iterator[pd.DataFrame]:
    try:
        # Unbuffered, a whole row group would be read at once.
        file = pyarrow.parquet.ParquetFile(
            stream, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        )
        schema = file.schema_arrow
        request.check_size(file.metadata.num_rows, len(schema))
        rows = CHUNK_CELLS // max(len(schema), 1) + 1
        places = _parquet_columns(schema, request)
        names = distinct([re.sub(r"^__index_level_\d+__$", "", schema[place].name) for place in places])
        kept = request.kept_among(names)
        # Arrow restores only categories of text, so those of numbers are known from pandas' own notes.
        declared = {
            own.get("field_name")
            for own in (schema.pandas_metadata or {}).get("columns", [])
            if own.get("pandas_type") == "categorical"
        }
        codings = {
            name: Coding(holds="categories")
            for name, field in zip(names, map(schema.field, places), strict=True)
            if field.name in declared and not pa.types.is_dictionary(field.type)
        }
        has_rows = any(file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
        rows_read = 0
        for batch in file.iter_batches(rows, use_threads=False) if has_rows else [schema.empty_table()]:
            rows_read += batch.num_rows
            batch.validate(full=True)  # damage that no checksum caught must not reach pandas
            columns = [_decoded(batch.column(place), request) for place in places]
            frame = pa.table(list(map(_computable, columns)), names=names).to_pandas()
            for name, column in zip(names, columns, strict=True):
                if name in kept:
                    frame[name] = pd.arrays.ArrowExtensionArray(column)
            yield noting_codings(frame, codings)
        if rows_read != file.metadata.num_rows:  # at a damaged count, the library stops without a word
            raise ValueError(f"it declares {file.metadata.num_rows:,} rows, but {rows_read:,} were found")
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{request.path} is a damaged Parquet file ({brief(error)}). Copy it again."
        ) from error


def plain_series(cells: pd.Series) -> pd.Series:
    """A kept column as it would have been read otherwise."""
    return _computable(pa.array(cells)).to_pandas() if isinstance(cells.dtype, pd.ArrowDtype) else cells


def _computable(column: pa.Array) -> pa.Array:
    return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column


def _decoded(column: pa.Array, request: Request) -> pa.Array:
    """Text that was stored as bytes, as text."""
    is_category = pa.types.is_dictionary(column.type)
    if not any(test(column.type.value_type if is_category else column.type) for test in BYTES):
        return column
    encoded = column if is_category else column.cast(pa.large_binary()).dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):  # of a table without rows
        encoded = encoded.combine_chunks()
    stored, encoding = encoded.dictionary.to_pylist(), request.encoding or "utf-8"
    words = [word.decode(encoding, "backslashreplace") for word in stored]
    if words != [word.decode(encoding, "ignore") for word in stored]:
        request.warn(f"some of its bytes are not {encoding}. If they are text, pass --encoding.")
    text = pa.array(words, pa.string()).take(encoded.indices)
    return text.dictionary_encode() if is_category else text


def _parquet_columns(schema: pa.Schema, request: Request) -> list[int]:
    """The columns to read: pandas' index first, unless it just numbers the rows."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    kept = []
    for place, field in enumerate(schema):
        if pa.types.is_nested(field.type):
            request.warn(f"column {quoted(field.name)} holds lists or records, and is left out.")
        elif not (field.name.startswith("__index_level_") and pa.types.is_integer(field.type)):
            kept.append(place)
    return sorted(kept, key=lambda place: schema[place].name not in index)
