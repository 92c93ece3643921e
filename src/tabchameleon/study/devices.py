"""Choosing where torch runs."""

import os
from pathlib import Path

from tabchameleon.errors import InputError


def device_clues() -> dict[str, object]:
    """What decides the best device, found without the seconds that importing torch takes."""
    names = ("CHAMELEON_POOLS", "CHAMELEON_DASK_SCHEDULER", "CUDA_VISIBLE_DEVICES")
    return {name: os.environ.get(name, "") for name in names} | {"driver": Path("/dev/nvidiactl").exists()}


def best_device(wanted: str = "auto") -> str:
    """On this machine."""
    if wanted == "cpu":
        return "cpu"
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is set to cuda, but torch finds no GPU here. Use auto or cpu.")
    return "cuda" if torch.cuda.is_available() else "cpu"
