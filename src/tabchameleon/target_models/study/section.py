"""What the three studies' settings have in common: seeds, learners, and sweeps over the S/T protocol."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, ClassVar, Self, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from tabchameleon.errors import suggest
from tabchameleon.settings import Settings
from tabchameleon.study.profile import Labels
from tabchameleon.target_models.training.settings import (
    InnerLoop,
    Learner,
    Rows,
    Schedule,
    Share,
    Supervision,
)

T = TypeVar("T")
Several = Annotated[tuple[T, ...], Field(min_length=1), AfterValidator(lambda x: tuple(dict.fromkeys(x)))]


class Sweep(Settings):
    """An S/T arm for each combination of these. What is left out takes the study's default."""

    learners: Several[Learner] | None = None
    """By default, all of the section's."""
    lambdas: Several[Share] | None = None
    """The weights of the target model, from 0 to 1. By default 0.5 for sinusoids, and 0.8 for classes."""
    shares: Several[Share] = (1.0,)
    """The shares of the training episodes that have a target model."""
    hardness: Several[str] | None = None
    """Which episodes get one. For sinusoids `a-b` (the default), `a`, `-b` or `a/b`. For classes
    `similarity`, the cosine between mean embeddings, summed over an episode's pairs of classes. `random` is
    the control."""
    match_on: Several[Rows] = ("support",)
    """`support` or `query`. A solver nearly fits its own support rows, so matching there teaches little."""


class Section(Settings):
    """One study. Each learner is trained under S/Q, and under S/T as `sweeps` say."""

    LAMBDA: ClassVar[float]
    HARDNESS: ClassVar[tuple[str, ...]]
    """The metrics on offer. The first is the default."""

    seeds: Several[NonNegativeInt] = (0, 1, 2, 3, 4)
    """Defaults that were tuned were chosen on the validation episodes of seeds 100 and 101."""
    learners: Several[Learner]
    """Any of `maml`, `maml_first_order` and `protonet`, and for classes `feat`. Each is trained under S/Q."""
    sweeps: tuple[Sweep, ...]
    """Entries with the keys of a sweep. Each adds an S/T arm for every combination of its lists. Arms that
    are one computation, such as a share of 0 and S/Q, run once."""
    training: Schedule
    maml: InnerLoop = InnerLoop()

    @model_validator(mode="after")
    def _sweeps_can_run(self) -> Self:
        for sweep in self.sweeps:
            for metric in sweep.hardness or ():
                if metric not in self.HARDNESS:
                    raise ValueError(
                        f"There is no hardness metric {metric!r}. {suggest(metric, self.HARDNESS)}"
                    )
            for learner in sweep.learners or ():
                if learner not in self.learners and "sweeps" in self.model_fields_set:
                    raise ValueError(f"A sweep names {learner}, which is not among `learners`. Add it there.")
        return self

    def inner_loop(self, learner: Learner) -> InnerLoop | None:
        return self.maml if learner in ("maml", "maml_first_order") else None

    def arms(self, learner: Learner) -> Iterator[tuple[Labels, Supervision]]:
        """S/Q and then each distinct S/T arm."""
        yield {"method": learner, "protocol": "S/Q", "share": 0.0}, Supervision()
        seen = {Supervision()}
        for sweep in self.sweeps:
            if learner not in (sweep.learners or self.learners):
                continue
            weights, metrics = sweep.lambdas or (self.LAMBDA,), sweep.hardness or self.HARDNESS[:1]
            for rows, weight, hardness, share in product(sweep.match_on, weights, metrics, sweep.shares):
                supervision = Supervision.of(share, self.training.episodes, hardness, weight, rows)
                if supervision not in seen:
                    seen.add(supervision)
                    labels: Labels = {"method": learner, "protocol": "S/T", "share": share}
                    if supervision.targets < self.training.episodes:
                        labels["hardness"] = hardness
                    yield labels | {"lambda": weight, "match_on": rows}, supervision
