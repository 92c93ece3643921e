"""A report's curves: over meta-training, and over the inner loop."""

import pandas as pd

from tabchameleon.analysis.figures import convergence_panels, curve_panels
from tabchameleon.analysis.page import Page
from tabchameleon.analysis.verdict import counted

MAX_CURVE_PANELS = 32


def mean_curves(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Steps x methods."""
    return rows.groupby(["step", "method"])[metric].mean().unstack()


def add_curves(page: Page, mode: str, rows: pd.DataFrame, episodes: int | None) -> None:
    if rows.empty:
        return
    page.heading("Accuracy over meta-training", 3)
    datasets = list(rows["dataset"].unique())
    panels = {name: mean_curves(rows[rows["dataset"] == name], "accuracy") for name in datasets}
    if len(datasets) > 2:
        panels = {f"Mean of {len(datasets)} data sets": mean_curves(rows, "accuracy"), **panels}
    shown = dict(list(panels.items())[:MAX_CURVE_PANELS])
    caption = f"Accuracy after adapting, at checkpoints of meta-training; mean over seeds.{_on(episodes)}"
    if len(shown) < len(panels):
        caption += f" Only the first {len(shown) - 1} data sets have a panel of their own."
    page.figure(f"{mode}/learning_curves", curve_panels(shown, "Meta-step", "Accuracy", page.legend), caption)


def add_inner_curves(page: Page, mode: str, rows: pd.DataFrame, episodes: int | None) -> None:
    if rows.empty:
        return
    page.heading("Adapting to an episode", 3)
    panels = {f"From meta-step {step:,}": mean_curves(at, "loss") for step, at in rows.groupby("checkpoint")}
    page.figure(
        f"{mode}/inner_curves",
        curve_panels(
            panels, "Inner step, on the support rows", "Loss on the query rows", page.legend, share_y=True
        ),
        "The inner loop, started from checkpoints of meta-training; mean over data sets and seeds."
        + _on(episodes),
    )


def add_followed(page: Page, mode: str, rows: pd.DataFrame) -> None:
    if rows.empty:
        return
    page.heading("One episode, followed to convergence", 3)
    for number, (dataset, own) in enumerate(rows.groupby("dataset", sort=False), 1):
        name = f"{mode}/convergence" + (f"_{number}" if number > 1 else "")
        panels = {
            f"Loss on the {part} rows": {
                f"From meta-step {step:,}": mean_curves(at, "loss")
                for step, at in curves.groupby("checkpoint")
            }
            for part, curves in own.groupby("rows")
        }
        page.figure(
            name,
            convergence_panels(panels, page.legend),
            f"One episode of {dataset}, the first of seed {own['seed'].iloc[0]}, trained for "
            f"{own['step'].max():,} inner steps from checkpoints of meta-training. It has converged where "
            "the loss on the support rows is flat.",
        )
        table = own.pivot(index=["rows", "checkpoint", "method"], columns="step", values="loss")
        table.index = pd.Index(
            [f"{method}, {part} rows, from {step}" for part, step, method in table.index], name="inner step"
        )
        page.table(name, table, "The losses, as a table.", folded=True)


def _on(episodes: int | None) -> str:
    return (
        f" Each point uses {counted(episodes, 'test episode')} of each cell, however many the tables use."
        if episodes
        else ""
    )
