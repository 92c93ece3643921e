"""The sections of the report that are about sinusoids."""

from collections.abc import Mapping, Sequence

import pandas as pd

from tabchameleon.analysis.page import Page
from tabchameleon.records import Array
from tabchameleon.target_models.report.figures import fitted_curves, sweep_panels
from tabchameleon.target_models.report.scores import Study, mean_table

ERRORS = {"mse": "From the labels", "mse_noise_free": "From the true function"}
ERRORS_CAPTION = "Mean squared error on test queries: mean ± standard deviation over seeds."
SCARCE = (
    "Training meets a few tasks again and again. S/Q keeps each task's support and query; S/Q resplit "
    "divides its rows anew in each step; the arm with support labels is scored on its own support. S/T is "
    "scored on a teacher alone, at the query rows or at fresh unlabelled ones. The teacher is a Gaussian "
    "process on the task's labels. The row of that name applies it to a test episode's support."
)


def add_scarce_tasks(page: Page, study: Study) -> None:
    page.paragraph(SCARCE)
    page.table("scarce_tasks/errors", mean_table(study.scores, ERRORS, 1, 3), ERRORS_CAPTION)


def add_sinusoids(page: Page, study: Study) -> None:
    scores, caption = study.scores, ERRORS_CAPTION
    partial = scores["hardness"].notna()
    page.table("sinusoid/errors", mean_table(scores[~partial], ERRORS, 1, 3), caption)
    if partial.any():
        table = mean_table(scores[partial], ERRORS, 1, 3)
        page.table("sinusoid/errors_by_share", table, f"With fewer target models. {caption}", folded=True)
    points = f"Means of {study.sizes.test_episodes:,} test episodes a seed. Bars: standard error over seeds."
    _add_lambda_sweep(page, scores, points)
    _add_share_sweep(page, scores, _training_episodes(study), points)
    curves: dict[str, dict[str, Mapping[str, Array]]] = {}
    for run in study.first_seed:
        protocol = run.labels["protocol"]
        if protocol in ("S/Q", "S/T"):
            curves.setdefault(run.learner, {}).setdefault(protocol, run.record.arrays)
    caption = "The first test episodes of the first seed. S/T is each learner's first S/T arm."
    page.figure("sinusoid/curves", fitted_curves(curves), caption)


def _training_episodes(study: Study) -> int:
    return next(filter(None, map(study.validation_curve, study.runs)))[-1][0]


def _levels(scores: pd.DataFrame, protocols: Sequence[str]) -> dict[str, dict[str, float]]:
    means = scores[scores["protocol"].isin(protocols)].groupby(["learner", "protocol"])["mse"].mean()
    return {learner: rows.droplevel(0).to_dict() for learner, rows in means.groupby("learner")}


def _add_lambda_sweep(page: Page, scores: pd.DataFrame, points: str) -> None:
    panels = {
        learner: pd.DataFrame(
            {"line": "S/T on " + rows["match_on"] + " rows", "x": rows["lambda"], "y": rows["mse"]}
        )
        for learner, rows in scores[scores["share"] == 1].groupby("learner", sort=False)
        if rows["lambda"].nunique() > 1
    }
    if panels:
        levels = _levels(scores, ("S/Q", "S/Q noise-free"))
        figure = sweep_panels(panels, levels, "λ, the weight of the target model", "Mean squared error")
        page.figure("sinusoid/lambda", figure, f"Every episode has a target model. {points}")


def _add_share_sweep(page: Page, scores: pd.DataFrame, episodes: int, points: str) -> None:
    panels, levels = {}, {}
    keys = ["learner", "lambda", "match_on"]
    for (learner, weight, matched), partial in scores[scores["hardness"].notna()].groupby(keys, sort=False):
        own = scores[scores["learner"] == learner]
        everywhere = (own["share"] == 1) & (own["lambda"] == weight) & (own["match_on"] == matched)
        ends = own[(own["protocol"] == "S/Q") | everywhere]  # the same runs under every metric
        rows = pd.concat([partial, *(ends.assign(hardness=name) for name in partial["hardness"].unique())])
        title = f"{learner} (λ {weight:g}, {matched})"
        panels[title] = pd.DataFrame(
            {"line": rows["hardness"], "x": rows["share"] * episodes, "y": rows["mse"]}
        )
        levels[title] = _levels(own, ("S/Q",))[learner]
    if panels:
        figure = sweep_panels(panels, levels, "Number of target models", "Mean squared error")
        caption = f"A line for each metric of the hardness of a sin(bx - c). {points}"
        page.figure("sinusoid/hardness", figure, caption)
