"""Why might the paper reach 65% from Fashion-MNIST to MNIST? Two guesses, each tried. No study uses them.

    make study PROFILE=cross_table && python benchmarks/row_order.py

One is a larger inner rate. The other LEAKS LABELS: if rows are always sorted by class, the aligner, which
reads rows by position, can see which class each column fires for.
"""

from dataclasses import replace

import numpy as np

from tabchameleon.episodes.bank import TaskBank
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.fused.engine import FusedEngine
from tabchameleon.fused.reordering import Reordering, train_epoch
from tabchameleon.learners.engine import MetaSettings, MetaState
from tabchameleon.models.architecture import Architecture, initial_weights
from tabchameleon.study.workspace import Workspace

STEPS, RATE, EPISODES = 1000, 0.2, 160  # as far as the paper's 20,000 steps at 0.01


def by_class(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.take_along_axis(rows, labels[rows].argsort(kind="stable"), axis=-1)


def aligner_on_sorted_rows(source: Dataset) -> np.ndarray:
    """As many steps of reordering training as the study takes."""
    rng, net = np.random.default_rng(0), Architecture(100, len(source.features), 10)
    work = Reordering(net, initial_weights(net.aligner_shapes, rng), source.values)
    for done in range(0, 400_000, 4000):
        rows = FusedEngine().sample(source.labels, net.features, 10, 1, 4000, rng).rows
        train_epoch(work.aligner, by_class(rows, source.labels).ravel(), 1e-4, done)
    return work.unpadded(work.weights)


def main() -> None:
    workspace, engine = Workspace.open(name="cross_table"), FusedEngine()
    wanted = {"dataset": "fashion_to_mnist", "mode": "cross", "method": "chameleon", "seed": 0}
    (cell,) = (cell.unit for cell in workspace.plan().cells if cell.labels == wanted)
    problem = cell.problem(lambda unit: workspace.store.read(unit.key))
    source, test = problem.training, problem.test
    print("| Rows | Inner rate | `pad` | `chameleon` |\n|---|--:|--:|--:|")
    for leak, inner_rate in ((False, 0.001), (False, 0.01), (True, 0.001)):
        bank = TaskBank(
            **{k: part[:EPISODES] for k, part in workspace.store.read(cell.bank.key).arrays.items()}
        )
        aligner = workspace.store.read(cell.aligner.key).arrays["aligner"]
        batches = engine.sample(source.labels, len(source.features), 10, 16, STEPS, np.random.default_rng(0))
        if leak:
            bank = TaskBank(
                by_class(bank.support, test.labels), by_class(bank.query, test.labels), bank.columns
            )
            aligner = aligner_on_sorted_rows(source)
            batches = replace(batches, rows=by_class(batches.rows, source.labels))
        accuracies = []
        for alignment in ("pad", "learned"):
            net = Architecture(100, len(source.features), 10, alignment)
            state = MetaState.start(initial_weights(net.shapes, np.random.default_rng(0)), 16)
            state.weights[: net.aligner_size] = aligner[: net.aligner_size]
            settings = MetaSettings(rate=RATE, inner_rate=inner_rate)
            state = engine.meta_train(net, state, source.values, source.labels, batches, settings)
            correct = [
                engine.predict(net, state, episodes, 3, inner_rate).argmax(axis=2) == labels
                for episodes, labels in bank.batches(test)
            ]
            accuracies.append(f"{np.mean(correct):.3f}")
        print(f"| {'Sorted by class' if leak else 'Shuffled'} | {inner_rate} | {' | '.join(accuracies)} |")


if __name__ == "__main__":
    main()
