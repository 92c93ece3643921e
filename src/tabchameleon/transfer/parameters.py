"""The model's fitted numbers. The `training` profile writes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

Tensor = Any
"""A NumPy array, or in meta-training a torch tensor."""


@dataclass(frozen=True)
class Parameters:
    """The numbers in the comments are the equations of docs/method.md."""

    # (4) Pooling the carried effects.
    direction: Tensor  # [effects.DIRECTION]
    # (5) The coefficients before the sources' effects.
    variance: Tensor  # [FeatureKind]
    independent: Tensor
    correlated: Tensor
    curve_growth: Tensor
    usual_strength: Tensor  # stands for the sources' strength where there are none
    strength_power: Tensor
    # (6) And after them.
    slope_factor: Tensor
    effect_floor: Tensor
    effect_variance: Tensor
    strength_variance: Tensor
    # (8) The kernel.
    relevance: Tensor  # [3]: of any feature, by the labels, and if the network does not read it
    decay: Tensor
    breadth_power: Tensor
    linear: Tensor
    # (9) The regimes, among which the labels choose.
    unlike_log_odds: Tensor
    unlike_wide: Tensor
    crisp_log_odds: Tensor
    regime_wide: Tensor  # [2]: if the site is noisy, and if it is crisp. So are the next two
    regime_kernel: Tensor
    regime_noise: Tensor
    chance_separation: Tensor
    like_mean: Tensor
    by_task: Tensor  # [5, 3]: log factors of the additive part, kernel, decay, noise and odds of low noise
    intercept_variance: Tensor
    temper: Tensor
    network_share: Tensor  # [2]: an intercept, and the slope on `SiteArrays.closeness`
    # (11) The link.
    scale: Tensor  # [link.SITUATION]
    network_scale: Tensor  # [2], as `network_share`
    spread_power: Tensor
    grade_share: Tensor

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        return cls(**{name: np.asarray(value, np.float64) for name, value in content.items()})

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).tolist() for field in fields(self)}

    def map(self, function: Callable[[str, Tensor], Tensor]) -> Self:
        return type(self)(
            **{field.name: function(field.name, getattr(self, field.name)) for field in fields(self)}
        )
