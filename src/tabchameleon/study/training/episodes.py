"""Episodes between real sites. Their rows come from the development stream, never from the benchmark's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabchameleon.records import Array
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.matching.comparison import Comparison
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.preparation import Request, prepare
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import Summary
from tabchameleon.transfer.targets import ClassTarget, NumericTarget, Target, Task
from tabchameleon.validation.drawing import draw
from tabchameleon.validation.family import Family

TEST_ROWS = 500


@dataclass(frozen=True)
class Condition:
    """What a user brings."""

    labels: int
    weight: float
    unlabelled: bool = True
    named: bool = True
    described: bool = True
    networks: bool = True

    @property
    def as_benchmark(self) -> bool:
        return self.unlabelled and self.named and self.described


CONDITIONS = (
    Condition(0, 0.2),
    Condition(0, 0.12, described=False, networks=False),
    Condition(20, 0.1),
    Condition(20, 0.1, networks=False),
    Condition(20, 0.08, described=False),
    Condition(100, 0.12),
    Condition(100, 0.1, networks=False),
    Condition(20, 0.08, unlabelled=False, described=False, networks=False),
    Condition(20, 0.1, unlabelled=False, described=False, named=False),
)


@dataclass(frozen=True, eq=False)
class Episode:
    """A site compared with its sources, as far as that needs no fitted constant."""

    family: str  # empty for a made-up site
    name: str  # of the site
    condition: Condition
    weight: float  # a family's episodes weigh 1 together
    site: Site
    summary: Summary
    comparisons: list[Comparison]  # with each source
    same: list[Array]  # of each comparison's pairs: whether the true map has it
    order: Array | None  # the site's classes from least to most, if they are grades
    test: Array  # further rows, encoded
    truth: Target  # their target

    @classmethod
    def of(
        cls,
        family: str,
        name: str,
        condition: Condition,
        weight: float,
        task: Task,
        parts: list[Part],
        request: Request,
        test: tuple[pd.DataFrame, Array],
        concepts: Sequence[Mapping[Any, str]],
        order: tuple[str, ...] = (),
    ) -> Self:
        """`concepts` is the true map: that of the site's columns, and then that of each source's."""
        prepared, settings = prepare(request, task, _unlinked(task, parts)), TransferSettings()
        site, summary = prepared.site, prepared.summary
        comparisons = [Comparison.of(summary, part, settings) for part in parts]
        alike = [c.pairs.matrix(c.features["name.equal"] + c.features["values.close"]) for c in comparisons]
        most_alike = np.argsort([-likeness.max(axis=1).sum() for likeness in alike], kind="stable")
        for index in most_alike[: settings.joint.sources * condition.networks]:
            classes, rng = source_classes(site, parts[index]), np.random.default_rng(index)
            comparisons[index] = comparisons[index].with_joint_maps(site, alike[index], classes, rng)
        own = np.array([concepts[0].get(column, "") for column in summary.names])
        same = [
            (own != "")[c.pairs.ours]
            & (
                own[c.pairs.ours]
                == np.array([known.get(n, "") for n in c.source.summary.names])[c.pairs.theirs]
            )
            for c, known in zip(comparisons, concepts[1:], strict=True)
        ]
        rows, truth = (part[:TEST_ROWS] for part in test)
        grades = np.array([site.classes.index(label) for label in order]) if order else None
        encoded = np.vstack(list(site.schema.encode_in_blocks(RawTable.of(rows), warn=False)))
        return cls(
            family,
            name,
            condition,
            weight,
            site,
            summary,
            comparisons,
            same,
            grades,
            encoded,
            _truth(site, truth),
        )


def source_classes(site: Site, part: Part) -> Array:
    """The source's output for each of the site's, or -1. A family's sites spell their labels alike."""
    return np.array([part.classes.index(c) if c in part.classes else -1 for c in site.classes] or [0])


def real_episodes(family: Family, parts: Mapping[str, Part]) -> Iterator[Episode]:
    for site in family.sites:
        sources = sorted(
            (parts[s.name] for s in family.sources(site)), key=lambda part: -part.summary.labelled
        )
        for number, condition in enumerate(CONDITIONS):
            drawn = draw(site, condition.labels, 0, number, development=True)
            names = {name: name if condition.named else j for j, name in enumerate(site.features)}
            table = site.features.rename(columns=names)
            test, descriptions = table.iloc[drawn.scored], site.descriptions if condition.described else {}
            request = Request(test, None, descriptions=descriptions)
            if condition.labels:
                labelled = table.iloc[drawn.labelled], site.target[drawn.labelled]
                request = Request(
                    *labelled, test if condition.unlabelled else None, descriptions=descriptions
                )
            concepts = {names[n]: c for n, c in family.true_map.get(site.name, {}).items() if n in names}
            yield Episode.of(
                family.name,
                site.name,
                condition,
                condition.weight / len(family.sites),
                site.task,
                sources if condition.described else [_undescribed(part) for part in sources],
                request,
                (test, site.target[drawn.scored]),
                [concepts, *(family.true_map.get(part.name, {}) for part in sources)],
                site.order,
            )


def _undescribed(part: Part) -> Part:
    columns = [replace(column, description="") for column in part.summary.columns]
    return replace(part, summary=replace(part.summary, columns=columns))


def _truth(site: Site, truth: Array) -> Target:
    if site.classes:
        positions = {label: k for k, label in enumerate(site.classes)}
        return ClassTarget(np.array([positions[str(label)] for label in truth]), len(site.classes))
    if not len(site.target):
        return NumericTarget(NumericTarget(truth).latent()[:, 0])
    # A number far below the labelled ones may have no logarithm.
    return NumericTarget(site.transform.scores(truth.clip(site.transform.numbers(np.array(-6.0)) + 1e-9)))


def _unlinked(task: Task, parts: list[Part]) -> Sources:
    """No column is linked to another source's, since links need the fitted matcher."""
    ends = np.cumsum([len(part.summary.columns) for part in parts])
    classes = sorted({label for part in parts for label in part.classes})
    links = Links(
        names=[f"{name} ({part.name})" for part in parts for name in part.summary.names],
        columns=[
            np.arange(end - len(part.summary.columns), end) for part, end in zip(parts, ends, strict=True)
        ],
        classes=classes,
        class_positions=[np.array([classes.index(label) for label in part.classes], int) for part in parts],
    )
    return Sources(task, parts, links)
