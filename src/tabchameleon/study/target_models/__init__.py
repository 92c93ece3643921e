"""Meta-learning from target models (Lu, Ye, Gan and Zhan, 2021): sinusoids, Gaussians and images."""

from tabchameleon.study.target_models.profile import TargetModelsProfile

__all__ = ["TargetModelsProfile"]
