"""The units before meta-training: embeddings, splits, task banks and pretrained aligners."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from tabchameleon.episodes.bank import BankSettings, draw_bank
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Mode, Split, SplitSettings, split_across, split_table
from tabchameleon.methods.method import AlignerRecipe, Context, Shape
from tabchameleon.models.architecture import Architecture
from tabchameleon.models.shift import mean_shift
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.study.units import Data, Load, Unit

HEAT_MAP_BLOCKS = 200


@dataclass(frozen=True)
class Embedding(Unit):
    """Trains a CNN on the training images, and makes a table of the others, which it never saw."""

    kind = "embedding"
    images: Data
    width: int
    epochs: int
    device: str

    @property
    def gpu(self) -> bool:
        return True

    @property
    def cost(self) -> float:
        return self.epochs * self.width / 4

    def compute(self, load: Load, advance: Advance) -> Record:
        import torch

        from tabchameleon.learners.determinism import repeatable
        from tabchameleon.models.embedder import Embedder

        arrays = load(self.images).arrays
        images, labels, train = (
            torch.tensor(arrays[name], device=self.device) for name in ("images", "labels", "is_train")
        )
        classes = int(labels.max()) + 1
        with repeatable(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.width)
            model = Embedder(self.width, classes).to(self.device)
            model.fit(images[train], labels[train].long(), self.epochs)
        with repeatable(), torch.no_grad():
            values = torch.cat([model(part) for part in images[~train].split(500)])
            accuracy = (model.head(values).argmax(dim=1) == labels[~train]).float().mean().item()
        record = Dataset(
            values=values.cpu().numpy(),
            labels=labels[~train].cpu().numpy(),
            sites=np.zeros(len(values), np.int32),
            categorical=np.zeros(self.width, bool),
            features=tuple(f"unit {unit}" for unit in range(self.width)),
            classes=tuple(map(str, range(classes))),
        ).to_record()
        return Record(record.meta | {"accuracy": accuracy}, record.arrays)


@dataclass(frozen=True)
class Problem:
    """A split with its tables."""

    source: Dataset
    test: Dataset
    split: Split
    context: Context

    @property
    def training(self) -> Dataset:
        """All that training may see."""
        table = self.source.take(self.split.train_rows, self.split.train_columns)
        return replace(table, features=("",) * len(table.features))

    @property
    def positions(self) -> Array:
        """Each column's true position for the oracle: the training features, then those held back."""
        return np.argsort(np.concatenate([self.split.test_columns, self.split.held_back]))


@dataclass(frozen=True)
class Splitting(Unit):
    kind = "split"
    source: Unit
    test: Unit  # the source again, except in mode cross
    mode: Mode
    seed: int
    settings: SplitSettings
    shape: Shape  # of the source, for guessing costs

    def compute(self, load: Load, advance: Advance) -> Record:
        source = Dataset.from_record(load(self.source))
        if self.mode == "cross":
            return split_across(source, Dataset.from_record(load(self.test))).to_record()
        return split_table(source, self.mode, self.seed, self.settings).to_record()


@dataclass(frozen=True)
class OnSplit(Unit):
    """Work on one split."""

    split: Splitting

    @property
    def needs(self) -> list[Unit]:
        return [*super().needs, *self.split.needs]

    def problem(self, load: Load) -> Problem:
        source, test = (
            Dataset.from_record(load(self.split.source)),
            Dataset.from_record(load(self.split.test)),
        )
        split = Split.from_record(load(self.split))
        context = Context(
            seed=self.split.seed,
            mode=self.split.mode,
            shots=self.split.settings.shots,
            features=len(split.train_columns),
            held_back=len(split.held_back),
            classes=test.classes,
        )
        return Problem(source, test, split, context)


@dataclass(frozen=True)
class Banking(OnSplit):
    kind = "task_bank"
    settings: BankSettings

    def compute(self, load: Load, advance: Advance) -> Record:
        problem = self.problem(load)
        context = problem.context
        bank = draw_bank(
            problem.test.labels, problem.split, context.mode, context.seed, context.shots, self.settings
        )
        return bank.to_record()


@dataclass(frozen=True)
class Pretraining(OnSplit):
    kind = "aligner"
    recipe: AlignerRecipe

    @property
    def gpu(self) -> bool:
        return self.recipe.hardware.device != "cpu"

    @property
    def cost(self) -> float:
        shape = self.split.shape
        steps = self.recipe.pretrain.epochs * shape.rows / shape.shots / shape.classes
        seconds = 2e-7 * shape.features if self.recipe.hardware.engine == "fused" else 3e-4
        return 0.05 + steps * seconds * (3 if self.recipe.module else 1)

    def architecture(self, context: Context) -> Architecture:
        classes, module = len(context.classes), self.recipe.module
        rows, features = context.shots * classes, context.features
        built = module.build(rows, features, context.seed, self.recipe.hardware.device) if module else None
        return Architecture(rows, features, classes, "learned", self.recipe.layers, built)

    def compute(self, load: Load, advance: Advance) -> Record:
        problem = self.problem(load)
        context, values = problem.context, np.nan_to_num(problem.training.values)
        net, hardware = self.architecture(context), self.recipe.hardware
        rng = stream(context.seed, context.mode, "reordering")
        weights = net.draw_weights(rng, aligner_only=True)
        with ExitStack() as stack:
            if net.module:
                from tabchameleon.models.module_aligner import seeded

                stack.enter_context(seeded(context.seed, hardware.device))
            weights = hardware.start().train_aligner(net, weights, values, self.recipe.pretrain, rng)
            blocks = values[rng.integers(len(values), size=(HEAT_MAP_BLOCKS, net.rows))]
            heat_map = mean_shift(net, weights, blocks, hardware.device)
        features = [problem.source.features[column] for column in problem.split.train_columns]
        return Record({"features": features}, {"aligner": weights, "heat_map": heat_map})
