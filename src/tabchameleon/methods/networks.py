"""The paper's six methods: one network and one training loop, with the differences as data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from tabchameleon.episodes.bank import Episodes
from tabchameleon.learners.engine import Engine, MetaSettings, MetaState, PretrainSettings
from tabchameleon.methods.method import AlignerRecipe, Checkpoint, Context, Method, Predictor, Shape, Training
from tabchameleon.models.architecture import Alignment, Architecture, NetworkSettings, initial_weights
from tabchameleon.models.shift import position_scores
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream

CHECKPOINTS = 8
STEPS_PER_CALL = 100

Trainer = Callable[[MetaState, int], MetaState]
"""Takes that many meta-steps."""


class NetworkMethod(Method):
    kind = "network"
    transductive = True  # the aligner and batch norm read all query rows
    has_curve: ClassVar[bool] = True

    alignment: Alignment = "learned"
    layers: NetworkSettings
    meta: MetaSettings
    pretrain: PretrainSettings | None = None

    @property
    def sees_columns(self) -> bool:
        return self.alignment == "oracle"

    @property
    def pretrained_aligner(self) -> AlignerRecipe | None:
        if self.pretrain is None:
            return None
        return self.aligner_recipe(self.layers, self.pretrain)

    def training_seconds(self, shape: Shape) -> float:
        return (self.meta.steps + 500) * self.meta.batch * self.episode_seconds(shape)

    def episode_seconds(self, shape: Shape) -> float:
        seconds = 5e-9 * shape.shots * shape.classes * (25 + shape.classes + shape.features / 2)
        return seconds if self.hardware.engine == "fused" else 1.5e-4 + 10 * seconds

    def architecture(self, context: Context) -> Architecture:
        features = context.features + (context.held_back if self.sees_columns else 0)
        classes = len(context.classes)
        return Architecture(context.shots * classes, features, classes, self.alignment, self.layers)

    def train(self, context: Context, training: Training) -> Record:
        net, engine = self.architecture(context), self.hardware.start()
        weights = net.draw_weights(stream(context.seed, context.mode, "weights"))
        if training.aligner is not None:
            weights[: net.aligner_size] = training.aligner
        state = MetaState.start(weights, self.meta.batch)
        trainer = self.trainer(context, training, engine)
        step = 0
        for checkpoint in sorted({self.meta.steps * i // CHECKPOINTS for i in range(CHECKPOINTS + 1)}):
            while step < checkpoint:
                count = min(STEPS_PER_CALL, checkpoint - step)
                state = trainer(state, count)
                step += count
                training.advance(count / self.meta.steps)
            if not np.isfinite(state.weights).all():
                raise FloatingPointError(
                    f"Training diverged by meta-step {step}. Lower the rates, or rescale huge values."
                )
            after = partial(self._predictor, engine, net, state)
            training.watch(Checkpoint(step, self.meta.steps, after(self.meta.inner_steps), after))
        arrays = {f"weights/{name}": part for name, part in net.to_arrays(state.weights).items()}
        return Record({"updates": state.updates}, arrays | {"moments": state.moments})

    def trainer(self, context: Context, training: Training, engine: Engine) -> Trainer:
        """Reptile."""
        net, rng = self.architecture(context), stream(context.seed, context.mode, "episodes")
        values, labels = np.nan_to_num(training.table.values), training.table.labels

        def take(state: MetaState, steps: int) -> MetaState:
            batches = engine.sample(labels, context.features, context.shots, self.meta.batch, steps, rng)
            return engine.meta_train(net, state, values, labels, batches, self.meta)

        return take

    def logits(
        self, engine: Engine, net: Architecture, state: MetaState, episodes: Episodes, steps: int
    ) -> Array:
        return engine.predict(net, state, episodes, steps, self.meta.inner_rate)

    def _predictor(self, engine: Engine, net: Architecture, state: MetaState, steps: int) -> Predictor:
        from scipy.special import softmax

        def predict(episodes: Episodes) -> Array:
            filled = replace(
                episodes, support=np.nan_to_num(episodes.support), query=np.nan_to_num(episodes.query)
            )
            return np.asarray(softmax(self.logits(engine, net, state, filled, steps), axis=2))

        return predict

    def predictor(self, context: Context, trained: Record) -> Predictor:
        net = self.architecture(context)
        state = MetaState(_weights(net, trained), trained.arrays["moments"], trained.meta["updates"])
        return self._predictor(self.hardware.start(), net, state, self.meta.inner_steps)

    def position_scorer(self, context: Context, trained: Record) -> Callable[[Array], Array] | None:
        if self.alignment not in ("learned", "frozen"):
            return None
        net = self.architecture(context)
        aligner = _weights(net, trained)[: net.aligner_size]
        return lambda rows: position_scores(net, aligner, np.nan_to_num(rows), context.device)


def _weights(net: Architecture, trained: Record) -> Array:
    return net.from_arrays({name: trained.arrays[f"weights/{name}"] for name in net.shapes})


class Scratch(NetworkMethod):
    """Fresh weights and a fresh optimiser for every episode."""

    kind = "scratch"
    has_curve = False

    @property
    def learns(self) -> bool:
        return False

    def predictor(self, context: Context, trained: Record) -> Predictor:
        net, engine = self.architecture(context), self.hardware.start()

        def predict(episodes: Episodes) -> Array:
            rng = stream(context.seed, context.mode, "scratch", episodes.first)
            weights = np.stack([initial_weights(net.shapes, rng) for _ in episodes.support])
            return self._predictor(engine, net, MetaState.start(weights, 1), self.meta.inner_steps)(episodes)

        return predict
