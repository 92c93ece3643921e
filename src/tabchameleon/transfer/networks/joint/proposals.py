"""Each new column's candidates, with the evidence of its values alone. Labels and correlations come later."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.columns import FEW_VALUES, Column
from tabchameleon.transfer.networks.distributions import SAMPLE_SIZES, Distributions
from tabchameleon.transfer.networks.joint.candidates import Candidates, Kind
from tabchameleon.transfer.networks.joint.histograms import SHIFTED, Histogram, goodness
from tabchameleon.transfer.settings import JointSettings

MAX_CANDIDATES = 48
MAX_RECODINGS = 120
HOPELESS = 14.0
"""A candidate whose evidence is this far below a column's best is dropped."""
CONVERSION_HANDICAP = 2.0
"""When candidates are pruned, one that needs a conversion ranks this much lower."""
VARIETY_WEIGHTS = (2.5, 1.0)
"""How much it matters that values repeat as often as the source's do: same population, and shifted."""


@dataclass(frozen=True)
class LineFits:
    """F new columns against K source columns. The second axis is `Kind.AS_IS` and `Kind.RESCALED`."""

    goodness: Array  # [F, 2, K, 2]
    lines: Array  # [F, 2, K, 2], scale and shift


@dataclass(frozen=True)
class Proposer:
    source: Distributions
    columns: list[Column]  # the source's
    unbalanced: float  # the share of the new rows whose classes are as they came
    settings: JointSettings

    def candidates(
        self, histograms: list[Histogram], columns: list[Column], prior: Array, as_is: Array
    ) -> list[Candidates]:
        """`prior` [F, K] is added to a pair's evidence. Where `as_is` [F, K] holds, it is not converted."""
        fits, found = self._fit_lines(histograms), []
        for j, (histogram, column) in enumerate(zip(histograms, columns, strict=True)):
            few = bool(column.levels) or len(histogram.distinct) <= FEW_VALUES
            keys = histogram.distinct if few else histogram.distinct[:0]
            groups = [] if column.worded else self._lines(histogram, fits.goodness[j], fits.lines[j], keys)
            if column.worded:
                groups += self._same_words(histogram, column)
            if few:
                groups += self._recodings(histogram, column)
            candidates = Candidates.joined(groups, keys)
            converted = candidates.kinds != Kind.AS_IS
            added = np.where(converted & as_is[j, candidates.sources], -np.inf, prior[j, candidates.sources])
            found.append(_pruned(replace(candidates, evidence=candidates.evidence + added[:, None])))
        return found

    @cached_property
    def _below(self) -> Array:
        return self.source.mixed(self.unbalanced)

    @cached_property
    def _numeric(self) -> Array:
        return np.array([not column.worded for column in self.columns])

    def _fit_lines(self, histograms: list[Histogram]) -> LineFits:
        source, settings = self.source, self.settings
        edges, counts = np.array([h.edges for h in histograms]), np.array([h.counts for h in histograms])
        centre, spread = (
            np.array([[h.centre] for h in histograms]),
            np.array([[h.spread] for h in histograms]),
        )
        scale = source.spread / spread
        lines = np.zeros((len(histograms), 2, source.width, 2))
        lines[:, Kind.AS_IS, :, 0] = 1
        lines[:, Kind.RESCALED] = np.stack([scale, source.centre - scale * centre], axis=-1)
        below = lines[..., :1] * edges[:, None, None] + lines[..., 1:]
        for k in range(source.width):
            below[:, :, k] = source.share_below(k, below[:, :, k], self._below)
        fits = goodness(counts[:, None, None], np.diff(below, axis=-1), settings.concentrations)

        # A shifted population keeps a column's shape, and roughly its centre and spread.
        moved = ((centre - source.centre) / source.spread / settings.centre_shift) ** 2
        stretched = (np.log(scale) / settings.spread_shift) ** 2
        nearby = fits[:, Kind.RESCALED, :, SHIFTED] - settings.shift_penalty - (moved + stretched) / 2
        as_is = fits[:, Kind.AS_IS, :, SHIFTED]
        fits[:, Kind.AS_IS, :, SHIFTED] = np.where(source.discrete, as_is, np.maximum(as_is, nearby))
        return LineFits(fits - self._variety_surprise(histograms)[:, None, :, None] * VARIETY_WEIGHTS, lines)

    def _variety_surprise(self, histograms: list[Histogram]) -> Array:
        """[F, K]. Bins hide how finely a column is measured, which shows in how often its values repeat."""
        rows = np.array([histogram.rows for histogram in histograms])
        expected = np.array([np.interp(rows, SAMPLE_SIZES, variety) for variety in self.source.variety]).T
        found = np.array([[len(histogram.distinct)] for histogram in histograms])
        # A floor, a binomial term and a 5% difference between sites.
        variance = 0.5 + 0.4 * expected * (1 - expected / rows[:, None]).clip(0) + (0.05 * expected) ** 2
        return np.asarray(np.log1p((found - expected) ** 2 / (4 * variance)))

    def _lines(self, histogram: Histogram, fits: Array, lines: Array, keys: Array) -> list[Candidates]:
        settings, complexity = self.settings, histogram.complexity(self.settings.concentrations[SHIFTED])
        free_shares = len(histogram.distinct) - 1
        as_is = fits[Kind.AS_IS] + complexity + self._code_evidence(histogram.distinct)[:, None]
        as_is += min(settings.same_range, settings.same_codes + settings.same_share * free_shares)
        ks = np.flatnonzero(self._numeric)
        found = [Candidates.of_lines(ks, Kind.AS_IS, as_is[ks], lines[Kind.AS_IS, ks], keys)]
        ks = np.flatnonzero(~self.source.discrete)
        if len(ks):
            # A new column may well have a common shape, so a shape counts only as far as it is unusual.
            usual = np.logaddexp.reduce(fits[Kind.RESCALED, ks].max(axis=1)) - math.log(len(ks))
            rescaled = fits[Kind.RESCALED, ks] + settings.same_shape + min(complexity, -usual)
            found.append(Candidates.of_lines(ks, Kind.RESCALED, rescaled, lines[Kind.RESCALED, ks], keys))
        return found

    def _code_evidence(self, distinct: Array) -> Array:
        """[K]. Sharing the codes 3, 6 and 7 says more than sharing 0 and 1, and a foreign code says no."""
        source, evidence = self.source, np.zeros(self.source.width)
        coded = np.flatnonzero(source.discrete & self._numeric)
        if len(coded):
            known = (source.knots[coded, : source.sizes[coded].max(), None] == distinct).any(axis=1)
            rare = min(int(((distinct != 0) & (distinct != 1)).sum()), 3)
            foreign = np.minimum((~known).sum(axis=1), 5)
            evidence[coded] = self.settings.rare_code * rare + self.settings.foreign_code * foreign
        return evidence

    @cached_property
    def _knots_of_words(self) -> dict[int, dict[str, int]]:
        return {
            k: {column.levels[int(code)].casefold(): knot for knot, code in enumerate(self.source.levels(k))}
            for k, column in enumerate(self.columns)
            if column.worded
        }

    def _same_words(self, histogram: Histogram, column: Column) -> list[Candidates]:
        words = [column.levels[int(code)].casefold() for code in histogram.distinct]
        sharing = {
            k: knots for k, knots in self._knots_of_words.items() if not knots.keys().isdisjoint(words)
        }
        if not sharing:
            return []
        picks = np.array([[knots.get(word, -1) for word in words] for knots in sharing.values()])
        return [self._tables(histogram, np.array(list(sharing)), Kind.AS_IS, picks, self.settings.same_words)]

    def _recodings(self, histogram: Histogram, column: Column) -> Iterator[Candidates]:
        source, count = self.source, len(histogram.distinct)
        for size in sorted(set(source.sizes[source.discrete & (source.sizes >= count)].tolist())):
            ks, ways = np.flatnonzero(source.discrete & (source.sizes == size)), math.perm(size, count)
            if ways <= MAX_RECODINGS:
                picks = np.tile(_injections(size, count), (len(ks), 1))
                yield self._tables(histogram, np.repeat(ks, ways), Kind.RECODED, picks, -math.log(ways))
                continue
            # Too many to try: pair the values by how frequent they are.
            shares = np.diff(source.below[0, ks, :size], axis=-1)[..., 0]
            rank = np.argsort(np.argsort(-histogram.mass, kind="stable"))
            picks = np.argsort(-shares, axis=1, kind="stable")[:, rank]
            yield self._tables(histogram, ks, Kind.RECODED, picks, -math.log(ways))
            if size == count and not column.worded:  # or they are the same grades on another scale
                yield self._tables(histogram, ks, Kind.RECODED, np.tile(np.arange(size), (len(ks), 1)), -1.0)

    def _tables(self, histogram: Histogram, ks: Array, kind: Kind, picks: Array, prior: float) -> Candidates:
        """`picks` [R, L] is the knot that each value becomes, or -1."""
        settings, below = self.settings, self._below[ks[:, None], picks]
        shares = np.where(picks < 0, 0, below[..., 1] - below[..., 0])
        evidence = (
            prior
            + histogram.complexity(settings.concentrations[SHIFTED])
            + settings.same_share * min(len(histogram.distinct) - 1, 4)
            + goodness(histogram.mass, shares, settings.concentrations)
        )
        tables = np.where(picks < 0, np.nan, self.source.knots[ks[:, None], picks])
        return Candidates.of_tables(ks, kind, evidence, tables, histogram.distinct)


def _pruned(candidates: Candidates) -> Candidates:
    promise = candidates.evidence.max(axis=1) - CONVERSION_HANDICAP * (candidates.kinds != Kind.AS_IS)
    best = np.argsort(-promise, kind="stable")[:MAX_CANDIDATES]
    return candidates.take(best[promise[best] > promise.max(initial=-np.inf) - HOPELESS])


@cache
def _injections(size: int, count: int) -> Array:
    return np.array(list(itertools.permutations(range(size), count)))
