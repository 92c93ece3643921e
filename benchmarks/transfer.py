"""Time and memory of Chameleon+, on made-up tables of 50 columns.

    python benchmarks/transfer.py

Each size is also run with a tenth of the rows. Every measurement has a process of its own, so that its
peak memory is its own. CPU time is given beside wall time, which other work on the machine inflates.
Two ratios of CPU time follow: categories against numbers at predict, and 2,000 columns against 200 at adapt.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import ndtr

from tabchameleon import ChameleonClassifier, Prior

COLUMNS, CHUNK = 50, 50_000
SIZES = {"learn": 100_000, "adapt": 200, "predict_proba": 1_000_000, "chameleon predict": 1_000_000}


def table(rows: int, seed: int, prefix: str = "x", columns: int = COLUMNS) -> tuple[pd.DataFrame, np.ndarray]:
    """Columns that all look alike and whose names say nothing: the slowest case, as no map is certain."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    values = rng.normal(size=(rows, columns))
    effects = world.normal(0, 0.6, columns)
    values[1::2] += effects
    names = [f"{prefix}{column}" for column in range(columns)]
    return pd.DataFrame(values.round(3, out=values), columns=names, copy=False), labels


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(job: str, rows: int, folder: Path) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak kilobytes."""
    prior_path, model_path = folder / "prior", folder / "model"
    if job == "learn":
        source = table(rows, 1)
        wall, cpu = timed(lambda: Prior.learn([source]).save(prior_path))
    elif job == "adapt":
        model, labelled = ChameleonClassifier(Prior.load(prior_path)), table(rows, 2, "c")
        runs = [timed(lambda: model.fit(*labelled)) for _ in range(9)]
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        if not model.fit(*table(20, 2, "c")).transfer_gain_.used:
            raise RuntimeError("The prior is not used, so predicting would be timed without its network.")
        model.save(model_path)
    elif job == "predict_proba":
        model, (X, _) = ChameleonClassifier.load(model_path), table(rows, 3, "c")
        wall, cpu = timed(lambda: model.predict_proba(X))
    else:
        chunk = pa.Table.from_pandas(table(CHUNK, 3, "c")[0])
        with csv.CSVWriter(folder / "rows.csv", chunk.schema) as writer:
            for _ in range(rows // CHUNK):
                writer.write_table(chunk)
        arguments = ["predict", model_path, folder / "rows.csv", "--out", folder / "predictions.csv"]
        command = [sys.executable, "-m", "tabchameleon.cli", *map(str, arguments)]
        wall, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
    return wall, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def category_ratio() -> float:
    """The same table as numbers, and with each column cut into 100 words."""
    words, costs = (
        np.array([f"level {letters}" for letters in map("".join, product("abcdefghij", repeat=2))]),
        [],
    )

    def worded(X: pd.DataFrame) -> pd.DataFrame:
        return X.apply(lambda column: words[(100 * ndtr(column.to_numpy())).astype(int).clip(max=99)])

    for spell in (lambda X: X, worded):
        (source, y), (labelled, few), (rows, _) = (table(n, n, "marker_") for n in (5000, 20, 100_000))
        model, rows = ChameleonClassifier(Prior.learn([(spell(source), y)])), spell(rows)
        if not model.fit(spell(labelled), few, rows[:1000]).transfer_gain_.used:
            raise RuntimeError("The prior is not used, so predicting would be timed without its network.")
        costs.append(timed(partial(model.predict_proba, rows))[1])
    return costs[1] / costs[0]


def width_ratio() -> float:
    """The source is as wide as the new table."""
    costs = []
    for columns in (200, 2000):
        model = ChameleonClassifier(Prior.learn([table(500, 1, "marker_", columns)]))
        fit = partial(model.fit, *table(20, 2, "marker_", columns))
        costs.append(statistics.median(timed(fit)[1] for _ in range(3)))
    return costs[1] / costs[0]


def main() -> None:
    print("| Job | Rows | Wall s | CPU s | Peak MB | CPU against a tenth |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for job, size in SIZES.items():
            tenth = 0.0
            for rows in (size // 10, size):
                command = [sys.executable, __file__, job, str(rows), folder]
                wall, cpu, peak = map(float, subprocess.check_output(command).split())
                megabytes = peak / (1024**2 if sys.platform == "darwin" else 1024)
                ratio = f"{cpu / tenth:.1f}x" if tenth else ""
                print(
                    f"| {job} | {rows:,} | {wall:.3g} | {cpu:.3g} | {megabytes:.0f} | {ratio} |", flush=True
                )
                tenth = cpu
    print(
        f"\nColumns of 100 categories cost {category_ratio():.1f} times numeric ones at predict.", flush=True
    )
    print(f"2,000 columns cost {width_ratio():.1f} times 200 at adapt.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(*measure(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])))
    else:
        main()
