"""The page of a study on sites, and the files that DVC reads."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from tabchameleon.analysis.page import Page, write_csv, write_json
from tabchameleon.analysis.style import Legend
from tabchameleon.analysis.verdict import counted
from tabchameleon.validation.drawing import FEWEST_OF_A_CLASS, MOST_SCORED
from tabchameleon.validation.report import sections
from tabchameleon.validation.report.outcomes import CELL, Outcomes

RESULT_METRICS = ("auc", "log_loss", "balanced_accuracy", "spearman", "r2", "map_f1")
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
        "instruments. The tests take each site as one data set, so their p-values are too small.",
    ]
    if development:
        remarks.append("These are development draws, for choosing settings. Do not report them.")
    return remarks


def write_report(
    folder: Path,
    title: str,
    studied: Sequence[Outcomes],
    remarks: Sequence[str],
    facts: Mapping[str, str],
    *,
    answer: Sequence[str] = (),
    more: Callable[[Page, Outcomes], None] | None = None,
) -> Path:
    """Writes index.html, results.csv, metrics.json, curves.csv, and a folder of files for each task.

    `answer` opens the page. `more` adds the caller's own sections to each task.
    """
    _write_results(folder, studied)
    names = dict.fromkeys(name for outcomes in studied for name in outcomes.methods)
    page = Page(folder, title, legend=Legend.of(names, COLOURS))
    page.bullets(answer, highlighted=True)
    for outcomes in studied:
        families = outcomes.sites.unique("family")
        within = f" in {len(families)} families" if len(families) > 1 else ""
        page.heading(f"{HEADINGS[outcomes.task]}: {counted(len(outcomes.sites), 'site')}{within}")
        sections.add_summary(page, outcomes)
        if outcomes.scores.empty:
            continue
        sections.add_curves(page, outcomes)
        sections.add_gains(page, outcomes)
        if more:
            more(page, outcomes)
        sections.add_calibration(page, outcomes)
        sections.add_coverage(page, outcomes)
        sections.add_map(page, outcomes)
        sections.add_tests(page, outcomes)
    page.heading("About this run")
    page.bullets(remarks)
    page.facts(facts)
    return page.write()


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
        if not outcomes.maps.empty:
            means |= dict(outcomes.map_by_family().groupby(["method", "labels"]).mean().items())
        for metric, values in means.items():
            for (method, count), value in values.dropna().items():
                of_method = metrics.setdefault(outcomes.task, {}).setdefault(method, {})
                of_method[f"{metric}_at_{count}"] = round(value, 6)
                if metric == outcomes.metrics[0]:
                    points.append((f"{outcomes.task}/{method}", count, value))
    write_json(folder / "metrics.json", metrics)
    write_csv(folder / "curves.csv", pd.DataFrame(points, columns=["series", "step", "value"]))
