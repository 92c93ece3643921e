"""ProtoNet, FEAT and MAML as few-shot classifiers over any `Encoder`. Rows come class by class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tabchameleon.learners.maml import Weights, adapt
from tabchameleon.learners.objectives import cross_entropy
from tabchameleon.learners.protonet import Similarity, prototypes, similarities
from tabchameleon.records import Array
from tabchameleon.target_models.learners.feat import attend, auxiliary_loss, initial_attention
from tabchameleon.target_models.models.encoders import Encoder, embed_all
from tabchameleon.target_models.models.mlp import linear

CHUNK = 50
"""Episodes scored at once from their embeddings."""


@dataclass(frozen=True)
class FewShotClassifier(ABC):
    encoder: Encoder
    ways: int

    def labels(self, rows: int) -> Tensor:
        return torch.arange(rows, device=self.encoder.device) // (rows // self.ways)

    def new_weights(self, rng: np.random.Generator) -> dict[str, Tensor]:
        """What it adds to the pretrained encoder."""
        return {}

    @abstractmethod
    def solve(
        self,
        weights: Weights,
        support: Tensor,
        query: Tensor,
        on_support: bool,
        dropout: torch.Generator | None,
    ) -> tuple[Tensor, Tensor | float]:
        """One episode's logits on its query or its support, and the learner's own term of the loss."""

    @abstractmethod
    def predict(self, weights: Weights, inputs: Array, support: Array, query: Array) -> Array:
        """Labels [E, Q] for the rows `query` [E, Q] of `inputs`, given the rows `support` [E, N]."""


@dataclass(frozen=True)
class ProtoNet(FewShotClassifier):
    similarity: Similarity
    temperature: float

    def centres(self, weights: Weights, support: Tensor) -> Tensor:
        return prototypes(support, self.labels(support.shape[-2]), self.ways)

    def logits(self, weights: Weights, support: Tensor, query: Tensor) -> Tensor:
        """From embeddings."""
        return similarities(query, self.centres(weights, support), self.similarity) / self.temperature

    def embed(
        self, weights: Weights, support: Tensor, query: Tensor, dropout: torch.Generator | None
    ) -> tuple[Tensor, ...]:
        embedded = self.encoder(weights, torch.cat([support, query]), dropout)
        return embedded.split_with_sizes([len(support), len(query)])

    def solve(
        self,
        weights: Weights,
        support: Tensor,
        query: Tensor,
        on_support: bool,
        dropout: torch.Generator | None,
    ) -> tuple[Tensor, Tensor | float]:
        known, asked = self.embed(weights, support, query[:0] if on_support else query, dropout)
        return self.logits(weights, known, known if on_support else asked), 0.0

    @torch.no_grad()
    def predict(self, weights: Weights, inputs: Array, support: Array, query: Array) -> Array:
        used = np.zeros(len(inputs), bool)
        used[support] = used[query] = True
        embedded, position = embed_all(self.encoder, weights, inputs[used]), np.cumsum(used) - 1
        parts = (
            torch.split(torch.tensor(position[rows], device=embedded.device), CHUNK)
            for rows in (support, query)
        )
        chunks = zip(*parts, strict=True)
        labels = [
            self.logits(weights, embedded[known], embedded[asked]).argmax(-1) for known, asked in chunks
        ]
        return torch.cat(labels).cpu().numpy()


class NormalisedProtoNet(ProtoNet):
    """Its prototypes have length 1, as in the authors' program. Queries keep their length."""

    def centres(self, weights: Weights, support: Tensor) -> Tensor:
        return functional.normalize(super().centres(weights, support), dim=-1)


@dataclass(frozen=True)
class Feat(ProtoNet):
    auxiliary_weight: float

    def new_weights(self, rng: np.random.Generator) -> dict[str, Tensor]:
        return initial_attention(self.encoder.width, rng)

    def centres(self, weights: Weights, support: Tensor) -> Tensor:
        return attend(weights, super().centres(weights, support))

    def solve(
        self,
        weights: Weights,
        support: Tensor,
        query: Tensor,
        on_support: bool,
        dropout: torch.Generator | None,
    ) -> tuple[Tensor, Tensor | float]:
        known, asked = self.embed(weights, support, query, dropout)
        by_class = torch.cat([part.view(self.ways, -1, self.encoder.width) for part in (known, asked)], dim=1)
        auxiliary = self.auxiliary_weight * auxiliary_loss(weights, by_class, self.temperature)
        return self.logits(weights, known, known if on_support else asked), auxiliary


@dataclass(frozen=True)
class Maml(FewShotClassifier):
    """Adapts the whole encoder and a linear head. The head starts at zero, as no class comes first."""

    steps: int
    rate: float
    second_order: bool

    def new_weights(self, rng: np.random.Generator) -> dict[str, Tensor]:
        return {
            "head.weight": torch.zeros(self.encoder.width, self.ways),
            "head.bias": torch.zeros(1, self.ways),
        }

    def solve(
        self,
        weights: Weights,
        support: Tensor,
        query: Tensor,
        on_support: bool,
        dropout: torch.Generator | None,
    ) -> tuple[Tensor, Tensor | float]:
        def logits(current: Weights, inputs: Tensor) -> Tensor:
            return linear(current, self.encoder(current, inputs, dropout), "head")

        def support_loss(current: Weights) -> Tensor:
            return cross_entropy(logits(current, support), self.labels(len(support)))

        adapted = adapt(weights, support_loss, self.steps, self.rate, self.second_order)
        return logits(adapted, support if on_support else query), 0.0

    @torch.no_grad()
    def predict(self, weights: Weights, inputs: Array, support: Array, query: Array) -> Array:
        prepare = self.encoder.prepare
        labels = [
            self.solve(weights, prepare(inputs[known]), prepare(inputs[asked]), False, None)[0].argmax(-1)
            for known, asked in zip(support, query, strict=True)
        ]
        return torch.stack(labels).cpu().numpy()
