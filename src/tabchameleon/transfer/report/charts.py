"""The numbers behind the page's charts. The template draws them, so that it escapes every word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.answers import in_target_units
from tabchameleon.stored.operators.output import Numbers
from tabchameleon.tables.names import quoted
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.matching.conversions import Conversion
from tabchameleon.transfer.metrics import proportion
from tabchameleon.transfer.quality.performance import site_shares
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.targets import ClassTarget, spell_classes

MOST_CATEGORIES = 7
BARS, ROWS_A_BAR = 20, 4
ROWS_A_GROUP, MOST_GROUPS, MOST_POINTS = 10, 8, 1000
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
class Curves:
    lines: dict[str, list[tuple[float, float]]]  # by name; coordinates run from 0 to 1
    bottom: str
    top: str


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


def curves(lines: Mapping[str, Sequence[float]], span: Array, as_percent: bool) -> Curves:
    """The axis covers `span`, so that charts can share it."""
    low, high = np.nanmin(span), np.nanmax(span)
    drawn = {
        name: [
            ((k + 0.5) / len(ys), (y - low) / (high - low or 1)) for k, y in enumerate(ys) if not np.isnan(y)
        ]
        for name, ys in lines.items()
    }
    bottom, top = (_percent(end) if as_percent else number(end) for end in (low, high))
    return Curves(drawn, bottom, top)


def held_out_calibration(fitted: Fitted) -> Calibration | None:
    """Held-out predictions against what was true. None without labels."""
    validation, output = fitted.validation, fitted.scorer.output
    if validation is None:
        return None
    target, rows = validation.target, "labelled rows, each predicted while it was held out"
    if isinstance(target, ClassTarget):
        weights = (site_shares(fitted) / target.counts.clip(1))[target.labels]
        return calibration(fitted, validation.scores, target.labels, rows, fitted.scorer.positive, weights)
    assert isinstance(output, Numbers)
    return calibration(fitted, validation.scores, output.transform.numbers(target.scores), rows)


def calibration(
    fitted: Fitted, scores: Array, truth: Array, rows: str, positive: int = 1, weights: Array | None = None
) -> Calibration | None:
    """`rows` says what they are. `weights` give the classes the shares that they have at the site."""
    output = fitted.scorer.output
    if isinstance(output, Numbers):
        return _of_numbers(output.expected(scores), truth, rows) if in_target_units(output) else None
    classes, probabilities = spell_classes(fitted.findings.classes), output.probabilities(scores)
    chosen = np.full(len(truth), positive) if len(classes) == 2 else probabilities.argmax(axis=1)
    forecast, outcome = probabilities[np.arange(len(truth)), chosen], truth == chosen
    groups, points = int(np.clip(len(truth) // ROWS_A_GROUP, 2, MOST_GROUPS)), []
    # Equal probabilities stay together, or the order of a sorted file would part their outcomes.
    group = np.searchsorted(np.quantile(forecast, np.arange(1, groups) / groups), forecast)
    for members in (np.flatnonzero(group == k) for k in np.unique(group)):
        w = np.ones(len(members)) if weights is None else weights[members]
        w = w / w.sum()
        mean, seen = (
            float(w @ forecast[members]),
            proportion(min(float(w @ outcome[members]), 1.0), 1 / float(w @ w)),
        )
        text = f"{len(members):,} rows: predicted {_percent(mean)}, observed {_percent(seen.estimate)}"
        points.append((mean, seen.estimate, seen.low, seen.high, text))
    top = next(
        top for top in (0.02, 0.1, 0.2, 0.5, 1.0) if top == 1 or all(max(p[0], p[3]) <= top for p in points)
    )
    what = quoted(classes[positive]) if len(classes) == 2 else "the predicted class"
    caption = (
        f"The {rows}, in groups by their probability of {what}. The probabilities are right if the "
        "points lie near the diagonal. Each line is a 95% interval."
    )
    scaled = [Point(x / top, y / top, low / top, high / top, text) for x, y, low, high, text in points]
    ticks = [f"{share:.0%}" for share in (0, top / 2, top)]
    return Calibration(scaled, ticks, "Predicted probability", "Observed share", caption)


def _of_numbers(predicted: Array, truth: Array, rows: str) -> Calibration:
    caption = f"The points are the {rows}. Good predictions lie near the diagonal."
    if len(truth) > MOST_POINTS:
        shown = np.random.default_rng(0).choice(len(truth), MOST_POINTS, replace=False)
        predicted, truth = predicted[shown], truth[shown]
        caption += f" A random {MOST_POINTS:,} are drawn."
    low, high = min(predicted.min(), truth.min()), max(predicted.max(), truth.max())
    xs, ys = ((values - low) / (high - low or 1) for values in (predicted, truth))
    points = [
        Point(x, y, y, y, f"Predicted {number(guess)}, true {number(actual)}")
        for x, y, guess, actual in zip(xs, ys, predicted, truth, strict=True)
    ]
    return Calibration(points, [*map(number, np.linspace(low, high, 3))], "Predicted", "True", caption)


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
