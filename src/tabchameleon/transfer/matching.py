"""Matching the columns and classes of a new table to those of the sources."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.columns import Column
from tabchameleon.transfer.newcomers import OwnEvidence
from tabchameleon.transfer.profile import Profile
from tabchameleon.transfer.readings import AS_IS, Histogram, Options, Reading, find_options, name_evidence
from tabchameleon.transfer.schema import Sample, balanced_weights, even_subset, spell_classes
from tabchameleon.transfer.search import Choices, sample_maps
from tabchameleon.transfer.votes import Votes, match_classes

MAX_ROWS = 400
"""Labelled rows that the matcher reads, and as many unlabelled ones."""
TRUSTED_ROWS = 80
"""More rows than this count as this many: sites differ, so small differences never become telling."""
SHIFTED_TRUST = 0.6
"""How much of the evidence from labels and correlations holds in a shifted population."""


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

    def novelty(self) -> Array:
        """[columns]: the probability that a column is not a source column as it stands."""
        pairs = zip(self.options, self.maps.T, strict=True)
        return np.array(
            [self.chances @ np.append(options.kinds != AS_IS, True)[picks] for options, picks in pairs]
        )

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
                f"Column {columns[j].name!r} cannot be read as {sources.columns[k].name!r}: its values "
                "do not fit that column's, even rescaled or recoded. Recode it, or leave its match empty."
            )

    ks = np.concatenate([o.sources for o in options])
    starts = np.cumsum([0, *(len(o.sources) for o in options)])
    normal, bins = _locate(
        np.vstack([o.convert(v) for o, v in zip(options, values.T, strict=True)]), ks, profile
    )
    seen, bins = ~np.isnan(normal[:, : len(rows)]), bins[:, : len(rows)]
    counted = weights[: len(rows)]
    own = OwnEvidence.of(values, histograms, labels, weights)
    unmatched = own.labels.copy()
    unmatched[[j for j, k in fixed.items() if k is not None]] = -np.inf
    votes = Votes.of(options, unmatched, profile.discrete)

    # The evidence of each reading for each pairing of a class with a source class.
    shape = (len(ks), len(sample.classes), profile.lift.shape[1])
    cells = (np.arange(len(ks))[:, None] * shape[1] + labels) * shape[2] + bins
    counts = np.bincount(cells.ravel(), (seen * counted).ravel(), math.prod(shape)).reshape(shape)
    classes, freedom = match_classes(
        counts, profile.lift[ks], votes, spell_classes(sample.classes), sources.classes, own.redundancy
    )

    lifts = profile.lift[ks[:, None], bins, classes[labels]] * seen  # [readings, rows]
    scores, shifted = votes.calibrate(lifts @ counted)
    doubt = 1 - (1 - SHIFTED_TRUST) * shifted
    scores += doubt * lifts @ counted
    spans = [slice(start, stop) for start, stop in zip(starts, starts[1:], strict=False)]  # noqa: RUF007
    choices = [
        Choices(ks[s], scores[s], normal[s], alone) for s, alone in zip(spans, doubt * unmatched, strict=True)
    ]
    row_classes = np.append(classes[labels], np.full(len(extra), len(sources.classes)))
    maps, chances = sample_maps(choices, doubt * own.pairs, row_classes, doubt * weights, profile, rng)

    # As in WAIC, a row's optimism is the variance of its log-likelihood over the maps.
    padded = np.vstack([lifts, np.zeros(len(rows))])
    per_map = padded[np.where(maps < 0, -1, maps + starts[:-1])]  # [M, columns, rows]
    mean = np.tensordot(chances, per_map, 1)
    variance = np.tensordot(chances, (per_map - mean) ** 2, 1).sum(axis=0)
    optimism = (variance @ (counted * balanced) + freedom) / len(sample.labels)
    return Match(options, maps, chances, classes, float(doubt * optimism))


def _locate(values: Array, ks: Array, profile: Profile) -> tuple[Array, Array]:
    """Normal scores and bins of values [readings, rows], each reading in its own source column."""
    normal, bins = np.empty_like(values), np.empty(values.shape, np.int64)
    for k in np.unique(ks).tolist():
        readings = np.flatnonzero(ks == k)
        normal[readings] = profile.normal_scores(k, values[readings])
        bins[readings] = profile.bin_of(k, values[readings])
    return normal, bins
