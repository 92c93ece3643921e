"""The figures of a study on sites."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tabchameleon.analysis.style import FAINT, INK, WIDTH, Legend, styled

MOST_COLUMNS = 4
LONGEST_NAME = 28
SMALLEST_SHARE = 0.005
"""A bin with less of the rows is noise, and is not drawn."""


@styled()
def label_curves(panels: Mapping[str, pd.DataFrame], score: str, legend: Legend) -> Figure:
    """Each frame has a row for each count of labels and a column for each method.

    Counts are evenly spaced, since they grow by factors and start at zero.
    """
    looks = legend.looks(method for frame in panels.values() for method in frame)
    figure, grid = _grid(len(panels))
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        for method, values in frame.items():
            axes.plot(range(len(frame)), values, **looks[method], markersize=5)
        axes.set_xticks(range(len(frame)), map(str, frame.index))
        axes.set(title=_shortened(title), xlim=(-0.25, len(frame) - 0.75))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    _finish(figure, looks, "Labelled rows", score)
    return figure


@styled()
def gain_dots(
    panels: Mapping[str, Mapping[str, pd.DataFrame]], sites: pd.MultiIndex, x_label: str, legend: Legend
) -> Figure:
    """A panel for each title, and in it a frame for each rival, with `mean` and `std` at some of `sites`."""
    looks = legend.looks(rival for rivals in panels.values() for rival in rivals)
    families = sites.get_level_values("family")
    headed = families.nunique() > 1  # then a line above each family holds its name
    places = pd.Series(np.arange(len(sites)) + headed * (pd.factorize(families)[0] + 1), sites)
    figure = Figure(figsize=(WIDTH, 0.22 * (places.max() + 1) + 1.3))
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, rivals) in zip(grid, panels.items(), strict=True):
        for number, (rival, gains) in enumerate(rivals.items()):
            heights = places[gains.index] + 0.3 * (number - (len(rivals) - 1) / 2)
            axes.errorbar(
                gains["mean"],
                heights,
                xerr=gains["std"].fillna(0),
                linestyle="none",
                elinewidth=0.9,
                **looks[rival],
            )
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.hlines(places, 0, 1, FAINT, linewidth=0.5, transform=axes.get_yaxis_transform(), zorder=0)
        axes.xaxis.set_major_locator(MaxNLocator(5 if len(panels) < 4 else 3, steps=[1, 2, 5, 10]))
        axes.tick_params(axis="y", length=0)
        axes.set(title=title, ylim=(places.max() + 0.7, -0.7))
    heads = places.groupby("family").min() - 1 if headed else pd.Series()
    names = [*sites.get_level_values("site"), *heads.index]
    grid[0].set_yticks([*places, *heads], map(_shortened, names))
    for label in grid[0].get_yticklabels()[len(sites) :]:
        label.set_fontweight("bold")
    _finish(
        figure, {f"over {rival}": look | {"linestyle": "none"} for rival, look in looks.items()}, x_label, ""
    )
    return figure


@styled()
def reliability_panels(panels: Mapping[str, pd.DataFrame], legend: Legend) -> Figure:
    """Each frame has `share`, `forecast` and `outcome` for each method and bin."""
    looks = legend.looks(method for frame in panels.values() for method in frame.index.unique("method"))
    figure, grid = _grid(len(panels))
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8, linestyle=":")
        for method, bins in frame[frame["share"] >= SMALLEST_SHARE].groupby("method"):
            axes.plot(bins["forecast"], bins["outcome"], **looks[method], clip_on=False)
        axes.set(title=title, xlim=(0, 1), ylim=(0, 1), aspect="equal")
    _finish(figure, looks, "Predicted probability", "Observed share")
    return figure


def _grid(panels: int) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(panels / MOST_COLUMNS)
    columns = math.ceil(panels / rows)
    height = 2.1 if columns == MOST_COLUMNS else 2.7
    figure = Figure(figsize=(WIDTH if columns > 2 else 0.75 * WIDTH, height * rows + 0.8))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]


def _finish(figure: Figure, looks: Mapping[str, dict[str, Any]], x_label: str, y_label: str) -> None:
    handles = [Line2D([], [], **look) for look in looks.values()]
    figure.legend(handles, list(looks), loc="outside upper center", ncols=min(len(looks), 5))
    figure.supxlabel(x_label, fontsize=10)
    figure.supylabel(y_label, fontsize=10)


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
