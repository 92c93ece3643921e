"""The ways to read each new column as a source column, scored by its values and its name.

A score is a log Bayes factor against "this column is new". Labels and other columns come later.
"""

import itertools
import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import gammaln, xlogy

from tabchameleon.records import Array
from tabchameleon.transfer.columns import FEW_VALUES, Column
from tabchameleon.transfer.profile import SAMPLE_SIZES, Profile, centre_and_spread

AS_IS, RESCALED, RECODED = range(3)
CELLS = 12
MOST_READINGS = 48
MOST_RECODINGS = 120
HOPELESS = 14.0
"""A reading that scores this far below a column's best one is dropped."""
SAME, SHIFTED = range(2)
CONCENTRATIONS = np.array([600.0, 15.0])
"""Of the Dirichlet around a source's distribution: for the same population, and for a shifted one."""
SAME_RANGE = 4.0
"""The evidence in a numeric column lying just where a source column does."""
SAME_CODES = 1.5
SAME_WORDS = 4.0
SAME_NAME = 9.0
OTHER_NAME = 5.0
SAME_SHAPE = 0.5
SAME_SHARE = 0.7
"""The evidence in each free share of a few values being as in the source."""

_SERIAL_NAME = re.compile(r"([a-z]|col|column|feat|feature|var|attr|att|field|unnamed)?\d+")


@dataclass(frozen=True)
class Reading:
    """How the values of a new column become those of a source column."""

    column: int
    source: int
    kind: int
    scale: float = 1.0
    shift: float = 0.0
    keys: tuple[float, ...] = ()  # sorted; if there are any, they become `values` and all else is missing
    values: tuple[float, ...] = ()

    def convert(self, vector: Array) -> Array:
        if not self.keys:
            return vector * self.scale + self.shift
        keys = np.array(self.keys)
        found = np.searchsorted(keys[:-1], vector)
        return np.where(keys[found] == vector, np.array(self.values)[found], np.nan)


@dataclass(frozen=True)
class Histogram:
    """A new column's values, in at most CELLS cells that it chooses itself, so that all sources compete on
    the same counts."""

    distinct: Array
    mass: Array  # of each distinct value, in rows
    edges: Array  # [CELLS + 1]
    counts: Array  # [CELLS]
    rows: int
    centre: float
    spread: float

    @classmethod
    def of(cls, vector: Array, weights: Array) -> Self:
        seen = ~np.isnan(vector)
        present = vector[seen]
        distinct = np.unique(present)
        mass = np.bincount(np.searchsorted(distinct, present), weights[seen])
        up_to = mass.cumsum() / mass.sum()
        starts = np.arange(len(distinct))
        if len(distinct) > CELLS:
            cell = ((up_to - mass / (2 * mass.sum())) * CELLS).astype(int)
            starts = starts[np.append(True, cell[1:] != cell[:-1])]
        margin = (distinct[-1] - distinct[0]) / max(len(distinct) - 1, 1) / 2 or 0.5
        edges, counts = np.full(CELLS + 1, distinct[-1] + margin), np.zeros(CELLS)
        edges[0] = distinct[0] - margin
        edges[1 : len(starts)] = (distinct[starts[1:]] + distinct[starts[1:] - 1]) / 2
        counts[: len(starts)] = np.add.reduceat(mass, starts)
        return cls(distinct, mass, edges, counts, len(present), *centre_and_spread(distinct, up_to))


@dataclass(frozen=True)
class Options:
    """R readings of one column."""

    column: int
    sources: Array  # [R]
    kinds: Array  # [R]
    scores: Array  # [R, 2], if the population is the same and if it has shifted
    lines: Array  # [R, 2], scale and shift; NaN where the reading is a table
    keys: Array  # [L]
    tables: Array  # [R, L]

    def take(self, kept: Array) -> "Options":
        parts = (self.sources[kept], self.kinds[kept], self.scores[kept], self.lines[kept])
        return Options(self.column, *parts, self.keys, self.tables[kept])

    def reading(self, index: int) -> Reading:
        head = (self.column, int(self.sources[index]), int(self.kinds[index]))
        scale, shift = self.lines[index].tolist()
        if not math.isnan(scale):
            return Reading(*head, scale, shift)
        known = ~np.isnan(self.tables[index])
        return Reading(
            *head, 1, 0, tuple(self.keys[known].tolist()), tuple(self.tables[index, known].tolist())
        )

    def convert(self, vector: Array) -> Array:
        """[R, rows]: every reading of values that are all among those it was made from."""
        values: Array = self.lines[:, :1] * vector + self.lines[:, 1:]
        if len(self.keys):
            looked_up = self.tables[:, np.searchsorted(self.keys[:-1], vector)] + 0 * vector
            values = np.where(np.isnan(self.lines[:, :1]), looked_up, values)
        return values


