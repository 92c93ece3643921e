"""How well a fitted matcher and model do on episodes, by family."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.study.training.episodes import Episode
from tabchameleon.study.training.tasks import Task
from tabchameleon.transfer.matching.pair_model import PairPosterior
from tabchameleon.transfer.parameters import Parameters
from tabchameleon.transfer.scales import offsets_for
from tabchameleon.transfer.settings import MatchSettings
from tabchameleon.validation.scoring import auc, spearman

MADE_UP = "made up"
"""Stands for the family of a made-up site."""


def model_scores(tasks: Sequence[Task], p: Parameters) -> dict[str, dict[str, float]]:
    """Family -> measure -> its mean over the family's episodes."""
    found = defaultdict(list)
    for task in tasks:
        if (name := _setting(task)) is not None:
            for measure, value in _measures(task, task.scores(p)).items():
                found[task.episode.family or MADE_UP, f"{measure}_{name}"].append(value)
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for (family, measure), values in found.items():
        scores[family][measure] = float(np.mean(values))
    return dict(scores)


def _setting(task: Task) -> str | None:
    """Real sites are scored as the benchmark asks, and made-up ones as the paper's protocol does."""
    condition, suffix = task.episode.condition, "" if task.kind == "sources" else f"_{task.kind}"
    if not task.episode.family:
        return f"nameless{suffix}" if condition.labels and not condition.named else None
    return f"{condition.labels}{suffix}" if condition.as_benchmark else None


def _measures(task: Task, scores: Array) -> dict[str, float]:
    if not task.site.classes:
        return {"spearman": spearman(scores[:, 0], task.truth[:, 0])}
    present, labels = task.truth.any(axis=0), task.truth.argmax(axis=1)
    if not task.episode.family:
        return {"accuracy": float(pd.Series(scores.argmax(axis=1) == labels).groupby(labels).mean().mean())}
    probabilities = softmax(scores + offsets_for(scores, task.truth.mean(axis=0).clip(1e-3)), axis=1)
    return {"auc": float(np.mean([auc(probabilities[:, k], labels == k) for k in np.flatnonzero(present)]))}


def map_scores(matched: Iterable[tuple[Episode, list[PairPosterior]]]) -> dict[str, dict[str, float]]:
    """Family -> the F1 of the maps against each source, with descriptions and without."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for episode, posteriors in matched:
        if not (episode.family and episode.condition.named):
            continue
        count = counts[episode.family, "described" if episode.condition.described else "names"]
        for posterior, same in zip(posteriors, episode.same, strict=True):
            gains, truth = (
                posterior.matrix * (posterior.matrix >= MatchSettings().reported),
                posterior.pairs.matrix(same),
            )
            chosen = linear_sum_assignment(gains, maximize=True)
            shown = gains[chosen] > 0
            count.update(
                right=int(truth[chosen][shown].sum()),
                shown=int(shown.sum()),
                true=int(truth.any(axis=1).sum()),
            )
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for (family, texts), count in counts.items():
        if count["true"]:
            scores[family][f"f1_{texts}"] = 2 * count["right"] / (count["shown"] + count["true"])
    return dict(scores)
