"""The settings of the two embedding networks."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, PositiveInt

from tabchameleon.settings import Settings

if TYPE_CHECKING:
    from tabchameleon.target_models.models.encoders import Encoder


class Mlp(Settings):
    gpu: ClassVar[bool] = False
    seconds_per_row: ClassVar[float] = 8e-6

    def build(self, device: str) -> Encoder:
        from tabchameleon.target_models.models.encoders import PointEncoder

        return PointEncoder()


class ResNet(Settings):
    gpu: ClassVar[bool] = True

    widths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (64, 160, 320, 640)
    """Of ResNet-12's four blocks."""
    crop: int = Field(default=84, ge=16)
    """The side of the network's input, which it halves four times."""
    smallest_area: float = Field(default=0.08, gt=0, le=1)
    """The least share of an image that a random crop shows in pretraining."""

    def build(self, device: str) -> Encoder:
        from tabchameleon.target_models.models.resnet import ResNet12

        return ResNet12(self.widths, self.crop, self.smallest_area, device)

    @property
    def seconds_per_row(self) -> float:
        """A guess at one image's forward and backward pass on one core."""
        products = sum(
            (self.crop >> block) ** 2 * outputs * (10 * inputs + 18 * outputs)
            for block, (inputs, outputs) in enumerate(pairwise((3, *self.widths)))
        )
        return 1e-4 + 6e-11 * products


Backbone = Mlp | ResNet
