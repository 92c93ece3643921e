"""Meta-learning from target models (Lu, Ye, Gan and Zhan, 2021): sinusoids, Gaussians and images."""

from tabchameleon.target_models.study.profile import TargetModelsProfile

__all__ = ["TargetModelsProfile"]
