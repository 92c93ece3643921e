"""The posterior over whole maps: candidates by values, then the labels, the regime and the correlations."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.columns import Column
from tabchameleon.transfer.networks.distributions import Distributions
from tabchameleon.transfer.networks.joint.candidates import Candidate, Candidates, Kind
from tabchameleon.transfer.networks.joint.histograms import Histogram
from tabchameleon.transfer.networks.joint.particles import Choice, Copula, sample_maps
from tabchameleon.transfer.networks.joint.proposals import Proposer
from tabchameleon.transfer.networks.joint.regimes import weigh_by_regime
from tabchameleon.transfer.networks.joint.unmatched import OwnEvidence
from tabchameleon.transfer.rows import balanced_weights, even_subset
from tabchameleon.transfer.settings import JointSettings
from tabchameleon.transfer.site import Site

NEVER = -1e3
"""The evidence for no match of a column that the user has matched. It is finite: no candidate may fit."""


@dataclass(frozen=True)
class Rows:
    """The rows and columns that are matched. The labelled rows come first."""

    columns: list[Column]
    values: Array
    labels: Array
    weights: Array
    all_labelled: int

    @classmethod
    def of(cls, site: Site, columns: Array, settings: JointSettings) -> Self:
        chosen = even_subset(site.target.strata, settings.rows)
        labels, unlabelled = site.target.strata[chosen], site.unlabelled[: settings.unlabelled_rows]
        balanced = balanced_weights(labels)
        if len(labels):  # scaled to the effective number of rows, and no more than are trusted
            balanced = balanced * min(1, settings.trusted_rows / len(labels)) / np.mean(balanced**2)
        each_unlabelled = min(1, settings.trusted_rows / 2 / max(len(unlabelled), 1))
        return cls(
            columns=[site.columns[j] for j in columns],
            values=np.vstack([site.values[chosen], unlabelled])[:, columns],
            labels=labels,
            weights=np.append(balanced, np.full(len(unlabelled), each_unlabelled)),
            all_labelled=len(site.target),
        )

    @property
    def labelled_weights(self) -> Array:
        return self.weights[: len(self.labels)]


@dataclass(frozen=True)
class Knowledge:
    """What is known before the values are read, for F new and K source columns."""

    evidence: Array  # [F, K], from names; -inf forbids a pair
    as_is: Array  # bool [F, K]: if matched, then without a conversion
    matched: Array  # bool [F]: the user says that it has a match
    classes: Array  # [C], the source's class for each of the site's, or -1


@dataclass(frozen=True)
class MapPosterior:
    candidates: list[Candidates]  # of each column
    maps: Array  # [M, columns], positions among the column's candidates, or -1
    probabilities: Array  # [M]
    width: int
    shifted: float  # the expected share of columns whose population has shifted
    optimism: float  # the log-likelihood that a row gains because its own label helped to choose the maps

    @cached_property
    def by_candidate(self) -> list[Array]:
        return [
            np.bincount(picks + 1, self.probabilities, len(candidates) + 1)[1:]
            for candidates, picks in zip(self.candidates, self.maps.T, strict=True)
        ]

    def marginals(self, as_is: bool = False) -> Array:
        """[columns, width]: the probability of each match; or of that match without a conversion."""
        return np.array(
            [
                np.bincount(c.sources, shares * (c.kinds == Kind.AS_IS) if as_is else shares, self.width)
                for c, shares in zip(self.candidates, self.by_candidate, strict=True)
            ],
            np.float64,
        )

    def usual_conversion(self, j: int, k: int) -> Candidate | None:
        """The conversion that more than half of the maps which match j to k agree on."""
        shares = self.by_candidate[j] * (self.candidates[j].sources == k)
        return (
            self.candidates[j].one(j, int(shares.argmax()))
            if 2 * shares.max(initial=0) > shares.sum()
            else None
        )


def map_posterior(
    rows: Rows,
    source: Distributions,
    source_columns: list[Column],
    known: Knowledge,
    settings: JointSettings,
    rng: np.random.Generator,
) -> MapPosterior:
    empty = np.asarray(np.isnan(rows.values).all(axis=0))  # possible in a subset of the rows
    histograms = [Histogram.of(vector, rows.weights) for vector in np.where(empty, 0, rows.values).T]
    unbalanced = 1 - float(rows.labelled_weights.sum() / rows.weights.sum())
    candidates = Proposer(source, source_columns, unbalanced, settings).candidates(
        histograms, rows.columns, np.where(empty[:, None], -np.inf, known.evidence), known.as_is
    )
    own = OwnEvidence.of(rows.values, histograms, rows.labels, rows.weights)
    unmatched = np.where(known.matched, NEVER, own.labels)

    classes = np.full(len(rows.values), source.any_class)
    classes[: len(rows.labels)] = np.where(known.classes < 0, source.any_class, known.classes)[rows.labels]
    normal, lifts = _locate(candidates, rows, classes, source)
    from_labels = lifts @ rows.labelled_weights
    weighed = weigh_by_regime(candidates, from_labels, unmatched, source, settings)
    trust = 1 - (1 - settings.shifted_trust) * weighed.shifted

    starts = np.cumsum([0, *map(len, candidates)])
    evidence = weighed.evidence + trust * from_labels
    choices = [
        Choice(c.sources, evidence[start:stop], normal[start:stop], trust * alone)
        for c, (start, stop), alone in zip(candidates, pairwise(starts), unmatched, strict=True)
    ]
    copula = Copula.of(source, classes)
    maps, probabilities = sample_maps(choices, trust * own.pairs, copula, trust * rows.weights, settings, rng)
    optimism = _optimism(lifts, np.where(maps < 0, -1, maps + starts[:-1]), probabilities, rows)
    return MapPosterior(candidates, maps, probabilities, source.width, weighed.shifted, trust * optimism)


def _locate(
    candidates: list[Candidates], rows: Rows, classes: Array, source: Distributions
) -> tuple[Array, Array]:
    """For all candidates: normal scores [candidates, rows], and the lift of each labelled row's class."""
    ks = np.concatenate([c.sources for c in candidates])
    values = np.vstack([c.convert(vector) for c, vector in zip(candidates, rows.values.T, strict=True)])
    labelled = len(rows.labels)
    normal, bins = np.empty_like(values), np.empty((len(ks), labelled), np.int64)
    for k in np.unique(ks).tolist():
        chosen = np.flatnonzero(ks == k)
        normal[chosen] = source.normal_scores(k, values[chosen])
        bins[chosen] = source.bin_of(k, values[chosen, :labelled])
    return normal, source.lift[ks[:, None], bins, classes[:labelled]] * ~np.isnan(normal[:, :labelled])


def _optimism(lifts: Array, maps: Array, probabilities: Array, rows: Rows) -> float:
    """As in WAIC, a row's optimism is the variance of its log-likelihood over the maps."""
    per_map = np.vstack([lifts, np.zeros(lifts.shape[1])])[maps]  # [M, columns, labelled rows]
    mean = np.tensordot(probabilities, per_map, 1)
    variance = np.tensordot(probabilities, (per_map - mean) ** 2, 1).sum(axis=0)
    return float(variance @ (rows.labelled_weights * balanced_weights(rows.labels))) / max(
        rows.all_labelled, 1
    )
