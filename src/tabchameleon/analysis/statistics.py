"""Ranks and significance tests for several methods on several data sets."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scikit_posthocs
from scipy import stats

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.names import quoted

ALPHA = 0.05
DIGITS = 12  # scores that agree in this many digits are tied; the rest is the noise of averaging
LARGEST_EXACT = 200  # differences; with more, the normal approximation serves


@dataclass(frozen=True)
class PostHoc:
    """One test of every pair. Its frames have a row and a column for each method, best rank first."""

    name: str
    p: pd.DataFrame
    beats: pd.DataFrame  # the row is significantly better than the column
    datasets_needed: int  # with fewer, no pair could be significant, whatever the scores

    @property
    def differs(self) -> pd.DataFrame:
        return self.beats | self.beats.T

    def groups(self) -> list[tuple[int, int]]:
        """First and last position of each longest run of neighbours in rank among which no pair differs."""
        differs = self.differs.to_numpy()
        runs: list[tuple[int, int]] = []
        for first in range(len(differs)):
            last = first
            while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
                last += 1
            if last > first and (not runs or last > runs[-1][1]):
                runs.append((first, last))
        return runs


@dataclass(frozen=True)
class Comparison:
    scores: pd.DataFrame  # data sets x methods, best rank first
    lower_is_better: bool
    mean_ranks: pd.Series  # 1 is best
    all_tied: bool
    friedman_statistic: float | None  # None for two methods
    friedman_p: float | None
    critical_difference: float
    nemenyi: PostHoc
    wilcoxon_holm: PostHoc

    def to_json(self) -> dict[str, Any]:
        return {
            "friedman_statistic": self.friedman_statistic,
            "friedman_p": self.friedman_p,
            "critical_difference": self.critical_difference,
            "mean_ranks": self.mean_ranks.to_dict(),
            "nemenyi": self.nemenyi.p.to_dict(),
            "wilcoxon_holm": self.wilcoxon_holm.p.to_dict(),
        }


def compare_methods(scores: pd.DataFrame, lower_is_better: bool = False) -> Comparison:
    """`scores` has one row for each data set, with seeds already averaged, and a column for each method."""
    _check(scores)
    scores = scores.astype(float).sort_index().sort_index(axis=1)
    merits = -scores if lower_is_better else scores
    by_row = _whole_numbers(merits, merits.abs().max(axis=1).to_numpy()[:, None])
    mean_ranks = by_row.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    order = mean_ranks.index
    datasets, methods = scores.shape

    all_tied = bool((by_row.nunique(axis=1) == 1).all())
    statistic = friedman_p = None
    if methods > 2:
        friedman = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*by_row.to_numpy().T)
        statistic, friedman_p = map(float, friedman)
    # Pairs are only looked at once Friedman's test has found that some differ.
    proceed = friedman_p is None or friedman_p < ALPHA

    def post_hoc(name: str, p: Array, ahead: Array, datasets_needed: int) -> PostHoc:
        beats = (p < ALPHA) & ahead & proceed
        return PostHoc(
            name, pd.DataFrame(p, order, order), pd.DataFrame(beats, order, order), datasets_needed
        )

    ranks = mean_ranks.to_numpy()
    nemenyi = scikit_posthocs.posthoc_nemenyi_friedman(by_row[order].to_numpy()).to_numpy()
    wilcoxon, ahead = _wilcoxon_holm(_whole_numbers(merits[order], merits.abs().to_numpy().max()).to_numpy())
    on_one_dataset = (
        stats.studentized_range.isf(ALPHA, methods, np.inf) * (methods * (methods + 1) / 12) ** 0.5
    )
    # At best, two mean ranks are `methods - 1` apart, and Wilcoxon's p is 2 ** (1 - datasets).
    nemenyi_needs = math.floor((on_one_dataset / (methods - 1)) ** 2) + 1
    wilcoxon_needs = math.floor(math.log2(math.comb(methods, 2) / ALPHA)) + 2
    return Comparison(
        scores[order],
        lower_is_better,
        mean_ranks,
        all_tied,
        statistic,
        friedman_p,
        float(on_one_dataset / math.sqrt(datasets)),
        post_hoc("Nemenyi", nemenyi, ranks[:, None] < ranks, nemenyi_needs),
        post_hoc("Wilcoxon-Holm", wilcoxon, ahead, wilcoxon_needs),
    )


def _check(scores: pd.DataFrame) -> None:
    if len(scores) == 0 or len(scores.columns) < 2:
        raise InputError(
            "A comparison needs at least one data set and two methods, "
            f"and there are {len(scores)} and {len(scores.columns)}."
        )
    holes = np.argwhere(~np.isfinite(scores.to_numpy(float, na_value=np.nan)))
    if len(holes):
        named = [
            f"{quoted(scores.columns[column])} on {quoted(scores.index[row])}" for row, column in holes[:5]
        ]
        more = f" and {len(holes) - 5} more" if len(holes) > 5 else ""
        raise InputError(
            f"There is no finite score for {', '.join(named)}{more}. "
            "Fill it in, or remove that data set or that method."
        )


def _whole_numbers(merits: pd.DataFrame, largest: Array) -> pd.DataFrame:
    """Scaled and rounded, so that 0.3 - 0.2 ties with 0.2 - 0.1, and error rates rank like accuracies."""
    return (merits * 10.0 ** (DIGITS - np.ceil(np.log10(np.maximum(largest, 1e-280))))).round()


def signed_rank_test(differences: Array) -> tuple[float, float]:
    """Wilcoxon's two-sided p, and the sum of signed ranks. Exact, also with ties and zeros.

    If the methods are alike, each difference is as likely to have either sign, so p is the share of all
    choices of signs whose sum is as far from 0. Zeros take the lowest ranks and have no sign (Pratt).
    SciPy's exact method assumes the ranks 1 to n, and its permutation method stops at 13 differences.
    """
    ranks = stats.rankdata(np.abs(differences))
    signed_sum = float(np.sign(differences) @ ranks)
    ranks = ranks[differences != 0]
    if len(ranks) > LARGEST_EXACT:
        return float(2 * stats.norm.sf(abs(signed_sum) / math.sqrt(ranks @ ranks))), signed_sum
    # Tied ranks end in a half, so all sums are doubled. `chance[s]` is that the lesser side's sum is s.
    lesser_side = round(ranks.sum() - abs(signed_sum))
    chance = np.zeros(lesser_side + 1)
    chance[0] = 1
    for rank in (2 * ranks).round().astype(int):
        chance[rank:] += chance[: max(len(chance) - rank, 0)].copy()
        chance /= 2
    return min(1.0, float(2 * chance.sum())), signed_sum


def holm(raw: Array) -> Array:
    """The p-values after Holm's correction for their number."""
    order, adjusted = np.argsort(raw, kind="stable"), np.empty(len(raw))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)))
    return adjusted


def _wilcoxon_holm(merits: Array) -> tuple[Array, Array]:
    """Adjusted p-values, and whether the signed ranks favour the row over the column."""
    methods = merits.shape[1]
    rows, columns = np.triu_indices(methods, 1)
    tests = [
        signed_rank_test(merits[:, row] - merits[:, column])
        for row, column in zip(rows, columns, strict=True)
    ]
    raw, signed_sums = np.array(tests).T
    p, ahead = np.ones((methods, methods)), np.zeros((methods, methods), bool)
    p[rows, columns] = p[columns, rows] = holm(raw)
    ahead[rows, columns], ahead[columns, rows] = signed_sums > 0, signed_sums < 0
    return p, ahead
