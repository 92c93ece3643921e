"""The two operators that only models of format 1 have."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import LARGEST_NUMBER, finite
from tabchameleon.stored.operators.encoder import Encoder
from tabchameleon.stored.operators.kernel import Scaler
from tabchameleon.stored.operators.numerics import manhattan


@dataclass(frozen=True)
class FirstEncoder(Encoder):
    """It reads 007 as 7, and knows no decimal comma and no other spelling of a category."""

    kind: ClassVar[str] = "encode_1"

    def _encode(self, position: int, cells: Array) -> tuple[Array, list[str]]:
        column = self.columns[position]
        if not column.levels and cells.dtype.kind in "fiub":
            return finite(cells), []
        codes, distinct = pd.factorize(cells)
        words, known = (
            [_spell(value) for value in distinct],
            dict(zip(column.levels, column.codes, strict=True)),
        )
        values = [known.get(word, math.nan) if known else _number(word) for word in words]
        unknown = [word for word, value in zip(words, values, strict=True) if word and math.isnan(value)]
        return np.array([*values, math.nan])[codes], unknown


@dataclass(frozen=True)
class FirstKernel:
    """As `Kernel`, but its anchors are already scaled."""

    kind: ClassVar[str] = "kernel_1"
    scaler: Scaler
    slopes: Array  # [D]
    decays: Array  # [D]
    anchors: Array  # [A, D]
    coefficients: Array  # [A, classes]

    def scores(self, values: Array) -> Array:
        features = self.scaler.apply(values)
        similarity = features @ (self.anchors * self.slopes).T
        if self.decays.any():
            similarity += np.exp(-manhattan(features * self.decays, self.anchors * self.decays))
        return np.asarray(similarity @ self.coefficients)


def _spell(value: Any) -> str:
    """One spelling for 1, 1.0, "1.0" and "001". Empty for a value that stands for missing."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        return text
    if not abs(number) <= LARGEST_NUMBER:
        return ""
    if "_" in text or (abs(number) > 2**53 and text.isdigit()):
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def _number(word: str) -> float:
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan
