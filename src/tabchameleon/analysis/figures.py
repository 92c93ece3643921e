"""The figures of a study of tables."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from tabchameleon.analysis.style import FAINT, INK, WIDTH, Legend, styled

MAX_FEATURE_TICKS = 16
LOGARITHMIC_FROM = 10  # the ratio of a setting's largest value to its smallest


@styled()
def gain_bars(gains: pd.DataFrame, method: str, baseline: str, legend: Legend) -> Figure:
    """`gains` has the columns `mean` and `std`, and a row for each data set, from the top down."""
    figure = Figure(figsize=(WIDTH, 0.2 * len(gains) + 0.8))
    axes = figure.subplots()
    places = np.arange(len(gains))
    axes.barh(places, gains["mean"], color=legend.looks([method])[method]["color"], height=0.7)
    if gains["std"].notna().any():
        axes.errorbar(gains["mean"], places, xerr=gains["std"], fmt="none", ecolor=INK, elinewidth=0.9)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, [_shortened(name, 45) for name in gains.index])
    axes.set(xlabel=f"Accuracy of {method} minus that of {baseline}", ylim=(len(gains) - 0.4, -0.6))
    axes.grid(axis="x")
    return figure


@styled()
def gain_intervals(gains: pd.DataFrame, label: str, look: Mapping[str, Any]) -> Figure:
    """`gains` has the columns mean, low and high. Its first row is the mean of the others."""
    figure = Figure(figsize=(WIDTH, 0.22 * len(gains) + 0.8))
    axes = figure.subplots()
    places = np.arange(len(gains))
    axes.hlines(places, gains["low"], gains["high"], color=look["color"])
    axes.plot(gains["mean"], places, linestyle="none", markersize=5, **look)
    axes.axhspan(-0.5, 0.5, color=FAINT, alpha=0.6, linewidth=0, zorder=0)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, [_shortened(name, 45) for name in gains.index])
    axes.set(xlabel=label, ylim=(len(gains) - 0.5, -0.5))
    axes.grid(axis="x")
    return figure


@styled()
def alignment_dots(panels: Mapping[str, pd.DataFrame], chance: pd.Series, legend: Legend) -> Figure:
    """Each panel's frame has a column for each method. `chance` has the data sets, from the top down."""
    look = legend.looks(method for frame in panels.values() for method in frame)
    figure = Figure(figsize=(WIDTH, 0.3 * len(chance) + 1.4))
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    places = np.arange(len(chance))
    offsets = dict(zip(look, 0.6 * ((np.arange(len(look)) + 0.5) / len(look) - 0.5), strict=True))
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        axes.barh(places, chance, color=FAINT)
        for method, values in frame.reindex(chance.index).items():
            axes.plot(values, places + offsets[method], linestyle="none", clip_on=False, **look[method])
        axes.set(title=title, xlim=(0, 1), xlabel="Share of columns at their true position")
        axes.grid(axis="x")
    grid[0].set_yticks(places, [_shortened(name, 45) for name in chance.index])
    grid[0].set_ylim(len(chance) - 0.5, -0.5)
    _add_key(figure, look)
    return figure


@styled()
def gain_dots(gains: pd.DataFrame, baseline: str, joined: str, legend: Legend) -> Figure:
    """`gains` has a row for each data set, from the top down, and a column for each method."""
    look = legend.looks(gains)
    figure = Figure(figsize=(WIDTH, 0.3 * len(gains) + 1.3))
    axes = figure.subplots()
    places = np.arange(len(gains))
    # Each method has its own height within a row, so that equal gains do not hide each other.
    offsets = 0.6 * ((np.arange(len(look)) + 0.5) / len(look) - 0.5)
    for (method, properties), offset in zip(look.items(), offsets, strict=True):
        properties |= {"linestyle": "-" if method == joined else "none", "linewidth": 0.9, "markersize": 5}
        axes.plot(gains[method], places + offset, **properties)
    for place in places[::2]:
        axes.axhspan(place - 0.5, place + 0.5, color=FAINT, alpha=0.4, linewidth=0, zorder=0)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, [_shortened(name, 45) for name in gains.index])
    axes.tick_params(axis="y", length=0)
    axes.set(xlabel=f"Accuracy minus that of {baseline}", ylim=(len(gains) - 0.5, -0.5))
    axes.grid(axis="x")
    _add_key(figure, look)
    return figure


@styled()
def convergence_panels(panels: Mapping[str, Mapping[str, pd.DataFrame]], legend: Legend) -> Figure:
    """A row of panels for each y label, and in it one for each title: steps x methods, on a log scale."""
    look = legend.looks(method for row in panels.values() for frame in row.values() for method in frame)
    figure = Figure(figsize=(WIDTH, 2.2 * len(panels) + 0.8))
    columns = max(map(len, panels.values()))
    grid = figure.subplots(len(panels), columns, sharex=True, sharey="row", squeeze=False)
    for row, (y_label, frames) in zip(grid, panels.items(), strict=True):
        for axes, (title, frame) in zip(row, frames.items(), strict=True):
            for method, values in frame.items():
                axes.plot(values.index, values, **look[method])
            axes.set_xscale("symlog", linthresh=1, linscale=0.4)  # linear below 1, to have a step 0
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.set_title(title if axes in grid[0] else "", fontsize=9)
            axes.grid(axis="y")
        row[0].set(ylabel=y_label, ylim=(0, None))
    _add_key(figure, look)
    figure.supxlabel("Inner step, on the support rows", fontsize=10)
    return figure


