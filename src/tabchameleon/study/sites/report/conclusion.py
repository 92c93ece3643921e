"""The top of a study's page: what it found, first on the families that no method was developed on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from tabchameleon.analysis.page import Page
from tabchameleon.analysis.verdict import listed
from tabchameleon.validation.report.families import Estimate, by_family
from tabchameleon.validation.report.outcomes import TITLES, Outcomes
from tabchameleon.validation.report.sections import labels_text

SCORES = {"classification": "AUC", "regression": "rank correlation"}
KINDS = {"classification": "of classes", "regression": "with a numeric target"}
READING = (
    "A signed figure is the paired difference from the best other method, or from the one that `against` "
    "names. Its 95% interval, in brackets, is over families."
)


@dataclass(frozen=True)
class Group:
    """Families whose figures are shown together."""

    name: str  # of its files
    clause: str  # what sets them apart, after the word "families"
    studied: list[Outcomes]  # one for each task that it has


def groups(studied: Sequence[Outcomes], developed_on: Sequence[str]) -> list[Group]:
    """Those that played no part in development come first. A group with no scores is left out."""
    families = [family for outcomes in studied for family in outcomes.families]
    unseen = [family for family in families if family not in developed_on]

    def among(members: Sequence[str]) -> list[Outcomes]:
        return [part for whole in studied if not (part := whole.only(members)).scores.empty]

    found = [
        Group("unseen", "that played no part in development", among(unseen)),
        Group("developed", "used in development (cross-validated)", among(developed_on)),
    ]
    return [group for group in found if group.studied]


def add_conclusion(page: Page, found: Sequence[Group], warnings: Sequence[str]) -> None:
    """A sentence for each group and task, which open the page, and then each group's tables."""
    findings = (_finding(outcomes, group.clause) for group in found for outcomes in group.studied)
    sentences = list(filter(None, findings))
    page.conclude([*warnings, *sentences, READING] if sentences else [*warnings, "Nothing could be scored."])
    for group in found:
        page.heading(f"Families {group.clause}")
        _add_means(page, group)
        _add_differences(page, group)


def _finding(outcomes: Outcomes, clause: str) -> str:
    """The subject against its strongest rival, at each count of labels."""
    subject, count, sentences = outcomes.subject, len(outcomes.families), []
    for labels in outcomes.counts:
        means = by_family(outcomes.by_site(labels))
        if subject in means and means[subject].notna().any():
            sentence = f"With {labels_text(labels)} it is {means[subject].mean():z.3f}"
            if (rival := outcomes.strongest_rival(labels)) and (
                gains := means[subject] - means[rival]
            ).count():
                gain = Estimate.of(gains)
                sentence += f", {_standing(gain)} {rival}, {gain.text('+')}"
            sentences.append(f"{sentence}.")
    if not sentences:
        return ""
    families = f"{count} {'family' if count == 1 else 'families'} {KINDS[outcomes.task]}"
    return " ".join([f"The mean {SCORES[outcomes.task]} of {subject} on {families} {clause}.", *sentences])


def _standing(gain: Estimate) -> str:
    """No stronger than the interval allows. One family has none, and so shows no lead."""
    if gain.families == 1:
        return "compared with"
    return "ahead of" if gain.low > 0 else "behind" if gain.high < 0 else "not clearly different from"


def _columns(group: Group) -> Iterator[tuple[str, Outcomes, pd.DataFrame]]:
    """For each task and count of labels: a title, and the scores as families x methods."""
    for outcomes in group.studied:
        for labels in outcomes.counts:
            title = f"{TITLES[outcomes.metrics[0]]}, {labels_text(labels)}"
            yield title, outcomes, by_family(outcomes.by_site(labels)).dropna(axis=1, how="all")


def _add_means(page: Page, group: Group) -> None:
    cells, best = {}, {}
    for title, outcomes, means in _columns(group):
        texts = {
            method: f"{scores.mean():z.3f}{_part(scores, len(outcomes.families))}"
            for method, scores in means.items()
        }
        cells[title] = pd.Series(texts, dtype=object).rename(outcomes.marked)
        best[title] = outcomes.is_best(means.mean(skipna=False).to_frame().T).iloc[0].rename(outcomes.marked)
    table = _in_order(pd.DataFrame(cells), group)
    families = listed(family for outcomes in group.studied for family in outcomes.families)
    page.table(
        f"{group.name}/means",
        table,
        "Means over families; the best method in bold. AUC is 0.5 by chance, and Spearman's rank correlation "
        "0. A reference that is told the truth is not ranked.",
        bold=pd.DataFrame(best).reindex(table.index).eq(True),
    )
    page.paragraph(f"The families: {families}.")


def _add_differences(page: Page, group: Group) -> None:
    cells = {}
    for title, outcomes, means in _columns(group):
        if outcomes.subject in means:
            gains = means.drop(columns=outcomes.subject).rsub(means[outcomes.subject], axis=0)
            texts = {
                outcomes.marked(rival): f"{gain.text('+')}, {gain.positive}/{gain.families}"
                for rival, values in gains.items()
                if (gain := Estimate.of(values)).families
            }
            cells[title] = pd.Series(texts, dtype=object)
    if not (table := _in_order(pd.DataFrame(cells), group)).empty:
        subjects = listed(dict.fromkeys(filter(None, (outcomes.subject for outcomes in group.studied))))
        page.table(
            f"{group.name}/differences",
            table,
            f"The score of {subjects} minus that of each other method, on the same draws: the mean over "
            "families, its 95% t interval, and in how many of the families it is ahead.",
        )


def _part(scores: pd.Series, families: int) -> str:
    return f" ({scores.count()} of {families} families)" if scores.count() < families else ""


def _in_order(table: pd.DataFrame, group: Group) -> pd.DataFrame:
    """Methods as the profile lists them. One whose name depends on the task has a row for each name."""
    by_task = (map(outcomes.marked, outcomes.methods) for outcomes in group.studied)
    names = dict.fromkeys(name for alike in zip(*by_task, strict=True) for name in alike)
    return table.reindex([name for name in names if name in table.index]).rename_axis("method")
