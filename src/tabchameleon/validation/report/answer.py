"""Does transfer help on these sites, and how many labels are needed? In plain sentences, for one family."""

import pandas as pd
from scipy import stats

from tabchameleon.analysis.verdict import counted, listed
from tabchameleon.validation.methods.method import OTHER_LABELS
from tabchameleon.validation.report.outcomes import TITLES, Outcomes
from tabchameleon.validation.report.sections import labels_text

NOTICEABLE = 0.01
"""A smaller gain in AUC or in Spearman's correlation would change no decision."""
NEAR = 0.02
NEAR_CHANCE = {"auc": 0.55, "spearman": 0.1}
SCALES = {"auc": "0.5 is chance, 1 is perfect", "spearman": "0 is chance, 1 is a perfect order"}
FEW_SITES = 5


def answer(outcomes: Outcomes, goal: float | None = None) -> list[str]:
    """About `outcomes.subject`, against the best method that uses no source."""
    by_count = {count: outcomes.by_site(count) for count in outcomes.counts}
    subject = outcomes.subject
    scores = pd.DataFrame({count: wide[subject] for count, wide in by_count.items() if subject in wide})
    if scores.empty:
        return ["Nothing could be scored.", *outcomes.reasons()]
    scores = scores.droplevel("family")  # sites x counts
    sentences = [
        *_does_it_help(outcomes),
        *_without_labels(outcomes, scores),
        *_how_many(outcomes, scores, goal),
    ]
    sites = len(outcomes.sites)
    if sites < FEW_SITES:
        sentences.append(f"This rests on only {sites} sites, and the next one may differ from them all.")
    return sentences


def verdict(gains: pd.Series) -> str:
    """From each site's gain. Yes takes a 95% t interval over the sites that lies above zero."""
    mean = gains.mean()
    if abs(mean) < NOTICEABLE:
        return "Not noticeably"
    if mean < 0:
        return "No, it hurts"
    if len(gains) > 1 and mean > stats.t.ppf(0.975, len(gains) - 1) * gains.sem():
        return "Yes"
    return "Probably" if (gains > 0).mean() > 0.5 else "Only at some sites"


def _does_it_help(outcomes: Outcomes) -> list[str]:
    rivals = {count: rival for count in outcomes.counts if (rival := outcomes.best_rival(count, False))}
    if not rivals:
        return ["Whether transfer helps is not known: no method without sources could be scored."]
    gains = {
        count: outcomes.gains(count, rival)["mean"].droplevel("family") for count, rival in rivals.items()
    }
    count = min(rivals, key=lambda count: abs(count - outcomes.usual_count))
    means = outcomes.by_site(count)[[outcomes.subject, rivals[count]]].dropna().mean()
    gain, metric = gains[count], outcomes.metrics[0]
    sentences = [
        f"Does transfer help? {verdict(gain)}. With {labels_text(count)} at a site that was left out, the "
        f"mean {_score(outcomes)} is {means.iloc[0]:.3f} with a prior from the other sites "
        f"({SCALES[metric]}). The best method without one, {rivals[count]}, gets {means.iloc[1]:.3f}. "
        f"The prior is ahead at {(gain > 0).sum()} of {counted(len(gain), 'site')}."
    ]
    if other := outcomes.best_rival(count, True):
        lead = outcomes.gains(count, other)["mean"]
        sentences.append(
            f"Is it better than {other}, which also uses the other sites? {verdict(lead).split(',')[0]}: the "
            f"mean {_score(outcomes)} differs by {lead.mean():+z.3f}."
        )
    if len(gains) > 1:
        steps = (f"{at_sites.mean():+z.3f} with {labels:,}" for labels, at_sites in gains.items())
        sentences.append(f"The gain is {listed(steps)} labels.")
    if not (hurt := gain[gain <= -NOTICEABLE].sort_values()).empty:
        places = listed(f"{site} ({loss:+.3f})" for site, loss in hurt.items())
        sentences.append(
            f"With {labels_text(count)} it does worse at {places}. Look at the column map there."
        )
    return sentences


def _without_labels(outcomes: Outcomes, scores: pd.DataFrame) -> list[str]:
    if 0 not in outcomes.counts:
        return []
    unaided = scores[0].dropna() if 0 in scores else pd.Series()
    sentences = []
    if not unaided.empty:
        sentence = (
            f"With no labels at all, the mean {_score(outcomes)} is {unaided.mean():.3f}, and the lowest is "
            f"{unaided.min():.3f}, at {unaided.idxmin()}."
        )
        if unaided.mean() >= NEAR_CHANCE[outcomes.metrics[0]]:
            sentence += _worth(outcomes, unaided)
        sentences.append(sentence)
    cells = outcomes.cells
    refused = cells[(cells["method"] == outcomes.subject) & (cells["cannot"] == OTHER_LABELS)]
    if lacking := list(refused["site"].unique()):
        sentences.append(
            f"With no labels, {listed(lacking)} could not be scored, because the labels are spelt "
            "otherwise than the prior's. Pair them with --labels."
        )
    return sentences


def _worth(outcomes: Outcomes, unaided: pd.Series) -> str:
    """How many labels the prior stands in for."""
    tried = 0
    for count in outcomes.counts:
        if rival := outcomes.best_rival(count, False):
            if outcomes.by_site(count)[rival].droplevel("family")[unaided.index].mean() >= unaided.mean():
                needed = f"between {tried:,} and {count:,}" if tried else f"at most {count:,}"
                return f" Without a prior, that takes {needed} labels."
            tried = count
    return f" Without a prior, {tried:,} labels do not reach that." if tried else ""


def _how_many(outcomes: Outcomes, scores: pd.DataFrame, goal: float | None) -> list[str]:
    scores = scores.dropna(how="all").dropna(axis=1)  # counts are compared on the same sites
    means, score = scores.mean(), _score(outcomes)
    if means.empty:
        return []
    most = means.index[-1]
    enough = means.index[means >= means.max() - NEAR][0]
    if means.max() < NEAR_CHANCE[outcomes.metrics[0]]:
        reply = f"Up to {most:,} leave the model near chance, so these columns may not predict the target."
    elif len(means) == 1:
        reply = "That takes more than one count of labels to tell."
    elif enough == most:
        reply = f"At least {most:,}, the most that was tried: the score is still rising there."
    else:
        reply = (
            f"{f'About {enough:,}' if enough else 'None, to put rows in order'}. That comes within "
            f"{NEAR} of the best score seen with up to {most:,} labels."
        )
    steps = listed(f"{mean:.3f} with {f'{count:,}' if count else 'no'}" for count, mean in means.items())
    sentences = [f"How many labels? {reply} The mean {score} is {steps} labels."]
    if goal is not None:
        reached = [
            f"reached {where} with {labels_text(at.index[at >= goal][0])}"
            if (at >= goal).any()
            else f"not reached {where} with up to {most:,} labels"
            for where, at in (("on average", means.round(3)), ("at every site", scores.min().round(3)))
        ]
        sentences.append(f"Your goal of {goal:g} is {reached[0]}, and {reached[1]}.")
    return sentences


def _score(outcomes: Outcomes) -> str:
    return "rank correlation" if outcomes.task == "regression" else TITLES["auc"]
