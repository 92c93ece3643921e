"""An episode as the arrays that the model reads, and the model's scores for its test rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from tabchameleon.records import Array
from tabchameleon.streams import stream
from tabchameleon.study.training.episodes import Episode
from tabchameleon.transfer.alignment import Alignment
from tabchameleon.transfer.constants import Matcher
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior
from tabchameleon.transfer.gaussian_process.inputs import Inputs, LabelledArrays, RowArrays, SiteArrays
from tabchameleon.transfer.gaussian_process.link import class_links, expected_scales, mixed_link
from tabchameleon.transfer.gaussian_process.update import Posterior
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.matching.labels import LabelPairing
from tabchameleon.transfer.parameters import Parameters, Tensor
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.targets import ClassTarget

T = TypeVar("T")
ALONE_SHARE, MISLED_SHARE = 0.35, 0.06
"""The weights of an episode without its sources, and with sources that mislead, as shares of its own."""


@dataclass(frozen=True)
class Task:
    episode: Episode
    kind: str  # "sources", "alone" or "misled"
    weight: float
    site: SiteArrays
    labelled: LabelledArrays | None
    links: Tensor
    test: RowArrays
    latent: Tensor  # [test rows, outputs]: their t
    truth: Tensor  # [test rows, outputs]: indicators of their classes, or their numbers as scores
    matched_only: bool = True  # with no labels, whether only matched columns may move a prediction

    @classmethod
    def of(cls, episode: Episode, kind: str, weight: float, inputs: Inputs) -> Self:
        target, truth = episode.site.target, episode.truth
        shares = None
        if isinstance(target, ClassTarget):
            known = [
                np.mean(
                    [
                        dict(zip(c.source.classes, c.source.class_shares, strict=True)).get(label, 1e-3)
                        for c in episode.comparisons
                    ]
                )
                for label in episode.site.classes
            ]
            shares = target.shares if len(target) else np.array(known)
        return cls(
            episode,
            kind,
            weight,
            inputs.arrays,
            inputs.labelled(np.arange(len(target))) if len(target) else None,
            class_links(shares, episode.order),
            inputs.rows(episode.test),
            truth.latent(),
            truth.indicators if isinstance(truth, ClassTarget) else truth.scores[:, None],
        )

    def scores(self, p: Parameters) -> Tensor:
        """[test rows, outputs], as the model gives them before cross-validation adjusts the scales."""
        prior = CoefficientPrior.of(self.site, p, self.matched_only and self.labelled is None)
        process, rows, like_sources = self.test.additive @ prior.mean, 0, 1
        if self.labelled:
            posterior, rows = Posterior.of(self.site, prior, self.labelled, p), len(self.labelled.target)
            process, like_sources = posterior.mean(self.test), posterior.like_sources
        scale, network_scale = expected_scales(self.site, rows, process, p)
        return scale * process @ mixed_link(self.links, p) + like_sources * network_scale * self.test.network

    def with_test_rows(self, rows: Array) -> Self:
        test = converted(self.test, lambda array: array[rows])
        return replace(self, test=test, latent=self.latent[rows], truth=self.truth[rows])


def converted(value: T, convert: Callable[[Array], Any]) -> T:
    """With each NumPy array converted, in whichever dataclass. An episode stays as it is."""
    if isinstance(value, np.ndarray):
        return convert(value)  # type: ignore[no-any-return]
    if is_dataclass(value) and not isinstance(value, Episode | type):
        return replace(value, **{f.name: converted(getattr(value, f.name), convert) for f in fields(value)})
    return value


def aligned(episodes: Sequence[Episode], matcher: Matcher) -> Iterator[tuple[Episode, Links, Alignment]]:
    """By the matcher that has those weights. Labels are paired by their spelling."""
    links: dict[tuple[object, ...], Links] = {}
    for episode in episodes:
        parts = [comparison.source for comparison in episode.comparisons]
        key = (episode.family, episode.condition.described, *(part.name for part in parts))
        if key not in links:
            links[key] = Links.between(parts, TransferSettings(), matcher)
        own = links[key]
        shared = [own.classes.index(label) if label in own.classes else -1 for label in episode.site.classes]
        labels = LabelPairing(np.array(shared or [0]), [], [], 0.0)
        first = [comparison.first_pass(matcher) for comparison in episode.comparisons]
        yield episode, own, Alignment.of(episode.comparisons, first, own, labels, matcher)


def all_tasks(episodes: Sequence[Episode], matcher: Matcher) -> list[Task]:
    return [
        task for episode, _, alignment in aligned(episodes, matcher) for task in tasks_of(episode, alignment)
    ]


def tasks_of(episode: Episode, alignment: Alignment) -> Iterator[Task]:
    rng = stream(0, "task", episode.name, episode.condition.labels)
    inputs = Inputs.of(episode.site, alignment, TransferSettings().network, rng)
    if inputs.has_sources:
        yield (task := Task.of(episode, "sources", episode.weight, inputs))
        if task.labelled and episode.family and not task.site.similarity:
            yield _misled(task, inputs.design.columns, rng)
    if len(episode.site.target) and (not episode.family or not episode.condition.networks):
        share = ALONE_SHARE * (2 if episode.family else 1)
        yield Task.of(episode, "alone", share * episode.weight, inputs.without_sources())


def _misled(task: Task, columns: Array, rng: np.random.Generator) -> Task:
    """Each column's carried effects are reversed on the toss of a coin."""
    carried = task.site.carried
    signs = np.repeat(rng.choice([-1, 1], columns.max() + 1)[columns], np.diff(carried.ends))[:, None]
    carried = replace(carried, marginal=signs * carried.marginal)
    return replace(
        task, kind="misled", weight=2 * MISLED_SHARE * task.weight, site=replace(task.site, carried=carried)
    )
