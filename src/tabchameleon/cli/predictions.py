"""Streams a file of rows through a model. It needs only `stored`, so that the command starts quickly."""

import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from tabchameleon.cli.common import is_standard_output, tell
from tabchameleon.cli.output import kept_first, writing
from tabchameleon.cli.threshold import threshold_for
from tabchameleon.stored.answers import answers, headings
from tabchameleon.stored.loading import load_scorer
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.stored.table import RawTable
from tabchameleon.tables.reading.rows import read_rows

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


def write_predictions(job: Job, out: Path) -> int:
    """Returns the number of rows."""
    scorer, drift = load_scorer(job.model)
    output, width = scorer.output, len(scorer.columns)
    threshold, own = threshold_for(job.threshold, output), headings(output)
    if isinstance(output, Numbers) and not output.has_units:
        tell("The model had no labels, so its predictions only order the rows. They have no unit.")
    chunks = read_rows(job.rows, scorer.columns, job.header, keep=job.keep, encoding=job.encoding)
    first, count = next(chunks), 0  # so that the wrong file writes nothing
    # In a chunk, the kept columns follow the model's.
    with writing(out, kept_first(list(first.columns[width:]), own)) as writer, _spinner(out) as show:

        def predicted(rows: pd.DataFrame) -> tuple[int, Any]:
            scores = scorer.scores(RawTable.of(rows.iloc[:, :width]), drift=drift)
            kept = [cells for _, cells in rows.iloc[:, width:].items()]
            return len(rows), writer.prepare([*kept, *answers(output, scores, threshold)])

        for rows, chunk in _in_order(predicted, itertools.chain([first], chunks), CELLS_AT_ONCE // len(own)):
            writer.write(chunk)
            count += rows
            show(f"Predicted {count:,} rows")
    for warning in drift.warnings():
        tell(f"Warning: {warning}")
    return count


@contextmanager
def _spinner(out: Path) -> Iterator[Callable[[str], None]]:
    # On the terminal that also shows the rows, it would garble them.
    if not sys.stderr.isatty() or (is_standard_output(out) and sys.stdout.isatty()):
        yield lambda text: None
        return
    from rich.console import Console

    with Console(stderr=True).status("Predicting") as status:
        yield status.update


def _in_order(
    work: Callable[[pd.DataFrame], tuple[int, Any]], chunks: Iterable[pd.DataFrame], size: int
) -> Iterator[tuple[int, Any]]:
    """Threads work on a few pieces of `size` rows while the next chunk is read."""
    threads, pending = min(os.cpu_count() or 1, MAX_THREADS), deque[Future[tuple[int, Any]]]()
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        for chunk in chunks:
            for start in range(0, max(len(chunk), 1), size):
                pending.append(pool.submit(work, chunk.iloc[start : start + size]))
                if len(pending) > threads:
                    yield pending.popleft().result()
        yield from (future.result() for future in pending)
