"""What each important column does to a prediction, beside what it goes with at the sources."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from tabchameleon.records import Array
from tabchameleon.stored.operators.output import Classes
from tabchameleon.tables.names import quoted
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.importance import made_up_rows
from tabchameleon.transfer.matching.conversions import Conversion, carry
from tabchameleon.transfer.report.charts import MOST_CATEGORIES, number
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.transfer.targets import normal_density, spell_classes

DRAWN_COLUMNS, CHECKED_COLUMNS, MOST_SOURCES, ROWS = 8, 50, 5, 64
SLIGHT = 0.1
"""A column with under this share of the largest importance is not flagged: its direction hardly matters."""
CLEAR, SIGNIFICANT = 0.7, 3.0
"""A curve has a direction from this correlation with the values on, and sources' from this many errors."""
LEANING, SIGNS = 0.3, {"raises": 1, "lowers": -1}
"""A curve need only lean this far the other way to contradict what the user expects."""


@dataclass(frozen=True)
class Effect:
    """Each curve has a height for each of the `ticks`."""

    column: str
    ticks: list[str]
    ordered: bool  # or the ticks are categories without an order
    heights: list[float]  # the model's mean prediction, if every row had that value
    sources: dict[str, list[float]]  # what was observed with that value; NaN if it has no counterpart
    direction: str  # as a sentence
    conflict: str  # with the sources or with the map's expectation, as a sentence


def effects(fitted: Fitted, importance: Array) -> list[Effect]:
    """Of the most important columns, and of any with a conflict. `importance` is by the user's columns."""
    own = importance[list(fitted.scorer.encoder.used)]
    chosen = [j for j in np.argsort(-own, kind="stable")[:CHECKED_COLUMNS].tolist() if own[j] > 0]
    rows = made_up_rows(fitted, ROWS) if chosen else np.zeros(0)
    found = [_effect(fitted, rows, j, own[j] >= SLIGHT * own.max()) for j in chosen]
    return [effect for rank, effect in enumerate(found) if rank < DRAWN_COLUMNS or effect.conflict]


def subject(fitted: Fitted) -> str:
    """What the curves show. Of more than two classes, that is the last one's probability."""
    classes = spell_classes(fitted.findings.classes)
    return f"the probability of {quoted(classes[_shown_class(fitted)])}" if classes else "the prediction"


def _shown_class(fitted: Fitted) -> int:
    return fitted.scorer.positive if len(fitted.findings.classes) == 2 else -1


def _effect(fitted: Fitted, rows: Array, j: int, matters: bool) -> Effect:
    column, pairing = fitted.columns[j], fitted.findings.pairings[fitted.scorer.encoder.used[j]]
    members, ordered = _points(column), column.positions is not None
    shares = members @ column.shares
    means = members * column.shares / shares[:, None]
    middle = (means.cumsum(axis=1) < 0.5).sum(axis=1)  # of each point's bins, the median
    values = column.values[middle]
    ticks = [column.words[k] if column.column.levels else number(column.values[k]) for k in middle]
    varied = np.tile(rows, (len(values), 1))
    varied[:, j] = values.repeat(len(rows))
    output, scores = fitted.scorer.output, fitted.scorer.model.scores(varied)
    predicted = (
        output.probabilities(scores)[:, _shown_class(fitted)]
        if isinstance(output, Classes)
        else output.expected(scores)
    )
    heights = predicted.reshape(len(values), -1).mean(axis=1)

    trend = _correlation(heights, np.arange(len(heights)), shares) if ordered else 0.0
    what, top, bottom = subject(fitted), ticks[heights.argmax()], ticks[heights.argmin()]
    direction = f"T{what[1:]} is highest at {top}, and lowest at {bottom}."
    found = "raises" if trend > CLEAR else "lowers" if trend < -CLEAR else ""
    if found and not column.column.worded and len(heights) > 2:
        direction = f"A larger value {found} {what}."
    curves, latent, total = _at_the_sources(fitted, column, pairing, means)
    against = []
    if total and _correlation(heights, latent, shares) < -CLEAR:
        # Of the sources' effects along the model's curve, in standard errors.
        along = _correlation(heights, latent, shares) * np.sqrt(
            shares @ (latent - shares @ latent) ** 2 * total
        )
        against += ["the sources"] * bool(along < -SIGNIFICANT)
    expected = pairing.effect.lower()
    against += ["the direction that your map expects"] * bool(expected and trend * SIGNS[expected] < -LEANING)
    conflict = f"The effect of {quoted(pairing.column)} contradicts {' and '.join(against)}. {direction}"
    return Effect(
        str(pairing.column),
        ticks,
        ordered,
        heights.tolist(),
        curves,
        direction,
        conflict * bool(against and matters),
    )


def _points(column: ColumnSummary) -> Array:
    """bool [points, bins]: the commonest categories, or stretches of a number's bins with equal shares."""
    if column.column.levels or len(column.values) <= MOST_CATEGORIES:
        shown = np.argsort(-column.shares, kind="stable")[:MOST_CATEGORIES]
        return np.eye(len(column.values), dtype=bool)[shown[np.argsort(column.ranks[shown, 0])]]
    stretch = (column.ranks.mean(axis=1) * MOST_CATEGORIES).astype(int)
    return np.asarray(np.unique(stretch)[:, None] == stretch)


def _at_the_sources(
    fitted: Fitted, column: ColumnSummary, pairing: Pairing, means: Array
) -> tuple[dict[str, list[float]], Array, int]:
    """Each source's curve, their mean on the latent scale, and the rows that it rests on."""
    sources, shown = fitted.findings.sources, _shown_class(fitted)
    curves, total, rows = dict[str, list[float]](), np.zeros(len(means)), 0
    shared = fitted.findings.source_classes[shown] if fitted.findings.source_classes else None
    if not sources or pairing.match is None or (sources.links.classes and shared is None):
        return curves, total, rows
    origins = sources.origins[sources.positions[str(pairing.match)]]
    first = sources.summary_of(origins[0])
    for origin in origins[:MOST_SOURCES]:
        part, theirs, k = sources.parts[origin.part], sources.summary_of(origin), 0
        # The map's conversion is to the first source's units and codes. Others are compared by rank.
        alike = theirs is first or (theirs.discrete and set(theirs.words) <= set(first.words))
        conversion = pairing.conversion
        if not alike and (theirs.discrete or first.discrete):
            conversion = Conversion("unknown")
        if shared is not None:
            k = int(sources.links.classes_of(origin.part, np.array([sources.links.classes.index(shared)]))[0])
        if k < 0 or not theirs.rows or (carried := carry(column, theirs, conversion)) is None:
            continue
        paired = means @ carried.any(axis=1)
        latent = means @ carried @ theirs.effects[:, k] / np.where(paired > 0, paired, np.nan)
        total, rows = total + part.summary.labelled * np.nan_to_num(latent), rows + part.summary.labelled
        if part.classes:  # back from the latent scale to the class's share
            share = part.class_shares[k].clip(1e-3, 1 - 1e-3)
            latent = (share + latent * normal_density(ndtri(share))).clip(0, 1)
        curves[part.name] = latent.tolist()
    return curves, total / max(rows, 1), rows


def _correlation(first: Array, second: Array, weights: Array) -> float:
    (a, both), (_, b) = np.cov(first, second, aweights=weights, ddof=0)
    return float(both / np.sqrt(a * b)) if a * b > 0 else 0.0
