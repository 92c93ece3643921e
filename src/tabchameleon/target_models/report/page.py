"""The report of a study of target models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tabchameleon.analysis.page import Page, mean_and_std, write_csv, write_json
from tabchameleon.analysis.verdict import p_text
from tabchameleon.records import Array
from tabchameleon.target_models.report.figures import (
    decision_regions,
    difference_plot,
    fitted_curves,
    sweep_panels,
)
from tabchameleon.target_models.report.scores import (
    Run,
    against_random,
    against_sq,
    long_scores,
    verdict,
    wide_scores,
)

__all__ = ["Run", "write_report"]

TITLES = {"sinusoid": "Sinusoid regression", "gaussian": "Gaussian classification", "images": "Images"}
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
READING = (
    "S/Q scores a solver on query labels. S/T also matches it to a target model. An S/T arm's name gives "
    "the share of training episodes that have one, then how those are chosen, the weight λ of the match, and "
    "the rows that are matched: support, as in the supplement of Lu et al. (2021), or query."
)
MOST_CLASSIFIERS = 5


@dataclass(frozen=True)
class _Study:
    name: str
    runs: Sequence[Run]
    scores: pd.DataFrame
    metric: str

    @property
    def first_seed(self) -> list[Run]:
        return [run for run in self.runs if run.labels["seed"] == self.runs[0].labels["seed"]]


def write_report(title: str, runs: Sequence[Run], facts: Mapping[str, str], folder: Path) -> None:
    """Writes index.html, metrics.json, curves.csv, and for each study its scores and a folder of files."""
    studies = [
        _Study(name, own, wide_scores(own), "mse" if name == "sinusoid" else "accuracy")
        for name in TITLES
        if (own := [run for run in runs if run.labels["dataset"] == name])
    ]
    page = Page(folder, title)
    page.paragraph(READING)
    page.bullets(
        (f"{TITLES[s.name]}: {verdict(against_sq(s.scores, s.metric), s.metric == 'mse')}" for s in studies),
        highlighted=True,
    )
    for study in studies:
        write_csv(folder / f"{study.name}.csv", long_scores(study.runs))
        page.heading(TITLES[study.name])
        {"sinusoid": _add_sinusoids, "gaussian": _add_gaussians, "images": _add_images}[study.name](
            page, study
        )
        _add_differences(page, study)
    page.heading("About this run")
    page.facts(facts)
    page.write()
    _write_dvc_files(folder, studies)


def _write_dvc_files(folder: Path, studies: Sequence[_Study]) -> None:
    metrics, points = {}, []
    for study in studies:
        means = study.scores.groupby("arm", sort=False)[[study.metric]].mean().round(6)
        metrics[study.name] = means.to_dict("index")
        points += [
            (f"{study.name}/{run.arm}", step, value)
            for run in study.runs
            for step, value in run.record.meta.get("curves", {}).get(f"validation_{study.metric}", ())
        ]
    write_json(folder / "metrics.json", metrics)
    curves = pd.DataFrame(points, columns=["series", "step", "value"])
    write_csv(folder / "curves.csv", curves.groupby(["series", "step"], sort=False, as_index=False).mean())


def _means(scores: pd.DataFrame, columns: Mapping[str, str], scale: float, decimals: int) -> pd.DataFrame:
    """Arms x metrics, under the headings that `columns` gives them: mean ± standard deviation over seeds."""
    arms = (scale * scores[list(columns)]).groupby(scores["arm"], sort=False)
    cells = {
        heading: arms[name].apply(lambda values: mean_and_std(values.mean(), values.std(), decimals))
        for name, heading in columns.items()
    }
    return pd.DataFrame(cells)


def _add_sinusoids(page: Page, study: _Study) -> None:
    scores, columns = study.scores, {"mse": "From the labels", "mse_noise_free": "From the true function"}
    caption = "Mean squared error on test queries: mean ± standard deviation over seeds."
    partial = scores["hardness"].notna()
    page.table("sinusoid/errors", _means(scores[~partial], columns, 1, 3), caption)
    if partial.any():
        table = _means(scores[partial], columns, 1, 3)
        page.table("sinusoid/errors_by_share", table, f"With fewer target models. {caption}", folded=True)
    _add_lambda_sweep(page, scores)
    _add_share_sweep(page, scores, episodes=_training_episodes(study))
    curves: dict[str, dict[str, Mapping[str, Array]]] = {}
    for run in study.first_seed:
        protocol = run.labels["protocol"]
        if protocol in ("S/Q", "S/T"):
            curves.setdefault(run.learner, {}).setdefault(protocol, run.record.arrays)
    caption = "The first test episodes of the first seed. S/T is each learner's first S/T arm."
    page.figure("sinusoid/curves", fitted_curves(curves), caption)


def _training_episodes(study: _Study) -> int:
    curves = (run.record.meta.get("curves", {}).get("validation_mse") for run in study.runs)
    return int(next(filter(None, curves))[-1][0])


def _levels(scores: pd.DataFrame, protocols: Sequence[str]) -> dict[str, dict[str, float]]:
    means = scores[scores["protocol"].isin(protocols)].groupby(["learner", "protocol"])["mse"].mean()
    return {learner: rows.droplevel(0).to_dict() for learner, rows in means.groupby("learner")}


def _add_lambda_sweep(page: Page, scores: pd.DataFrame) -> None:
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
        page.figure(
            "sinusoid/lambda", figure, "Every episode has a target model. Bars: standard error over seeds."
        )


def _add_share_sweep(page: Page, scores: pd.DataFrame, episodes: int) -> None:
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
        caption = "A line for each metric of the hardness of a sin(bx - c). Bars: standard error over seeds."
        page.figure("sinusoid/hardness", figure, caption)


def _add_gaussians(page: Page, study: _Study) -> None:
    biased = {
        name: f"< {name.rpartition('_')[2]}" for name in study.scores if name.startswith("accuracy_below_")
    }
    caption = "Accuracy in %, on all points and on points of low likelihood"
    table = _means(study.scores, {"accuracy": "All points"} | biased, 100, 2)
    page.table("gaussian/accuracy", table, f"{caption}: mean ± standard deviation over seeds.")
    published = PUBLISHED_GAUSSIAN.map("{:.2f}".format)
    page.table(
        "gaussian/published", published, f"{caption}, in the supplement. Its classes are another draw."
    )
    shown = {run.arm: run.record.arrays for run in study.first_seed[:MOST_CLASSIFIERS]}
    caption = "Decision regions and support points in the first test episodes of the first seed."
    page.figure("gaussian/regions", decision_regions(shown), caption)


def _add_images(page: Page, study: _Study) -> None:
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


def _add_differences(page: Page, study: _Study) -> None:
    scale, what = (1, "Mean squared error") if study.metric == "mse" else (100, "Accuracy in %")
    comparisons = [
        ("against_sq", f"{what}, minus that under S/Q", against_sq(study.scores, study.metric)),
        (
            "against_random",
            f"{what}, minus that with random episodes",
            against_random(study.scores, study.metric),
        ),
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
