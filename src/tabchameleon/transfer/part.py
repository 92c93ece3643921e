"""What one source knows. A prior is a list of these."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import boxcox, chdtrc

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored.operators.output import BoxCox
from tabchameleon.tables.columns import Name
from tabchameleon.tables.names import quoted
from tabchameleon.tables.schema import Schema
from tabchameleon.transfer.blurring import blurred
from tabchameleon.transfer.networks.network import Network
from tabchameleon.transfer.rows import even_subset
from tabchameleon.transfer.settings import NetworkTraining
from tabchameleon.transfer.site import Site
from tabchameleon.transfer.summary import ColumnSummary, Glossary, Summary
from tabchameleon.transfer.targets import ClassTarget

MAX_CELLS = 5_000_000
"""Of the rows that a network trains on. More are sampled, rare classes first: it would not reach them."""
LEAST_ROWS = 3
"""Of a class or a bin: the statistics of fewer rows would give those rows back."""
LEAST_SHARED_ROWS = 5
"""In a summary that leaves its site, the labelled rows of any class, category or bin."""
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Part:
    name: str
    summary: Summary
    classes: list[str]  # none for a numeric target
    class_shares: Array
    informative: bool
    """Whether its columns predict its target better than chance. If not, it is matched but never used."""
    network: Network | None
    notes: list[str]
    declared: dict[Name, Name | None] = field(default_factory=dict)
    """The shared name that the user has given a column, or None to keep it apart."""
    declared_classes: dict[str, str] = field(default_factory=dict)
    summary_only: bool = False
    target: str = ""  # its column's name, if it had one
    lacks: tuple[Name, ...] = ()  # the shared columns that the user says it does not have
    counts_unlabelled: bool = False
    """Whether unlabelled rows could fill its bins, as in release 0.2."""
    order: list[str] = field(default_factory=list)
    """Its classes from least to most, if they are grades."""
    transform: BoxCox | None = None
    """From a numeric target's scores to its unit. Releases before 0.3 did not keep it."""
    shares_assumed: bool = False
    """Whether `class_shares` only stand in: release 0.1 did not keep them."""

    @property
    def knows_level(self) -> bool:
        """Whether it can tell how frequent its classes were, or how large its numbers."""
        return not self.shares_assumed if self.classes else self.transform is not None

    @property
    def may_reveal_labels(self) -> bool:
        """Whether a bin's effect may rest on one labelled row."""
        return self.counts_unlabelled and self.summary.rows > self.summary.labelled

    @classmethod
    def learn(
        cls,
        name: str,
        site: Site,
        glossary: Glossary,
        summary_only: bool,
        settings: NetworkTraining,
        rng: np.random.Generator,
    ) -> Self:
        least = LEAST_SHARED_ROWS if summary_only else LEAST_ROWS
        site, small = _without_small_classes(site, least)
        reason = f"with fewer than {least} rows, the prior would reveal them"
        for label in small:
            warnings.warn(f"{name}: The class {quoted(label)} was left out: {reason}.", stacklevel=4)
        # The notes travel with the prior, so they name no class.
        notes = [f"Classes of fewer than {least} rows were left out."] if small else []
        if small and not site.classes:
            raise InputError(
                f"{name}: No class has {least} rows, so a prior would reveal them. Give more rows."
            )
        site = _without_empty_columns(blurred(site, least) if summary_only else site)
        if summary_only and not site.has_labelled_values:
            raise InputError(
                f"{name}: No column has enough values for a summary to hide them. Give more rows."
            )
        summary = Summary.of(site, glossary, least_labelled=least)
        informative, network, shares = _any_effect(summary, site), None, np.zeros(0)
        if isinstance(site.target, ClassTarget):
            shares = site.target.counts / max(len(site.target), 1)
            if not summary_only and len(shares) > 1:
                network, gain = _learn_network(site, summary, settings, rng)
                informative |= gain >= settings.least_gain
        if summary_only:
            summary = replace(summary, columns=[_without_rare_words(column) for column in summary.columns])
        if not informative:
            notes.append(
                "The columns predict the labels no better than chance, so this source will not be used."
            )
        notes = site.schema.notes() + notes
        part = cls(
            name, summary, site.classes, shares, informative, network, notes, summary_only=summary_only
        )
        return part if site.classes else replace(part, transform=_shared_transform(site))


