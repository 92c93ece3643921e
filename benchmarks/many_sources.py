"""How the time of `learn` and `validate` grows with the number of sources, and of `adapt` with the rows.

    python benchmarks/many_sources.py

The sites are made up. Each has 150 rows, 8 of 12 shared columns, and 2 of its own. Times are CPU seconds, on
one thread. The million rows are adapted to in a process of their own, whose peak memory includes the table.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabchameleon import ChameleonClassifier, Prior

SHARED = "age weight height pulse pressure sugar iron salt sleep steps income visits".split()  # noqa: SIM905


def site(seed: int, rows: int = 150) -> tuple[pd.DataFrame, np.ndarray]:
    rng, effects = np.random.default_rng(seed), np.linspace(-0.8, 0.8, len(SHARED))
    values = rng.normal(size=(rows, len(SHARED)))
    sick = values @ effects + rng.normal(size=rows) > 0
    kept = np.sort(rng.permutation(len(SHARED))[:8])
    table = pd.DataFrame({SHARED[j]: (10 * (j + 5) + (j + 2) * values[:, j]).round(1) for j in kept})
    own = ("".join(rng.choice(list("bcdfgklmnprstv"), 7)) for _ in range(2))
    return table.assign(**{name: rng.gamma(2, 3, rows).round(2) for name in own}), sick.astype(int)


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def of_command(*arguments: object) -> tuple[float, float]:
    """CPU seconds, and the peak megabytes of the largest process so far."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, after.ru_maxrss / 1024


def main(folder: Path) -> None:
    tables = [site(seed) for seed in range(100)]
    few, many = (seconds(lambda n=n: Prior.learn(tables[:n], summary_only=True)) for n in (10, 100))
    print(
        f"learn, summaries: 10 sources {few:.2f} s, 100 sources {many:.2f} s, {many / few:.1f} times",
        flush=True,
    )

    prior, (X, y) = Prior.learn(tables[:3]), site(1000, 20)
    small = statistics.median(seconds(lambda: ChameleonClassifier(prior).fit(X, y)) for _ in range(9))
    print(f"adapt, 3 sources with networks: 20 rows {small:.3f} s", flush=True)
    prior.save(folder / "prior")
    for labels in (20, 1_000_000):
        time_taken, peak = of_command(__file__, folder / "prior", labels)
        print(f"adapt, a million rows with {labels:,} labels: {time_taken:.1f} s, {peak:.0f} MB", flush=True)

    files = [folder / f"site_{number}.csv" for number in range(50)]
    for file, (X, y) in zip(files, tables, strict=False):
        X.assign(sick=y).to_csv(file, index=False)
    command = ("-m", "tabchameleon.cli", "validate", *files, "--target", "sick", "--out", folder / "report")
    print(f"validate, 50 sites: {of_command(*command)[0]:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            (rows, truth), count = site(1000, 1_000_000), int(sys.argv[2])
            unlabelled = rows[count:] if count < len(rows) else None
            ChameleonClassifier(Prior.load(sys.argv[1])).fit(rows[:count], truth[:count], unlabelled)
        else:
            main(Path(scratch))
