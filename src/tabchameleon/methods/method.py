"""The protocol that every method follows."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import SerializerFunctionWrapHandler, model_serializer

from tabchameleon.episodes.bank import BATCH, Episodes
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.sampling import draw_rows, draw_subsets, rows_by_class, width_range
from tabchameleon.episodes.split import Mode
from tabchameleon.errors import InputError
from tabchameleon.extension.revision import Revised
from tabchameleon.learners.engine import Engine, PretrainSettings
from tabchameleon.methods.aligner_module import AlignerModule
from tabchameleon.methods.logbook import Logbook
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream

Predictor = Callable[[Episodes], Array]
"""Episodes -> probabilities [E, N, C] of their query rows."""


def one_by_one(predict: Callable[[Array, Array, Array, Array], Array]) -> Predictor:
    """From a function of one episode's support rows, labels, query rows and categorical flags.

    >>> def by_frequency(support, labels, query, categorical):
    ...     return np.tile(np.bincount(labels) / len(labels), (len(query), 1))
    >>> rows = np.zeros((1, 4, 3), np.float32)  # one episode of four rows and three columns
    >>> episodes = Episodes(0, rows, np.array([[0, 1, 1, 1]]), rows, np.zeros((1, 3), bool), None)
    >>> one_by_one(by_frequency)(episodes)[0, 0]
    array([0.25, 0.75])
    """
    return lambda e: np.stack(list(map(predict, e.support, e.labels, e.query, e.categorical)))


class Hardware(Settings):
    engine: Literal["fused", "torch", "numpy", "own code"]
    device: str = "cpu"

    def start(self) -> Engine:
        if self.engine == "fused":
            from tabchameleon.fused.engine import FusedEngine

            return FusedEngine()
        from tabchameleon.learners.torch_engine import TorchEngine

        return TorchEngine(self.device)


class AlignerRecipe(Settings):
    """Methods with equal recipes share one pretrained aligner."""

    layers: NetworkSettings
    pretrain: PretrainSettings
    hardware: Hardware
    version: int = 1
    """The method's, since what changed in it may be the aligner."""
    module: AlignerModule | None = None
    """In the place of the paper's."""

    @model_serializer(mode="wrap")
    def _without_later_defaults(self, dump: SerializerFunctionWrapHandler) -> Any:
        """Aligners were stored before recipes had a version or a module, and keep their keys."""
        return dict(item for item in dump(self).items() if item not in (("version", 1), ("module", None)))


class Shape(Settings):
    """The size of a problem: enough to guess what it costs."""

    rows: int
    features: int
    classes: int
    shots: int


@dataclass(frozen=True)
class Context:
    seed: int
    mode: Mode
    shots: int
    features: int  # K
    held_back: int  # for the oracle they follow the K training features
    classes: tuple[str, ...]  # as the test table spells them
    device: str = "cpu"  # for torch; `cuda` only if the method asks for a GPU, and the study has one


@dataclass(frozen=True)
class Checkpoint:
    step: int
    last_step: int
    predict: Predictor
    predict_after: Callable[[int], Predictor] | None  # another number of inner steps


