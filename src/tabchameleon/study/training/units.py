"""The training study's work, as units of the store."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.streams import stream
from tabchameleon.study.units import Data, Load, Unit

T = TypeVar("T")
_LATEST: dict[str, tuple[object, Any]] = {}


def _latest(name: str, key: object, make: Callable[[], T]) -> T:
    """Episodes take minutes to make and are too large to store, so a process keeps its latest ones."""
    if name not in _LATEST or _LATEST[name][0] != key:
        _LATEST.pop(name, None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # advice for someone who could correct a map
            _LATEST[name] = key, make()
    kept: T = _LATEST[name][1]
    return kept


@dataclass(frozen=True)
class Summarising(Unit):
    """A source's summary and network, which need no fitted constant."""

    kind = "training_source"
    source: Data

    @property
    def cost(self) -> float:
        return 2.0

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.validation.family import Site
        from tabchameleon.validation.methods.chameleon import ChameleonPlus

        return ChameleonPlus().learn(Site.from_record(load(self.source)))


@dataclass(frozen=True)
class Corpus:
    """All that episodes are made from. It is the first fields of the units that need them."""

    layout: Data  # the families' names, sites, groups and true maps
    sites: tuple[Data, ...]  # the families' in turn, and then the second halves of the tables
    parts: tuple[Summarising, ...]  # the same sites, and the first halves

    def episodes(self, load: Load) -> list[Any]:
        return _latest("episodes", (self.layout, self.sites, self.parts), lambda: self._episodes(load))

    def _episodes(self, load: Load) -> list[Any]:
        from tabchameleon.study.training.episodes import real_episodes
        from tabchameleon.study.training.made_up import made_up_episodes
        from tabchameleon.validation.family import Family, Site
        from tabchameleon.validation.methods.chameleon import unpacked

        sites = [Site.from_record(load(site)) for site in self.sites]
        parts = [unpacked(load(part)).sources.parts[0] for part in self.parts]
        episodes, start = list[Any](), 0
        for facts in load(self.layout).meta["families"]:
            own = slice(start, start := start + facts["sites"])
            family = Family(facts["name"], tuple(sites[own]), facts["true_map"], facts["groups"])
            episodes += real_episodes(family, {part.name: part for part in parts[own]})
        return [*episodes, *made_up_episodes(sites[start:], parts[start:])]


@dataclass(frozen=True)
class MatcherTraining(Corpus, Unit):
    """The matcher's weights from all families but `without`, and its maps' scores on those."""

    kind = "training_matcher"
    version = 2
    without: tuple[str, ...]
    encoder: str | None

    @property
    def cost(self) -> float:
        return 0.3 * len(self.sites)

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.study.training.matcher import AllPairs, held_out_maps

        episodes = self.episodes(load)
        pairs = _latest(
            "pairs", (self.layout, self.sites, self.encoder), lambda: AllPairs.of(episodes, self.encoder)
        )
        matcher = {
            stage: {name: round(weight, 3) for name, weight in weights.items()}
            for stage, weights in pairs.fit(self.without).items()
        }
        unseen = [episode for episode in episodes if episode.family in self.without]
        return Record({"matcher": matcher, "by_family": held_out_maps(unseen, matcher, self.encoder)})


@dataclass(frozen=True)
class ModelTraining(Corpus, Unit):
    """A variant's parameters from the families that its matcher saw, and its scores on the others."""

    kind = "training_model"
    version = 4
    matcher: MatcherTraining
    variant: str
    steps: int
    rate: float
    seed: int
    start: "ModelTraining | None"  # from whose parameters it goes on

    @property
    def cost(self) -> float:
        return 0.1 * self.steps

    def compute(self, load: Load, advance: Advance) -> Record:
        from tabchameleon.study.training.ablations import VARIANTS
        from tabchameleon.study.training.meta import START, meta_train
        from tabchameleon.study.training.scoring import model_scores
        from tabchameleon.study.training.tasks import all_tasks
        from tabchameleon.transfer.parameters import Parameters

        matcher, without, variant = load(self.matcher).meta, self.matcher.without, VARIANTS[self.variant]
        tasks = _latest("tasks", self.matcher.key, lambda: all_tasks(self.episodes(load), matcher["matcher"]))
        p, curve = START, list[list[float]]()
        if variant.trained:
            p = Parameters.from_json(load(self.start).meta["model"]) if self.start else START
            seen = [
                replace(task, matched_only=variant.matched_only)
                for task in tasks
                if task.episode.family not in without
            ]
            rng = stream(self.seed, "meta-training")
            p, curve = meta_train(
                seen, p, self.steps, self.rate, rng, variant.fixed, lambda: advance(1 / self.steps)
            )
        p = p.map(lambda _, value: _rounded(value))
        # Made-up sites have no family, and are scored by every fit.
        scored = [
            replace(task, matched_only=variant.matched_only)
            for task in tasks
            if task.episode.family in (*without, "")
        ]
        by_family = model_scores(scored, p)
        metrics = pd.DataFrame(by_family).mean(axis=1).to_dict() if by_family else {}
        return Record(
            {
                "metrics": metrics | ({"loss": curve[-1][1]} if curve else {}),
                "curves": {"loss": curve} if curve else {},
                "by_family": by_family,
                "maps": matcher["by_family"],
                "matcher": matcher["matcher"],
                "model": p.to_json(),
                "without": list(without),
                "families": [
                    f["name"] for f in load(self.layout).meta["families"] if f["name"] not in without
                ],
            }
        )


def _rounded(values: Any) -> Any:
    """To four significant digits, so that the file is the same on any processor."""
    import numpy as np

    return np.vectorize(lambda value: float(f"{value:.4g}"))(values)
