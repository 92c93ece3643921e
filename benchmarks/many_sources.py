"""How the time of `learn` and `validate` grows with the number of sources, and of `adapt` with the rows.

    python benchmarks/many_sources.py > reports/published/benchmarks/many_sources.md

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


def show(work: str, figure: str) -> None:
    print(f"| {work} | {figure} |", flush=True)


def main(folder: Path) -> None:
    tables = [site(seed) for seed in range(100)]
    print("| Work | CPU time |\n|---|--:|")
    Prior.learn(tables[:2], summary_only=True)  # or the first figure would include the imports
    few, many = (seconds(lambda n=n: Prior.learn(tables[:n], summary_only=True)) for n in (10, 100))
    show("`learn --summary-only` from 100 sources", f"{many:.1f} s, {many / few:.1f} times that of 10")

    prior, (X, y) = Prior.learn(tables[:3]), site(1000, 20)
    small = statistics.median(seconds(lambda: ChameleonClassifier(prior).fit(X, y)) for _ in range(9))
    show("`adapt` to 20 rows, from 3 sources", f"{small:.2f} s")
    prior.save(folder / "prior")
    for labels in (20, 1_000_000):
        time_taken, peak = of_command(__file__, folder / "prior", labels)
        show(f"`adapt` to a million rows with {labels:,} labels", f"{time_taken:.0f} s, in {peak:.0f} MB")

    files = [folder / f"site_{number}.csv" for number in range(50)]
    for file, (X, y) in zip(files, tables, strict=False):
        X.assign(sick=y).to_csv(file, index=False)
    command = ("-m", "tabchameleon.cli", "validate", *files, "--target", "sick", "--out", folder / "report")
    show("`validate` on 50 sites", f"{of_command(*command)[0]:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            (rows, truth), count = site(1000, 1_000_000), int(sys.argv[2])
            unlabelled = rows[count:] if count < len(rows) else None
            ChameleonClassifier(Prior.load(sys.argv[1])).fit(rows[:count], truth[:count], unlabelled)
        else:
            main(Path(scratch))
