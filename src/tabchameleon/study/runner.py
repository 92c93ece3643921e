"""Finds the units that the store lacks, and has them computed in batches."""

import os
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from threadpoolctl import threadpool_limits

from tabchameleon.errors import InputError
from tabchameleon.progress import Advance, silent
from tabchameleon.records import Record
from tabchameleon.study import batching
from tabchameleon.study.profile import Labels
from tabchameleon.study.store import Store
from tabchameleon.study.units import Load, Unit
from tabchameleon.study.versions import versions

BATCH_SECONDS = 10.0
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Failures = dict[str, str]
"""A unit's key -> why it has no result."""


@dataclass(frozen=True)
class Batch:
    """Units whose needs are in the store, or come before them in the batch."""

    units: tuple[Unit, ...]
    gpu: bool = False
    """Whether they will use a GPU."""
    names: Mapping[str, str] = field(default_factory=dict)
    origin: Mapping[str, str] = field(default_factory=dict)
    """What each result's record should say of the code that made it."""
    title: str = "batch"

    def name(self, unit: Unit) -> str:
        return self.names.get(unit.key, unit.key)

    @property
    def cost(self) -> float:
        return sum(unit.cost for unit in self.units)

    def failed(self, cause: str) -> Failures:
        return {unit.key: cause for unit in self.units}


Executor = Callable[[Sequence[Batch]], Iterable[tuple[Batch, Failures]]]
"""Gets the batches' results into the store, somewhere, and yields each batch as it ends."""


class StudyError(RuntimeError):
    """Some work could not be done. Everything else was, and is kept."""


def with_needs(units: Iterable[Unit], stop_at: Callable[[Unit], bool] = lambda _: False) -> list[Unit]:
    """The units and all that they need, each once and after its needs, less those to `stop_at`."""
    seen: set[str] = set()

    def visit(unit: Unit) -> Iterator[Unit]:
        if unit.key not in seen:
            seen.add(unit.key)
            if not stop_at(unit):
                for need in unit.needs:
                    yield from visit(need)
                yield unit

    return [found for unit in units for found in visit(unit)]


def missing(units: Iterable[Unit], store: Store) -> list[Unit]:
    return with_needs(units, lambda unit: store.find(unit.key) is not None)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limits torch if it is loaded. A library that the unit itself loads reads the variables instead."""
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    os.environ.update(ONE_THREAD)
    if torch:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if torch:
            torch.set_num_threads(threads)
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(before)


def _peak_memory() -> dict[str, float]:
    try:
        import resource
    except ModuleNotFoundError:  # on Windows
        return {}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"peak_megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10)}


def run_unit(
    unit: Unit, load: Load, advance: Advance = silent, origin: Mapping[str, str] | None = None
) -> Record:
    """On one thread, so that the result does not depend on how many cores there are."""
    cpu_start, wall_start = time.process_time(), time.monotonic()
    with _one_thread():
        record = unit.compute(load, advance)
    usage = {
        "cpu_seconds": time.process_time() - cpu_start,
        "wall_seconds": time.monotonic() - wall_start,
        "finished": time.time(),
        **_peak_memory(),
        "versions": versions(),
        **(origin or {}),
    }
    return Record(record.meta | {"usage": usage}, record.arrays)


def run_batch(batch: Batch, read: Callable[[str], Record], write: Callable[[str, Record], None]) -> Failures:
    """One unit's failure does not stop the others."""
    failures: Failures = {}
    cached = lru_cache(maxsize=8)(read)
    with threadpool_limits(1):
        for unit in batch.units:
            if causes := [failures[need.key] for need in unit.needs if need.key in failures]:
                failures[unit.key] = causes[0]
                continue
            try:
                write(unit.key, run_unit(unit, lambda need: cached(need.key), origin=batch.origin))
            except (InputError, OSError, FloatingPointError) as error:
                failures[unit.key] = str(error)
            except Exception as error:
                trace = "".join(traceback.format_tb(error.__traceback__, limit=-4))
                failures[unit.key] = f"{type(error).__name__}: {error}\n{trace}"
    return failures


def compute(
    units: Sequence[Unit],
    store: Store,
    executor: Executor,
    advance: Advance = silent,
    names: Mapping[str, str] | None = None,
    batch_seconds: float = BATCH_SECONDS,
    *,
    device: str = "cpu",
    origin: Mapping[str, str] | None = None,
    labels: Mapping[str, Labels] | None = None,
    on_failure: Callable[[Failures], None] = lambda _: None,
) -> int:
    """Computes what is missing, and returns how many units that was.

    `names` and `labels`, by key, are for logs and errors. The units were planned for `device`.
    """
    names, labels = names or {}, labels or {}
    due = missing(units, store)
    total, on_gpu = sum(unit.cost for unit in due), {unit.key: unit.gpu and device != "cpu" for unit in due}
    failures: Failures = {}
    for wave in batching.waves(due, on_gpu):
        for unit in (unit for job in wave for unit in job):
            if causes := [failures[need.key] for need in unit.needs if need.key in failures]:
                failures[unit.key] = causes[0]
        ready = [job for whole in wave if (job := tuple(u for u in whole if u.key not in failures))]
        batches = []
        for gpu in (True, False):
            for jobs in batching.groups([j for j in ready if on_gpu[j[0].key] == gpu], labels, batch_seconds):
                members = tuple(unit for job in jobs for unit in job)
                known = {unit.key: names[unit.key] for unit in members if unit.key in names}
                batches.append(Batch(members, gpu, known, origin or {}, batching.batch_title(jobs, labels)))
        # The longest first, so that no worker is left alone with a long one at the end.
        for batch, failed in executor(sorted(batches, key=lambda batch: -batch.cost)):
            # A batch that was stopped as a whole may have finished some of its units.
            failures |= (lost := {key: cause for key, cause in failed.items() if store.find(key) is None})
            on_failure(lost)
            advance(batch.cost / total)
    if failures:
        raise StudyError(summarise(units, failures, names))
    return len(due)


def here(store: Store) -> Executor:
    """In this process, one unit after another."""
    return lambda batches: ((batch, run_batch(batch, store.read, store.write)) for batch in batches)


def compute_here(units: Sequence[Unit], store: Store, advance: Advance = silent) -> int:
    """For a few units that someone is waiting for: progress is told within each, and an error is raised."""
    due = missing(units, store)
    total, told = sum(unit.cost for unit in due), 0.0

    def within(share: float) -> None:
        nonlocal told
        told += share
        advance(share * unit.cost / total)

    with threadpool_limits(1):
        for unit in due:
            told = 0.0
            store.write(unit.key, run_unit(unit, lambda need: store.read(need.key), within))
            within(1 - told)
    return len(due)


def summarise(units: Sequence[Unit], failures: Failures, names: Mapping[str, str]) -> str:
    by_cause: dict[str, list[str]] = defaultdict(list)
    for unit in units:
        if unit.key in failures:
            by_cause[failures[unit.key]].append(names.get(unit.key, unit.key))
    count = sum(map(len, by_cause.values()))
    lines = []
    for cause, lost in list(by_cause.items())[:10]:
        more = f" and {len(lost) - 3} more" if len(lost) > 3 else ""
        lines.append(f"{'; '.join(lost[:3])}{more}: {cause.rstrip()}")
    # The cause comes first, since a page may show only the start of a message.
    lines.append(
        f"{count} of {len(units)} results are missing. The others are kept, and a rerun computes only these."
    )
    return "\n".join(lines)
