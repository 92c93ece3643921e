"""The report of a study of tables: one page, and the files that DVC reads."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon.analysis.curves import add_curves, add_followed, add_inner_curves, mean_curves
from tabchameleon.analysis.design import Design, Floor, Gain
from tabchameleon.analysis.diagnostics import Maps, add_alignment, add_heat_maps, add_logged, add_own_maps
from tabchameleon.analysis.figures import gain_bars, gain_dots
from tabchameleon.analysis.intervals import intervals_by_method
from tabchameleon.analysis.modes import MODES, ON_TRAINING_ROWS
from tabchameleon.analysis.page import Page, mean_and_std, write_csv, write_json
from tabchameleon.analysis.published import add_published
from tabchameleon.analysis.significance import add_comparison
from tabchameleon.analysis.statistics import compare_methods
from tabchameleon.analysis.style import Legend
from tabchameleon.analysis.sweeps import add_choices, add_score_against_setting, add_settings
from tabchameleon.analysis.verdict import counted, listed

METRICS = ["accuracy", "loss"]


def write_report(
    folder: Path,
    title: str,
    results: pd.DataFrame,
    design: Design,
    *,
    trials: pd.DataFrame | None = None,
    curves: pd.DataFrame | None = None,
    inner_curves: pd.DataFrame | None = None,
    followed: pd.DataFrame | None = None,
    alignment: pd.DataFrame | None = None,
    own_metrics: pd.DataFrame | None = None,
    own_curves: pd.DataFrame | None = None,
    heat_maps: Mapping[str, Maps] | None = None,
    own_maps: Mapping[str, Maps] | None = None,
    facts: Mapping[str, str] | None = None,
    published: pd.DataFrame | None = None,
) -> Path:
    """Writes index.html, results.csv, metrics.json, curves.csv, and a folder of files for each mode.

    Every frame has the columns dataset, mode, method and seed. Besides those, `results` has accuracy and
    loss, and may have accuracy_error, the standard error over episodes; `trials`, on validation rows, has
    accuracy and chosen; `curves` has step (of meta-training) and accuracy; `inner_curves` has checkpoint,
    step and loss; `followed`, of one episode, has those and rows (support or query); `alignment` and
    `own_metrics` have name and value, and `own_curves` also step. A heat map has a row for each true feature
    and a column for each position that it is shifted to; the first few of each aligner are shown.
    """
    modes = [mode for mode in MODES if mode in set(results["mode"])]
    modes += sorted(set(results["mode"]) - set(MODES))
    write_csv(folder / "results.csv", results[["dataset", "mode", "method", "seed", *METRICS]])
    means = {mode: _over_datasets(_of(results, mode), design.legend) for mode in modes}
    _write_dvc_files(folder, means, curves)

    page = Page(folder, title, design.legend)
    _add_overview(page, means, design)
    add_settings(page, design.variants)
    for mode in modes:
        name, meaning = MODES.get(mode, (mode, ""))
        rows = _of(results, mode)
        page.heading(name)
        sizes = counted(rows["dataset"].nunique(), "data set"), counted(rows["seed"].nunique(), "seed")
        page.paragraph(f"{meaning} {listed(sizes)}. Tests compare accuracy, averaged over seeds first.")
        _add_tests(page, mode, rows, design)
        _add_intervals(page, mode, rows)
        add_score_against_setting(page, f"{mode}/", rows, "accuracy", design.variants)
        add_choices(page, f"{mode}/", _of(trials, mode), "accuracy", design.candidates)
        _add_scores(page, mode, rows, design)
        _add_gains(page, mode, rows, design)
        add_alignment(page, mode, _of(alignment, mode), rows)
        add_curves(page, mode, _of(curves, mode), design.curve_episodes)
        add_inner_curves(page, mode, _of(inner_curves, mode), design.inner_curve_episodes)
        add_followed(page, mode, _of(followed, mode))
        add_logged(page, mode, _of(own_metrics, mode), _of(own_curves, mode))
        if published is not None and mode != ON_TRAINING_ROWS:
            add_published(page, mode, rows, published)
    add_heat_maps(page, heat_maps or {})
    add_own_maps(page, own_maps or {})
    if facts:
        page.heading("About this run")
        page.facts(facts)
    return page.write()


def _of(frame: pd.DataFrame | None, mode: str) -> pd.DataFrame:
    return pd.DataFrame() if frame is None or frame.empty else frame[frame["mode"] == mode]


def _over_datasets(rows: pd.DataFrame, legend: Legend) -> pd.DataFrame:
    """Methods x metrics: the mean over seeds, then over data sets."""
    means = rows.groupby(["method", "dataset"])[METRICS].mean().groupby("method").mean()
    return means.loc[legend.in_order(means.index)]


def _wide(page: Page, rows: pd.DataFrame, metric: str, statistic: str = "mean") -> pd.DataFrame:
    """Data sets x methods: a statistic over the seeds."""
    wide = rows.groupby(["dataset", "method"])[metric].agg(statistic).unstack()
    return wide.loc[rows["dataset"].unique(), page.legend.in_order(wide.columns)]


def _write_dvc_files(folder: Path, means: Mapping[str, pd.DataFrame], curves: pd.DataFrame | None) -> None:
    def number(value: float) -> float | None:
        return round(value, 6) if np.isfinite(value) else None

    metrics = {
        mode: {method: {name: number(row[name]) for name in METRICS} for method, row in frame.iterrows()}
        for mode, frame in means.items()
    }
    write_json(folder / "metrics.json", metrics)
    points = []
    for mode, frame in means.items():
        rows = _of(curves, mode)
        lines = {} if rows.empty else mean_curves(rows, "accuracy")
        for method, final in frame["accuracy"].items():
            line = lines[method].dropna() if method in lines else {0: final}
            points += [(f"{mode}/{method}", int(step), value) for step, value in line.items()]
    write_csv(folder / "curves.csv", pd.DataFrame(points, columns=["series", "step", "value"]))


def _add_overview(page: Page, means: Mapping[str, pd.DataFrame], design: Design) -> None:
    table = pd.DataFrame({MODES.get(mode, (mode,))[0]: frame["accuracy"] for mode, frame in means.items()})
    table = table.loc[page.legend.in_order(table.index)].rename_axis("method")
    page.heading("Mean accuracy")
    caption = "Mean accuracy on test episodes, over data sets and seeds; the best in bold."
    page.table(
        "summary", table, caption, bold=table == table.drop(list(design.yardsticks), errors="ignore").max()
    )
    remarks = []
    if transductive := [method for method in table.index if method in design.transductive]:
        remarks.append(
            f"Transductive: {listed(transductive)}. They read an episode's test rows together, so one "
            "row can affect another's prediction."
        )
    if ON_TRAINING_ROWS in means:
        remarks.append("The control is scored on training rows, so its column is no measure of a method.")
    if remarks := [*remarks, *design.remarks]:
        page.paragraph(" ".join(remarks))


def _add_tests(page: Page, mode: str, rows: pd.DataFrame, design: Design) -> None:
    scores = _wide(page, rows, "accuracy")
    complete = scores.dropna(axis=1)
    if partial := [method for method in scores if method not in complete]:
        page.paragraph(f"Left out of the tests, for want of a result on every data set: {listed(partial)}.")
    if len(complete.columns) < 2:
        page.paragraph("Nothing can be ranked or tested with fewer than two methods.")
    else:
        add_comparison(page, compare_methods(complete), f"{mode}/", design.yardsticks)


def _add_intervals(page: Page, mode: str, rows: pd.DataFrame) -> None:
    table = intervals_by_method(rows, "accuracy")
    table = table.loc[page.legend.in_order(table.index)]
    caption = "Mean accuracy on these data sets, with its 95% interval. "
    if (table["over"] == "seeds").all():
        caption += "The interval is over seeds, which differ in split, training and episodes."
    else:
        caption += "With one seed it is over episodes, and leaves out the luck of the split and the training."
    if table["low"].isna().any():
        caption += " A method has none if its cells hold no scores of single episodes."
    page.table(f"{mode}/intervals", table.drop(columns="over"), caption)


def _add_scores(page: Page, mode: str, rows: pd.DataFrame, design: Design) -> None:
    page.heading("Scores on each data set", 3)
    spread = (
        "mean ± standard deviation over seeds" if rows["seed"].nunique() > 1 else "one seed, so no spread"
    )
    for metric in METRICS:
        mean, std = _wide(page, rows, metric), _wide(page, rows, metric, "std")
        cells = mean.combine(std, lambda means, stds: means.combine(stds, mean_and_std), overwrite=False)
        rivals = mean.drop(columns=list(design.yardsticks), errors="ignore")
        best = rivals.max(axis=1) if metric == "accuracy" else rivals.min(axis=1)
        caption = f"{metric.capitalize()} on the query rows: {spread}. The best in bold."
        page.table(f"{mode}/{metric}", cells, caption, bold=mean.eq(best, axis=0), folded=metric == "loss")


def _add_gains(page: Page, mode: str, rows: pd.DataFrame, design: Design) -> None:
    mean = _wide(page, rows, "accuracy")
    gains = [gain for gain in design.gains if {gain.method, *gain.baselines, *gain.also} <= set(mean)]
    floors = [floor for floor in design.floors if {floor.baseline, floor.order, *floor.methods} <= set(mean)]
    if gains or floors:
        page.heading("Gain over the baselines", 3)
    for floor in floors:
        _add_every_gain(page, f"{mode}/{floor.name}", mean, floor)
    for gain in gains:
        name = f"{mode}/{gain.name}"
        table, caption = _add_gain(page, name, rows, gain), f"The gain of {gain.method}, as a table."
        if gain.also:
            table = mean[page.legend.in_order(gain.also)].sub(mean[list(gain.baselines)].max(axis=1), axis=0)
            caption = f"Every method's gain in accuracy over {listed(gain.baselines)}."
        page.table(name, table, caption, folded=True)


def _add_every_gain(page: Page, name: str, mean: pd.DataFrame, floor: Floor) -> None:
    gains = mean[page.legend.in_order(floor.methods)].sub(mean[floor.baseline], axis=0)
    gains = gains.sort_values(floor.order, ascending=False, kind="stable")
    page.figure(
        name,
        gain_dots(gains, floor.baseline, floor.order, page.legend),
        f"Every method's gain in accuracy over {floor.baseline}, as a mean over seeds. Data sets are sorted "
        f"by the gain of {floor.order}, which the line follows.",
    )
    page.table(name, gains, f"The gains over {floor.baseline}, as a table.", folded=True)


def _add_gain(page: Page, name: str, rows: pd.DataFrame, gain: Gain) -> pd.DataFrame:
    """Compares the method, seed by seed, with whichever baseline has the better mean on each data set."""
    method, baselines = gain.method, list(gain.baselines)
    mean = _wide(page, rows, "accuracy")
    better = mean.loc[mean[method].notna(), baselines].dropna(how="all").idxmax(axis=1)
    by_seed = rows.groupby(["dataset", "method", "seed"])["accuracy"].mean().unstack()
    paired = {
        name: by_seed.loc[(name, method)] - by_seed.loc[(name, rival)] for name, rival in better.items()
    }
    if not paired:
        return pd.DataFrame()
    gains = pd.DataFrame(paired).agg(["mean", "std"]).T.assign(baseline=better)
    gains = gains.sort_values("mean", ascending=False, kind="stable")
    rival = baselines[0] if len(baselines) == 1 else f"the better of {listed(baselines)}"
    page.paragraph(
        f"{method} gains {gains['mean'].mean():+.3f} on average over {rival}, and is ahead on "
        f"{(gains['mean'] > 0).sum()} of {counted(len(gains), 'data set')}. "
        f"Its worst is {gains.index[-1]} ({gains['mean'].iloc[-1]:+.3f})."
    )
    whiskers = " Whiskers: one standard deviation over seeds." if gains["std"].notna().any() else ""
    page.figure(
        name, gain_bars(gains, method, rival, page.legend), f"Gain of {method} over {rival}.{whiskers}"
    )
    return gains.rename_axis("dataset")
