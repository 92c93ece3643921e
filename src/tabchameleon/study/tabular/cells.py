"""Meta-training a method, and scoring it on a task bank."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tabchameleon.episodes.bank import BankSettings, Episodes, TaskBank
from tabchameleon.episodes.distortion import distort
from tabchameleon.errors import InputError
from tabchameleon.methods.logbook import Logbook
from tabchameleon.methods.method import Checkpoint, Method, Training
from tabchameleon.methods.scoring import score
from tabchameleon.models.shift import position_scores
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.study.profile import OWN, OWN_MAPS
from tabchameleon.study.tabular.alignment import alignment_accuracy
from tabchameleon.study.tabular.preparation import Banking, OnSplit, Pretraining, Problem, Splitting
from tabchameleon.study.units import Load

CURVE_EPISODES = 160
INNER_CURVE_STEPS = (0, 1, 3, 10, 30, 100)
OWN_METRICS = f"{OWN}metrics"


def is_snapshot(checkpoint: Checkpoint) -> bool:
    """Whether the inner loop is drawn from here. As in the paper: the start, a quarter, and the end."""
    return checkpoint.step in (0, checkpoint.last_step // 4, checkpoint.last_step)


@dataclass(frozen=True)
class _WithMethod(OnSplit):
    method: Method

    @property
    def gpu(self) -> bool:
        return self.method.runs_on.device != "cpu"

    def problem(self, load: Load) -> Problem:
        self.method.check_code()
        problem = super().problem(load)
        return replace(problem, context=replace(problem.context, device=self.method.runs_on.device))

    def batches(self, problem: Problem, bank: Record) -> Iterator[tuple[Episodes, Array]]:
        for episodes, labels in TaskBank.from_record(bank).batches(problem.test, self.method.sees_columns):
            columns = None if episodes.columns is None else problem.positions[episodes.columns]
            yield replace(episodes, columns=columns), labels


@dataclass(frozen=True)
class MetaTraining(_WithMethod):
    """Apart from its scoring, so that studies with task banks of different sizes share it."""

    kind = "trained"
    aligner: Pretraining | None
    curve_bank: Banking | None  # test episodes that are only watched: nothing is chosen by them

    @property
    def cost(self) -> float:
        return self.method.training_seconds(self.split.shape)

    def compute(self, load: Load, advance: Advance) -> Record:
        problem = self.problem(load)
        watched = list(self.batches(problem, load(self.curve_bank))) if self.curve_bank else []
        curves: dict[str, list[tuple[int, float]]] = {}

        def watch(checkpoint: Checkpoint) -> None:
            if not watched:
                return
            step, after = checkpoint.step, checkpoint.predict_after
            for name, value in score(checkpoint.predict, watched).means.items():
                curves.setdefault(f"curve_{name}", []).append((step, value))
            if after and is_snapshot(checkpoint):
                inner = [
                    (steps, score(after(steps), watched[:1]).means["loss"]) for steps in INNER_CURVE_STEPS
                ]
                curves[f"inner_loss_from_{step}"] = inner

        pretrained = load(self.aligner) if self.aligner else Record()
        training = Training(
            problem.training, pretrained.arrays.get("aligner"), watch, advance, watched=bool(watched)
        )
        record = self.method.train(problem.context, training)
        return _with_logbook(_storable(record, curves), training.logbook)


@dataclass(frozen=True)
class Scoring(_WithMethod):
    """A cell. Its record has all that the report and MLflow show of it.

    The arrays `episodes/accuracy` and `episodes/loss` are absent from cells that version 0.1 stored, and
    `diagnostics` also from those of 0.2.
    """

    kind = "cell"
    trained: MetaTraining | None
    aligner: Pretraining | None
    bank: Banking
    distort: bool

    @property
    def cost(self) -> float:
        return 0.05 + self.bank.settings.episodes * self.method.episode_seconds(self.split.shape)

    def compute(self, load: Load, advance: Advance) -> Record:
        problem, trained = self.problem(load), load(self.trained) if self.trained else Record()
        batches = self.batches(problem, load(self.bank))
        if self.distort:
            rng = stream(self.split.seed, self.split.mode, "distortion")
            batches = ((distort(episodes, rng), labels) for episodes, labels in batches)
        predict = self.method.predictor(problem.context, trained)
        scores = score(predict, batches, lambda done: advance(done / self.bank.settings.episodes))
        meta = {
            "metrics": scores.means,
            "curves": trained.meta.get("curves", {}),
            **self.method.runs_on.model_dump(),
        }
        arrays = {name: array for name, array in trained.arrays.items() if name.startswith("weights/")}
        arrays |= {f"episodes/{name}": values for name, values in scores.episodes.items()}
        arrays |= {name: array for name, array in trained.arrays.items() if name.startswith(OWN_MAPS)}
        if self.aligner:
            pretrained = load(self.aligner)
            meta["features"], arrays["heat_map"] = pretrained.meta["features"], pretrained.arrays["heat_map"]
        if diagnostics := self._alignment(problem, trained, load) | trained.meta.get(OWN_METRICS, {}):
            meta["diagnostics"] = diagnostics
        return Record(meta, arrays)

    def _alignment(self, problem: Problem, trained: Record, load: Load) -> dict[str, float]:
        """Of the weights that a test episode starts from, and of those after reordering training alone."""
        context = problem.context
        if context.mode == "cross":  # no column of another table has a true position
            return {}
        scorers = {"alignment_accuracy": self.method.position_scorer(context, trained)}
        if self.aligner:
            net, weights = self.aligner.architecture(context), load(self.aligner).arrays["aligner"]
            scorers["pretrained_alignment_accuracy"] = lambda rows: position_scores(
                net, weights, np.nan_to_num(rows), context.device
            )
        if not any(scorers.values()):
            return {}
        bank = TaskBank.from_record(load(self.bank))

        def batches() -> Iterator[tuple[Array, Array]]:
            rng = stream(self.split.seed, self.split.mode, "distortion")
            for episodes, _ in bank.batches(problem.test, reveal_columns=True):
                rows = (distort(episodes, rng) if self.distort else episodes).support
                yield rows, problem.positions[episodes.columns]

        found = {
            name: alignment_accuracy(of, batches(), context.features) for name, of in scorers.items() if of
        }
        return found | {"alignment_by_chance": 1 / context.features}


def scoring(
    split: Splitting,
    method: Method,
    bank: BankSettings,
    distort: bool = False,
    curve_episodes: int = CURVE_EPISODES,
) -> Scoring:
    """A cell, with the units that its method needs."""
    aligner = Pretraining(split, recipe) if (recipe := method.pretrained_aligner) else None
    watched = (
        Banking(split, bank.model_copy(update={"episodes": curve_episodes})) if method.has_curve else None
    )
    trained = MetaTraining(split, method, aligner, watched) if method.learns else None
    return Scoring(split, method, trained, aligner, Banking(split, bank), distort)


def _with_logbook(trained: Record, logbook: Logbook) -> Record:
    curves = {OWN + name: sorted(map(list, points.items())) for name, points in logbook.curves.items()}
    meta = trained.meta | {"curves": trained.meta["curves"] | curves}
    if logbook.metrics:
        meta[OWN_METRICS] = {OWN + name: value for name, value in logbook.metrics.items()}
    return Record(meta, trained.arrays | {OWN_MAPS + name: matrix for name, matrix in logbook.maps.items()})


def _storable(record: object, curves: object) -> Record:
    """What `train` returned, with its curves. A user's method may return anything."""
    rule = "`train` must return a Record, with JSON values in `meta` and NumPy arrays of numbers in `arrays`"
    if not isinstance(record, Record):
        raise InputError(f"{rule}, but returned a {type(record).__name__}.")
    for name, array in record.arrays.items():
        if not isinstance(array, np.ndarray | np.generic) or array.dtype.kind not in "biuf":
            raise InputError(f"{rule}, but {name!r} is no such array.")
    try:
        meta = json.loads(json.dumps(record.meta | {"curves": curves}))
    except (TypeError, ValueError) as error:
        raise InputError(f"{rule}. In `meta`: {error}.") from error
    return Record(meta, {name: np.asarray(array) for name, array in record.arrays.items()})