def _shared_transform(site: Site) -> BoxCox:
    """The offset is the smallest positive label, so only its order of size is kept."""
    own = site.transform
    if not own.offset:
        return BoxCox(**vars(own))
    numbers, offset = own.numbers(site.target.scores), float(10 ** np.floor(np.log10(own.offset)))  # type: ignore[union-attr]
    transformed = boxcox(numbers + offset, own.power)
    return BoxCox(own.power, offset, float(transformed.mean()), float(transformed.std()))


def _without_small_classes(site: Site, least: int) -> tuple[Site, list[str]]:
    """And those classes."""
    left_out = []
    if isinstance(site.target, ClassTarget) and (small := site.target.counts < least).any():
        left_out = np.array(site.classes, object)[small].tolist()
        rows = ~small[site.target.labels]
        target = ClassTarget((~small).cumsum()[site.target.labels[rows]] - 1, int((~small).sum()))
        classes = [label for label, dropped in zip(site.classes, small, strict=True) if not dropped]
        site = replace(site, values=site.values[rows], target=target, classes=classes)
    return site, left_out


def _without_empty_columns(site: Site) -> Site:
    """Those with no value in any labelled row."""
    present = ~np.isnan(site.values).all(axis=0)
    if present.any() and not present.all():
        schema = Schema(site.schema.columns, tuple(np.array(site.schema.used)[present].tolist()))
        site = replace(
            site, schema=schema, values=site.values[:, present], unlabelled=site.unlabelled[:, present]
        )
    return site


def _learn_network(
    site: Site, summary: Summary, settings: NetworkTraining, rng: np.random.Generator
) -> tuple[Network, float]:
    strength = np.array([_explained(column, site) - len(column.values) for column in summary.columns])
    chosen = np.sort(np.argsort(-strength, kind="stable")[: settings.columns])
    rows = even_subset(site.target.strata, MAX_CELLS // len(chosen))
    chosen = chosen[~np.isnan(site.values[np.ix_(rows, chosen)]).all(axis=0)]
    return Network.learn(site.values[rows], site.target.strata[rows], site.columns, chosen, settings, rng)


def _explained(column: ColumnSummary, site: Site) -> float:
    """Rows x the share of the target's variance that the bins explain: chi-squared if they explain none."""
    explained = column.shares @ column.effects**2 / site.latent_variance
    return float(len(site.target) * (1 - column.missing) * explained.max())


def _any_effect(summary: Summary, site: Site) -> bool:
    """Whether some column's slope or bins differ from chance, at SIGNIFICANCE over all of those tests."""
    if len(site.target) < 2 or len(site.classes) == 1:
        return False
    p_values = []
    for column in summary.columns:
        slope = len(site.target) * (1 - column.missing) * (column.slopes**2 / site.latent_variance).max()
        p_values += [chdtrc(1, slope), chdtrc(max(len(column.values) - 1, 1), _explained(column, site))]
    return bool(min(p_values) * len(p_values) * max(site.target.outputs - 1, 1) < SIGNIFICANCE)


def _without_rare_words(summary: ColumnSummary) -> ColumnSummary:
    """The categories that have no bin are not named either."""
    if not summary.column.levels:
        return summary
    levels = tuple(summary.words) if summary.rows else ("0",)
    values = np.arange(len(levels), dtype=np.float64) if summary.column.worded else summary.values
    return replace(summary, column=replace(summary.column, levels=levels), values=values)
