"""What labelled source tables know, in a form that a table with other columns can use."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Record
from tabchameleon.stored import files
from tabchameleon.tables.columns import find_label, spell_label
from tabchameleon.tables.names import Name, listed
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer import targets
from tabchameleon.transfer.column_map import not_found_again, source_links
from tabchameleon.transfer.formats import first_prior
from tabchameleon.transfer.formats.prior import read_prior, write_prior
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.quality.odd_sources import source_warnings
from tabchameleon.transfer.rows import generator
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.site import Labels, Site
from tabchameleon.transfer.sources import Sources, check_count
from tabchameleon.transfer.summary import Glossary
from tabchameleon.transfer.targets import Task
from tabchameleon.transfer.user_map.binding import Mapped, bind
from tabchameleon.transfer.user_map.files import given_map
from tabchameleon.transfer.user_map.readings import by_value_labels
from tabchameleon.transfer.user_map.rules import UserMap


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """Made by `Prior.learn`, `Prior.combine` or `Prior.load`, and never changed afterwards.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> Prior.learn([(X[::2], y[::2]), (X[1::2], y[1::2])], summary_only=True)
    Prior(13 columns, 3 classes)
    """

    sources: Sources
    """Internal: it may change with any release."""

    @classmethod
    def learn(
        cls,
        tables: Iterable[tuple[Any, Any]],
        random_state: Any = 0,
        *,
        task: Task | Literal["auto"] = "auto",
        names: Sequence[str] | None = None,
        column_maps: Sequence[Any] | None = None,
        label_maps: Sequence[Mapping[Any, Any] | None] | None = None,
        descriptions: Sequence[Mapping[Any, str] | None] | None = None,
        summary_only: bool = False,
        settings: TransferSettings | None = None,
        order: Sequence[Any] | None = None,
    ) -> Self:
        """Learns from pairs (X, y), whose columns and labels may differ.

        `names`, `column_maps`, `label_maps` and `descriptions` have an entry for each table, which may be
        None. A map gives a table's columns, or its labels, the names, units and codes that the sources are
        to share.
        With `summary_only` the prior holds no network, and nothing that rests on under 5 labelled rows.
        `order` lists the classes from least to most, if they are grades.
        """
        pairs, settings = list(tables), settings or TransferSettings()
        if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise InputError("Prior.learn takes a list of one or more pairs, such as [(X, y)].")
        check_count(len(pairs))
        given = zip(
            pairs,
            _each(names, "names", len(pairs)),
            _each(column_maps, "column_maps", len(pairs)),
            _each(label_maps, "label_maps", len(pairs)),
            _each(descriptions, "descriptions", len(pairs)),
            strict=True,
        )
        sources = [
            _Source(
                f"Table {number}" if name is None else str(name), *pair, column_map, labels or {}, texts or {}
            )
            for number, (pair, name, column_map, labels, texts) in enumerate(given, 1)
        ]
        sources = [source.with_map_read([own.name for own in sources]) for source in sources]
        task = _task_of(sources, task)
        while True:  # again only if a line that was passed back is not what the matcher finds
            read = [source.read(task) for source in sources]  # all of them, before any training
            grades = _grades(order, read)
            parts = [
                _ordered(source.part(site, mapped, summary_only, settings, random_state), grades)
                for source, (site, mapped) in zip(sources, read, strict=True)
            ]
            linked, maps = Sources.of(task, parts, settings), [mapped for _, mapped in read]
            if not (insisting := _insisting(linked, parts, maps)):
                return cls._of(linked)
            sources = [replace(own, column_map=told) for own, told in zip(sources, insisting, strict=True)]

    @classmethod
    def combine(cls, priors: Iterable["Prior"], *, settings: TransferSettings | None = None) -> Self:
        """One prior from several, such as summaries that were made at different sites. It needs no rows.

        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> north = Prior.learn([(X[::2][["hue", "ash"]], y[::2])], names=["north"], summary_only=True)
        >>> south = Prior.learn([(X[1::2][["hue"]], y[1::2])], names=["south"], summary_only=True)
        >>> Prior.combine([north, south]).origins["hue"]
        [('north', 'hue'), ('south', 'hue')]
        """
        members = list(priors)
        if not members or not all(isinstance(prior, Prior) for prior in members):
            raise InputError("Prior.combine takes a list of one or more priors.")
        if len({prior.task for prior in members}) > 1:
            raise InputError("Some of these priors predict classes and some numbers. Combine one kind.")
        parts = [part for prior in members for part in prior.sources.parts]
        check_count(len(parts))
        return cls._of(Sources.of(members[0].task, parts, settings or TransferSettings()))

    @classmethod
    def _of(cls, sources: Sources) -> Self:
        for doubt in sources.links.doubts + source_warnings(sources):
            warnings.warn(doubt, stacklevel=3)
        return cls(sources)

    @property
    def task(self) -> Task:
        return self.sources.task

    @property
    def columns(self) -> list[Name]:
        """What a new column can be matched to."""
        return sorted(self.sources.links.names, key=lambda name: (str(type(name)), name))

    @property
    def classes(self) -> list[str]:
        """Empty for a numeric target."""
        return list(self.sources.links.classes)

    @property
    def origins(self) -> dict[Name, list[tuple[str, Name]]]:
        """For each of `columns`, the sources that have it and what they call it."""
        sources = self.sources
        return {
            name: [
                (sources.parts[origin.part].name, sources.summary_of(origin).column.name)
                for origin in origins
            ]
            for name, origins in zip(sources.links.names, sources.origins, strict=True)
        }

    @property
    def notes(self) -> list[str]:
        """Sentences on columns that were left out, and on how the tables were aligned."""
        parts, links = self.sources.parts, self.sources.links
        own = [f"{part.name}: {note}" if len(parts) > 1 else note for part in parts for note in part.notes]
        return own + links.notes + links.doubts

    def to_record(self) -> Record:
        return files.pack("prior", {"prior": write_prior(self.sources)})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        with files.opening("prior", record) as version:
            return cls(
                (first_prior.read_prior if version == 1 else read_prior)(files.unpack(record, "prior"))
            )

    def save(self, path: files.FilePath) -> None:
        files.write(path, self.to_record())

    @classmethod
    def load(cls, path: files.FilePath) -> Self:
        prior = files.read("prior", path, cls.from_record)
        for warning in prior.sources.privacy_warnings:
            warnings.warn(f"{path}: {warning}", stacklevel=2)
        return prior

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, so the clones that scikit-learn makes can share it

    def __repr__(self) -> str:
        target = f"{len(self.classes)} classes" if self.task == "classification" else "a numeric target"
        return f"Prior({len(self.columns)} columns, {target})"


@dataclass(frozen=True)
class _Source:
    """One table, as the user gave it."""

    name: str
    X: Any
    y: Any
    column_map: Any
    label_map: Mapping[Any, Any]
    descriptions: Mapping[Any, str]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error

    def with_map_read(self, names: list[str]) -> Self:
        """`names` are those of all the sources, for which one map may have lines."""
        if isinstance(self.column_map, UserMap):
            return self
        with self.blamed():
            return replace(self, column_map=given_map(self.column_map).of_source(self.name, names))

    def read(self, task: Task) -> tuple[Site, Mapped]:
        """The map's labels are those of the table, as it spells them."""
        with self.blamed():
            mapped = bind(self.column_map, RawTable.of(self.X), target=getattr(self.y, "name", None))
            labels = Labels.of(self.y, mapped.table.rows, task)
            labels.require_variety()
            for doubt in labels.doubts() + mapped.warnings:
                warnings.warn(f"{self.name}: {doubt}", stacklevel=4)
            pairs = mapped.labels | {spell_label(a): spell_label(b) for a, b in self.label_map.items()}
            labels, shared = _merged(labels, by_value_labels(pairs, self.y))
            site = Site.of(mapped.table, mapped.schema, labels)
            if not site.has_labelled_values:
                raise InputError(f"No column can be learned from. {' '.join(mapped.schema.notes()[:5])}")
            return site, replace(mapped, labels=shared)

    def part(
        self, site: Site, mapped: Mapped, summary_only: bool, settings: TransferSettings, random_state: Any
    ) -> Part:
        glossary = Glossary.of(site, self.descriptions, mapped.matches, mapped.table.codings)
        # A generator of its own, so that a source's part is the same whichever others are learned with it.
        part = Part.learn(self.name, site, glossary, summary_only, settings.network, generator(random_state))
        return replace(
            part,
            declared={name: to for name, to in mapped.matches.items() if name in part.summary.names},
            target=target if isinstance(target := getattr(self.y, "name", None), str) else "",
            lacks=tuple(mapped.lacks),
            declared_classes={label: to for label, to in mapped.labels.items() if label in part.classes},
        )


