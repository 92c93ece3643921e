"""What a report shows of the methods' insides: their alignment, and what a method has logged of itself."""

from collections.abc import Mapping

import pandas as pd

from tabchameleon.analysis.curves import MAX_CURVE_PANELS, mean_curves
from tabchameleon.analysis.figures import alignment_dots, curve_panels, heat_map_panels, matrix_panels
from tabchameleon.analysis.page import Page
from tabchameleon.analysis.verdict import counted, listed

MAX_HEAT_MAPS = 6
AS_TESTED, CHANCE = "alignment_accuracy", "alignment_by_chance"
ALIGNMENT = {
    "pretrained_alignment_accuracy": "after reordering training",
    AS_TESTED: "after meta-training",
    CHANCE: "by chance",
}
Maps = Mapping[str, pd.DataFrame]
"""By data set."""


def _means(page: Page, rows: pd.DataFrame) -> pd.DataFrame:
    """Methods x names: over seeds, then data sets."""
    means = rows.groupby(["method", "name", "dataset"])["value"].mean().groupby(["method", "name"]).mean()
    table = means.unstack().rename_axis(columns=None)
    return table.loc[page.legend.in_order(table.index)]


def add_alignment(page: Page, mode: str, rows: pd.DataFrame, cells: pd.DataFrame) -> None:
    """`rows` have a name and a value. `cells` are all of the mode's, by which a lacking value is noticed."""
    if rows.empty:
        return
    page.heading("Accuracy of the alignment", 3)
    table = _means(page, rows)
    caption = (
        "The share of test episodes' columns that the aligner sends to their true position, before any inner "
        "step; mean over seeds and data sets."
    )
    measured, planned = rows[rows["name"] == CHANCE].groupby("method").size(), cells.groupby("method").size()
    if partial := [method for method, count in measured.items() if count < planned[method]]:
        caption += f" Some cells of {listed(partial)} were stored without it, and are left out."
    shown = {name: heading for name, heading in ALIGNMENT.items() if name in table}
    page.table(f"{mode}/alignment", table[list(shown)].rename(columns=shown), caption)
    panels = {
        heading.capitalize(): rows[rows["name"] == name]
        .groupby(["dataset", "method"])["value"]
        .mean()
        .unstack()
        for name, heading in shown.items()
        if name != CHANCE
    }
    chance = rows[rows["name"] == CHANCE].groupby("dataset", sort=False)["value"].mean()
    page.figure(
        f"{mode}/alignment",
        alignment_dots(panels, chance, page.legend),
        "The same on each data set. A grey bar reaches as far as guessing does.",
    )


def add_logged(page: Page, mode: str, metrics: pd.DataFrame, curves: pd.DataFrame) -> None:
    """Both frames have a name and a value, and `curves` has a step."""
    if metrics.empty and curves.empty:
        return
    page.heading("Logged by the methods", 3)
    if not metrics.empty:
        caption = "The methods' own metrics; mean over seeds and data sets."
        page.table(
            f"{mode}/own_metrics", _means(page, metrics).map("{:.4g}".format, na_action="ignore"), caption
        )
    if not curves.empty:
        panels = {str(name): mean_curves(of, "value") for name, of in curves.groupby("name", sort=False)}
        shown = dict(list(panels.items())[:MAX_CURVE_PANELS])
        caption = f"The methods' own curves; mean over data sets and seeds. {len(shown)} of {len(panels)}."
        page.figure(f"{mode}/own_curves", curve_panels(shown, "Step", "Value", page.legend), caption)


def add_heat_maps(page: Page, aligners: Mapping[str, Maps]) -> None:
    """`aligners` are named by the methods that share them."""
    if aligners:
        page.heading("What the aligner learned")
    for number, (methods, maps) in enumerate(aligners.items(), 1):
        shown = dict(list(maps.items())[:MAX_HEAT_MAPS])
        page.figure(
            "heat_maps" if number == 1 else f"heat_maps_{number}",
            heat_map_panels(shown),
            f"Where the aligner of {methods} sends each feature, after reordering training. A dark diagonal "
            "means that it recognises features from their values alone; a pale block holds features that it "
            f"confuses. {len(shown)} of {counted(len(maps), 'data set')}.",
        )


def add_own_maps(page: Page, logged: Mapping[str, Maps]) -> None:
    """`logged` are named by their method and the name that it gave."""
    if logged:
        page.heading("Maps that the methods logged")
    for number, (name, maps) in enumerate(logged.items(), 1):
        shown = dict(list(maps.items())[:MAX_HEAT_MAPS])
        caption = f"{name}, in the first mode and seed. {len(shown)} of {counted(len(maps), 'data set')}."
        page.figure(f"own_maps_{number}", matrix_panels(shown), caption)
