"""Matching the columns and classes of a new table to those of the sources."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.columns import Column, spell
from tabchameleon.transfer.profile import Profile
from tabchameleon.transfer.readings import Histogram, Options, Reading, find_options, name_evidence
from tabchameleon.transfer.schema import Sample, balanced_weights, even_subset, spell_classes
from tabchameleon.transfer.search import NEW_COLUMN, Choices, sample_maps

MAX_ROWS = 400
"""Labelled rows that the matcher reads, and as many unlabelled ones."""
TRUSTED_ROWS = 80
"""More rows than this count as this many: sites differ, so no number of rows makes small differences telling."""
SAME_LABEL = 2.5
"""The evidence, for each class, in a label being spelled like a source's."""


@dataclass(frozen=True)
class Sources:
    """The shared schema: the union of the columns and classes of the source tables."""

    columns: list[Column]
    aliases: list[list[str]]  # every name that a column has had
    classes: list[str]
    profile: Profile


@dataclass(frozen=True)
class Match:
    options: list[Options]  # of each column
    maps: Array  # [M, columns], positions in the column's options, or -1
    chances: Array  # [M]
    classes: Array  # [C], the source class of each class; the number of source classes stands for none
    optimism: float  # the log-likelihood that a row gains because its own label helped to choose the maps

    def readings(self, index: int) -> list[Reading]:
        picks = zip(self.options, self.maps[index].tolist(), strict=True)
        return [options.reading(pick) for options, pick in picks if pick >= 0]

    def marginals(self, width: int) -> Array:
        """[columns, width + 1]: the probability of each source column and, last, of no match."""
        marginals = np.zeros((len(self.options), width + 1))
        for j, options in enumerate(self.options):
            marginals[j] = np.bincount(
                np.append(options.sources, width)[self.maps[:, j]], self.chances, width + 1
            )
        return marginals

    def consensus(self, width: int) -> list[Reading]:
        """The one-to-one map with the most columns right in expectation, each in its likeliest reading."""
        marginals = self.marginals(width)
        gains = (marginals[:, :-1] - marginals[:, -1:]).clip(min=0)
        readings = []
        for j, k in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[j, k] > 0:
                options = self.options[j]
                chances = np.bincount(self.maps[:, j] + 1, self.chances, len(options.sources) + 1)[1:]
                readings.append(options.reading(int(np.argmax(chances * (options.sources == k)))))
        return readings


def match(sample: Sample, sources: Sources, fixed: dict[int, int | None], rng: np.random.Generator) -> Match:
    """`fixed` holds the source column, or None, that the user has chosen for a column."""
    profile, columns = sources.profile, sample.schema.features
    rows = even_subset(sample.labels, MAX_ROWS)
    labels, extra = sample.labels[rows], sample.unlabelled[:MAX_ROWS]
    values = np.vstack([sample.values[rows], extra])
    trust = min(1, TRUSTED_ROWS / len(rows))
    extra_weights = np.full(len(extra), min(1, TRUSTED_ROWS / 2 / max(len(extra), 1)))
    balanced = balanced_weights(labels)
    weights = np.append(balanced * trust / np.mean(balanced**2), extra_weights)

    bonus = name_evidence(columns, sources.aliases)
    for j, k in fixed.items():
        bonus[j] = -np.inf
        if k is not None:
            bonus[:, k] = -np.inf
            bonus[j, k] = 0
    empty = np.isnan(values).all(axis=0)  # possible in a subset of the rows
    bonus[empty] = -np.inf
    histograms = [Histogram.of(vector, weights) for vector in np.where(empty, 0, values).T]
    unbalanced = float(extra_weights.sum() / weights.sum())
    options = find_options(histograms, columns, profile, sources.columns, bonus, unbalanced)
    for j, k in fixed.items():
        if k is not None and not len(options[j].sources):
            raise InputError(
                f"Column {columns[j].name!r} cannot be read as {sources.columns[k].name!r}: its values do not "
                "fit that column's, even rescaled or recoded. Recode it, or leave its match empty."
            )

    ks = np.concatenate([o.sources for o in options])
    starts = np.cumsum([0, *(len(o.sources) for o in options)])
    normal, bins = _locate(
        np.vstack([o.convert(v) for o, v in zip(options, values.T, strict=True)]), ks, profile
    )
    seen, bins = ~np.isnan(normal[:, : len(rows)]), bins[:, : len(rows)]
    unmatched = trust * _own_evidence(values[: len(rows)], labels)
    unmatched[[j for j, k in fixed.items() if k is not None]] = -np.inf
    votes = _Votes(np.concatenate([o.scores for o in options]), starts, unmatched, len(sources.columns))

    # The evidence of each reading for each pairing of a class with a source class.
    shape = (len(ks), len(sample.classes), profile.lift.shape[1])
    cells = (np.arange(len(ks))[:, None] * shape[1] + labels) * shape[2] + bins
    counts = np.bincount(cells[seen], minlength=math.prod(shape)).reshape(shape) * trust
    classes, freedom = _match_classes(
        counts, profile.lift[ks], votes, spell_classes(sample.classes), sources.classes
    )

    lifts = profile.lift[ks[:, None], bins, classes[labels]] * seen  # [readings, rows]
    scores = votes.scores + trust * lifts.sum(axis=1)
    spans = [slice(start, stop) for start, stop in zip(starts, starts[1:], strict=False)]  # noqa: RUF007
    choices = [Choices(ks[s], scores[s], normal[s], alone) for s, alone in zip(spans, unmatched, strict=True)]
    row_classes = np.append(classes[labels], np.full(len(extra), len(sources.classes)))
    maps, chances = sample_maps(
        choices, row_classes, np.append(np.full(len(rows), trust), extra_weights), profile, rng
    )

    # As in WAIC, a row's optimism is the variance of its log-likelihood over the maps.
    padded = np.vstack([lifts, np.zeros(len(rows))])
    per_map = padded[np.where(maps < 0, -1, maps + starts[:-1])]  # [M, columns, rows]
    mean = np.tensordot(chances, per_map, 1)
    variance = np.tensordot(chances, (per_map - mean) ** 2, 1).sum(axis=0).mean()
    optimism = (trust * variance * len(rows) + freedom) / len(sample.labels)
    return Match(options, maps, chances, classes, float(optimism))


