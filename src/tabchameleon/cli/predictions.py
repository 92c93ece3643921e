"""Streams a file of rows through a model, into CSV."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Console
from threadpoolctl import threadpool_limits

from tabchameleon.cli.common import tell
from tabchameleon.cli.drift import DriftWatch
from tabchameleon.cli.kept import csv_cells
from tabchameleon.cli.threshold import threshold_for
from tabchameleon.tables.names import distinct
from tabchameleon.tables.reading.rows import read_rows
from tabchameleon.tables.spreadsheet import csv_line, csv_text
from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor
from tabchameleon.transfer.estimators import load_model
from tabchameleon.transfer.quality.performance import Threshold, decide

MAX_THREADS = 4
CELLS_AT_ONCE = 500_000  # of probabilities: a chunk of a narrow file has many rows, and classes can be many


@dataclass(frozen=True)
class Job:
    model: Path
    rows: Path
    header: bool
    encoding: str | None
    keep: list[str]
    threshold: str | None


@dataclass(frozen=True)
class Output:
    headings: list[str]
    cells: Callable[[pd.DataFrame], list[pa.Array]]  # for each heading, as CSV text


def write_predictions(job: Job, out: IO[bytes]) -> int:
    """Returns the number of rows."""
    model = load_model(job.model)
    threshold = threshold_for(job.threshold, model)
    output = _classes(model, threshold) if isinstance(model, ChameleonClassifier) else _numbers(model)
    columns, watch = model.schema_.columns, DriftWatch(model.fitted_)
    chunks = read_rows(job.rows, columns, job.header, keep=job.keep, encoding=job.encoding)
    first = next(chunks)  # so that the wrong file writes nothing
    output = _keeping(output, len(columns), list(first.columns[len(columns) :]))
    out.write(csv_text([output.headings]).encode())
    count = 0
    # A spinner on the terminal that also shows the rows would garble them.
    with Console(stderr=True, force_terminal=False if out.isatty() else None).status("Predicting") as status:
        for cells in _in_order(output, map(watch.see, itertools.chain([first], chunks))):
            lines = pc.binary_join_element_wise(*cells, ",")
            out.write("\n".join([*lines.to_pylist(), ""]).encode())
            out.flush()
            count += len(lines)
            status.update(f"Predicted {count:,} rows")
    out.flush()
    watch.warn()
    return count


def _keeping(output: Output, width: int, names: list[str]) -> Output:
    """The kept columns go first. In a chunk they follow the model's `width` columns."""
    # Programs look for our headings, so it is a kept column of the same name that is renamed.
    headings = list(map(str, distinct([*output.headings, *names])[len(output.headings) :]))

    def cells(rows: pd.DataFrame) -> list[pa.Array]:
        kept = [csv_cells(column) for _, column in rows.iloc[:, width:].items()]
        return [*kept, *output.cells(rows.iloc[:, :width])]

    return Output([*headings, *output.headings], cells) if names else output


def _classes(model: ChameleonClassifier, threshold: Threshold | None) -> Output:
    labels = pa.array([csv_line([label]) for label in model.classes_])

    def cells(rows: pd.DataFrame) -> list[pa.Array]:
        probabilities = model.predict_proba(rows)
        return [labels.take(decide(probabilities, threshold)), *map(_text, probabilities.T)]

    return Output(["prediction", *(f"p_{label}" for label in model.classes_)], cells)


def _numbers(model: ChameleonRegressor) -> Output:
    if not model.transfer_gain_.rows:  # fitted without labels, so it has no units
        tell("The model had no labels, so its predictions only order the rows. They have no unit.")
        return Output(["prediction"], lambda rows: [_text(model.predict(rows))])

    def cells(rows: pd.DataFrame) -> list[pa.Array]:
        return list(map(_text, [model.predict(rows), *model.predict_interval(rows, 0.9).T]))

    return Output(["prediction", "low_90", "high_90"], cells)


def _text(numbers: object) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _in_order(output: Output, chunks: Iterable[pd.DataFrame]) -> Iterator[list[pa.Array]]:
    """Threads work on a few chunks while the next is read."""
    threads, size = min(os.cpu_count() or 1, MAX_THREADS), CELLS_AT_ONCE // len(output.headings)
    pending: deque[Future[list[pa.Array]]] = deque()
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        for chunk in chunks:
            for start in range(0, len(chunk), size):
                pending.append(pool.submit(output.cells, chunk.iloc[start : start + size]))
                if len(pending) > threads:
                    yield pending.popleft().result()
        yield from (future.result() for future in pending)
