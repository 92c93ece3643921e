"""Methods against one control, paired by data set, seed and episode."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabchameleon.analysis.figures import gain_intervals
from tabchameleon.analysis.intervals import Interval, balanced, mean_interval, p_of_zero, standard_error
from tabchameleon.analysis.page import Page
from tabchameleon.analysis.statistics import ALPHA, DIGITS, holm, signed_rank_test
from tabchameleon.analysis.verdict import counted, p_text

FEWEST_DATA_SETS = math.floor(math.log2(1 / ALPHA)) + 2
"""With fewer, Wilcoxon's test cannot find a difference, whatever the scores."""


@dataclass(frozen=True)
class PairedGain:
    """A method's score minus the control's, or the reverse if a lower score is better."""

    method: str
    control: str
    interval: Interval  # of the mean on these data sets
    p: float  # of that mean, by the t test that matches the interval
    by_dataset: pd.DataFrame  # mean, low and high, the largest gain first
    p_across: float  # Wilcoxon's, which takes the data sets as a sample of others

    @property
    def ahead(self) -> int:
        return int((self.by_dataset["mean"] > 0).sum())


def paired_gain(
    cells: pd.DataFrame, method: str, control: str, lower_is_better: bool = False
) -> PairedGain | None:
    """`cells` has the columns method, group, dataset, seed, value, and episodes (each one's score, or None).

    Each group of data sets counts alike. The gain is None if the two methods have no cell in common.
    """
    keys, sign = ["group", "dataset", "seed"], -1 if lower_is_better else 1
    own, other = (cells[cells["method"] == name] for name in (method, control))
    pairs = own.merge(other, on=keys, suffixes=("", "_control"))
    if pairs.empty:
        return None
    differences = pairs[keys].assign(
        value=(sign * (pairs["value"] - pairs["value_control"])).round(DIGITS),
        error=[
            math.nan
            if one is None or other is None or len(one) != len(other)
            else standard_error(one - other)
            for one, other in zip(pairs["episodes"], pairs["episodes_control"], strict=True)
        ],
    )
    each = {name: vars(mean_interval(of)) for name, of in differences.groupby("dataset", sort=False)}
    by_dataset = pd.DataFrame.from_dict(each, orient="index").drop(columns="over").round(DIGITS)
    by_dataset = by_dataset.sort_values("mean", ascending=False, kind="stable").rename_axis("dataset")
    whole = balanced(differences)
    p_across, _ = signed_rank_test(by_dataset["mean"].to_numpy())
    return PairedGain(method, control, mean_interval(whole), p_of_zero(whole), by_dataset, p_across)


def in_words(gain: PairedGain, score: str, noun: str = "data set") -> str:
    """What the gain shows on these data sets, and whether it is likely to hold on others."""
    interval, means = gain.interval, gain.by_dataset["mean"]
    if not means.any():
        return f"{gain.method} and {gain.control} have the same {score} on every {noun}."
    words = f"{gain.method} gains {interval.mean:+z.3f} in {score} over {gain.control}"
    here = f"on this {noun}" if len(means) == 1 else f"on average over these {noun}s"
    if math.isnan(gain.p):
        words += ". It has no interval, which takes seeds or episodes whose results differ."
    else:
        finding = "better" if interval.low > 0 else "worse" if interval.high < 0 else None
        words += (
            f" (paired 95% interval {interval.low:+z.3f} to {interval.high:+z.3f}, over {interval.over}), so "
            + (f"it is {finding} {here}." if finding else f"there is no clear difference {here}.")
        )
    if len(means) == 1:
        return words
    words += (
        f" It is ahead on {gain.ahead} of {counted(len(means), noun)}. Its gain is highest on "
        f"{means.idxmax()} ({means.max():+z.3f}) and lowest on {means.idxmin()} ({means.min():+z.3f})."
    )
    if len(means) < FEWEST_DATA_SETS:
        return (
            f"{words} To generalise to other {noun}s, this one comparison needs at least {FEWEST_DATA_SETS}."
        )
    equals = "" if gain.p_across < 1e-4 else "= "
    found = "finds a difference" if gain.p_across < ALPHA else "finds no difference"
    p = f"p {equals}{p_text(gain.p_across)}"
    return f"{words} Wilcoxon's test, which is about other such {noun}s, {found} ({p})."


def add_paired_gain(page: Page, name: str, gain: PairedGain, score: str, noun: str = "data set") -> None:
    label = f"Gain of {gain.method} over {gain.control}, in {score}"
    whole = pd.DataFrame([vars(gain.interval)], index=[f"All {counted(len(gain.by_dataset), noun)}"])
    page.figure(
        name,
        gain_intervals(
            pd.concat([whole, gain.by_dataset]), label, page.legend.looks([gain.method])[gain.method]
        ),
        f"{label}, with 95% intervals paired over {gain.interval.over}.",
    )
    page.table(name, gain.by_dataset, "The same gains, as a table.", folded=True)


def add_against_control(
    page: Page, name: str, gains: Collection[PairedGain], score: str, noun: str = "data set"
) -> None:
    """Every method against the one control. Holm's correction is for those tests, not for all pairs."""
    table = pd.DataFrame(
        [
            (g.interval.mean, g.interval.low, g.interval.high, f"{g.ahead} of {len(g.by_dataset)}")
            for g in gains
        ],
        index=pd.Index([gain.method for gain in gains], name="method"),
        columns=["gain", "low", "high", "ahead on"],
    )
    caption = (
        f"Each method's gain in {score} over {next(iter(gains)).control}, with its paired 95% interval. The "
        f"paired t test holds only for these {noun}s"
    )
    tests = {"p (t test)": np.array([gain.p for gain in gains])}
    if max(len(gain.by_dataset) for gain in gains) >= FEWEST_DATA_SETS:
        tests["p (Wilcoxon)"] = np.array([gain.p_across for gain in gains])
        caption += ", and Wilcoxon's also for others like them"
    for heading, raw in tests.items():
        adjusted = holm(np.nan_to_num(raw, nan=1.0))
        table[heading] = [
            "" if np.isnan(p) else p_text(after) for p, after in zip(raw, adjusted, strict=True)
        ]
    if len(gains) > 1:
        caption += f". The p-values in this table have Holm's correction for {len(gains)} tests"
    page.table(name, table, f"{caption}.")
