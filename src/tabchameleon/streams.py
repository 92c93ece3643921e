"""Random streams that depend on nothing but their name."""

import hashlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The same numbers for the same arguments, in any process, whatever else has been drawn."""
    name = "/".join(map(str, (seed, *purpose)))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest(), "little"))
