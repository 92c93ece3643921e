"""The Chameleon paper's methods on real tables, as its Section 3.2 means them.

Reordering training learns the sources' true column map, Reptile then runs across the sources, and the site
that is left out is aligned from its values alone.
"""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from tabchameleon.episodes.bank import Episodes
from tabchameleon.learners.engine import Blocks, Engine, MetaBatches, MetaSettings, MetaState
from tabchameleon.methods.method import Hardware
from tabchameleon.methods.networks import STEPS_PER_CALL
from tabchameleon.models.architecture import Alignment, Architecture, NetworkSettings, initial_weights
from tabchameleon.models.shift import mean_shift
from tabchameleon.records import Array, Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream
from tabchameleon.study.sites.methods.sources import SharedColumns, Sources, as_numbers
from tabchameleon.validation.family import Site, Task
from tabchameleon.validation.methods.method import OTHER_LABELS, Competitor
from tabchameleon.validation.scoring import Answer, CannotError, Match, Predictor, Question


class ReorderingSettings(Settings):
    """Steps times rate is the paper's for a table of 5,000 rows: 4,000 epochs of 250 blocks, at 0.0001."""

    steps: int = Field(default=100_000, gt=0, le=10_000_000)  # all their rows are drawn beforehand
    """Each is one block of rows of one source. For time, this is a tenth of the paper's steps on a table of
    5,000 rows, at ten times its rate."""
    rate: PositiveFloat = 1e-3
    """Adam's rate in reordering training."""


class ReptileSettings(MetaSettings):
    """Steps times rate is the paper's: 20,000 at 0.01."""

    steps: PositiveInt = 4000
    """Of Reptile. For time, this is a fifth of the paper's steps, at five times its rate."""
    rate: float = Field(default=0.05, gt=0, le=1)


class Inputs(Settings):
    """What the aligner and the base network must agree on."""

    rows: int = Field(default=20, ge=2)
    """The rows of an episode, and so the only number of labels that is scored. A multiple of the number of
    classes."""
    min_max: bool = True
    """Scales each table's columns to 0..1, as the paper's authors do across tables. That removes the units,
    which are the aligner's best clue."""
    network: NetworkSettings = NetworkSettings()
    engine: Literal["fused", "torch"] = "fused"
    """`fused` or `torch`."""

    def start(self) -> Engine:
        return Hardware(engine=self.engine).start()


class AlignerRecipe(Inputs):
    """Methods with equal recipes share one aligner."""

    pretrain: ReorderingSettings = ReorderingSettings()

    def reorder(self, sites: Sequence[Site], shared: SharedColumns, seed: int) -> Record:
        """The paper's Algorithm 2: each step teaches where the columns of one source belong."""
        sources, rng = Sources.of(sites, self.rows, self.min_max), stream(seed, "sites", "reordering")
        stack, (features, positions) = sources.stack, sources.schema(shared)
        # A source may have two columns of one concept, and no episode may be wider than K.
        net = Architecture(self.rows, max(len(features), positions.shape[1]), 1, "learned", self.network)
        rows = stack.draw_blocks(self.rows, self.pretrain.steps, rng)
        blocks = Blocks(rows, stack.tables[rows[:, 0]], positions, stack.widths)
        weights = initial_weights(net.aligner_shapes, rng)
        weights = self.start().train_aligner_across(net, weights, stack.values, blocks, self.pretrain.rate)
        return Record({"features": features, "width": net.features}, {"aligner": weights})


