"""Writing a table chunk by chunk: as Parquet if the file's name ends in .parquet, and otherwise as CSV."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.cli.cells import Cells, csv_cells, typed_cells
from tabchameleon.cli.common import is_parquet, is_standard_output
from tabchameleon.files import replacing
from tabchameleon.tables.names import distinct
from tabchameleon.tables.spreadsheet import csv_text


@dataclass(frozen=True)
class Writer:
    """Each chunk is prepared, on any thread, and then written."""

    prepare: Callable[[Sequence[Cells]], Any]
    write: Callable[[Any], object]


@contextmanager
def writing(
    out: Path, headings: Sequence[str], header: bool = True, marked: bool = False
) -> Iterator[Writer]:
    """Write at least one chunk, which may be empty. A `marked` CSV file tells Excel that it is UTF-8."""
    with ExitStack() as stack:
        file: IO[bytes] = sys.stdout.buffer
        if not is_standard_output(out):
            file = stack.enter_context(stack.enter_context(replacing(out)).open("wb"))
        if is_parquet(out):
            yield _parquet(file, headings, stack)
        else:
            encoding = "utf-8-sig" if marked and not is_standard_output(out) else "utf-8"
            yield _csv(file, csv_text([headings] * header).encode(encoding))


def kept_first(kept: Sequence[str], own: Sequence[str]) -> list[str]:
    """The headings. Programs look for our `own`, so it is a kept column of the same name that is renamed."""
    return [*map(str, distinct([*own, *kept])[len(own) :]), *own]


def _csv(file: IO[bytes], start: bytes) -> Writer:
    def prepare(columns: Sequence[Cells]) -> bytes:
        lines = pc.binary_join_element_wise(*map(csv_cells, columns), ",")
        # A reader would pass over an empty line, and the rows after it would move up.
        return "\n".join([*pc.if_else(pc.equal(lines, ""), '""', lines).to_pylist(), ""]).encode()

    def write(text: bytes) -> None:
        file.write(text)
        file.flush()

    write(start)
    return Writer(prepare, write)


def _parquet(file: IO[bytes], headings: Sequence[str], stack: ExitStack) -> Writer:
    import pyarrow.parquet

    writer = None

    def write(chunk: pa.Table) -> None:
        nonlocal writer
        writer = writer or stack.enter_context(pyarrow.parquet.ParquetWriter(file, chunk.schema))
        writer.write_table(chunk)

    return Writer(lambda columns: pa.table(list(map(typed_cells, columns)), names=list(headings)), write)
