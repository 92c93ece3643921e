"""A comparison on a page: the verdict, both critical-difference diagrams, and every p-value."""

from collections.abc import Collection

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from tabchameleon.analysis.page import Page, write_json
from tabchameleon.analysis.statistics import ALPHA, Comparison, PostHoc, compare_methods
from tabchameleon.analysis.style import INK, Legend, styled
from tabchameleon.analysis.verdict import listed, p_text, verdict

INCHES_PER_LINE = 0.24
INCHES_PER_LETTER = 0.085


def add_comparison(
    page: Page, comparison: Comparison, prefix: str = "", yardsticks: Collection[str] = ()
) -> None:
    """Also writes statistics.json. `prefix` goes before each file's name, as in `split/`.

    The verdict leaves out the `yardsticks`, which are no rivals. The diagrams and p-values have them.
    """
    statistics, apart = comparison.to_json(), [name for name in comparison.scores if name in yardsticks]
    if not apart:
        page.bullets(verdict(comparison), highlighted=True)
    elif len(comparison.scores.columns) - len(apart) > 1:
        rivals = compare_methods(comparison.scores.drop(columns=apart), comparison.lower_is_better)
        statistics["without_yardsticks"] = rivals.to_json()
        page.bullets(verdict(rivals), highlighted=True)
        page.paragraph(
            f"That verdict leaves out {listed(apart)}. The diagrams and p-values below rank every method, so "
            "their figures differ."
        )
    write_json(page.folder / f"{prefix}statistics.json", statistics)

    def caption(test: PostHoc, text: str) -> str | None:
        """A test that has too few data sets to find anything is not shown."""
        return text if len(comparison.scores) >= test.datasets_needed else None

    bars = f"Further left is better. A bar joins methods of which no two differ at the {ALPHA:.0%} level."
    page.figure(
        f"{prefix}cd_nemenyi",
        diagram(comparison.mean_ranks, comparison.nemenyi, page.legend, comparison.critical_difference),
        caption(comparison.nemenyi, f"Nemenyi's test, which looks at mean ranks only. {bars}"),
    )
    page.figure(
        f"{prefix}cd_wilcoxon_holm",
        diagram(comparison.mean_ranks, comparison.wilcoxon_holm, page.legend),
        caption(
            comparison.wilcoxon_holm,
            f"Wilcoxon's signed-rank test with Holm's correction, which looks at each pair's scores. {bars} "
            "A bar never passes over a method that differs, so the p-values have the last word on a pair.",
        ),
    )
    for name, test in (("nemenyi", comparison.nemenyi), ("wilcoxon_holm", comparison.wilcoxon_holm)):
        cells = test.p.map(p_text).rename_axis(index="method", columns=None)
        for method in cells:
            cells.loc[method, method] = ""
        told = f"{test.name} p-values; significant ones in bold."
        page.table(f"{prefix}p_{name}", cells, told, bold=test.differs, folded=True)


@styled()
def diagram(
    mean_ranks: pd.Series, test: PostHoc, legend: Legend, critical_difference: float | None = None
) -> Figure:
    """The critical-difference diagram.

    scikit-posthocs draws one too, but its bars can pass over a method that differs, and vanish between
    tied methods.
    """
    methods, groups = len(mean_ranks), test.groups()
    on_left = (methods + 1) // 2
    first_label = 0.45 * len(groups) + 0.9  # in lines below the axis
    depth = first_label + on_left - 0.5
    labels = [f"{method} ({rank:.2f})" for method, rank in mean_ranks.items()]
    margins = 2 * INCHES_PER_LETTER * max(map(len, labels))
    figure = Figure(figsize=(max(5.0, 0.3 * methods) + margins, INCHES_PER_LINE * depth + 1.1))
    axes = figure.subplots()
    edge = 0.03 * (methods - 1)
    axes.set(xlim=(1 - edge, methods + edge), ylim=(depth, 0), xticks=range(1, methods + 1), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, methods))
    ruler = "" if critical_difference is None else f", critical difference {critical_difference:.3f}"
    axes.set_title(f"Mean rank ({test.name}{ruler})", y=1, pad=34 if ruler else 24)
    if critical_difference is not None and critical_difference <= methods - 1:
        above_ticks = offset_copy(axes.transData, figure, y=24, units="points")
        ends = [1, 1 + critical_difference]
        axes.plot(ends, [0, 0], color=INK, marker="|", markersize=7, transform=above_ticks, clip_on=False)

    look = legend.looks(mean_ranks.index)
    for place, (method, rank) in enumerate(mean_ranks.items()):
        left = place < on_left
        x, y = (
            (1 - edge, first_label + place) if left else (methods + edge, first_label + methods - 1 - place)
        )
        axes.plot([rank, rank, x], [0, y, y], **look[method], markevery=[0], markersize=5, clip_on=False)
        text_x = x - edge / 2 if left else x + edge / 2
        axes.text(text_x, y, labels[place], ha="right" if left else "left", va="center", fontsize=10)
    for level, (first, last) in enumerate(groups):
        ends = [mean_ranks.iloc[first] - edge / 6, mean_ranks.iloc[last] + edge / 6]
        axes.plot(ends, [0.55 + 0.45 * level] * 2, color=INK, linewidth=3, solid_capstyle="round", zorder=3)
    return figure
