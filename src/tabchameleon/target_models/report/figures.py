"""The figures of a study of target models."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from tabchameleon.analysis.style import INK, WIDTH, styled
from tabchameleon.records import Array

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")
MARKERS = "os^DvP<>"
GREY = "#777777"

Pictures = Mapping[str, Mapping[str, Array]]
"""A name -> the arrays of one run."""


@styled()
def sweep_panels(
    panels: Mapping[str, pd.DataFrame],
    levels: Mapping[str, Mapping[str, float]],
    x_label: str,
    y_label: str,
    same_scale: bool = False,
) -> Figure:
    """Each frame has the columns line, x and y, and a row for each seed. `levels` are flat lines."""
    figure = Figure(figsize=(WIDTH * min(1, 0.6 * len(panels)), 3.8))
    names = dict.fromkeys(name for frame in panels.values() for name in frame["line"])
    looks = dict(zip(names, zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    grid = figure.subplots(1, len(panels), sharey=same_scale, squeeze=False)[0]
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        for name, rows in frame.groupby("line", sort=False):
            points, (colour, marker) = rows.groupby("x")["y"].agg(["mean", "sem"]).fillna(0), looks[name]
            axes.errorbar(
                points.index, points["mean"], points["sem"], color=colour, marker=marker, label=name
            )
        for (name, level), dashes in zip(levels[title].items(), cycle(("--", ":")), strict=False):
            axes.axhline(level, color=GREY, linestyle=dashes, label=name)
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        axes.grid(axis="y")
    _legend(figure, list(grid))
    return figure


@styled()
def fitted_curves(learners: Mapping[str, Pictures]) -> Figure:
    """A row for each learner, a column for each episode, and a curve for each protocol."""
    episodes = len(next(iter(next(iter(learners.values())).values()))["truth"])
    figure = Figure(figsize=(WIDTH, 1.9 * len(learners) + 0.8))
    grid = figure.subplots(len(learners), episodes, sharex=True, sharey="col", squeeze=False)
    for row, (learner, arms) in zip(grid, learners.items(), strict=True):
        first = next(iter(arms.values()))
        for episode, axes in enumerate(row):
            axes.plot(first["grid"], first["truth"][episode], color=GREY, label="True function")
            axes.plot(*first["support"][episode].T, "o", color=INK, label="Support points", zorder=3)
            for (name, arrays), colour, dashes in zip(
                arms.items(), COLOURS, cycle((":", "--", "-.")), strict=False
            ):
                axes.plot(arrays["grid"], arrays["fitted"][episode], dashes, color=colour, label=name)
        row[0].set_ylabel(f"{learner}\ny")
    for episode in range(episodes):
        grid[0, episode].set_title(f"Test episode {episode + 1}")
        grid[-1, episode].set_xlabel("x")
    _legend(figure, list(grid.flat))
    return figure


@styled()
def gaussian_classes(splits: Mapping[str, Array]) -> Figure:
    """A panel for each split's points [classes, points, 2]."""
    figure = Figure(figsize=(WIDTH, WIDTH / len(splits) + 0.3), dpi=200)
    grid = figure.subplots(1, len(splits), sharex=True, sharey=True)
    for axes, (title, classes) in zip(grid, splits.items(), strict=True):
        for points, colour in zip(classes, cycle(COLOURS), strict=False):
            # As one bitmap: ten thousand vector marks would be most of the page's size.
            axes.plot(*points.T, ".", color=colour, markersize=2.5, markeredgewidth=0, rasterized=True)
        axes.set(title=f"{title}: {len(classes)} classes", xlabel="x₁", aspect="equal")
    grid[0].set_ylabel("x₂")
    return figure


@styled()
def decision_regions(classifiers: Pictures) -> Figure:
    """A row for each episode and a column for each classifier."""
    episodes, ways = next(iter(classifiers.values()))["support"].shape[:2]
    colours = np.array([to_rgb(COLOURS[way % len(COLOURS)]) for way in range(ways)])
    side = min(WIDTH / len(classifiers), 2.4)
    figure = Figure(figsize=(side * len(classifiers), side * episodes + 0.3))
    grid = figure.subplots(episodes, len(classifiers), sharex=True, sharey=True, squeeze=False)
    for column, (name, arrays) in zip(grid.T, classifiers.items(), strict=True):
        reach = float(arrays["axis"][-1])
        for axes, regions, support in zip(column, arrays["regions"], arrays["support"], strict=True):
            pale = 0.7 + 0.3 * colours[regions]
            axes.imshow(pale, origin="lower", extent=(-reach, reach, -reach, reach), interpolation="none")
            for points, colour, marker in zip(support, colours, cycle(MARKERS), strict=False):
                axes.plot(*points.T, marker, color=tuple(colour), markersize=3)
        column[0].set_title(
            "\n".join(fill(part, int(13 * side)) for part in re.split(r" (?=\()", name)), fontsize=9
        )
        column[-1].set_xlabel("x₁")
    for episode, axes in enumerate(grid[:, 0]):
        axes.set_ylabel(f"Test episode {episode + 1}\nx₂")
    return figure


@styled()
def difference_plot(differences: pd.DataFrame, label: str) -> Figure:
    """Each row's `difference`, with its `margin` on either side."""
    figure = Figure(figsize=(WIDTH, 0.2 * len(differences) + 0.9))
    axes, places = figure.subplots(), np.arange(len(differences))
    axes.errorbar(
        differences["difference"], places, xerr=differences["margin"].fillna(0), fmt="o", color=COLOURS[0]
    )
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, differences.index)
    axes.set(xlabel=label, ylim=(len(differences) - 0.4, -0.6))
    axes.grid(axis="x")
    return figure


def _legend(figure: Figure, grid: Sequence[Axes]) -> None:
    entries = {
        name: handle for axes in grid for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=min(len(entries), 6))