@dataclass(frozen=True)
class Training:
    table: Dataset  # the training rows and columns alone, without names
    aligner: Array | None  # pretrained weights, if the method has a recipe
    watch: Callable[[Checkpoint], None]  # draws the curves, and tells the method nothing
    advance: Advance
    logbook: Logbook = field(default_factory=Logbook)
    watched: bool = True  # whether `watch` has episodes to score

    def checkpoint(self, step: int, predictor: Predictor) -> None:
        """Scores the predictor on test episodes, as a point of the learning curve. It tells nothing back."""
        if not self.watched:
            raise InputError("A method that calls `training.checkpoint` must declare `has_curve = True`.")
        self.watch(Checkpoint(int(step), int(step), predictor, None))

    def log(self, name: str, value: float, step: int | None = None) -> None:
        """A metric of the method's own for the report and MLflow, or with `step` a point of its curve."""
        self.logbook.add(name, value, step)

    def log_map(self, name: str, matrix: ArrayLike) -> None:
        """A matrix, which the report draws as a heat map."""
        self.logbook.add_map(name, matrix)

    def draws(self, context: Context, size: int) -> Iterator[tuple[Array, Array]]:
        """Without end: the support and query rows [2, size, N] and the columns [size, F] of episodes."""
        rng = stream(context.seed, context.mode, "episodes")
        pools = rows_by_class(np.arange(len(self.table.labels)), self.table.labels)
        while True:
            rows = draw_rows(pools, context.shots, 2, size, rng)
            width = int(rng.integers(*width_range(context.features)))
            yield rows, draw_subsets(np.arange(context.features), width, size, rng)

    def episodes(self, context: Context, size: int = BATCH) -> Iterator[tuple[Episodes, Array]]:
        """Without end: `size` training episodes, and their query labels [size, N]. They have `columns`."""
        table = self.table
        for batch, (rows, columns) in enumerate(self.draws(context, size)):
            (support, query), labels = table.values[rows[..., None], columns[:, None, :]], table.labels[rows]
            yield (
                Episodes(batch * size, support, labels[0], query, table.categorical[columns], columns),
                labels[1],
            )


class Method(Revised):
    """What a study compares. Define `predictor`, and `train` if it learns from the training rows.

    Its fields are its settings: `params` and `sweep` set them, and they are part of its cells' keys. Its
    results must follow from them and from its arguments alone. `check_method` tests that.

    >>> class Guess(Method):
    ...     def predictor(self, context, trained):
    ...         classes = len(context.classes)
    ...         return lambda episodes: np.full((*episodes.query.shape[:2], classes), 1 / classes)
    >>> Guess().learns
    False
    """

    role: ClassVar[Literal["candidate", "baseline"]] = "candidate"
    """The report measures gains against the better of the baselines."""
    transductive: ClassVar[bool] = False
    """Whether its prediction for a row depends on the episode's other query rows."""
    has_curve: ClassVar[bool] = False
    """Whether `train` calls `training.checkpoint`."""
    uses_gpu: ClassVar[bool] = False
    """Asks for a GPU. If the study has one, `context.device` is `cuda`, and the work is routed there."""

    hardware: Hardware = Hardware(engine="numpy")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, member in vars(cls).items():
            ours = inspect.getattr_static(Method, name, None)
            if inspect.isfunction(member) and isinstance(ours, property):
                raise InputError(f"{cls.kind} defines `{name}`, a name that `Method` itself uses. Rename it.")

    def aligner_recipe(self, layers: NetworkSettings, pretrain: PretrainSettings) -> AlignerRecipe:
        version = 1 + sum(vars(kind).get("version", 1) - 1 for kind in self._lineage())
        # The fused engine runs on the CPU, also for a method that goes on to use a GPU.
        hardware = Hardware(engine="fused") if self.hardware.engine == "fused" else self.hardware
        return AlignerRecipe(layers=layers, pretrain=pretrain, hardware=hardware, version=version)

    @property
    def runs_on(self) -> Hardware:
        if self.hardware.engine == "numpy" and not type(self).__module__.startswith("tabchameleon."):
            return Hardware(engine="own code", device=self.hardware.device)
        return self.hardware

    @property
    def learns(self) -> bool:
        """Whether it uses the training rows, and so has a `train`."""
        return type(self).train is not Method.train

    @property
    def sees_columns(self) -> bool:
        return False

    @property
    def pretrained_aligner(self) -> AlignerRecipe | None:
        return None

    def training_seconds(self, shape: Shape) -> float:
        """A guess, as is `episode_seconds`."""
        return 1.0

    def episode_seconds(self, shape: Shape) -> float:
        return 0.02

    def train(self, context: Context, training: Training) -> Record:
        """All that it learns, as JSON and arrays. Those named `weights/...` are logged to MLflow."""
        return Record()

    @abstractmethod
    def predictor(self, context: Context, trained: Record) -> Predictor:
        """A function from episodes to the probabilities [E, N, C] of their query rows."""

    def position_scorer(self, context: Context, trained: Record) -> Callable[[Array], Array] | None:
        """If it aligns columns: a function from rows [E, N, F] to each column's scores [E, F, K].

        The study then reports how often a column's best score is at its true position.
        """
        return None