def plain_name(name: str | int) -> str:
    """A name without case or punctuation. Empty if it says nothing about the content, like 3 or "x3"."""
    plain = re.sub(r"[\W_]", "", name.casefold()) if isinstance(name, str) else ""
    return "" if _SERIAL_NAME.fullmatch(plain) else plain


def name_evidence(columns: list[Column], aliases: list[list[str]]) -> Array:
    """[new columns, source columns]: most for the same name, a little where one name contains the other."""
    evidence = np.zeros((len(columns), len(aliases)))
    if any(isinstance(column.name, str) for column in columns):
        known = [
            (k, plain) for k, names in enumerate(aliases) for name in names if (plain := plain_name(name))
        ]
        for j, name in enumerate(plain_name(column.name) for column in columns):
            for k, other in known if name else ():
                if name == other:
                    evidence[j, k] = SAME_NAME
                elif (name in other or other in name) and min(len(name), len(other)) >= 3:
                    evidence[j, k] = max(evidence[j, k], SAME_NAME / 3)
    # The more columns have kept their names, the more a different name says.
    kept = (evidence == SAME_NAME).any(axis=1).sum() / min(evidence.shape)
    return np.where(evidence > 0, evidence, -OTHER_NAME * min(kept, 1))


def find_options(
    histograms: list[Histogram],
    columns: list[Column],
    profile: Profile,
    sources: list[Column],
    bonus: Array,
    unbalanced: float,
) -> list[Options]:
    """The best readings of each column. `bonus` [columns, sources] is added to the scores of a pair."""
    numeric = np.array([not source.worded for source in sources])
    continuous = ~profile.discrete
    coded = np.flatnonzero(profile.discrete & numeric)
    shares = profile.below[..., 1] - profile.below[..., 0]
    shares = shares[0] + unbalanced * (shares[1] - shares[0])
    everything = []
    for j, (histogram, column) in enumerate(zip(histograms, columns, strict=True)):
        if j % 64 == 0:  # in blocks, to bound the memory that wide tables take
            fits, lines = _fit_lines(histograms[j : j + 64], profile, unbalanced)
        fit, line = fits[j % 64], lines[j % 64]
        distinct = histogram.distinct
        few = bool(column.levels) or len(distinct) <= FEW_VALUES
        keys = distinct if few else distinct[:0]
        parts = []
        # A new column has to learn its histogram from the rows, at this price.
        price = (
            (np.count_nonzero(histogram.counts) - 1)
            / 2
            * math.log1p(histogram.mass.sum() / CONCENTRATIONS[SHIFTED])
        )
        if not column.worded:
            fit[AS_IS] += price + min(SAME_RANGE, SAME_CODES + SAME_SHARE * (len(distinct) - 1))
            if len(coded):
                known = (profile.knots[coded, : profile.sizes[coded].max(), None] == distinct).any(axis=1)
                # Sharing the codes 3, 6 and 7 says more than sharing 0 and 1.
                unusual = min(int(((distinct != 0) & (distinct != 1)).sum()), 3)
                fit[AS_IS, coded] += (0.7 * unusual - 4 * np.minimum((~known).sum(axis=1), 5))[:, None]
            if continuous.any():
                # A new column may well have a common shape, so a shape counts only as far as it is unusual.
                usual = np.logaddexp.reduce(fit[RESCALED, continuous].max(axis=1)) - math.log(
                    continuous.sum()
                )
                fit[RESCALED] += SAME_SHAPE + min(price, -usual)
            for kind, allowed in ((AS_IS, numeric), (RESCALED, continuous)):
                ks = np.flatnonzero(allowed)
                parts.append((ks, kind, fit[kind, ks], line[kind, ks], np.zeros((len(ks), len(keys)))))
        for ks, kind, picks, head_start in _tables(histogram, column, profile, sources) if few else ():
            chances = np.where(picks < 0, 0, shares[ks[:, None], picks])
            tables = np.where(picks < 0, np.nan, profile.knots[ks[:, None], picks])
            score = (
                head_start
                + price
                + SAME_SHARE * min(len(distinct) - 1, 4)
                + _goodness(histogram.mass, chances)
            )
            parts.append((ks, kind, score, np.full((len(ks), 2), np.nan), tables))
        parts.append((np.arange(0), AS_IS, np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, len(keys)))))
        kinds = np.repeat([part[1] for part in parts], [len(part[0]) for part in parts])
        ks, scores, slopes, tables = (np.concatenate([part[i] for part in parts]) for i in (0, 2, 3, 4))
        scores = scores + bonus[j, ks, None]
        promise = scores.max(axis=1) - 2 * (kinds != AS_IS)
        kept = np.argsort(-promise, kind="stable")[:MOST_READINGS]
        kept = kept[promise[kept] > promise.max(initial=-np.inf) - HOPELESS]
        everything.append(Options(j, ks, kinds, scores, slopes, keys, tables).take(kept))
    return everything


