"""One test episode, followed far past the three steps that are scored: the paper's Figure 5."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from tabchameleon.methods.method import Checkpoint, Training
from tabchameleon.methods.scoring import score
from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.tabular.cells import Scoring, is_snapshot
from tabchameleon.study.units import Load

FOLLOWED_STEPS = (0, 1, 3, 10, 30, 100, 200, 500, 1000, 3000)
FOLLOWED = "followed_loss"


@dataclass(frozen=True)
class Following(Scoring):
    """The `plain` cell's record, with the curves `followed_loss/<support or query>/<meta-step>`.

    Meta-training keeps no checkpoints, so this repeats it. It takes the same course, being seeded alike.
    """

    kind = "followed_cell"
    plain: Scoring

    @classmethod
    def of(cls, cell: Scoring) -> Self:
        return cls(**{field.name: getattr(cell, field.name) for field in fields(cell)}, plain=cell)

    @property
    def cost(self) -> float:
        return 2 * self.method.training_seconds(self.split.shape)

    def compute(self, load: Load, advance: Advance) -> Record:
        problem = self.problem(load)
        batch, labels = next(self.batches(problem, load(self.bank)))
        first = {name: value[:1] for name, value in vars(batch).items() if isinstance(value, np.ndarray)}
        episode = replace(batch, **first)  # type: ignore[arg-type]
        # The loss on the support rows shows when the inner loop has converged.
        parts = {
            "support": (replace(episode, query=episode.support), episode.labels),
            "query": (episode, labels[:1]),
        }
        curves: dict[str, list[tuple[int, float]]] = {}

        def watch(checkpoint: Checkpoint) -> None:
            if (after := checkpoint.predict_after) and is_snapshot(checkpoint):
                for name, part in parts.items():
                    curves[f"{FOLLOWED}/{name}/{checkpoint.step}"] = [
                        (steps, score(after(steps), [part]).means["loss"]) for steps in FOLLOWED_STEPS
                    ]

        aligner = load(self.aligner).arrays["aligner"] if self.aligner else None
        self.method.train(problem.context, Training(problem.training, aligner, watch, advance))
        record = load(self.plain)
        return Record(record.meta | {"curves": record.meta["curves"] | curves}, record.arrays)
