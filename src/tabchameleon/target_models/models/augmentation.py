"""Square uint8 images [N, side, side, 3] as normalised network inputs [N, 3, crop, crop]."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tabchameleon.records import Array

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WIDEST = 4 / 3
"""The most that a random crop's sides differ by, as a ratio."""


def centre_crop(images: Array, crop: int, device: str) -> Tensor:
    margin = (images.shape[1] - crop) // 2
    return _normalised(images[:, margin : margin + crop, margin : margin + crop], device)


def random_crop(
    images: Array, crop: int, smallest_area: float, rng: np.random.Generator, device: str
) -> Tensor:
    """A random rectangle of each image, resized to the crop, and mirrored half of the time."""
    count = len(images)
    area, aspect = rng.uniform(smallest_area, 1, count), WIDEST ** rng.uniform(-1, 1, count)
    sides = np.sqrt(np.stack([area * aspect, area / aspect], axis=1)).clip(max=1)
    affine = np.zeros((count, 2, 3), np.float32)
    affine[:, 0, 0], affine[:, 1, 1] = sides[:, 0] * rng.choice((-1, 1), count), sides[:, 1]
    affine[:, :, 2] = (1 - sides) * rng.uniform(-1, 1, (count, 2))
    grid = functional.affine_grid(torch.tensor(affine, device=device), [count, 3, crop, crop], False)
    crops = functional.grid_sample(
        _normalised(images, device), grid, padding_mode="border", align_corners=False
    )
    return crops.contiguous(memory_format=torch.channels_last)


def _normalised(images: Array, device: str) -> Tensor:
    pixels = torch.tensor(images, device=device) / 255
    return ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(DEVIATION)).permute(0, 3, 1, 2)
