"""What a method is asked at a site, what it answers, and how that is scored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.validation.drawing import Draw
from tabchameleon.validation.family import Site, Task, TrueMap

SMALLEST_PROBABILITY = 0.01
INTERVAL_LEVEL = 0.9
CONFIDENT = 0.9
CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Question:
    """All that a method sees of the site that is left out."""

    site: str
    rows: pd.DataFrame  # the labelled ones, if any
    target: Array
    unlabelled: pd.DataFrame  # to be predicted
    classes: list[str]  # none for a quantity
    seed: int
    descriptions: Mapping[str, str]
    order: tuple[str, ...] = ()  # the classes from least to most, if they are grades

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"


@dataclass(frozen=True)
class Match:
    """A column of the new site, and the source's column that it was taken for."""

    column: str
    source: str
    source_column: str
    confidence: float
    converted: Callable[[], Any] | None = None
    """Gives the column's unlabelled cells in the source's units and codes. Called only to score them."""
    order_only: bool = False
    """The method knows no unit: the converted cells only keep the column's order, or reverse it."""


@dataclass(frozen=True, eq=False)
class Answer:
    """Predictions for a question's unlabelled rows."""

    values: Array  # [rows, classes] or [rows]
    order_only: bool = False
    """The values are neither probabilities nor in the target's units, so only their order is scored."""
    interval: Array | None = None  # [rows, 2], at INTERVAL_LEVEL
    matches: Sequence[Match] | None = None  # None from a method that makes no column map


Predictor = Callable[[Question], Answer]


class CannotError(Exception):
    """A method cannot answer this question, for the reason given. It is reported as such, not scored."""


def question(site: Site, drawn: Draw, seed: int = 0) -> Question:
    rows, unlabelled = (
        site.features.iloc[at].reset_index(drop=True) for at in (drawn.labelled, drawn.scored)
    )
    return Question(
        site.name,
        rows,
        site.target[drawn.labelled],
        unlabelled,
        site.classes,
        seed,
        site.descriptions,
        site.order,
    )


def in_class_order(probabilities: Array, known: Iterable[str], classes: Sequence[str]) -> Array:
    """A model's columns, one for each class that it knows, as one for each class of the site."""
    placed = pd.DataFrame(probabilities, columns=list(known)).reindex(columns=classes, fill_value=0.0)
    totals = placed.sum(axis=1).replace(0.0, 1.0)
    ordered: Array = placed.div(totals, axis=0).to_numpy()
    return ordered


def scores(answer: Answer, truth: Array, classes: Sequence[str]) -> dict[str, float]:
    """`auc`, `log_loss` and `balanced_accuracy`, or `spearman`, `r2` and `coverage`, as far as they apply."""
    shape = (len(truth), len(classes)) if classes else (len(truth),)
    if answer.values.shape != shape or not np.isfinite(answer.values).all():
        raise FloatingPointError(f"The predictions must be finite numbers of shape {shape}.")
    if not classes:
        return _quantity_scores(answer, truth)
    is_class = truth[:, None] == np.array(classes)
    # With two classes this is the usual AUC, and with more the mean of each class's against the rest.
    found = {"auc": float(np.mean(list(map(auc, answer.values.T, is_class.T))))}
    if not answer.order_only:
        of_truth = answer.values[is_class].clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        right = is_class[np.arange(len(truth)), answer.values.argmax(axis=1)]
        found["log_loss"] = float(-np.log(of_truth).mean())
        found["balanced_accuracy"] = float(np.mean([right[members].mean() for members in is_class.T]))
    return found


def auc(score: Array, positive: Array) -> float:
    """Mann and Whitney's statistic: the chance that a positive row outscores another, ties counting half."""
    positives, negatives = positive.sum(), (~positive).sum()
    return float((_ranks(score)[positive].mean() - (positives + 1) / 2) / negatives)


def spearman(score: Array, truth: Array) -> float:
    """Zero where either is constant: that orders nothing."""
    if np.ptp(score) == 0 or np.ptp(truth) == 0:
        return 0.0
    return float(np.corrcoef(_ranks(score), _ranks(truth))[0, 1])


def _ranks(values: Array) -> Array:
    ranks: Array = pd.Series(values).rank().to_numpy()
    return ranks


def _quantity_scores(answer: Answer, truth: Array) -> dict[str, float]:
    found = {"spearman": spearman(answer.values, truth)}
    if not answer.order_only and np.ptp(truth) > 0:
        found["r2"] = float(1 - np.mean((answer.values - truth) ** 2) / truth.var())
    if answer.interval is not None:
        lower, upper = answer.interval.T
        found["coverage"] = float(np.mean((lower <= truth) & (truth <= upper)))
    return found


def calibration(probabilities: Array, truth: Array, classes: Sequence[str]) -> Array:
    """[bins, 3]: each bin's share of the rows, and that share times the mean forecast and the mean outcome.

    In that form the tables of several draws can be averaged. The forecast is the positive class's probability
    if there are two classes, and else the likeliest class's.
    """
    chosen = np.ones(len(truth), int) if len(classes) == 2 else probabilities.argmax(axis=1)
    forecast, outcome = probabilities[np.arange(len(truth)), chosen], truth == np.array(classes)[chosen]
    bins = np.minimum((forecast * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    sums = [np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, forecast, outcome)]
    return np.column_stack(sums) / len(truth)


def is_right(match: Match, site: str, truth: TrueMap) -> bool:
    concept = truth.get(site, {}).get(match.column)
    return concept is not None and concept == truth.get(match.source, {}).get(match.source_column)


def map_counts(matches: Sequence[Match], site: str, sources: Sequence[str], truth: TrueMap) -> dict[str, int]:
    """Counts, which can be added up over draws and sites before `map_scores` takes their ratios."""
    concepts = truth.get(site, {})
    on_offer = {concept for source in sources for concept in truth.get(source, {}).values()}
    right = [match for match in matches if is_right(match, site, truth)]
    return {
        "matchable": sum(concept in on_offer for concept in concepts.values()),
        "made": len(matches),
        "right": len(right),
        "confident": sum(match.confidence >= CONFIDENT for match in matches),
        "confident_right": sum(match.confidence >= CONFIDENT for match in right),
    }


def map_scores(counts: Mapping[str, int]) -> dict[str, float]:
    """A ratio of nothing to nothing is left out."""
    ratios = {
        "map_precision": (counts["right"], counts["made"]),
        "map_recall": (counts["right"], counts["matchable"]),
        "map_f1": (2 * counts["right"], counts["made"] + counts["matchable"]),
        "map_confident_right": (counts["confident_right"], counts["confident"]),
    }
    return {name: float(part / whole) for name, (part, whole) in ratios.items() if whole}
