"""What the few-shot classifiers need of an embedding network, and the one for points."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from tabchameleon.records import Array
from tabchameleon.target_models.models.mlp import EMBEDDING, initial_mlp, mlp


class Encoder(Protocol):
    """A function of weights whose names start with `encoder.`, so that MAML can adapt them."""

    width: int
    device: str
    chunk: int
    """How many rows to embed at once when there are many."""
    statistics: dict[str, Tensor]
    """What it has learned without gradients."""

    def initial(self, rng: np.random.Generator) -> dict[str, Tensor]: ...

    def prepare(self, rows: Array, augmenting: np.random.Generator | None = None) -> Tensor:
        """Stored rows as the network's input."""

    def __call__(
        self,
        weights: Mapping[str, Tensor],
        inputs: Tensor,
        dropout: torch.Generator | None = None,
        update_statistics: bool = False,
    ) -> Tensor:
        """[rows, width]. Unless it updates its statistics, no row's embedding depends on another row."""


@torch.no_grad()
def embed_all(encoder: Encoder, weights: Mapping[str, Tensor], rows: Array) -> Tensor:
    chunks = (rows[first : first + encoder.chunk] for first in range(0, len(rows), encoder.chunk))
    return torch.cat([encoder(weights, encoder.prepare(chunk)) for chunk in chunks])


class PointEncoder:
    """The MLP, for points in the plane."""

    width, device, chunk = EMBEDDING[-1], "cpu", 1024

    def __init__(self) -> None:
        self.statistics: dict[str, Tensor] = {}

    def initial(self, rng: np.random.Generator) -> dict[str, Tensor]:
        return initial_mlp((2, *EMBEDDING), rng, "encoder.")

    def prepare(self, rows: Array, augmenting: np.random.Generator | None = None) -> Tensor:
        return torch.from_numpy(rows.astype(np.float32))

    def __call__(
        self,
        weights: Mapping[str, Tensor],
        inputs: Tensor,
        dropout: torch.Generator | None = None,
        update_statistics: bool = False,
    ) -> Tensor:
        return mlp(weights, inputs, "encoder.")
