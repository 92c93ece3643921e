"""Streams a file of rows through a model. It needs only `stored`, so that the command starts quickly."""

import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from tabchameleon.cli.common import is_standard_output, tell
from tabchameleon.cli.output import kept_first, writing
from tabchameleon.cli.threshold import threshold_for
from tabchameleon.records import Array
from tabchameleon.stored.answers import answers, headings, in_target_units
from tabchameleon.stored.loading import load_scorer
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.stored.reasons import reasons, typical_row
from tabchameleon.stored.scorer import Scorer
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
    explain: int = 0


def write_predictions(job: Job, out: Path) -> int:
    """Returns the number of rows."""
    scorer, drift = load_scorer(job.model)
    output, width = scorer.output, len(scorer.columns)
    threshold, own = threshold_for(job.threshold, scorer), headings(output)
    scorer = replace(scorer, positive=threshold.positive) if threshold else scorer
    typical, most = typical_row(scorer, drift.bins), min(job.explain, len(scorer.encoder.used))
    own += [heading for k in range(1, most + 1) for heading in (f"reason_{k}", f"reason_{k}_size")]
    if isinstance(output, Numbers) and not in_target_units(output):
        tell("The model had no labels, so its predictions only order the rows. They have no unit.")
    chunks = read_rows(job.rows, scorer.columns, job.header, keep=job.keep, encoding=job.encoding)
    first, count = next(chunks), 0  # so that the wrong file writes nothing
    # In a chunk, the kept columns follow the model's.
    with writing(out, kept_first(list(first.columns[width:]), own)) as writer, _spinner(out) as show:

        def predicted(rows: pd.DataFrame) -> tuple[int, Any]:
            table = RawTable.of(rows.iloc[:, :width])
            found = answers(output, scorer.scores(table, drift=drift), threshold)
            found += _largest_reasons(scorer, typical, table, most) if most else []
            kept = [cells for _, cells in rows.iloc[:, width:].items()]
            return len(rows), writer.prepare([*kept, *found])

        for rows, chunk in _in_order(predicted, itertools.chain([first], chunks), CELLS_AT_ONCE // len(own)):
            writer.write(chunk)
            count += rows
            show(f"Predicted {count:,} rows")
    for warning in drift.warnings():
        tell(f"Warning: {warning}")
    return count


def _largest_reasons(scorer: Scorer, typical: Array, table: RawTable, most: int) -> list[pa.Array]:
    """For each of the first `most`: the column's name, and its part."""
    used = np.sort(scorer.encoder.used)
    blocks = scorer.encoded(table, warn=False)
    parts = np.vstack([reasons(scorer, typical, values)[:, 1 + used] for values in blocks])
    names = pa.array([str(scorer.encoder.columns[position].name) for position in used])
    found = []
    for chosen in np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :most].T:
        found += [
            pa.DictionaryArray.from_arrays(chosen, names),
            pa.array(parts[np.arange(len(parts)), chosen]),
        ]
    return found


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
