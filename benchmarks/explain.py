"""How long the reasons for 1,000 rows of 50 columns take. `python benchmarks/explain.py`"""

import time
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabchameleon import ChameleonClassifier, Prior

ROWS, COLUMNS = 1000, 50


def table(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """With an interaction, so that the model needs more than its additive part."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, COLUMNS))
    latent = values[:, :5].sum(axis=1) + 2 * values[:, 5] * values[:, 6] + rng.normal(size=rows)
    return pd.DataFrame(values).add_prefix("marker_"), latent > 0


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    prior, rows = Prior.learn([table(2000, 0), table(1000, 1)]), table(ROWS, 2)[0]
    print("| Labels | CPU seconds | Times the cost of predicting |\n|--:|--:|--:|")
    for labels in (20, 100, 1000):
        model = ChameleonClassifier(prior).fit(*table(labels, 3), rows)
        seconds = []
        for work in (model.predict, model.predict, model.explain):
            start = time.process_time()
            work(rows)
            seconds.append(time.process_time() - start)
        print(f"| {labels:,} | {seconds[2]:.1f} | {seconds[2] / seconds[1]:.0f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
