"""The parts of the page that each task has."""

import pandas as pd

from tabchameleon.analysis.page import Page, mean_and_std
from tabchameleon.analysis.significance import add_comparison
from tabchameleon.analysis.statistics import compare_methods
from tabchameleon.analysis.verdict import counted, listed
from tabchameleon.validation.report.families import Estimate, by_family
from tabchameleon.validation.report.figures import gain_dots, label_curves, reliability_panels
from tabchameleon.validation.report.outcomes import TITLES, Outcomes, averaged, over_families
from tabchameleon.validation.scoring import INTERVAL_LEVEL, SMALLEST_PROBABILITY

CANNOT = "cannot"
MOST_RANKINGS = 4
"""With more counts of labels than this, only the usual one is ranked: each ranking fills a screen."""
EXPLANATIONS = {
    "auc": "AUC, where 0.5 is chance; with more than two classes, the mean of each class's against the rest",
    "log_loss": f"Log loss, with probabilities kept {SMALLEST_PROBABILITY} from 0 and 1; lower is better",
    "balanced_accuracy": "Balanced accuracy of the likeliest class",
    "spearman": "Spearman's correlation of the predictions with the target, where 0 is chance",
    "r2": "R², which needs predictions in the target's units",
}


def labels_text(count: int) -> str:
    return f"{count:,} labels" if count else "no labels"


def add_summary(page: Page, outcomes: Outcomes) -> None:
    several = len(outcomes.families) > 1
    spread = (
        "Mean over families, with its 95% t interval" if several else "Mean ± standard deviation over seeds"
    )
    for metric in outcomes.metrics:
        main = metric == outcomes.metrics[0]
        if main or not outcomes.rows(metric).empty:
            cells, best = _summary(outcomes, metric)
            caption = f"{EXPLANATIONS[metric]}. {spread}; the best in bold."
            page.table(f"{outcomes.task}/{metric}", cells, caption, bold=best, folded=not main)
    page.bullets([*outcomes.reasons(), *outcomes.shortfalls()])


