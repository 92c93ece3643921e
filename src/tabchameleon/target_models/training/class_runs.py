"""Meta-training a few-shot classifier, on points or on images."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from torch import Tensor

from tabchameleon.learners.determinism import repeatable
from tabchameleon.learners.maml import Weights
from tabchameleon.learners.objectives import cross_entropy, matched_cross_entropy
from tabchameleon.progress import Advance
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.target_models.episodes.classes import ClassEpisodes, Classes, EpisodeShape
from tabchameleon.target_models.learners.classification import Feat, FewShotClassifier, Maml, ProtoNet
from tabchameleon.target_models.models.encoders import Encoder
from tabchameleon.target_models.training.loop import descent, dropout_stream, meta_train, stored
from tabchameleon.target_models.training.scoring import accuracies, score
from tabchameleon.target_models.training.settings import (
    ClassTraining,
    InnerLoop,
    Learner,
    Metric,
    Rows,
    Supervision,
)


@repeatable()
def train_and_test(
    learner: FewShotClassifier,
    pretrained: Weights,
    lessons: "Lessons | None",
    validation: Classes,
    tests: Sequence[Record],
    shape: EpisodeShape,
    settings: ClassTraining,
    seed: int,
    advance: Advance,
) -> Record:
    """Without `lessons`, it tests the pretrained encoder as it is."""
    encoder = learner.encoder
    weights: Weights = {name: weight for name, weight in pretrained.items() if name.startswith("encoder.")}
    checks = validation.draw(seed, "val", settings.validation_episodes, shape)

    def validate(current: Weights) -> float:
        predicted = learner.predict(current, validation.inputs, checks.rows["support"], checks.rows["query"])
        return float(accuracies(predicted, shape).mean())

    if lessons is None:
        metrics, curves = {"validation_accuracy": validate(weights)}, {}
    else:
        new = {name: w.to(encoder.device) for name, w in learner.new_weights(stream(seed, "layers")).items()}
        optimiser = descent(
            {**weights, **new}, settings, dict.fromkeys(new, settings.new_rate / settings.rate)
        )

        def episode_gradient(step: int) -> Tensor:
            return optimiser.gradient(lessons.loss(optimiser.weights, step))

        best = meta_train(optimiser, episode_gradient, validate, settings, advance, lower_is_better=False)
        weights, curves = best.weights, {"validation_accuracy": best.curve}
        metrics = {"validation_accuracy": best.score, "skipped_updates": optimiser.skipped} | lessons.facts()

    def predict(episodes: ClassEpisodes, inputs: Array, rows: Array, threshold: float) -> Array:
        return learner.predict(weights, inputs, episodes.rows["support"], rows)

    tested = score(predict, tests, seed, settings.test_episodes, shape)
    meta = {"metrics": tested.meta["metrics"] | metrics, "curves": curves}
    arrays = tested.arrays | stored({**weights, **encoder.statistics})
    return Record(meta | {"engine": "torch", "device": encoder.device}, arrays)


def build_learner(
    name: Learner, encoder: Encoder, ways: int, solver: Metric | InnerLoop, auxiliary_weight: float
) -> FewShotClassifier:
    if isinstance(solver, InnerLoop):
        return Maml(encoder, ways, solver.steps, solver.rate, second_order=name == "maml")
    if name == "feat":
        return Feat(encoder, ways, solver.similarity, solver.temperature, auxiliary_weight)
    return ProtoNet(encoder, ways, solver.similarity, solver.temperature)


def hardest_targets(
    blocks: Iterable[Record], episodes: ClassEpisodes, supervision: Supervision
) -> dict[int, Array]:
    """For `Lessons`. `blocks` are results of `teachers.fine_tune`, the hardest episodes first."""
    matched = episodes.own_rows[supervision.match_on]
    ranked = [
        (episode, block.arrays[str(episode)][matched[episode]])
        for block in blocks
        for episode in block.meta["episodes"]
    ]
    return dict(ranked[: supervision.targets])


class Lessons:
    """The training episodes, and the target models' probabilities on those that have one."""

    def __init__(
        self,
        learner: FewShotClassifier,
        episodes: ClassEpisodes,
        targets: Mapping[int, Array],
        match_on: Rows,
        weight: float,
        seed: int,
        scale: float = 1.0,
    ) -> None:
        """`targets` are [matched rows, ways], by episode. `weight` is λ; `scale` multiplies the S/T loss."""
        self.learner, self.train, self.episodes = learner, episodes.source, episodes
        self.targets, self.match_on, self.weight, self.scale = targets, match_on, weight, scale
        self.dropout = dropout_stream(seed, "meta-training", learner.encoder.device)

    def loss(self, weights: Weights, step: int) -> Tensor:
        learner, target = self.learner, self.targets.get(step)
        support, query = (
            learner.encoder.prepare(self.train.inputs[self.episodes.rows[part][step]])
            for part in ("support", "query")
        )
        on_support = target is not None and self.match_on == "support"
        logits, own_term = learner.solve(weights, support, query, on_support, self.dropout)
        labels = learner.labels(len(logits))
        if target is None:
            return cross_entropy(logits, labels) + own_term
        matched = matched_cross_entropy(logits, labels, logits.new_tensor(target), self.weight)
        return self.scale * matched + own_term

    def facts(self) -> dict[str, float]:
        """How often the target models are right on the rows that the solver is matched on."""
        if not self.targets:
            return {}
        predicted = np.stack(list(self.targets.values())).argmax(axis=-1)
        labels = self.learner.labels(predicted.shape[1]).cpu().numpy()
        return {"target_accuracy": float((predicted == labels).mean())}
