"""The numbers behind the page's charts. The template draws them, so that it escapes every word."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.tables.names import quoted
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.metrics import proportion
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.targets import ClassTarget, spell_classes

MOST_CATEGORIES = 7
BARS, ROWS_A_BAR = 20, 4
ROWS_A_GROUP, MOST_GROUPS = 10, 8
"""Of the calibration chart."""


@dataclass(frozen=True)
class Distribution:
    """Either the shares of some categories, or a histogram whose highest bar is 1."""

    rows: int
    missing: float
    categories: list[tuple[str, float]] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)
    axis: tuple[str, ...] = ()


@dataclass(frozen=True)
class Point:
    """Coordinates run from 0 to 1."""

    x: float
    y: float
    low: float
    high: float
    text: str


@dataclass(frozen=True)
class Calibration:
    points: list[Point]
    ticks: list[str]
    x_title: str
    y_title: str
    caption: str


def number(value: float) -> str:
    """
    >>> [number(value) for value in (0.97403, 1878.2, 139900.4)]
    ['0.974', '1878', '139,900']
    """
    if not 100 <= abs(value) < 1e9:
        return f"{value:.3g}"
    return f"{value:.0f}" if abs(value) < 10_000 else f"{value:,.0f}"  # four digits are often a year


def both_sides(
    ours: ColumnSummary, theirs: ColumnSummary, conversion: Conversion
) -> tuple[Distribution, Distribution]:
    """Numbers in known units span the same range, so that a wrong unit stands out."""
    mine, other = _span(ours), _span(theirs)
    numbers = not ours.column.worded and not theirs.column.worded
    if numbers and conversion.kind in ("as_is", "rescaled") and conversion.scale > 0:
        ends = np.append(mine * conversion.scale + conversion.shift, other)
        other = np.array([ends.min(), ends.max()])
        mine = (other - conversion.shift) / conversion.scale
    left, right = _distribution(ours, mine), _distribution(theirs, other)
    if left.categories and conversion.codes:  # paired categories go side by side
        codes = dict(conversion.codes)
        place = {codes.get(word): row for row, (word, _) in enumerate(left.categories)}
        right.categories.sort(key=lambda category: place.get(category[0], MOST_CATEGORIES + 1))
    elif (
        left.categories
        and right.categories
        and conversion.kind == "as_is"
        and {*ours.words} & {*theirs.words}
    ):
        words = _words_of_both(ours, theirs)
        left, right = _shares_of(words, ours), _shares_of(words, theirs)
    return left, right


def _words_of_both(ours: ColumnSummary, theirs: ColumnSummary) -> list[str]:
    """The commonest categories of either side, so that equal ones share a line."""
    words = list(dict.fromkeys([*_commonest(ours), *_commonest(theirs)]))
    return words if ours.column.worded or theirs.column.worded else sorted(words, key=float)


def _commonest(column: ColumnSummary) -> list[str]:
    """In their natural order."""
    shown = np.argsort(-column.shares, kind="stable")[:MOST_CATEGORIES]
    return [column.words[k] for k in shown[np.argsort(column.ranks[shown, 0])]]


def _shares_of(words: list[str], column: ColumnSummary) -> Distribution:
    others = dict(zip(column.words, column.shares.tolist(), strict=True))
    categories = [(word, others.pop(word, 0.0)) for word in words]
    if others:
        categories.append((f"({len(others)} more)", sum(others.values())))
    return Distribution(column.rows, column.missing, categories)


def _span(column: ColumnSummary) -> Array:
    """Without the far tails, which would squeeze the rest into one bar."""
    return np.asarray(column.values[np.searchsorted(column.shares.cumsum()[:-1], [0.02, 0.98])])


def _distribution(column: ColumnSummary, span: Array) -> Distribution:
    if column.column.worded or (column.discrete and len(column.values) <= MOST_CATEGORIES):
        return _shares_of(_commonest(column), column)
    bars = int(np.clip(column.rows // ROWS_A_BAR, 5, BARS))
    if column.discrete and not (column.values % 1).any() and 1 <= span[1] - span[0] < BARS:
        bars = round(span[1] - span[0]) + 1  # one for each whole number, or the gaps would be uneven
    edges = np.linspace(span[0], span[1], bars + 1)
    if column.discrete:
        shares = np.bincount(np.searchsorted(edges[1:-1], column.values), column.shares, bars)
    else:  # the outer bars take the tails
        below = np.interp(edges[1:-1], column.values, column.shares.cumsum() - column.shares / 2, 0, 1)
        shares = np.diff(below, prepend=0, append=1)
    axis = tuple(map(number, (span[0], span.mean(), span[1])))
    return Distribution(column.rows, column.missing, heights=(shares / shares.max()).tolist(), axis=axis)


def calibration(fitted: Fitted) -> Calibration | None:
    """Held-out predictions against what was true. None without labels."""
    validation = fitted.validation
    if validation is None:
        return None
    target = validation.target
    if isinstance(target, ClassTarget):
        return _of_classes(fitted, target, softmax(validation.scores, axis=1))
    output = fitted.scorer.output
    assert isinstance(output, Numbers)
    predicted, truth = output.expected(validation.scores), output.transform.numbers(target.scores)
    low, high = min(predicted.min(), truth.min()), max(predicted.max(), truth.max())
    xs, ys = ((values - low) / (high - low or 1) for values in (predicted, truth))
    points = [
        Point(x, y, y, y, f"Predicted {number(guess)}, true {number(actual)}")
        for x, y, guess, actual in zip(xs, ys, predicted, truth, strict=True)
    ]
    caption = (
        "Each point is a labelled row, predicted while it was held out. Good ones lie near the diagonal."
    )
    return Calibration(points, [*map(number, np.linspace(low, high, 3))], "Predicted", "True", caption)


def _of_classes(fitted: Fitted, target: ClassTarget, probabilities: Array) -> Calibration:
    classes = spell_classes(fitted.findings.classes)
    chosen = np.ones(len(target), int) if len(classes) == 2 else probabilities.argmax(axis=1)
    forecast, outcome = probabilities[np.arange(len(target)), chosen], target.labels == chosen
    # Many rows are cross-validated in an even sample of the classes, and a prevalence may have been given.
    counts = target.counts + fitted.settings.blend.imagined_rows
    weights = (softmax(fitted.scorer.model.offsets) / counts)[target.labels]
    groups, points = int(np.clip(len(target) // ROWS_A_GROUP, 2, MOST_GROUPS)), []
    for rows in filter(len, np.array_split(np.argsort(forecast, kind="stable"), groups)):
        w = weights[rows] / weights[rows].sum()
        mean, seen = (
            float(w @ forecast[rows]),
            proportion(min(float(w @ outcome[rows]), 1.0), 1 / float(w @ w)),
        )
        text = f"{len(rows)} rows: predicted {mean:.0%}, observed {seen.estimate:.0%}"
        points.append(Point(mean, seen.estimate, seen.low, seen.high, text))
    what = quoted(classes[1]) if len(classes) == 2 else "the predicted class"
    caption = (
        f"The held-out labelled rows, in groups by their probability of {what}. The probabilities can be "
        "taken at their word if the points lie near the diagonal. Each line is a 95% interval."
    )
    return Calibration(points, ["0%", "50%", "100%"], "Predicted probability", "Observed share", caption)