@styled()
def curve_panels(
    panels: Mapping[str, pd.DataFrame], x_label: str, y_label: str, legend: Legend, share_y: bool = False
) -> Figure:
    """A panel for each title. Its frame has a row for each step and a column for each method."""
    look = legend.looks(method for frame in panels.values() for method in frame)
    figure, grid = _grid(len(panels), 4 if len(panels) > 6 else 3, 1.5 if len(panels) > 6 else 2.3, share_y)
    for axes, (title, frame) in zip(grid, panels.items(), strict=True):
        for method, values in frame.items():
            points = values.dropna()
            marked = len(panels) <= 6 or len(points) == 1
            axes.plot(points.index, points, **look[method], markevery=None if marked else [-1])
        axes.set_title(_shortened(title, 26 if len(panels) > 6 else 36), fontsize=9)
        axes.xaxis.set(
            major_locator=MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]),
            major_formatter=EngFormatter(sep=""),
        )
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    _add_key(figure, look)
    figure.supxlabel(x_label, fontsize=10)
    figure.supylabel(y_label, fontsize=10)
    return figure


@styled()
def setting_panels(panels: Mapping[str, Mapping[str, pd.DataFrame]], y_label: str, legend: Legend) -> Figure:
    """A panel for each setting. A line's frame has mean, low and high at each of the setting's values."""
    look = legend.looks(line for lines in panels.values() for line in lines)
    figure, grid = _grid(len(panels), 2 if len(panels) in (1, 2, 4) else 3, 2.6, share_y=True)
    for axes, (setting, lines) in zip(grid, panels.items(), strict=True):
        values = list(dict.fromkeys(value for frame in lines.values() for value in frame.index))
        numeric = not any(isinstance(value, str) for value in values)
        places = {value: value if numeric else place for place, value in enumerate(values)}
        for line, frame in lines.items():
            points = frame.set_axis([places[value] for value in frame.index]).sort_index()
            margin = points["high"] - points["mean"]
            axes.errorbar(points.index, points["mean"], margin, capsize=2, elinewidth=0.9, **look[line])
        if numeric and min(values) > 0 and max(values) >= LOGARITHMIC_FROM * min(values):
            axes.set_xscale("log")
            axes.minorticks_off()
        ticks = [f"{value:g}" if numeric else _shortened(value, 14) for value in values]
        axes.set_xticks(list(places.values()), ticks)
        axes.set_xlabel(setting)
        axes.grid(axis="y")
    _add_key(figure, look)
    figure.supylabel(y_label, fontsize=10)
    return figure


@styled()
def heat_map_panels(maps: Mapping[str, pd.DataFrame]) -> Figure:
    """Each frame has a row for each true feature, and a column for each position that it is shifted to."""
    figure, grid = _grid(len(maps), 2, 2.9)
    for axes, (title, frame) in zip(grid, maps.items(), strict=True):
        image = axes.imshow(
            frame.to_numpy(float), cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto"
        )
        ticks = range(0, len(frame), math.ceil(len(frame) / MAX_FEATURE_TICKS))
        axes.set_xticks(ticks, [str(tick + 1) for tick in ticks], fontsize=7)
        names = [f"{_shortened(frame.index[tick], 22)} ({tick + 1})" for tick in ticks]
        axes.set_yticks(ticks, names, fontsize=7)
        axes.set(title=_shortened(title, 36), xlabel="Shifted to position", ylabel="True feature")
        axes.spines[:].set_visible(True)
    figure.colorbar(image, ax=grid, label="Mean weight", shrink=1 / math.ceil(len(maps) / 2), aspect=30)
    return figure


@styled()
def matrix_panels(matrices: Mapping[str, pd.DataFrame]) -> Figure:
    """Any matrices, each on a scale of its own."""
    figure, grid = _grid(len(matrices), 2, 2.9)
    for axes, (title, frame) in zip(grid, matrices.items(), strict=True):
        figure.colorbar(axes.imshow(frame.to_numpy(float), interpolation="none", aspect="auto"), ax=axes)
        axes.set(title=_shortened(title, 36), xlabel="Column", ylabel="Row")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(8, integer=True))
    return figure


def _add_key(figure: Figure, look: Mapping[str, Mapping[str, Any]]) -> None:
    """Above the panels, in as many columns as the names leave room for."""
    handles = [Line2D([], [], **properties) for properties in look.values()]
    inches = 0.6 + 0.07 * max(map(len, look))
    columns = max(1, min(len(look), int(figure.get_figwidth() / inches)))
    figure.legend(handles, list(look), loc="outside upper center", ncols=columns)


def _grid(panels: int, most_columns: int, height: float, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    columns = min(panels, most_columns)
    rows = math.ceil(panels / columns)
    figure = Figure(figsize=(WIDTH * max(columns / most_columns, 0.6), height * rows + 0.7))
    first = figure.add_subplot(rows, columns, 1)
    shared: dict[str, Any] = {"sharey": first} if share_y else {}
    return figure, [first, *(figure.add_subplot(rows, columns, n + 1, **shared) for n in range(1, panels))]


def _shortened(name: object, width: int) -> str:
    text = str(name)
    return text if len(text) <= width else f"{text[: width - 1]}…"