class Network(Inputs, Competitor):
    """Unlike other methods it learns from all the sources at once, and anew for each seed."""

    transfers = True
    alignment: ClassVar[Alignment]
    meta: ReptileSettings = ReptileSettings()

    @property
    def recipe(self) -> AlignerRecipe | None:
        return None

    def cannot(self, task: Task, labels: int) -> str:
        if task == "regression":
            return "the paper's networks predict classes"
        return "" if labels == self.rows else f"the paper's networks take exactly {self.rows} labelled rows"

    def meta_train(self, sites: Sequence[Site], aligner: Record, seed: int) -> Record:
        """The paper's Algorithm 1, on episodes of the sources. `aligner` is empty if it has no `recipe`."""
        sources, engine = Sources.of(sites, self.rows, self.min_max), self.start()
        stack, classes = sources.stack, len(sources.classes)
        width = aligner.meta.get("width", int(stack.widths.max()))
        net = Architecture(self.rows, width, classes, self.alignment, self.network)
        weights = initial_weights(net.shapes, stream(seed, "sites", "weights"))
        if self.recipe:
            weights[: net.aligner_size] = aligner.arrays["aligner"]
        state, rng = MetaState.start(weights, self.meta.batch), stream(seed, "sites", "episodes")
        for done in range(0, self.meta.steps, STEPS_PER_CALL):
            steps = min(STEPS_PER_CALL, self.meta.steps - done)
            batches = MetaBatches(*stack.draw_episodes(self.rows // classes, self.meta.batch, steps, rng))
            state = engine.meta_train(net, state, stack.values, stack.labels, batches, self.meta)
        if not np.isfinite(state.weights).all():
            raise FloatingPointError("Training diverged. Lower the rates, or set min_max.")
        return Record(
            {
                "classes": sources.classes,
                "width": width,
                "features": aligner.meta.get("features", []),
                "updates": state.updates,
            },
            # One slot's moments, so that all of a site's rows are predicted by the same adapted weights.
            {"weights": state.weights, "moments": state.moments[:, :1].copy()},
        )

    def predictor(self, learned: Record) -> Predictor:
        engine = self.start()
        return lambda question: self._answer(engine, learned, question)

    def _answer(self, engine: Engine, learned: Record, question: Question) -> Answer:
        from scipy.special import softmax

        if "cannot" in learned.meta:
            raise CannotError(learned.meta["cannot"])
        if question.classes != learned.meta["classes"]:
            raise CannotError(OTHER_LABELS)
        if len(question.rows) != self.rows:
            raise CannotError(f"the site cannot spare {self.rows} labelled rows")
        net = Architecture(
            self.rows, learned.meta["width"], len(question.classes), self.alignment, self.network
        )
        state = MetaState(learned.arrays["weights"], learned.arrays["moments"], learned.meta["updates"])
        names, values = as_numbers(pd.concat([question.rows, question.unlabelled]), self.min_max)
        if not self.recipe:  # padding has no place for more columns than the widest source's
            values = values[:, : net.features]
        labels = np.searchsorted(question.classes, question.target)
        episodes = _episodes(values[: self.rows], labels, values[self.rows :])
        logits = engine.predict(net, state, episodes, self.meta.inner_steps, self.meta.inner_rate)
        probabilities = softmax(np.concatenate(logits)[: len(question.unlabelled)].astype(float), axis=1)
        if not self.recipe:
            return Answer(probabilities)
        shift = mean_shift(net, state.weights[: net.aligner_size], episodes.query)
        return Answer(probabilities, matches=_matches(names, shift, learned.meta["features"]))


class Pad(Network):
    kind = "pad"
    alignment = "pad"


class Chameleon(AlignerRecipe, Network):
    kind = "chameleon"
    alignment = "learned"

    @property
    def recipe(self) -> AlignerRecipe:
        return AlignerRecipe(**{name: getattr(self, name) for name in AlignerRecipe.model_fields})


class Frozen(Chameleon):
    kind = "frozen"
    alignment = "frozen"


def _episodes(support: Array, labels: Array, query: Array) -> Episodes:
    """The networks read N rows at a time, so the query rows come in blocks. The first rows fill the last."""
    count = -(-len(query) // len(support))
    return Episodes(
        first=0,
        support=np.tile(support, (count, 1, 1)),
        labels=np.tile(labels, (count, 1)),
        query=np.resize(query, (count, *support.shape)),
        categorical=np.zeros((count, support.shape[1]), bool),
        columns=None,
    )


def _matches(names: Sequence[str], shift: Array, features: Sequence[Sequence[str]]) -> list[Match]:
    """Each column goes to its likeliest feature: the aligner has no way to say that there is none."""
    matches = []
    for name, shares in zip(names, shift[:, : len(features)], strict=True):
        source, column = features[shares.argmax()]
        matches.append(Match(name, source, column, float(shares.max())))
    return matches
