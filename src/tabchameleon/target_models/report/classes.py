"""The sections of the report that are about Gaussians and images."""

import pandas as pd

from tabchameleon.analysis.page import Page, mean_and_std
from tabchameleon.target_models.episodes.gaussians import draw_points
from tabchameleon.target_models.report.figures import decision_regions, gaussian_classes
from tabchameleon.target_models.report.scores import Study, mean_table

PUBLISHED_GAUSSIAN = pd.DataFrame(
    {
        "Pretrained": (82.33, 81.25, 79.69, 77.41, 65.57),
        "S/Q": (87.90, 86.47, 84.50, 81.25, 70.10),
        "S/T-5%": (90.32, 88.90, 87.72, 87.66, 79.22),
        "S/T-10%": (92.87, 91.33, 90.58, 90.14, 84.02),
    },
    index=["All points", "< 0.7", "< 0.5", "< 0.3", "< 0.1"],
).T
PUBLISHED_FEAT = pd.DataFrame(
    {
        "1-shot": ("66.78 ± 0.20", "67.32 ± 0.41", "68.23 ± 0.37"),
        "5-shot": ("82.05 ± 0.14", "81.60 ± 0.38", "82.53 ± 0.42"),
    },
    index=["FEAT S/Q", "FEAT S/T-5%", "FEAT S/T-10%"],
)
PROGRAM = (
    "These runs take settings from the authors' program: random starting weights, prototypes of length 1, "
    "no cap on the gradient, and one teacher for the least similar classes. An arm's name gives its steps "
    "and its rate. With true labels, S/T's episodes and loss stay, and labels replace the teacher."
)
ACCURACY = "Accuracy in %, on all points and on points of low likelihood"
SPLITS = {"train": "Meta-training", "val": "Meta-validation", "test": "Meta-testing"}
MOST_POINTS = 100
"""Of a class, in the figure of the classes."""
MOST_TRAINED = 3
"""Trained classifiers whose decision regions are shown, beside the controls'."""


def _add_accuracies(page: Page, study: Study) -> None:
    biased = {
        name: f"< {name.rpartition('_')[2]}" for name in study.scores if name.startswith("accuracy_below_")
    }
    table = mean_table(study.scores, {"accuracy": "All points"} | biased, 100, 2)
    page.table(f"{study.name}/accuracy", table, f"{ACCURACY}: mean ± standard deviation over seeds.")


def add_gaussians(page: Page, study: Study) -> None:
    seed, points = study.runs[0].labels["seed"], study.sizes.points
    splits = {title: draw_points(seed, split, points)[:, :MOST_POINTS] for split, title in SPLITS.items()}
    caption = (
        f"The classes of seed {seed}, with {min(points, MOST_POINTS)} points each, as in the supplement's "
        "Figure 4. Each seed draws its own. Colours repeat."
    )
    page.figure("gaussian/classes", gaussian_classes(splits), caption)
    _add_accuracies(page, study)
    published = PUBLISHED_GAUSSIAN.map("{:.2f}".format)
    page.table(
        "gaussian/published", published, f"{ACCURACY}, in the supplement. Its classes are another draw."
    )
    controls = [run for run in study.first_seed if run.labels["protocol"] == "control"]
    trained = [run for run in study.first_seed if run.labels["protocol"] != "control"]
    shown = {run.arm: run.record.arrays for run in controls + trained[:MOST_TRAINED]}
    caption = "Decision regions and support points in the first test episodes of the first seed."
    page.figure("gaussian/regions", decision_regions(shown), caption)


def add_authors_program(page: Page, study: Study) -> None:
    page.paragraph(PROGRAM)
    _add_accuracies(page, study)


def add_images(page: Page, study: Study) -> None:
    def pooled(rows: pd.DataFrame) -> str:
        margin = (rows["ci95"] ** 2).sum() ** 0.5 / len(rows)
        return mean_and_std(100 * rows["accuracy"].mean(), 100 * margin, 2)

    scores = study.scores.assign(arm=study.scores["arm"].str.replace(r", \d+-shot", "", regex=True))
    columns = {
        f"{shots}-shot": rows.groupby("arm", sort=False)[["accuracy", "ci95"]].apply(pooled)
        for shots, rows in scores.groupby("shots")
    }
    caption = "Accuracy in %, with its 95% interval over the test episodes of all seeds."
    page.table("images/accuracy", pd.DataFrame(columns), caption)
    caption = (
        "The supplement's figures, for the full ResNet-12 on miniImageNet. Other data are not comparable."
    )
    page.table("images/published", PUBLISHED_FEAT, caption)