@dataclass(frozen=True)
class _Votes:
    """The readings of all columns in one vector, each column taken on its own."""

    scores: Array
    starts: Array
    unmatched: Array
    width: int

    def weigh(self, evidence: Array) -> tuple[Array, float]:
        """The probability of each reading after further evidence, and the log-likelihood of all of it."""
        column = np.repeat(np.arange(len(self.unmatched)), np.diff(self.starts))
        scores = self.scores + evidence + math.log((1 - NEW_COLUMN) / NEW_COLUMN / self.width)
        top = self.unmatched.copy()
        np.maximum.at(top, column, scores)
        odds = np.exp(scores - top[column])
        totals = np.bincount(column, odds, len(top)) + np.exp(self.unmatched - top)
        return odds / totals[column], float((top + np.log(totals)).sum())


def _match_classes(
    counts: Array, lift: Array, votes: _Votes, labels: list[str], known: list[str]
) -> tuple[Array, float]:
    """Each class's source class, and the log-likelihood that choosing them by the labels may have gained."""
    alike = np.array([[_likeness(label, other) for other in known] for label in labels])
    spelled = alike.any(axis=1)
    # Where only some labels are shared, the others may well be classes that the sources lack.
    spare = len(labels) if spelled.any() and not spelled.all() else max(0, len(labels) - len(known))

    def assign(affinity: Array) -> Array:
        padded = np.hstack([affinity, np.full((len(labels), spare), SAME_LABEL * spelled.any())])
        picks: Array = linear_sum_assignment(padded, maximize=True)[1].clip(max=len(known))
        return picks

    def judge(classes: Array) -> tuple[Array, float]:
        chances, total = votes.weigh(np.einsum("rcb,rbc->r", counts, lift[:, :, classes]))
        agreement = np.hstack([alike, np.full((len(labels), 1), spelled.any())])[
            np.arange(len(labels)), classes
        ]
        return chances, total + SAME_LABEL * float(agreement.sum())

    def best_given(chances: Array) -> Array:
        affinity = np.tensordot(counts * chances[:, None, None], lift[:, :, :-1], ((0, 2), (0, 1)))
        return assign(affinity + SAME_LABEL * alike)

    by_spelling = assign(2 * SAME_LABEL * alike)
    pending = [by_spelling, best_given(votes.weigh(np.zeros(len(counts)))[0])]
    if len(labels) == 2:
        pending.append(by_spelling[::-1])
    tried: dict[tuple[int, ...], float] = {}
    while pending and len(tried) < 8:
        classes = pending.pop(0)
        if tuple(classes) not in tried:
            chances, tried[tuple(classes)] = judge(classes)
            pending.append(best_given(chances))
    best = np.array(max(tried, key=tried.__getitem__))
    chosen = sum(k < len(known) and not alike[c, k] for c, k in enumerate(best))
    return best, math.lgamma(chosen + 1)


def _likeness(label: str, other: str) -> float:
    return 1.0 if label == other else 0.9 * (_folded(label) == _folded(other))


@lru_cache(maxsize=1024)
def _folded(label: str) -> str:
    return spell(label).casefold()


def _locate(values: Array, ks: Array, profile: Profile) -> tuple[Array, Array]:
    """Normal scores and bins of values [readings, rows], each reading in its own source column."""
    normal, bins = np.empty_like(values), np.empty(values.shape, np.int64)
    for k in np.unique(ks).tolist():
        readings = np.flatnonzero(ks == k)
        normal[readings] = profile.normal_scores(k, values[readings])
        bins[readings] = profile.bin_of(k, values[readings])
    return normal, bins


def _own_evidence(values: Array, labels: Array) -> Array:
    """How well each column could explain the labels as a new column: a Bayes factor for its class means."""
    seen = ~np.isnan(values)
    centred = np.where(seen, values - np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1), 0)
    members = np.eye(labels.max() + 1)[labels].T
    between = ((members @ centred) ** 2 / np.maximum(members @ seen, 1)).sum(axis=0)
    explained = between / ((centred**2).sum(axis=0) + 1e-300)
    g, rows = 0.5 * len(labels) / len(members), seen.sum(axis=0)
    factor = (rows - len(members)).clip(0) / 2 * np.log1p(g) - (rows - 1).clip(0) / 2 * np.log1p(
        g * (1 - explained)
    )
    evidence: Array = np.logaddexp(factor, 0) - math.log(2)
    return evidence
