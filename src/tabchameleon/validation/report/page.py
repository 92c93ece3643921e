"""The page of a study on sites, and the files that DVC reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tabchameleon.analysis.page import Page, write_csv, write_json
from tabchameleon.analysis.style import Legend
from tabchameleon.analysis.verdict import counted
from tabchameleon.validation import conversions
from tabchameleon.validation.drawing import FEWEST_OF_A_CLASS, MOST_SCORED
from tabchameleon.validation.report import maps, sections
from tabchameleon.validation.report.outcomes import CELL, Outcomes

RESULT_METRICS = ("auc", "log_loss", "balanced_accuracy", "spearman", "r2", "map_f1", *conversions.METRICS)
HEADINGS = {"classification": "Classes", "regression": "Numeric targets"}
# Places in the palette. A method that the other studies have keeps its colour, if that is free.
COLOURS = {
    "chameleon_plus": 12,
    "support_only": 2,
    "logistic": 10,
    "ridge": 10,
    "extra_trees": 11,
    "pooled": 4,
    "sum_of_ranks": 0,
    "pad": 1,
    "frozen": 3,
    "chameleon": 5,
    "pooled_true_map": 6,
    "boosting_true_map": 7,
    "all_labels": 9,
}


def protocol(seeds: int, draws: int, development: bool = False) -> list[str]:
    """How the figures came about, and how far they go."""
    remarks = [
        "Each site is left out in turn. Its sources are its family's other sites, less any of its own group. "
        f"Labelled rows are drawn at its own prevalence, with at least {FEWEST_OF_A_CLASS} of each class "
        f"where it can spare them. Up to {MOST_SCORED:,} other rows are given unlabelled, and scored.",
        f"There are {counted(seeds, 'seed')} of {counted(draws, 'draw')} each, or of one with no labels. "
        "All methods get the same draws. Means are over draws, then sites, then families.",
        "The sites of a family are not independent: they are each other's sources, and may share "
        "instruments. So intervals and tests are over families. Where a task has only one family, the tests "
        "take each site as one data set, and their p-values are too small.",
    ]
    if development:
        remarks.append("These are development draws, for choosing settings. Do not report them.")
    return remarks


def start_report(folder: Path, title: str, studied: Sequence[Outcomes]) -> Page:
    """Writes results.csv, metrics.json and curves.csv, and returns the page that goes with them."""
    _write_results(folder, studied)
    names = dict.fromkeys(name for outcomes in studied for name in outcomes.methods)
    return Page(folder, title, legend=Legend.of(names, COLOURS))


def add_task(page: Page, outcomes: Outcomes) -> None:
    """All the sections on one task. Their files go into a folder of its name."""
    families = len(outcomes.families)
    within = f" in {families} families" if families > 1 else ""
    page.heading(f"{HEADINGS[outcomes.task]}: {counted(len(outcomes.sites), 'site')}{within}")
    sections.add_summary(page, outcomes)
    if not outcomes.scores.empty:
        sections.add_curves(page, outcomes)
        sections.add_gains(page, outcomes)
        sections.add_calibration(page, outcomes)
        sections.add_coverage(page, outcomes)
        maps.add_map(page, outcomes)
        maps.add_conversions(page, outcomes)
        sections.add_tests(page, outcomes)


def add_about(page: Page, remarks: Sequence[str], facts: Mapping[str, str]) -> None:
    page.heading("About this run")
    page.bullets(remarks)
    page.facts(facts)


def _write_results(folder: Path, studied: Sequence[Outcomes]) -> None:
    scores = pd.concat([outcomes.scores for outcomes in studied])
    write_csv(
        folder / "results.csv", scores.loc[scores["metric"].isin(RESULT_METRICS), [*CELL, "metric", "value"]]
    )
    metrics: dict[str, dict[str, dict[str, float]]] = {}
    points = []
    for outcomes in studied:
        means = {
            metric: outcomes.curves(metric=metric).T.stack() for metric in (*outcomes.metrics, "coverage")
        }
        for by_family in (outcomes.map_by_family(), outcomes.conversions_by_family()):
            if not by_family.empty:
                means |= dict(by_family.groupby(["method", "labels"]).mean().items())
        for metric, values in means.items():
            for (method, count), value in values.dropna().items():
                of_method = metrics.setdefault(outcomes.task, {}).setdefault(method, {})
                of_method[f"{metric}_at_{count}"] = round(value, 6)
                if metric == outcomes.metrics[0]:
                    points.append((f"{outcomes.task}/{method}", count, value))
    write_json(folder / "metrics.json", metrics)
    write_csv(folder / "curves.csv", pd.DataFrame(points, columns=["series", "step", "value"]))
