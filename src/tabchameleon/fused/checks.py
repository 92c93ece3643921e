"""Kernels check no bounds, so every array passes through here first."""

import numpy as np

from tabchameleon.records import Array

Shape = tuple[int | None, ...]
"""None stands for any length but zero."""


def _shaped(name: str, array: Array, shape: Shape) -> None:
    if array.ndim != len(shape) or not all(
        length > 0 and wanted in (None, length) for length, wanted in zip(array.shape, shape, strict=True)
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must have the shape ({wanted}) and not be empty, but has {array.shape}.")


def floats(name: str, array: Array, *shape: int | None) -> Array:
    _shaped(name, array, shape)
    return np.require(array, np.float32, ["C", "W"])


def indices(name: str, array: Array, allowed: range, *shape: int | None) -> Array:
    _shaped(name, array, shape)
    if array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be integers, but are {array.dtype}.")
    low, high = int(array.min()), int(array.max())
    if low not in allowed or high not in allowed:
        raise ValueError(
            f"{name} must lie from {allowed.start} to {allowed.stop - 1}, but span {low} to {high}."
        )
    return np.require(array, np.int32, ["C", "W"])
