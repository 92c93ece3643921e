"""The protocol that every method follows."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer

from tabchameleon.episodes.bank import BATCH, Episodes
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.sampling import draw_rows, draw_subsets, rows_by_class, width_range
from tabchameleon.episodes.split import Mode
from tabchameleon.episodes.streams import stream
from tabchameleon.extension.revision import Revised
from tabchameleon.learners.engine import Engine, PretrainSettings
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings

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
    engine: Literal["fused", "torch", "numpy"]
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

    @model_serializer(mode="wrap")
    def _without_first_version(self, dump: SerializerFunctionWrapHandler) -> Any:
        """Aligners were stored before recipes had a version, and keep their keys."""
        return {key: value for key, value in dump(self).items() if (key, value) != ("version", 1)}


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

    hardware: Hardware = Hardware(engine="numpy")

    def aligner_recipe(self, layers: NetworkSettings, pretrain: PretrainSettings) -> AlignerRecipe:
        version = 1 + sum(vars(kind).get("version", 1) - 1 for kind in self._lineage())
        return AlignerRecipe(layers=layers, pretrain=pretrain, hardware=self.hardware, version=version)

    @property
    def runs_on(self) -> Hardware:
        return self.hardware

    @property
    def learns(self) -> bool:
        """Whether it uses the training rows, and so has a `train`."""
        return type(self).train is not Method.train

    @property
    def has_curve(self) -> bool:
        """Whether `train` calls `watch`."""
        return False

    @property
    def sees_columns(self) -> bool:
        return False

    @property
    def aligner(self) -> AlignerRecipe | None:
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
