"""The shapes of the paper's networks. Both engines keep all weights in one flat vector, laid out here."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import PositiveInt

from tabchameleon.records import Array
from tabchameleon.settings import Settings

Alignment = Literal["pad", "oracle", "frozen", "learned"]
"""How F columns reach K inputs: as they come, at their true places, or by a fixed or a trained aligner."""

Shapes = dict[str, tuple[int, ...]]
NORM_EPSILON = 1e-3


class NetworkSettings(Settings):
    aligner_widths: tuple[PositiveInt, PositiveInt] = (8, 16)
    """The aligner's hidden layers."""
    base_widths: tuple[PositiveInt, PositiveInt] = (16, 16)
    """The base network's hidden layers."""


class OtherAligner(Protocol):
    """What stands in for the paper's aligner: see `module_aligner`."""

    shapes: Shapes

    def initial_weights(self, rng: np.random.Generator) -> Array: ...

    def swap_layout(self, name: str, weight: Array) -> Array: ...

    def position_logits(self, weights: Mapping[str, Any], x: Any, learning: bool) -> Any: ...


@dataclass(frozen=True)
class Architecture:
    rows: int  # N
    features: int  # K
    classes: int  # C
    alignment: Alignment = "learned"
    layers: NetworkSettings = NetworkSettings()  # noqa: RUF009 (frozen)
    module: OtherAligner | None = None  # for the torch engine alone

    @cached_property
    def aligner_shapes(self) -> Shapes:
        if self.alignment in ("pad", "oracle"):
            return {}
        if self.module:
            return self.module.shapes
        widths = (self.rows, *self.layers.aligner_widths, self.features)
        shapes: Shapes = {}
        for layer in (1, 2, 3):
            shapes[f"aligner{layer}.weight"] = (widths[layer - 1], widths[layer])
            shapes[f"aligner{layer}.bias"] = (1, widths[layer])
        return shapes

    @cached_property
    def shapes(self) -> Shapes:
        """The aligner, then the base network. Its hidden layers have no bias: batch norm would remove it."""
        widths = (self.features, *self.layers.base_widths)
        shapes = dict(self.aligner_shapes)
        for layer in (1, 2):
            shapes[f"hidden{layer}.weight"] = (widths[layer - 1], widths[layer])
            shapes[f"hidden{layer}.scale"] = shapes[f"hidden{layer}.shift"] = (1, widths[layer])
        return shapes | {"head.weight": (widths[2], self.classes), "head.bias": (1, self.classes)}

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @property
    def aligner_size(self) -> int:
        return sum(map(math.prod, self.aligner_shapes.values()))

    @property
    def fixed(self) -> int:
        """How many weights, at the start of the vector, meta-training leaves alone."""
        return self.aligner_size if self.alignment == "frozen" else 0

    def draw_weights(self, rng: np.random.Generator, aligner_only: bool = False) -> Array:
        """Whichever the aligner, the base network starts alike, and `rng` is left in the same state."""
        papers, start = replace(self, module=None), deepcopy(rng)
        weights = initial_weights(papers.aligner_shapes if aligner_only else papers.shapes, rng)
        if self.module is None:
            return weights
        return np.concatenate([self.module.initial_weights(start), weights[papers.aligner_size :]])

    def to_arrays(self, flat: Array) -> dict[str, Array]:
        """By name. Those of a module are as in its `state_dict`."""
        return {name: self._swap_layout(name, part) for name, part in named(flat, self.shapes).items()}

    def from_arrays(self, arrays: Mapping[str, Array]) -> Array:
        return np.concatenate([self._swap_layout(name, arrays[name]) for name in self.shapes], axis=None)

    def _swap_layout(self, name: str, weight: Array) -> Array:
        return self.module.swap_layout(name, weight) if self.module else weight


def initial_weights(shapes: Shapes, rng: np.random.Generator) -> Array:
    """Glorot-uniform matrices, zero biases and unit scales, as one flat vector."""
    parts = []
    for name, shape in shapes.items():
        if name.endswith(".weight"):
            limit = math.sqrt(6 / sum(shape))
            parts.append(rng.uniform(-limit, limit, math.prod(shape)))
        else:
            parts.append(np.full(math.prod(shape), float(name.endswith(".scale"))))
    return np.concatenate(parts).astype(np.float32)


def named(flat: Array, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Array]:
    """Views [rows, columns, ...] of the parts of `flat` [size, ...]."""
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes.values()]))
    return {name: parts[i].reshape(shape + flat.shape[1:]) for i, (name, shape) in enumerate(shapes.items())}
