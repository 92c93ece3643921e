"""What is predicted: classes or numbers. The model sees either as scores [rows, outputs]."""

import re
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import boxcox, ndtri
from sklearn.utils.validation import column_or_1d

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.output import BoxCox
from tabchameleon.tables.columns import LARGEST_NUMBER, find_label, spell_label
from tabchameleon.tables.names import listed

Task = Literal["classification", "regression"]
MAX_CLASSES = 200
POWERS = (1.0, 0.5, 0.0)
"""Box-Cox transformations of a numeric target: none, the square root and the logarithm."""


@dataclass(frozen=True)
class ClassTarget:
    labels: Array  # [rows], positions among the classes
    outputs: int  # the number of classes

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "ClassTarget":
        return ClassTarget(self.labels[rows], self.outputs)

    @property
    def strata(self) -> Array:
        return self.labels

    @property
    def counts(self) -> Array:
        return np.bincount(self.labels, minlength=self.outputs)

    @property
    def shares(self) -> Array:
        """Of the classes, never quite 0 or 1."""
        return np.asarray((self.counts / max(len(self), 1)).clip(1e-3, 1 - 1e-3))

    @property
    def indicators(self) -> Array:
        indicators: Array = np.eye(self.outputs)[self.labels]
        return indicators

    def latent(self) -> Array:
        """(y - p) / phi(Phi^-1(p)) for each class.

        If a class is a normal variable beyond a threshold, this has that variable's covariance with any
        column, whatever the prevalence p. That is what lets an effect carry over between sites.
        """
        latent: Array = (self.indicators - self.shares) / normal_density(ndtri(self.shares))
        return latent


@dataclass(frozen=True)
class NumericTarget:
    scores: Array  # [rows], the numbers after their `Transform`
    outputs = 1

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Array) -> "NumericTarget":
        return NumericTarget(self.scores[rows])

    @property
    def strata(self) -> Array:
        return np.zeros(len(self), np.int64)

    def latent(self) -> Array:
        """Normal scores of the ranks, which no unit alters."""
        _, position, counts = np.unique(self.scores, return_inverse=True, return_counts=True)
        normal = ndtri((counts.cumsum() - counts / 2) / len(self))[position]
        latent: Array = ((normal - normal.mean()) / (normal.std() or 1))[:, None]
        return latent


Target = ClassTarget | NumericTarget


@dataclass(frozen=True)
class Transform(BoxCox):
    """Makes a numeric target roughly normal."""

    @classmethod
    def learn(cls, numbers: Array) -> Self:
        """The power under which the numbers are likeliest to be normal."""
        if numbers.min() < 0 or np.ptp(numbers) == 0:
            return cls(None, 0.0, float(numbers.mean()), float(numbers.std()) or 1.0)
        # Counts and amounts may be 0, which has no logarithm.
        offset = 0.0 if numbers.min() > 0 else float(numbers[numbers > 0].min())
        shifted = numbers + offset

        def likelihood(power: float) -> float:
            spread = boxcox(shifted, power).std() or np.inf
            return float((power - 1) * np.log(shifted).mean() - np.log(spread))

        power = max(POWERS, key=likelihood)
        transformed = boxcox(shifted, power)
        return cls(power, offset, float(transformed.mean()), float(transformed.std()))

    def scores(self, numbers: Array) -> Array:
        transformed = numbers if self.power is None else boxcox(numbers + self.offset, self.power)
        return np.asarray((transformed - self.centre) / self.spread)


def normal_density(x: Array) -> Array:
    return np.asarray(np.exp(-x * x / 2) / np.sqrt(2 * np.pi))


def as_vector(y: Any) -> tuple[Array, Array]:
    """The labels that are present, and a mask of their rows. Empty text is missing, as it is in a table."""
    if isinstance(y, pd.Series | pd.Categorical | pd.Index):
        y = y.to_numpy() if isinstance(y.dtype, np.dtype) else y.to_numpy(object)
    elif isinstance(y, list) and pd.isna(y).any():
        y = np.array(y, dtype=object)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = column_or_1d(y, warn=True)
    if y.dtype.kind in "OS" and any(isinstance(label, bytes) for label in y):
        y = np.array([label.decode() if isinstance(label, bytes) else label for label in y], dtype=object)
    present = ~pd.isna(y)
    if y.dtype.kind in "OU":
        present &= np.array([not isinstance(label, str) or bool(label.strip()) for label in y], bool)
    known = y[present]
    if known.dtype == object and not all(isinstance(label, str) for label in pd.unique(known)):
        known = np.array(known.tolist())  # numbers or booleans; a mixture with text becomes text
    return known, present


def as_classes(known: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's position among them."""
    if _has_fractions(known):
        raise InputError(
            "Unknown label type: continuous. For a numeric target use ChameleonRegressor, "
            "or --task regression."
        )
    classes, positions = np.unique(known, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Check that it is the right column, or merge rare classes."
        )
    return classes, positions


def as_numbers(known: Array) -> Array:
    try:
        numbers = known.astype(np.float64)
    except ValueError as error:
        raise InputError(f"A numeric target must hold numbers, but {error}.") from error
    if (np.abs(numbers) > LARGEST_NUMBER).any() or np.isnan(numbers).any():
        raise InputError("The target holds an infinity, or a number too large. Leave that label empty.")
    return numbers


def natural_task(y: Any) -> Task:
    """Classes, unless the labels are numbers with fractions or with more values than classes may have."""
    known = np.zeros(0) if y is None else as_vector(y)[0]
    many = known.dtype.kind in "fiu" and len(np.unique(known)) > MAX_CLASSES
    return "regression" if many or _has_fractions(known) else "classification"


def _has_fractions(known: Array) -> bool:
    return known.dtype.kind == "f" and not (np.isfinite(known).all() and (known == known.round()).all())


def positive_class(label: Any, classes: list[str]) -> int:
    if len(classes) != 2:
        has = f"has {len(classes)}: {listed(classes)}" if classes else "is a number"
        raise InputError(
            f"A positive class is one of two classes, and this target {has}. "
            "Check the labels, or leave the positive class out."
        )
    return find_label(spell_label(label), classes, "a class", "The positive class")


def spell_classes(classes: Array) -> list[str]:
    """Labels as text. Text stays as it is, so that distinct labels stay distinct."""
    return [spell_label(label) for label in classes.tolist()]


def unspell(spelled: list[str]) -> Array:
    """The labels that were spelled so: whole numbers or booleans if all are, and otherwise text."""
    if set(spelled) <= {"False", "True"}:
        return np.array([label == "True" for label in spelled])
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label) for label in spelled):
        return np.array([int(label) for label in spelled])
    return np.array(spelled, dtype=object)
