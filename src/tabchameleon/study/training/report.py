"""The training study's page, and the constants that it has fitted."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from tabchameleon.analysis.page import Page, write_csv, write_json
from tabchameleon.analysis.style import styled
from tabchameleon.files import write_atomically
from tabchameleon.study.profile import Result
from tabchameleon.study.training.ablations import WHOLE
from tabchameleon.transfer.constants import HELD_OUT, SHIPPED

MEASURES = {
    f"{measure}_{labels}": f"{name}, {labels} labels"
    for measure, name in (("auc", "AUC"), ("spearman", "Spearman"))
    for labels in (0, 20, 100)
} | {"auc_20_misled": "AUC, 20 labels, misled", "accuracy_nameless": "Accuracy, made-up sites"}
MAPS = {
    "f1_names": "Names",
    "f1_described": "Names and descriptions",
    "f1_names_encoder": "Names, with the encoder",
    "f1_described_encoder": "Names and descriptions, with the encoder",
}


def write_report(folder: Path, title: str, results: Sequence[Result], facts: Mapping[str, str]) -> None:
    page = Page(folder, title)
    wholes = [result for result in results if result.labels["method"] == WHOLE]
    _write_constants(folder, [result.record.meta for result in wholes])
    scores = _scores(results)
    write_csv(folder / "results.csv", scores)
    means = scores.groupby(["method", "metric"], sort=False)["value"].mean().round(6)
    write_json(folder / "metrics.json", {name: means[name].to_dict() for name in scores["method"].unique()})
    curves = pd.DataFrame(
        [(str(one.labels["fold"]), *point) for one in wholes for point in one.record.meta["curves"]["loss"]],
        columns=["series", "step", "value"],
    )
    write_csv(folder / "curves.csv", curves)

    families = len(wholes[0].record.meta["families"])
    page.conclude([f"The constants in {SHIPPED.name} were fitted on {families} families."])
    if len(wholes) > 1:
        found = [
            f"{name}: {means[WHOLE, key]:.3f}" for key, name in MEASURES.items() if (WHOLE, key) in means
        ]
        page.conclude(
            [f"Fitted without each family's fold, the means over families are these. {'; '.join(found)}."]
        )
        _add_ablations(page, scores)
        _add_maps(page, means[WHOLE])
    _add_curves(page, curves)
    page.heading("About this run")
    page.bullets(
        [
            "These are development draws, scored before cross-validation has adjusted a model's scales. The "
            "`sites` study scores the estimators themselves, on other draws.",
            "A misled episode has each column's carried effects reversed on the toss of a coin.",
            "Every fold trains on the made-up sites, so their accuracy is not held out.",
            "The true maps and descriptions of the public families are model-labelled.",
        ]
    )
    page.facts(facts)
    page.write()


def _write_constants(folder: Path, fits: Sequence[Mapping[str, Any]]) -> None:
    """The first fit is the one on all families. Only programs read the folds', so each takes one line."""
    whole, *folds = ({key: fit[key] for key in ("families", "matcher", "model")} for fit in fits)
    write_atomically(folder / SHIPPED.name, json.dumps(whole, indent=1) + "\n")
    write_atomically(folder / HELD_OUT, "[\n" + ",\n".join(map(json.dumps, folds)) + "\n]\n")


def _scores(results: Sequence[Result]) -> pd.DataFrame:
    """A family is scored by the fold that left it out, and the made-up sites by every fold."""
    rows = [
        (str(result.labels["method"]), family, metric, value)
        for result in results
        for part in (("by_family", "maps") if result.labels["method"] == WHOLE else ("by_family",))
        for family, found in result.record.meta[part].items()
        for metric, value in found.items()
    ]
    frame = pd.DataFrame(rows, columns=["method", "family", "metric", "value"])
    return frame.groupby(["method", "family", "metric"], sort=False, as_index=False).mean()


def _add_ablations(page: Page, scores: pd.DataFrame) -> None:
    by_family = scores.pivot_table("value", ["metric", "family"], "method", sort=False)
    table: dict[str, dict[str, str]] = {}
    for key, name in MEASURES.items():
        if key in by_family.index:
            own = by_family.loc[key]
            changes = own.drop(columns=WHOLE).sub(own[WHOLE], axis=0)
            table[name] = {WHOLE: f"{own[WHOLE].mean():.3f}"} | {
                method: f"{change.mean():+.3f}" + (f" ± {change.sem():.3f}" if len(change) > 1 else "")
                for method, change in changes.items()
            }
    page.heading("What each part is worth")
    page.table(
        "ablations",
        pd.DataFrame(table),
        "The whole model's mean over families, and each variant's change, with its standard error over "
        "families. A variant goes on training from the whole model's fit, so that the rest can make up.",
    )


def _add_maps(page: Page, means: pd.Series) -> None:
    if found := {name: means[key] for key, name in MAPS.items() if key in means}:
        page.heading("The matcher")
        page.table(
            "maps", pd.DataFrame({"F1": found}), "Of the map against each single source, over families."
        )


def _add_curves(page: Page, curves: pd.DataFrame) -> None:
    with styled():
        figure = Figure(figsize=(6, 3.2))
        axes = figure.subplots()
        for fold, points in curves.groupby("series", sort=False):
            axes.plot(points["step"], points["value"], label=fold)
        axes.set(xlabel="Step", ylabel="Training loss")
        axes.legend()
    page.heading("Meta-training")
    page.figure("curves", figure, "Half the relative log loss, less the score's correlation with the target.")
