"""The pretrained aligner under other meta-learners: MAML, ProtoNet, and Reptile with a target model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from tabchameleon.episodes.bank import Episodes
from tabchameleon.learners import maml
from tabchameleon.learners.adam import Adam
from tabchameleon.learners.engine import Engine, MetaState
from tabchameleon.learners.objectives import cross_entropy, matched_cross_entropy
from tabchameleon.learners.protonet import prototype_logits
from tabchameleon.learners.reptile import adapt, episode_loss
from tabchameleon.learners.torch_engine import TorchEngine
from tabchameleon.methods.method import Context, Hardware, Shape, Training
from tabchameleon.methods.networks import NetworkMethod, Trainer
from tabchameleon.models.architecture import Architecture
from tabchameleon.models.chameleon import align, base_logits, classify, embed, unpack
from tabchameleon.records import Array

TEACHER_FOLDS, TEACHER_TREES = 5, 50


@dataclass(frozen=True)
class _MetaBatch:
    support: Tensor  # [B, N, F]
    labels: Tensor
    query: Tensor
    query_labels: Tensor
    query_rows: Tensor


class Joined(NetworkMethod):
    """Trained in torch. The study's engine still pretrains the aligner, so that all methods share one."""

    @property
    def runs_on(self) -> Hardware:
        return Hardware(engine="torch", device=self.hardware.device)

    def training_seconds(self, shape: Shape) -> float:
        return 0.005 * self.meta.steps + 20 * super().training_seconds(shape)

    def tensor(self, array: Array) -> Tensor:
        return TorchEngine(self.hardware.device).tensor(array)

    def meta_batches(self, context: Context, training: Training) -> Iterator[_MetaBatch]:
        table = training.table
        values, labels = self.tensor(np.nan_to_num(table.values)), self.tensor(table.labels)
        for drawn in training.draws(context, self.meta.batch):
            rows, columns = map(self.tensor, drawn)
            x = values[rows[..., None], columns[:, None, :]]
            yield _MetaBatch(x[0], labels[rows[0]], x[1], labels[rows[1]], rows[1])


class _ByGradient(Joined):
    """Adam descends the query loss of whatever `solve` makes of the support rows."""

    outer_rate: float

    def solve(
        self, net: Architecture, flat: Tensor, support: Tensor, labels: Tensor, query: Tensor, steps: int
    ) -> Tensor:
        """Weights [B, size] -> logits of the query rows."""
        raise NotImplementedError

    def trainer(self, context: Context, training: Training, engine: Engine) -> Trainer:
        net, batches = self.architecture(context), self.meta_batches(context, training)
        adam = Adam(self.outer_rate, self.tensor(np.zeros((2, net.size), np.float32)))

        def loss(batch: _MetaBatch, weights: Tensor) -> Tensor:
            flat = weights.expand(self.meta.batch, -1)
            logits = self.solve(net, flat, batch.support, batch.labels, batch.query, self.meta.inner_steps)
            return cross_entropy(logits, batch.query_labels).mean()

        def take(state: MetaState, steps: int) -> MetaState:
            weights = self.tensor(state.weights)
            for _ in range(steps):
                weights = adam.step(weights, partial(loss, next(batches)))
            return MetaState.start(weights.cpu().numpy(), 1)

        return take

    def logits(
        self, engine: Engine, net: Architecture, state: MetaState, episodes: Episodes, steps: int
    ) -> Array:
        parts = (state.for_episodes(episodes)[0], episodes.support, episodes.labels, episodes.query)
        flat, support, labels, query = map(self.tensor, parts)
        with torch.no_grad():
            return self.solve(net, flat, support, labels, query, steps).cpu().numpy()


class JoinedMaml(_ByGradient):
    """Second-order MAML. Only the base network adapts: the aligner's gradients scale with raw values."""

    kind = "chameleon_maml"
    maml_rate: float

    def solve(
        self, net: Architecture, flat: Tensor, support: Tensor, labels: Tensor, query: Tensor, steps: int
    ) -> Tensor:
        weights = unpack(flat, net.shapes)
        aligned = align(net, weights, support, None)
        base = {name: weight for name, weight in weights.items() if name not in net.aligner_shapes}
        adapted = maml.adapt(
            base, lambda w: cross_entropy(base_logits(w, aligned), labels), steps, self.maml_rate
        )
        return base_logits(adapted, align(net, weights, query, None))


class JoinedProtoNet(_ByGradient):
    """The base network's last hidden layer is the embedding. There are no inner steps."""

    kind = "chameleon_protonet"

    def solve(
        self, net: Architecture, flat: Tensor, support: Tensor, labels: Tensor, query: Tensor, steps: int
    ) -> Tensor:
        weights = unpack(flat, net.shapes)
        both = torch.cat([align(net, weights, x, None) for x in (support, query)], dim=1)
        support, query = embed(weights, both).split(net.rows, dim=1)
        return prototype_logits(support, labels, query, net.classes) / math.sqrt(support.shape[2])


class JoinedTarget(Joined):
    """Reptile, whose episodes end with steps on other rows, matched to a teacher. Weight 0 is the control."""

    kind = "chameleon_st"
    target_weight: float
    target_steps: int

    def trainer(self, context: Context, training: Training, engine: Engine) -> Trainer:
        net, batches = self.architecture(context), self.meta_batches(context, training)
        teacher = self.tensor(
            teacher_probabilities(training.table.values, training.table.labels, context.seed)
        )

        def matched(batch: _MetaBatch, weights: Tensor) -> Tensor:
            logits, target = classify(net, weights, batch.query), teacher[batch.query_rows]
            return matched_cross_entropy(logits, batch.query_labels, target, self.target_weight).sum()

        def take(state: MetaState, steps: int) -> MetaState:
            weights = self.tensor(state.weights)
            adam = Adam(self.meta.inner_rate, self.tensor(state.moments), state.updates)
            for _ in range(steps):
                batch = next(batches)
                on_support: Callable[[Tensor], Tensor] = partial(
                    episode_loss, net, batch.support, batch.labels, None
                )
                adapted = adapt(weights.repeat(self.meta.batch, 1), on_support, adam, self.meta.inner_steps)
                adapted = adapt(adapted, partial(matched, batch), adam, self.target_steps)
                weights = weights + self.meta.rate * (adapted - weights).mean(dim=0)
            return MetaState(weights.cpu().numpy(), adam.moments.cpu().numpy(), adam.updates)

        return take


def teacher_probabilities(values: Array, labels: Array, seed: int) -> Array:
    """[rows, C] from extra trees on all training columns, out of fold, for equally likely classes."""
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    counts = np.bincount(labels)
    trees = ExtraTreesClassifier(TEACHER_TREES, min_samples_leaf=2, random_state=seed)
    folds = StratifiedKFold(min(TEACHER_FOLDS, counts.min()), shuffle=True, random_state=seed)
    odds = cross_val_predict(trees, np.nan_to_num(values), labels, cv=folds, method="predict_proba") / counts
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)
