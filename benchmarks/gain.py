"""Is `transfer_gain_` honest? `python benchmarks/gain.py [DRAWS]`

Made-up tables in which five columns tell the label and the rest are noise. The source has the same names.
Each draw labels 20 rows, and the true gain in AUC is measured on 4,000 others.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, Prior

INFORMATIVE, SHIFT = 5, 0.8


def table(rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    labels = np.arange(rows) % 2
    values = np.random.default_rng([columns, seed]).normal(size=(rows, columns))
    values[:, :INFORMATIVE] += SHIFT * labels[:, None]
    return pd.DataFrame(values).add_prefix("marker_"), labels


def auc(model: ChameleonClassifier, rows: pd.DataFrame, labels: np.ndarray) -> float:
    return float(roc_auc_score(labels, model.predict_proba(rows)[:, 1]))


def main(draws: int) -> None:
    print("| Columns | Reported gain | True gain | 95% interval covers |\n|--:|--:|--:|--:|")
    for columns in (8, 30, 100):
        prior, test = Prior.learn([table(2000, columns, 0)]), table(4000, columns, 1)
        reported, true, covered = [], [], []
        for draw in range(draws):
            labelled = table(20, columns, 2 + draw)
            helped, alone = (ChameleonClassifier(given).fit(*labelled) for given in (prior, None))
            gain = helped.transfer_gain_.change
            assert gain
            reported.append(gain.estimate)
            true.append(auc(helped, *test) - auc(alone, *test))
            covered.append(gain.low <= true[-1] <= gain.high)
        print(
            f"| {columns} | {np.mean(reported):.3f} | {np.mean(true):.3f} | {np.mean(covered):.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
