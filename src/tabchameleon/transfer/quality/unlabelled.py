"""What to expect of a model that has no labels, from the columns that its site has.

Two things tell. The model's scores spread widely only if the site has columns that matter at the sources. And
the sources predict each other well from those same columns only if their effects carry over.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from tabchameleon.records import Array
from tabchameleon.tables.names import listed, quoted
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.importance import importance
from tabchameleon.transfer.quality.left_out import HIGHEST, at_a_new_site, left_out_figures
from tabchameleon.transfer.quality.odd_sources import copies_among, gives_away
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.statement import Estimate, Performance

MEASURE_LATER = "To measure it, label some rows, and adapt again or run `chameleon score`."
LEAST_ROWS = 10
"""Fewer rows do not show how the scores spread."""
INFLUENTIAL, LEAST_EXPLAINED, MOST_LACKING = 0.2, 0.01, 5
"""A column is influential if it explains this share of what the strongest does, and this much in all."""
ERRORS = 2.3
"""Standard deviations on each side of a 95% interval. It is over 1.96, as a few sites are very odd."""
MOST_ABOVE = 0.5
"""On the probit scale: a site is not expected to do far better than the sources do among themselves."""


@dataclass(frozen=True)
class Line:
    """The metric as a probit z = `spread` x the scores' spread + `sources` x the sources' mean probit.

    Its error has a standard deviation of `error` + `growth` x |z|. benchmarks/signoff.py refits the line.
    """

    metric: str
    lowest: float  # the metric runs from here to 1
    weak: float  # below this, an order is little better than chance
    spread: float
    sources: float
    error: float
    growth: float

    def probit(self, figure: float | Array) -> Array:
        return np.asarray(ndtri(np.clip((figure - self.lowest) / (1 - self.lowest), 1 - HIGHEST, HIGHEST)))

    def expected(self, spread: float, among_sources: float | None) -> Estimate:
        """`among_sources` is the mean of the sources' figures. Without any, it is taken to be the site's."""
        z = self.spread * spread / (1 - self.sources)
        if among_sources is not None:
            theirs = float(self.probit(among_sources))
            z = min(self.spread * spread + self.sources * theirs, theirs + MOST_ABOVE)
        margin = ERRORS * (self.error + self.growth * abs(z))
        return Estimate(
            *(self.lowest + (1 - self.lowest) * ndtr(z + np.array([0, -margin, margin]))).tolist()
        )


LINES = {
    "classification": Line("auc", 0.0, 0.6, spread=0.48, sources=0.39, error=0.19, growth=0.15),
    "regression": Line("spearman", -1.0, 0.2, spread=1.5, sources=0.3, error=0.33, growth=0.05),
}


def spread_of(scores: Array) -> float | None:
    """The standard deviation of a number's scores or, on average over the classes, of their log odds."""
    if len(scores) < LEAST_ROWS:
        return None
    if scores.shape[1] == 1:
        return float(scores.std())
    others = (np.logaddexp.reduce(np.delete(scores, k, axis=1), axis=1) for k in range(scores.shape[1]))
    return float(np.mean([(own - rest).std() for own, rest in zip(scores.T, others, strict=True)]))


def matched_spread(fitted: Fitted) -> float | None:
    """The part of the scores' spread that sure matches give. A column of noise can move the scores too."""
    if not fitted.checks.spread:
        return fitted.checks.spread
    variances = importance(fitted) ** 2
    sure = [row.confidence * (row.match is not None) for row in fitted.findings.pairings]
    return fitted.checks.spread * float(np.sqrt(variances @ sure / (variances.sum() or 1)))


def without_labels(fitted: Fitted) -> Performance:
    sources, spread = fitted.findings.sources, matched_spread(fitted)
    if sources is None or not fitted.scorer.model.experts:
        return Performance(
            "none",
            "Every row gets the same prediction, so the model is no better than chance.",
            lacking=_lacking(sources, set()) if sources else [],
        )
    line, is_old = LINES[sources.task], fitted.format == 2
    pairings = fitted.findings.pairings
    matched = {sources.positions[str(row.match)] for row in pairings if row.match is not None}
    figures = left_out_figures(sources, fitted.settings, None if is_old else matched, is_old)
    lacking = _lacking(sources, matched)
    advice = [
        f"This site has no match for {listed(lacking)}, which matter at the sources. If it has such "
        "columns, match them in the map."
    ] * bool(lacking)
    if spread is not None:
        found = line.expected(spread, float(np.mean(list(figures.values()))) if figures else None)
    elif figures:
        found = at_a_new_site(list(figures.values()), line.lowest)
    else:
        statement = f"With no labels and one source, the model cannot tell how good it is. {MEASURE_LATER}"
        return Performance("none", statement, advice="".join(advice), lacking=lacking)
    if found.estimate < line.weak or (figures and np.mean(list(figures.values())) < line.weak):
        advice.append(
            "The sources hardly predict each other from these columns. " * bool(figures)
            + "Expect little without labels or corrected maps."
        )
    each = ", ".join(f"{quoted(site)} {value:.2f}" for site, value in figures.items())
    return Performance(
        "leave-one-site-out" if figures else "predictions",
        f"Nothing was measured at this site, which has no labels. {_basis(bool(figures), spread, is_old)}:",
        {line.metric: found},
        sites=figures,
        remarks={line.metric: each and f"at the sources: {each}"},
        advice="\n".join([*advice, MEASURE_LATER]),
        warning=_flaws(sources, matched),
        lacking=lacking,
    )


def _basis(has_figures: bool, spread: float | None, is_old: bool) -> str:
    sources = "how well the sources predict each other (leave-one-site-out)"
    if not has_figures:
        return (
            "One source cannot tell how well effects carry over, so this forecast rests only on how widely "
            "the model's predictions vary here"
        )
    if is_old:
        return f"This is {sources}, from all their columns. Expect less if your site lacks some of them"
    also = ", and on how widely the model's predictions vary here" * (spread is not None)
    return f"This forecast rests on {sources} from the columns that this site has{also}"


def _lacking(sources: Sources, matched: set[int]) -> list[str]:
    explained = np.zeros(len(sources.origins))
    for part, shared in zip(sources.parts, sources.links.columns, strict=True):
        explained[shared] += [c.explained * (not gives_away(c, part)) for c in part.summary.columns]
    least = max(INFLUENTIAL * explained.max(), LEAST_EXPLAINED * len(sources.parts))
    strongest = [k for k in np.argsort(-explained, kind="stable").tolist() if explained[k] >= least]
    return [str(sources.links.names[k]) for k in strongest if k not in matched][:MOST_LACKING]


def _flaws(sources: Sources, matched: set[int]) -> str:
    leaking = {
        str(sources.links.names[k])
        for part, shared in zip(sources.parts, sources.links.columns, strict=True)
        for k, column in zip(shared.tolist(), part.summary.columns, strict=True)
        if k in matched and gives_away(column, part)
    }
    copies = [sources.parts[k].name for k in copies_among(sources)]
    causes = [f"the column {listed(sorted(leaking))} gives the outcome away at a source"] * bool(leaking)
    causes += [f"the source {listed(copies)} seems to be a copy of another"] * bool(copies)
    return f"This figure may be far too high, because {' and '.join(causes)}." if causes else ""
