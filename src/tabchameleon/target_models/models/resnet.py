"""ResNet-12, the usual embedding network of few-shot image classification."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tabchameleon.records import Array
from tabchameleon.target_models.models.augmentation import centre_crop, random_crop

SLOPE = 0.1
DROP_RATE = 0.1
DROPPED_SIDES = (1, 1, 5, 5)
"""Of the squares dropped after each block: dropout after the first two, and then DropBlock."""


class ResNet12:
    """An `Encoder`: four blocks of three 3x3 convolutions and a shortcut, then average pooling."""

    chunk = 128

    def __init__(self, widths: Sequence[int], crop: int, smallest_area: float, device: str) -> None:
        self.widths, self.crop, self.smallest_area = widths, crop, smallest_area
        self.width, self.device = widths[-1], device
        self.statistics = {
            f"{name}.{statistic}": torch.full(shape[:1], start, device=device)
            for name, shape in self._convolutions()
            for statistic, start in (("mean", 0.0), ("variance", 1.0))
        }

    def _convolutions(self) -> Iterator[tuple[str, tuple[int, int, int, int]]]:
        for block, (inputs, outputs) in enumerate(pairwise((3, *self.widths))):
            for layer in range(3):
                yield f"encoder.{block}.{layer}", (outputs, outputs if layer else inputs, 3, 3)
            yield f"encoder.{block}.shortcut", (outputs, inputs, 1, 1)

    def initial(self, rng: np.random.Generator) -> dict[str, Tensor]:
        arrays = {}
        for name, shape in self._convolutions():
            outputs, _, height, width = shape
            arrays[f"{name}.kernel"] = rng.normal(0, (2 / (outputs * height * width)) ** 0.5, shape)  # He's
            arrays[f"{name}.scale"], arrays[f"{name}.shift"] = np.ones(outputs), np.zeros(outputs)
        return {name: torch.tensor(array, device=self.device).float() for name, array in arrays.items()}

    def prepare(self, rows: Array, augmenting: np.random.Generator | None = None) -> Tensor:
        if augmenting is None:
            return centre_crop(rows, self.crop, self.device)
        return random_crop(rows, self.crop, self.smallest_area, augmenting, self.device)

    def __call__(
        self,
        weights: Mapping[str, Tensor],
        inputs: Tensor,
        dropout: torch.Generator | None = None,
        update_statistics: bool = False,
    ) -> Tensor:
        def convolve(maps: Tensor, name: str) -> Tensor:
            """With batch normalisation."""
            kernel, scale, shift = (weights[f"{name}.{part}"] for part in ("kernel", "scale", "shift"))
            mean, variance = self.statistics[f"{name}.mean"], self.statistics[f"{name}.variance"]
            padding = kernel.shape[-1] // 2
            if update_statistics:
                maps = functional.conv2d(maps, kernel, padding=padding)
                return functional.batch_norm(maps, mean, variance, scale, shift, training=True)
            # Fixed statistics make it an affine map, which is cheaper to apply to the kernel.
            gain = scale * (variance + 1e-5).rsqrt()
            return functional.conv2d(
                maps, kernel * gain.view(-1, 1, 1, 1), shift - mean * gain, padding=padding
            )

        maps = inputs
        for block, side in enumerate(DROPPED_SIDES):
            shortcut = convolve(maps, f"encoder.{block}.shortcut")
            for layer in range(2):
                maps = functional.leaky_relu(convolve(maps, f"encoder.{block}.{layer}"), SLOPE)
            # Pooling before the activation gives the same result, on a quarter of the values.
            maps = functional.max_pool2d(convolve(maps, f"encoder.{block}.2") + shortcut, 2)
            maps = functional.leaky_relu(maps, SLOPE)
            if dropout is not None:
                maps = drop_blocks(maps, side, dropout)
        return maps.mean((2, 3))


def drop_blocks(maps: Tensor, side: int, generator: torch.Generator) -> Tensor:
    """DropBlock (Ghiasi, Lin and Le, 2018) on square `maps`. A side of 1 is dropout."""
    count, channels, size, _ = maps.shape
    side = min(side, size)
    corners = size - side + 1
    chance = DROP_RATE * size**2 / (side * corners) ** 2
    draws = torch.rand((count, corners, corners, channels), generator=generator, device=maps.device)
    dropped = (draws < chance).to(maps.dtype).permute(0, 3, 1, 2)
    if side > 1:
        dropped = functional.max_pool2d(functional.pad(dropped, (side - 1,) * 4), side, stride=1)
    kept = 1 - dropped
    return maps * (kept / kept.mean().clamp(min=1e-6))
