"""Choosing where torch runs."""

from tabchameleon.errors import InputError


def best_device(wanted: str = "auto") -> str:
    """On this machine."""
    if wanted == "cpu":
        return "cpu"
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is set to cuda, but torch finds no GPU here. Use auto or cpu.")
    return "cuda" if torch.cuda.is_available() else "cpu"
