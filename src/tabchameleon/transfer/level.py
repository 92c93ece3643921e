"""(13) The level of a site's target without labels, if it is measured as at the sources (`same_target`).

The model ranks rows within their site, so it cannot know that all of a site's patients are sicker. A source's
own regression can, on the columns whose units agree. It gives the site's mean and spread, and the model keeps
the order of the rows.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.numerics import interpolate
from tabchameleon.stored.operators.output import SMEARING, BoxCox, Numbers, Smearing
from tabchameleon.tables.names import Name, listed
from tabchameleon.transfer.alignment import Alignment, SourceMatch
from tabchameleon.transfer.matching.conversions import carry
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import RIDGE, ColumnSummary
from tabchameleon.transfer.targets import Transform, normal_density

ROWS = 5000
LEAST_PROBABILITY = 0.5
LEAST_UNEXPLAINED = 0.1


@dataclass(frozen=True)
class SourceView:
    """The site's rows as one source's regression sees them."""

    part: Part
    classes: Array  # the source's output for each of the site's, or -1
    target: Array  # [rows, the source's outputs]: the expected t
    explained: Array  # [outputs]: the variance of t that it explains at the source
    columns: list[Name]  # the site's that it reads

    @property
    def weight(self) -> float:
        """A source that reads none of the site's columns can still tell its own level."""
        return float((self.explained.mean() + 0.01) * np.sqrt(self.part.summary.labelled))

    @property
    def unexplained(self) -> Array:
        return np.asarray((1 - self.explained).clip(LEAST_UNEXPLAINED))


def source_views(site: Site, alignment: Alignment) -> list[SourceView]:
    views = [
        _view(site.pool[:ROWS], match) for match in alignment.sources if match.comparison.source.knows_level
    ]
    if not views:
        raise InputError(
            "same_target needs the level of the sources' targets, which this prior's release did not keep. "
            "Learn the prior again."
        )
    return views


def carried_shares(views: list[SourceView]) -> Array:
    """The classes' frequencies at the site."""
    shares = []
    for view in views:
        own = view.part.class_shares.clip(1e-3, 1 - 1e-3)
        # t is linear in a class's probability, which is kept from running past 0 or 1.
        expected = (
            (own + normal_density(ndtri(own)) * view.target).clip(own / 10, 1 - (1 - own) / 10).mean(axis=0)
        )
        shares.append(expected[view.classes] * (view.classes >= 0))
    mean = np.average(shares, axis=0, weights=[view.weight for view in views]).clip(1e-3)
    return np.asarray(mean / mean.sum())


def carried_numbers(views: list[SourceView], scores: Array) -> Numbers:
    """The output that puts the model's `scores` [rows] of the site's rows in the sources' unit."""
    weights, first = [view.weight for view in views], views[0].part.transform
    assert first
    middles, spreads = [], []
    for view in views:  # each source's scale is turned into the first's
        assert view.part.transform
        middle, spread = view.target.mean(), np.sqrt(view.target.var() + view.unexplained[0])
        numbers = view.part.transform.numbers(middle + spread * np.array([-1.0, 0, 1]))
        low, centre, high = Transform(**vars(first)).scores(
            numbers if first.power is None else numbers.clip(1e-12)
        )
        middles.append(centre)
        spreads.append((high - low) / 2)
    middle, spread = np.average(middles, weights=weights), np.average(spreads, weights=weights)
    centre = first.centre + first.spread * float(middle - spread * scores.mean())
    transform = replace(first, centre=centre, spread=first.spread * float(spread))
    return Numbers(transform, _smearing(transform, scores))


def note(views: list[SourceView]) -> str:
    """What the level rests on."""
    basis = "is the sources' own"
    if read := _read(views):
        basis = f"rests on {listed(read)}, whose units and codes are taken to be the sources'"
    return f"With same_target, the level of the predictions {basis}. No label has checked it."


def warnings(views: list[SourceView], matched: list[Name]) -> list[str]:
    """`matched` are the site's columns that have a match."""
    if not (unknown := [column for column in matched if column not in _read(views)]):
        return []
    return [
        f"The units of {listed(unknown)} are not known to agree with the sources', so they order the rows "
        "but do not move the level. If you know them, give each its unit or its conversion in the map."
    ]


def _read(views: list[SourceView]) -> list[Name]:
    return list(dict.fromkeys(column for view in views for column in view.columns))


def _view(rows: Array, match: SourceMatch) -> SourceView:
    comparison, found = match.comparison, dict[tuple[int, int], Array]()
    source, probabilities = comparison.source.summary, match.probabilities
    # A site of sicker patients hides a column from the matcher, which goes by values too. Its name remains.
    namesakes = comparison.pairs.matrix(comparison.features["name.equal"]) > 0
    allowed = np.isfinite(comparison.imposed.log_odds(probabilities.shape))
    candidates = (probabilities + namesakes) * allowed * comparison.source.informative
    for j, k in enumerate(candidates.argmax(axis=1).tolist()):
        if candidates[j, k] > LEAST_PROBABILITY and candidates[:, k].argmax() == j:
            scores = _source_scores(rows[:, j], match, j, k, bool(namesakes[j, k]))
            found |= {} if scores is None else {(j, k): scores}
    ks, outputs = [k for _, k in found], source.columns[0].effects.shape[1]
    slopes = np.array([source.columns[k].slopes for k in ks]).reshape(len(ks), outputs)
    coefficients = np.linalg.solve(source.correlations[np.ix_(ks, ks)] + RIDGE / 10 * np.eye(len(ks)), slopes)
    target = np.array(list(found.values())).reshape(len(ks), len(rows)).T @ coefficients
    names = [comparison.ours.names[j] for j, _ in found]
    return SourceView(comparison.source, match.classes, target, (slopes * coefficients).sum(axis=0), names)


def _source_scores(values: Array, match: SourceMatch, j: int, k: int, namesake: bool) -> Array | None:
    """The normal scores that these values would have at the source, if their unit is known to agree."""
    comparison = match.comparison
    new, source = comparison.ours.columns[j], comparison.source.summary.columns[k]
    conversion, by_user = comparison.conversion(j, k), j in comparison.imposed.conversions
    if not source.scores.any() or conversion.guessed:
        return None
    if new.column.worded or source.column.worded or conversion.kind == "recoded":
        carried = carry(new, source, conversion) if conversion.kind in ("as_is", "recoded") else None
        if carried is None:
            return None
        return interpolate(new.values, (carried @ source.scores)[:, None], values, bool(new.column.levels))[
            :, 0
        ]
    if conversion.kind == "rescaled":
        return source.scores_of(conversion.scale * values + conversion.shift)
    as_is = conversion.kind == "as_is" and (by_user or namesake)
    return (
        source.scores_of(values) if as_is or (namesake and not by_user and _within(values, source)) else None
    )


def _within(values: Array, source: ColumnSummary) -> bool:
    """Whether nearly all values lie in the source's range, as those of some of its rows would."""
    seen = values[~np.isnan(values)]
    return bool(len(seen) and np.mean((source.values[0] <= seen) & (seen <= source.values[-1])) >= 0.9)


def _smearing(transform: BoxCox, scores: Array) -> Smearing | None:
    if transform.power in (None, 1):
        return None
    errors = ndtri(SMEARING) * np.sqrt(max(1 - float(scores.var()), LEAST_UNEXPLAINED))
    ends = np.array([-3.0, 3.0])
    return Smearing(errors, float(ends[1]), float(np.diff(transform.numbers(ends))[0] / np.diff(ends)[0]))