def _goodness(counts: Array, chances: Array) -> Array:
    """[..., 2]: how much better than is typical of a true source the counts [..., cells] fit the chances."""
    rows, cells = counts.sum(axis=-1, keepdims=True), (counts > 0).sum(axis=-1, keepdims=True)
    expected = ((chances + 2e-3) / (1 + 2e-3 * cells))[..., None, :] * CONCENTRATIONS[:, None]
    fit = (gammaln(counts[..., None, :] + expected) - gammaln(expected)).sum(axis=-1)
    fit += gammaln(CONCENTRATIONS) - gammaln(CONCENTRATIONS + rows)
    perfect = xlogy(counts, counts).sum(axis=-1, keepdims=True) - xlogy(rows, rows)
    goodness: Array = fit - perfect + (cells - 1) / 2
    return goodness


def _fit_lines(histograms: list[Histogram], profile: Profile, unbalanced: float) -> tuple[Array, Array]:
    """Scores [F, 2, K, 2] and lines [F, 2, K, 2] of each pair, as it is and rescaled."""
    edges, counts, rows, centre, spread = (
        np.array([getattr(h, field) for h in histograms])
        for field in ("edges", "counts", "rows", "centre", "spread")
    )
    lines = np.zeros((len(histograms), 2, len(profile.sizes), 2))
    lines[:, AS_IS, :, 0] = 1
    lines[:, RESCALED, :, 0] = profile.spread / spread[:, None]
    lines[:, RESCALED, :, 1] = profile.centre - lines[:, RESCALED, :, 0] * centre[:, None]
    below = lines[..., :1] * edges[:, None, None] + lines[..., 1:]
    for k in range(len(profile.sizes)):
        below[:, :, k] = profile.share_below(k, below[:, :, k], unbalanced)
    fits = _goodness(counts[:, None, None], np.diff(below, axis=-1))
    # A shifted population keeps a column's shape, and roughly its centre and spread.
    moved = ((centre[:, None] - profile.centre) / profile.spread / 0.7) ** 2
    stretched = (np.log(lines[:, RESCALED, :, 0]) / 0.3) ** 2
    nearby = np.where(
        profile.discrete, -np.inf, fits[:, RESCALED, :, SHIFTED] - 1.5 - (moved + stretched) / 2
    )
    fits[:, AS_IS, :, SHIFTED] = np.maximum(fits[:, AS_IS, :, SHIFTED], nearby)
    # Cells hide how finely a column is measured, which shows in how often its values repeat.
    expected = np.array([np.interp(rows, SAMPLE_SIZES, variety) for variety in profile.variety]).T
    found = np.array([len(h.distinct) for h in histograms])[:, None]
    variance = 0.5 + 0.4 * expected * (1 - expected / rows[:, None]).clip(0) + (0.05 * expected) ** 2
    return fits - np.log1p((found - expected) ** 2 / (4 * variance))[:, None, :, None] * (2.5, 1.0), lines


def _tables(
    histogram: Histogram, column: Column, profile: Profile, sources: list[Column]
) -> list[tuple[Array, int, Array, float]]:
    """Readings by table: sources [R], kind, the knot that each value becomes [R, L] or -1, and a score."""
    count = len(histogram.distinct)
    found = []
    if column.worded:
        words = [column.levels[int(code)].casefold() for code in histogram.distinct]
        for k, source in enumerate(sources):
            if source.worded:
                knot = {source.levels[int(code)].casefold(): i for i, code in enumerate(profile.levels(k))}
                picks = np.array([[knot.get(word, -1) for word in words]])
                if (picks >= 0).any():
                    found.append((np.array([k]), AS_IS, picks, SAME_WORDS))
    for size in sorted(set(profile.sizes[profile.discrete & (profile.sizes >= count)].tolist())):
        ks = np.flatnonzero(profile.discrete & (profile.sizes == size))
        ways = math.perm(size, count)
        if ways <= MOST_RECODINGS:
            orders = _injections(size, count)
            ks, picks = np.repeat(ks, ways), np.tile(orders, (len(ks), 1))
        else:  # too many to try: pair the values by how frequent they are
            shares = profile.below[0, ks, :size, 1] - profile.below[0, ks, :size, 0]
            rank = np.argsort(np.argsort(-histogram.mass, kind="stable"))
            picks = np.argsort(-shares, axis=1, kind="stable")[:, rank]
        found.append((ks, RECODED, picks, -math.log(ways)))
        if size == count and ways > MOST_RECODINGS and not column.worded:  # the same grades on another scale
            found.append((ks, RECODED, np.tile(np.arange(size), (len(ks), 1)), -1.0))
    return found


@cache
def _injections(size: int, count: int) -> Array:
    return np.array(list(itertools.permutations(range(size), count)))