def _summary(outcomes: Outcomes, metric: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Methods x counts of labels, and which is best of those that were scored on the same sites."""
    cells = pd.DataFrame(CANNOT, pd.Index(outcomes.methods, name="method"), outcomes.counts, dtype=object)
    for (method, count), rows in outcomes.rows(metric).groupby(["method", "labels"]):
        if len(outcomes.families) > 1:
            mean = Estimate.of(
                rows.groupby(["family", "site"])["value"].mean().groupby("family").mean()
            ).text()
        else:
            by_seed = averaged(rows, ["seed"], ["value"])["value"]
            mean = mean_and_std(by_seed.mean(), by_seed.std())
        sites = len(rows[["family", "site"]].drop_duplicates())
        partly = f" ({sites} of {len(outcomes.sites)} sites)" if sites < len(outcomes.sites) else ""
        cells.loc[method, count] = mean + partly
    means = outcomes.curves(metric=metric).reindex(index=cells.columns, columns=cells.index)
    best = outcomes.is_best(-means if metric == "log_loss" else means).T
    return cells.rename(index=outcomes.marked, columns=labels_text), best


def add_curves(page: Page, outcomes: Outcomes) -> None:
    score, families = TITLES[outcomes.metrics[0]], outcomes.families
    if len(families) > 1:
        each = {family: outcomes.curves(family) for family in families}
        panels = {f"Mean of {len(families)} families": outcomes.curves(), **each}
    else:
        sites = pd.concat({count: outcomes.by_site(count).loc[families[0]] for count in outcomes.counts})
        by_site = {site: sites.xs(site, level="site") for site in sites.index.unique("site")}
        panels = {f"Mean of {len(by_site)} sites": outcomes.curves(), **by_site}
    if len(outcomes.counts) > 1:
        page.heading("Score against the number of labels", 3)
        figure = label_curves(panels, score, page.legend)
        page.figure(f"{outcomes.task}/label_curves", figure, f"{score}. Each panel has a scale of its own.")
    for count in outcomes.counts:
        wide = outcomes.by_site(count)
        if len(families) > 1 and not (means := by_family(wide)).empty:
            caption = f"{score} in each family with {labels_text(count)}; the best in bold."
            name = f"{outcomes.task}/families_at_{count}"
            page.table(name, means, caption, bold=outcomes.is_best(means), folded=True)
        if not wide.empty:
            table = flat(wide)
            caption = f"{score} at each site with {labels_text(count)}; the best in bold."
            best = outcomes.is_best(table)
            page.table(f"{outcomes.task}/sites_at_{count}", table, caption, bold=best, folded=True)


def add_gains(page: Page, outcomes: Outcomes) -> None:
    """Over the best method that has no sources, and over the best other one that has."""
    score, panels, sentences = TITLES[outcomes.metrics[0]], {}, []
    for count in outcomes.counts:
        rivals = filter(None, (outcomes.best_rival(count, transfers) for transfers in (False, True)))
        if found := {rival: outcomes.gains(count, rival) for rival in rivals}:
            panels[labels_text(count).capitalize()] = found
        for rival, gains in found.items():
            means = gains["mean"]
            sentences.append(
                f"With {labels_text(count)}, {outcomes.subject} gains {over_families(means):+z.3f} "
                f"over {rival}, and is ahead at {(means > 0).sum()} of {counted(len(means), 'site')}. "
                f"Its worst is {means.idxmin()[1]} ({means.min():+z.3f})."
            )
    if not panels:
        return
    page.heading("Gain at each site", 3)
    page.bullets(sentences)
    page.figure(
        f"{outcomes.task}/gains",
        gain_dots(
            panels, outcomes.sites, f"{score} of {outcomes.subject} minus that of its rival", page.legend
        ),
        f"The gain of {outcomes.subject} over the method with the best mean among those that use no source, "
        "and over the best other one that does. Whiskers: one standard deviation over seeds.",
    )
    columns = {
        f"{title}, over {rival}": gains["mean"]
        for title, found in panels.items()
        for rival, gains in found.items()
    }
    table = flat(pd.DataFrame(columns).reindex(outcomes.sites))
    page.table(f"{outcomes.task}/gains", table, "The gains, as a table.", folded=True)


def add_calibration(page: Page, outcomes: Outcomes) -> None:
    if outcomes.calibration.empty:
        return
    page.heading("Calibration", 3)
    panels = {
        labels_text(count).capitalize(): bins for count, bins in outcomes.reliability().groupby("labels")
    }
    page.figure(
        f"{outcomes.task}/calibration",
        reliability_panels(panels, page.legend),
        "Rows in ten bins of the positive class's probability, or of the likeliest class's if there are more "
        "than two. On the dotted line, probabilities can be taken at their word. Sites are pooled.",
    )
    page.table(
        f"{outcomes.task}/calibration",
        _by_method(outcomes, outcomes.calibration_errors()),
        "Calibration error: the mean gap between a bin's probability and its observed share, taken at each "
        "site and then averaged. Lower is better.",
    )


def add_coverage(page: Page, outcomes: Outcomes) -> None:
    rows = outcomes.rows("coverage")
    if rows.empty:
        return
    page.heading("Prediction intervals", 3)
    by_site = (
        rows.groupby(["method", "labels", "family", "site"])["value"].mean().groupby(["method", "labels"])
    )
    table = pd.DataFrame(
        {
            "Mean": averaged(rows, ["method", "labels"], ["value"])["value"],
            "Lowest site": by_site.min(),
            "Highest site": by_site.max(),
        }
    )
    caption = f"The share of targets that fall in their {INTERVAL_LEVEL:.0%} prediction interval."
    page.table(f"{outcomes.task}/coverage", by_method_and_count(table), caption)


def add_tests(page: Page, outcomes: Outcomes) -> None:
    """Over families, or over the sites if there is only one."""
    several = len(outcomes.families) > 1
    for count in outcomes.counts if len(outcomes.counts) <= MOST_RANKINGS else [outcomes.usual_count]:
        by_site = outcomes.by_site(count).filter(outcomes.ranked)
        wide = by_family(by_site) if several else flat(by_site).dropna(how="all")
        complete = wide.dropna(axis=1)
        if len(complete.columns) < 2:
            continue
        page.heading(f"Ranks with {labels_text(count)}", 3)
        partial = [method for method in wide if method not in complete]
        unit = (
            "Each family counts as one data set, with the mean of its sites."
            if several
            else "Each site counts as one data set, though the sites of a family are not independent."
        )
        page.paragraph(
            f"On {TITLES[outcomes.metrics[0]]}. {unit}"
            + (f" Left out, for want of a score at every site: {listed(partial)}." if partial else "")
        )
        add_comparison(page, compare_methods(complete), f"{outcomes.task}/at_{count}/")


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """With one level of index in place of two, of which the first is left out if it tells nothing."""
    if len(frame.index.unique(0)) == 1:
        return frame.droplevel(0)
    return frame.set_axis(pd.Index(map(" / ".join, frame.index), name=" / ".join(frame.index.names)))


def _by_method(outcomes: Outcomes, wide: pd.DataFrame) -> pd.DataFrame:
    return wide.loc[[name for name in outcomes.methods if name in wide.index]].rename(columns=labels_text)


def by_method_and_count(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(
        pd.Index([f"{name}, {labels_text(count)}" for name, count in frame.index], name="method")
    )
