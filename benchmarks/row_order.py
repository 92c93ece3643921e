"""Why might the paper reach 65% from Fashion-MNIST to MNIST? Two guesses, each tried. No study uses them.

    make study PROFILE=cross_table && python benchmarks/row_order.py

One is a larger inner rate. The other LEAKS LABELS: if the rows of every episode are sorted by class, the
aligner, which reads rows by position, can see which class each column fires for.
"""

from dataclasses import replace

import numpy as np

from tabchameleon.episodes.bank import TaskBank
from tabchameleon.fused.engine import FusedEngine
from tabchameleon.learners.engine import MetaSettings, MetaState
from tabchameleon.models.architecture import Architecture, initial_weights
from tabchameleon.study.workspace import Workspace

STEPS, RATE, EPISODES = 1000, 0.2, 160  # as far as the paper's 20,000 steps at 0.01


def main() -> None:
    workspace = Workspace.open(name="cross_table")
    wanted = {"dataset": "fashion_to_mnist", "mode": "cross", "method": "chameleon", "seed": 0}
    (cell,) = (cell.unit for cell in workspace.plan().cells if cell.labels == wanted)
    problem = cell.problem(lambda unit: workspace.store.read(unit.key))
    source, test, engine = problem.training, problem.test, FusedEngine()
    bank = TaskBank(
        *(
            part[:EPISODES]
            for part in vars(TaskBank.from_record(workspace.store.read(cell.bank.key))).values()
        )
    )

    def arranged(rows: np.ndarray, labels: np.ndarray, by_class: bool) -> np.ndarray:
        return np.take_along_axis(rows, labels[rows].argsort(kind="stable"), axis=-1) if by_class else rows

    print("| Rows | Inner rate | pad | chameleon |\n|---|--:|--:|--:|")
    for by_class, inner_rate in ((False, 0.001), (False, 0.01), (True, 0.001)):
        support, query = (arranged(rows, test.labels, by_class) for rows in (bank.support, bank.query))
        accuracies = []
        for alignment in ("pad", "learned"):
            rng, settings = np.random.default_rng(0), MetaSettings(rate=RATE, inner_rate=inner_rate)
            net = Architecture(100, len(source.features), 10, alignment)
            weights = initial_weights(net.shapes, rng)
            weights[: net.aligner_size] = workspace.store.read(cell.aligner.key).arrays["aligner"][
                : net.aligner_size
            ]
            batches = engine.sample(source.labels, net.features, 10, 16, STEPS, rng)
            batches = replace(batches, rows=arranged(batches.rows, source.labels, by_class))
            state = engine.meta_train(
                net, MetaState.start(weights, 16), source.values, source.labels, batches, settings
            )
            correct = [
                engine.predict(net, state, episodes, 3, inner_rate).argmax(axis=2) == labels
                for episodes, labels in TaskBank(support, query, bank.columns).batches(test)
            ]
            accuracies.append(f"{np.mean(correct):.3f}")
        print(
            f"| {'sorted by class' if by_class else 'shuffled'} | {inner_rate} | {' | '.join(accuracies)} |"
        )


if __name__ == "__main__":
    main()
