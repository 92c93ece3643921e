"""The report of a study of target models."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tabchameleon.analysis.page import Page, write_csv, write_json
from tabchameleon.analysis.verdict import p_text
from tabchameleon.target_models.report.classes import add_authors_program, add_gaussians, add_images
from tabchameleon.target_models.report.figures import difference_plot, sweep_panels
from tabchameleon.target_models.report.scores import (
    METHODS,
    Run,
    Sizes,
    Study,
    against_control,
    against_random,
    against_sq,
    long_scores,
    verdict,
)
from tabchameleon.target_models.report.sinusoids import add_scarce_tasks, add_sinusoids

TITLES = {
    "sinusoid": "Sinusoid regression",
    "scarce_tasks": "Sinusoids, with scarce tasks",
    "gaussian": "Gaussian classification",
    "authors_program": "Gaussians, as in the authors' program",
    "images": "Images",
}
SECTIONS = {
    "sinusoid": add_sinusoids,
    "scarce_tasks": add_scarce_tasks,
    "gaussian": add_gaussians,
    "authors_program": add_authors_program,
    "images": add_images,
}
WITHOUT_TEACHER = {
    "S/Q resplit": "against_resplit",
    "support labels": "against_support_labels",
    "true labels": "against_true_labels",
}
"""Protocols that S/T is compared with besides S/Q, and the names of those tables."""
LINES = {
    "zero": "A control that predicts 0 everywhere.",
    "bayes": "A yardstick that knows how the tasks are generated.",
    "nearest": "A control that predicts the value of the nearest support point.",
    "centroid": "A control that picks the class with the nearest support mean.",
    "kernel": "A control that weighs the support points by a Gaussian kernel.",
    "qda": "A control that fits a Gaussian to each class's support points.",
    "gaussian_process": "Regression by a Gaussian process on a task's labelled points.",
    "pretrained": "The pretrained embedding, with no meta-training.",
    "protonet": "A prototypical network: it compares a query with the support set in a learned embedding.",
    "feat": "A prototypical network whose prototypes are adapted by self-attention.",
    "maml": "Weights that are meta-trained to fit an episode in a few gradient steps.",
    "maml_first_order": "MAML without second derivatives.",
}
READING = (
    "S/Q scores a solver on query labels. S/T also matches it to a target model. An S/T arm's name gives "
    "the share of training episodes that have one, then how those are chosen, the weight λ of the match, and "
    "the rows that are matched: support, as in the supplement of Lu et al. (2021), or query."
)


def write_report(
    title: str, runs: Sequence[Run], sizes: Mapping[str, Sizes], facts: Mapping[str, str], folder: Path
) -> None:
    """Writes index.html, metrics.json, curves.csv, and for each study its scores and a folder of files."""
    studies = [
        Study(name, own, sizes[name])
        for name in TITLES
        if (own := [run for run in runs if run.labels["dataset"] == name])
    ]
    page = Page(folder, title)
    page.paragraph(READING)
    page.conclude(
        f"{TITLES[s.name]}: {verdict(against_sq(s.scores, s.metric), s.metric == 'mse')}" for s in studies
    )
    page.describe(
        {METHODS[name]: LINES[name] for name in dict.fromkeys(run.labels["method"] for run in runs)}
    )
    for study in studies:
        write_csv(folder / f"{study.name}.csv", long_scores(study.runs))
        page.heading(TITLES[study.name])
        SECTIONS[study.name](page, study)
        if study.name in ("scarce_tasks", "authors_program"):
            _add_validation_curves(page, study)
        _add_differences(page, study)
    page.heading("About this run")
    episodes = "; ".join(f"{s.name} {s.sizes.validation_episodes:,}" for s in studies)
    page.facts({"Validation episodes a seed, in curves.csv": episodes, **facts})
    page.write()
    _write_dvc_files(folder, studies)


def _write_dvc_files(folder: Path, studies: Sequence[Study]) -> None:
    metrics, points = {}, []
    for study in studies:
        means = study.scores.groupby("arm", sort=False)[[study.metric]].mean().round(6)
        metrics[study.name] = means.to_dict("index")
        points += [
            (f"{study.name}/{run.arm}", step, value)
            for run in study.runs
            for step, value in study.validation_curve(run)
        ]
    write_json(folder / "metrics.json", metrics)
    curves = pd.DataFrame(points, columns=["series", "step", "value"])
    write_csv(folder / "curves.csv", curves.groupby(["series", "step"], sort=False, as_index=False).mean())


def _add_validation_curves(page: Page, study: Study) -> None:
    """They show whether an arm had stopped improving, or had begun to overfit."""
    scale, what = _scale_and_name(study)
    points = pd.DataFrame(
        [
            (run.learner, run.arm.removeprefix(run.learner).lstrip(": "), step, scale * value)
            for run in study.runs
            for step, value in study.validation_curve(run)
        ],
        columns=["learner", "line", "x", "y"],
    )
    panels = dict(list(points.groupby("learner", sort=False)))
    figure = sweep_panels(panels, {name: {} for name in panels}, "Training steps", what, same_scale=True)
    caption = (
        f"Means of {study.sizes.validation_episodes:,} validation episodes a seed. A run's best "
        "checkpoint is the one tested. Bars: standard error over seeds."
    )
    page.figure(f"{study.name}/validation", figure, caption)


def _scale_and_name(study: Study) -> tuple[int, str]:
    return (1, "Mean squared error") if study.metric == "mse" else (100, "Accuracy in %")


def _add_differences(page: Page, study: Study) -> None:
    scale, what = _scale_and_name(study)
    comparisons = [
        ("against_sq", f"{what}, minus that under S/Q", against_sq(study.scores, study.metric)),
        (
            "against_random",
            f"{what}, minus that with random episodes",
            against_random(study.scores, study.metric),
        ),
    ]
    comparisons += [
        (name, f"{what}, minus that with {protocol}", against_control(study.scores, protocol, study.metric))
        for protocol, name in WITHOUT_TEACHER.items()
    ]
    thresholds = [name for name in study.scores if name.startswith("accuracy_below_")]
    if thresholds:
        lowest = min(thresholds, key=lambda name: float(name.rpartition("_")[2]))
        label = f"{what} at likelihood < {lowest.rpartition('_')[2]}, minus that under S/Q"
        comparisons.append(("biased_against_sq", label, against_sq(study.scores, lowest)))
    for name, label, differences in comparisons:
        if differences.empty:
            continue
        scaled = scale * differences[["difference", "margin"]]
        caption = f"{label}: the mean and its 95% interval, paired over seeds."
        if name == "against_sq":
            page.figure(f"{study.name}/{name}", difference_plot(scaled, label), caption)
        table = scaled.set_axis(["Difference", "±"], axis=1)
        table["p (Holm)"] = differences["p"].map(p_text)
        page.table(f"{study.name}/{name}", table, caption, folded=True)