def _insisting(sources: Sources, parts: list[Part], maps: list[Mapped]) -> list[UserMap]:
    """The tables' maps, with the provisional lines that the links go against. Empty if there are none."""
    position = {id(part.summary): place for place, part in enumerate(sources.parts)}
    overruled = [
        not_found_again(source_links(sources, position[id(part.summary)]), mapped.rules)
        if mapped.rules
        else []
        for part, mapped in zip(parts, maps, strict=True)
    ]
    return [mapped.given.insisting(own) for mapped, own in zip(maps, overruled, strict=True)] * any(overruled)


def _merged(labels: Labels, pairs: Mapping[str, str]) -> tuple[Labels, dict[str, str]]:
    """Labels that are paired with one name become one class. Also gives each paired class's shared name."""
    if not pairs:
        return labels, {}
    if labels.classes is None:
        raise InputError("A numeric target has no labels to pair. Leave the pairs out.")
    spelled = targets.spell_classes(labels.classes)
    shared = {spelled[find_label(a, spelled, "a label of these rows")]: b for a, b in pairs.items()}
    if "" in shared.values():
        raise InputError("A label is paired with nothing. Give it a name, or take its rows out.")
    names = [shared.get(label, label) for label in spelled]
    if len(set(names)) == len(names):
        return labels, shared
    classes, positions = np.unique(np.array(names, object), return_inverse=True)
    merged = replace(labels, known=positions[labels.known], classes=classes)
    merged.require_variety()
    return merged, {name: name for name in shared.values()}


