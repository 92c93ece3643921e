"""Does a target model help Chameleon+? `python benchmarks/distillation.py`

The prior's network is trained on the labels, and then on a mixture with the out-of-fold teacher of
`chameleon_st`. Both are scored on validation episodes of the `joined` profile's tables, never on test rows.
"""

from pathlib import Path
from unittest import mock

import numpy as np
from scipy import stats

from tabchameleon.methods.joined import teacher_probabilities
from tabchameleon.progress import silent
from tabchameleon.records import Array
from tabchameleon.study.params import load_profile
from tabchameleon.study.tabular.profile import TabularProfile
from tabchameleon.study.tabular.single import evaluate_cell
from tabchameleon.transfer.network import _Table

WEIGHT = 0.8


def accuracy(profile: TabularProfile) -> float:
    return evaluate_cell(profile, profile.fetch(), silent)["accuracy"]


def distilled_accuracy(profile: TabularProfile) -> float:
    hard, taught = _Table.targets, []

    def soft(table: _Table, rows: Array) -> Array:
        if not taught:
            taught.append(teacher_probabilities(table.inputs, table.labels, seed=0))
        return (1 - WEIGHT) * hard(table, rows) + WEIGHT * taught[0][rows]

    with mock.patch.object(_Table, "targets", soft):
        return accuracy(profile)


def main() -> None:
    settings = {"methods": ["chameleon_plus"], "modes": ["no_split"], "seeds": [0], "episodes": 96}
    gains = []
    for entry in load_profile(Path("params.yaml"), "joined")[1].datasets:
        profile = TabularProfile(datasets=[entry], split={"validation": True}, **settings)
        gains.append(distilled_accuracy(profile) - accuracy(profile))
        print(f"{entry.name}: {gains[-1]:+.4f}")
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    print(f"Mean gain {np.mean(gains):+.4f}, 95% interval {low:+.4f} to {high:+.4f}")


if __name__ == "__main__":
    main()
