"""Streams a file of rows through a model, into CSV."""

import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Console
from threadpoolctl import threadpool_limits

from tabchameleon.records import Array
from tabchameleon.tables.reading.rows import read_rows
from tabchameleon.tables.spreadsheet import csv_line, csv_text
from tabchameleon.transfer import ChameleonClassifier

MAX_THREADS = 4
CELLS_AT_ONCE = 500_000  # of probabilities: a chunk of a narrow file has many rows, and classes can be many


def write_predictions(model_file: Path, rows: Path, header: bool, out: IO[bytes]) -> int:
    """Returns the number of rows."""
    model = ChameleonClassifier.load(model_file)
    columns = model._state().schema.columns
    unused = {column.name for column in columns if column.left_out}
    chunks = read_rows(rows, {column.name: column.levels for column in columns}, header, unused)
    first = next(chunks)  # so that the wrong file writes nothing
    out.write(csv_text([["prediction", *(f"p_{label}" for label in model.classes_)]]).encode())
    labels = pa.array([csv_line([label]) for label in model.classes_])
    count = 0
    # A spinner on the terminal that also shows the rows would garble them.
    with Console(stderr=True, force_terminal=False if out.isatty() else None).status("Predicting") as status:
        for probabilities in _probabilities(model, itertools.chain([first], chunks)):
            cells = [pa.array(column).cast(pa.string()) for column in probabilities.T]
            lines = pc.binary_join_element_wise(labels.take(probabilities.argmax(axis=1)), *cells, ",")
            out.write("\n".join([*lines.to_pylist(), ""]).encode())
            out.flush()
            count += len(lines)
            status.update(f"Predicted {count:,} rows")
    out.flush()
    return count


def _probabilities(model: ChameleonClassifier, chunks: Iterable[pd.DataFrame]) -> Iterator[Array]:
    """In the rows' order. Threads work on a few chunks while the next is read."""
    threads, size = min(os.cpu_count() or 1, MAX_THREADS), CELLS_AT_ONCE // len(model.classes_)
    pending: deque[Future[Array]] = deque()
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        for chunk in chunks:
            for start in range(0, len(chunk), size):
                pending.append(pool.submit(model.predict_proba, chunk.iloc[start : start + size]))
                if len(pending) > threads:
                    yield pending.popleft().result()
        yield from (future.result() for future in pending)
