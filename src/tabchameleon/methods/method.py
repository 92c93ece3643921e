"""The protocol that every method follows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import computed_field

from tabchameleon.episodes.bank import Episodes
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Mode
from tabchameleon.learners.engine import Engine, PretrainSettings
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings

Predictor = Callable[[Episodes], Array]
"""Episodes -> probabilities [E, N, C] of their query rows."""


def one_by_one(predict: Callable[[Array, Array, Array, Array], Array]) -> Predictor:
    """From a function of one episode's support rows, labels, query rows and categorical flags."""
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


class Method(Settings):
    """Its fields are the settings that its results depend on, and are part of its cells' keys."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when the same fields give other results. A golden-result test insists."""

    role: ClassVar[Literal["candidate", "baseline"]] = "candidate"
    """The report measures gains against the better of the baselines."""
    transductive: ClassVar[bool] = False
    """Whether its prediction for a row depends on the episode's other query rows."""

    hardware: Hardware = Hardware(engine="numpy")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return f"{self.kind}/{self.version}"

    @property
    def runs_on(self) -> Hardware:
        return self.hardware

    @property
    def learns(self) -> bool:
        """Whether it uses the training rows, and so has a `train`."""
        return False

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
        """Arrays named `weights/...` are kept with the cell, and logged to MLflow."""
        return Record()

    @abstractmethod
    def predictor(self, context: Context, trained: Record) -> Predictor: ...