def _grades(order: Sequence[Any] | None, read: Sequence[tuple[Site, Mapped]]) -> list[str]:
    """`order`, spelled as the classes are after any label maps."""
    if order is None:
        return []
    classes = sorted({mapped.labels.get(label, label) for site, mapped in read for label in site.classes})
    if not classes:
        raise InputError("A numeric target has an order of its own. Leave `order` out.")
    if isinstance(order, str):
        raise InputError(f"order must be a list of classes, such as {classes[:3]}.")
    grades = [classes[find_label(spell_label(label), classes, "a class", "The order")] for label in order]
    if sorted(grades) != classes:
        raise InputError(f"The order must name each class once. They are {listed(classes)}.")
    return grades


def _ordered(part: Part, grades: list[str]) -> Part:
    own = {part.declared_classes.get(label, label): label for label in part.classes}
    return replace(part, order=[own[grade] for grade in grades if grade in own])


def _each(values: Sequence[Any] | None, argument: str, tables: int) -> Sequence[Any]:
    if values is None:
        return [None] * tables
    if not isinstance(values, list | tuple) or len(values) != tables:
        raise InputError(f"{argument} must be a list with an entry for each of the {tables} tables.")
    return values


def _task_of(sources: list[_Source], task: str) -> Task:
    if task not in ("auto", "classification", "regression"):
        raise InputError(f"The task must be 'auto', 'classification' or 'regression', but it is {task!r}.")
    found = set()
    for source in sources if task == "auto" else ():
        with source.blamed():
            found.add(targets.natural_task(source.y))
    return "regression" if "regression" in (task, *found) else "classification"
