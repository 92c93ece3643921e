"""Time and memory of Chameleon+, on made-up tables of 50 columns.

    python benchmarks/transfer.py

Each size is also run with a tenth of the rows. Every measurement has a process of its own, so that its
peak memory is its own. CPU time is given beside wall time, which other work on the machine inflates.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from tabchameleon import ChameleonClassifier, Prior

COLUMNS, CHUNK = 50, 50_000
SIZES = {"learn": 100_000, "adapt": 200, "predict_proba": 1_000_000, "chameleon predict": 1_000_000}


def table(rows: int, seed: int, prefix: str = "x") -> tuple[pd.DataFrame, np.ndarray]:
    """Columns that all look alike and whose names say nothing: the slowest case, as no map is certain."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    values = rng.normal(size=(rows, COLUMNS))
    effects = world.normal(0, 0.6, COLUMNS)
    values[1::2] += effects
    names = [f"{prefix}{column}" for column in range(COLUMNS)]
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


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(*measure(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])))
    else:
        main()
