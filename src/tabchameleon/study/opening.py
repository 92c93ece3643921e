"""What the report of any kind of study opens with: its conclusion, and the gains over the control."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from tabchameleon.analysis.intervals import balanced
from tabchameleon.analysis.modes import MODES, ON_TRAINING_ROWS
from tabchameleon.analysis.page import Page
from tabchameleon.analysis.paired import add_against_control, add_paired_gain, in_words, paired_gain
from tabchameleon.study.profile import About, Profile, Ranking, Result

SCORE_NAMES = {"auc": "AUC", "spearman": "Spearman's correlation", "mse": "mean squared error"}


def add_opening(page: Page, profile: Profile, results: Sequence[Result]) -> None:
    """With no `focus` or `against`, a conclusion that the study's own report has drawn stands alone."""
    about = profile.methods_in_brief()
    page.describe({name: of.line for name, of in about.items()})
    if page.conclusion and not (profile.focus or profile.against):
        return
    contests: dict[tuple[tuple[str, object], ...], list[Result]] = defaultdict(list)
    for result in results:
        if result.labels.get("mode") != ON_TRAINING_ROWS:
            contests[tuple(profile.ranking.contest(result.labels).items())].append(result)
    with page.at_the_top():
        sentences = [_add_contest(page, dict(labels), of, profile, about) for labels, of in contests.items()]
    page.conclude(filter(None, sentences), first=True)


def _add_contest(
    page: Page,
    labels: Mapping[str, object],
    results: Sequence[Result],
    profile: Profile,
    about: Mapping[str, About],
) -> str:
    """Returns its sentence for the conclusion."""
    ranking = profile.ranking
    score = next((name for name in ranking.scores if any(_has(result, name) for result in results)), None)
    if score is None:
        return ""
    cells, lower = _cells(results, ranking, score), score in ranking.lower_is_better
    means = pd.Series(
        {
            method: balanced(of.assign(error=0.0)).groupby("dataset")["value"].mean().mean()
            for method, of in cells.groupby("method", sort=False)
        }
    ).sort_values(ascending=lower, kind="stable")
    rivals = [name for name in means.index if not (name in about and about[name].yardstick)]
    focus = profile.focus or next((name for name in rivals if name != profile.against), None)
    control = profile.against or next((name for name in rivals if name != focus), None)
    title, name = _title(labels), SCORE_NAMES.get(score, score.replace("_", " "))
    if focus is None or focus not in means:
        return ""
    noun = ranking.over[-1].replace("dataset", "data set") if ranking.over else "data set"
    gain = paired_gain(cells, focus, control, lower) if control else None
    if gain is None:
        return f"{title}{focus} has a mean {name} of {means[focus]:.3f}."
    aside = ", yardsticks aside" if len(rivals) < len(means) else ""
    best = f"{rivals[0]} has the best mean {name} ({means[rivals[0]]:.3f}){aside}." if rivals else ""
    if not (profile.focus or profile.against):
        return f"{title}{best} {in_words(gain, name, noun)}"

    folder = re.sub(r"\W+", "_", "_".join(map(str, labels.values())))
    prefix = f"{folder}/" if folder else ""
    page.heading(f"{title}{focus} against {control}")
    add_paired_gain(page, f"{prefix}paired_gain", gain, name, noun)
    others = (
        paired_gain(cells, other, gain.control, lower) for other in rivals if other not in (focus, control)
    )
    add_against_control(page, f"{prefix}against_control", [gain, *filter(None, others)], name, noun)
    # A gain over the control must not hide that a third method did better than both.
    outdone = rivals and rivals[0] not in (focus, control)
    return f"{title}{in_words(gain, name, noun)}{f' {best}' if outdone else ''}"


def _has(result: Result, score: str) -> bool:
    return math.isfinite(result.record.meta["metrics"].get(score, math.nan))


def _cells(results: Sequence[Result], ranking: Ranking, score: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": result.labels["method"],
            "group": ranking.group(result.labels),
            "dataset": ranking.data_set(result.labels),
            "seed": result.labels["seed"],
            "value": result.record.meta["metrics"][score],
            "episodes": result.record.arrays.get(f"episodes/{score}"),
        }
        for result in results
        if _has(result, score)
    )


def _title(labels: Mapping[str, object]) -> str:
    """Such as `No-Split: `, or `Classification, 20 labels: `."""
    parts = [
        f"{value} {key}" if not isinstance(value, str) else MODES[value][0] if value in MODES else value
        for key, value in labels.items()
    ]
    title = ", ".join(parts)
    return title and f"{title[0].upper()}{title[1:]}: "
