"""The public `SiteMethod`, and how what it returns becomes an answer that can be scored."""

import reprlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array, Record
from tabchameleon.study.sites.bundles import bundled, unbundled
from tabchameleon.validation.family import Site
from tabchameleon.validation.methods.method import OTHER_LABELS, Competitor
from tabchameleon.validation.scoring import (
    INTERVAL_LEVEL,
    Answer,
    CannotError,
    Match,
    Predictor,
    Question,
    in_class_order,
)

MATCH_KEYS = ("column", "source", "source_column", "confidence", "conversion")
DECLINED = "its `fit` returned None"


@dataclass(frozen=True, eq=False)
class NewSite(Question):
    """The site that is left out, as `SiteMethod.fit` is given it."""

    trained: Record = field(default_factory=Record)


class SiteMethod(Competitor):
    """A method for a study on sites. Define `fit`, and `train` if learning from the sources takes long.

    Its fields are its settings: `params` and `sweep` set them, and they are part of its cells' keys. Its
    results must follow from them and from its arguments alone. `check_method` tests that.

    >>> from sklearn.dummy import DummyClassifier
    >>> class Prevalence(SiteMethod):
    ...     def fit(self, sources, site):
    ...         labels = np.concatenate([source.target for source in sources.values()])
    ...         return DummyClassifier().fit(labels[:, None], labels) if site.classes else None
    >>> from tabchameleon.study.checking import check_method
    >>> check_method(Prevalence)
    """

    kind = "site_method"
    transfers = True
    converts = True
    fit_seconds = 0.5

    def train(self, sources: Mapping[str, Site]) -> Record:
        """What it learns from the sources alone, once for each site. `fit` gets it as `site.trained`."""
        return Record()

    @abstractmethod
    def fit(self, sources: Mapping[str, Site], site: NewSite) -> Any:
        """Returns a fitted estimator for the site's rows, or None if the method cannot do this task.

        Each source has `features` (a data frame), `target`, `classes` and `descriptions`. The site has its
        labelled `rows` and their `target`, its `unlabelled` rows, `classes`, `descriptions` and a `seed`.
        The estimator has `predict_proba` and `classes_`, or `predict` for a numeric target. Its optional
        `matches_` is its column map: see docs/research/benchmark.md.
        """

    @property
    def trains(self) -> bool:
        return type(self).train is not SiteMethod.train

    def predictor(self, learned: Record) -> Predictor:
        return partial(self._answer, *_unpacked(learned))

    def _answer(self, sources: dict[str, Site], trained: Record, question: Question) -> Answer:
        # Copies, so that a method which changes its arguments spoils neither the scoring nor the next draw.
        model = self.fit(deepcopy(sources), deepcopy(NewSite(**vars(question), trained=trained)))
        if model is None:
            raise CannotError(DECLINED)
        return answer_of_estimator(
            model, question.unlabelled.copy(), question, _matches(model, sources, question)
        )


def gathered(sources: Sequence[Site], method: SiteMethod | None) -> Record:
    """The sources as one record, with what `method` learns of them. `SiteMethod.predictor` takes it."""
    parts = [source.to_record() for source in sources]
    trained = method.train(deepcopy({source.name: source for source in sources})) if method else Record()
    if not isinstance(trained, Record):
        raise InputError(f"`train` must return a Record, but returned {reprlib.repr(trained)}.")
    return bundled([trained, *parts])


def _unpacked(learned: Record) -> tuple[dict[str, Site], Record]:
    trained, *parts = unbundled(learned) if learned.meta else [Record()]
    return {site.name: site for site in map(Site.from_record, parts)}, trained


def answer_of_estimator(
    model: Any, rows: Any, question: Question, matches: Sequence[Match] | None = None
) -> Answer:
    """`rows` are the question's unlabelled rows, in the form that the model takes."""
    needed = ("predict_proba", "classes_") if question.classes else ("predict",)
    if lacking := [name for name in needed if not hasattr(model, name)]:
        raise InputError(
            f"For {question.task}, the fitted estimator needs {' and '.join(needed)}. "
            f"{reprlib.repr(model)} has no {lacking[0]}."
        )
    if question.classes:
        known = np.asarray(model.classes_).astype(str)
        if len(set(known) & set(question.classes)) < 2:
            raise CannotError(OTHER_LABELS)
        values = _numbers(model.predict_proba(rows), (len(rows), len(known)), "predict_proba")
        if (values < 0).any() or not np.allclose(values.sum(axis=1), 1, atol=1e-3):
            raise InputError("predict_proba must give probabilities, which add up to 1 in each row.")
        return Answer(in_class_order(values, known, question.classes), matches=matches)
    labelled, interval = len(question.rows) > 0, None
    if labelled and hasattr(model, "predict_interval"):
        interval = _numbers(
            model.predict_interval(rows, level=INTERVAL_LEVEL), (len(rows), 2), "predict_interval"
        )
    # With no labels the target's unit is not known, so only the order is scored.
    return Answer(_numbers(model.predict(rows), (len(rows),), "predict"), not labelled, interval, matches)


def _numbers(values: Any, shape: tuple[int, ...], name: str) -> Array:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must give numbers, but gave {reprlib.repr(values)}.") from None
    if numbers.shape != shape:
        raise InputError(f"{name} must give an array of shape {shape}, but its shape is {numbers.shape}.")
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must give finite numbers, but gave NaN or infinity.")
    return numbers


def _matches(model: Any, sources: Mapping[str, Site], question: Question) -> list[Match] | None:
    if (given := getattr(model, "matches_", None)) is None:
        return None
    rows = given.to_dict("records") if isinstance(given, pd.DataFrame) else given
    matches = [_match(row, sources, question.unlabelled) for row in rows]
    columns = [match.column for match in matches]
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise InputError(
            f"matches_ has the column {twice[0]!r} twice. Give each column its best match alone."
        )
    return matches


def _match(row: Any, sources: Mapping[str, Site], rows: pd.DataFrame) -> Match:
    if not isinstance(row, Mapping) or not {*MATCH_KEYS[:3]} <= row.keys() <= {*MATCH_KEYS}:
        raise InputError(
            "Each of matches_ is a dict of column, source and source_column, and optionally confidence and "
            f"conversion. One is {row!r}."
        )
    _require(row["column"], list(rows), "a column of the site")
    _require(row["source"], list(sources), "a source")
    _require(row["source_column"], list(sources[row["source"]].features), f"a column of {row['source']}")
    conversion, cells = row.get("conversion"), rows[row["column"]]
    says_how = callable(conversion) or isinstance(conversion, Mapping)
    if not says_how and pd.isna(conversion) is not True:
        raise InputError(
            f"A conversion is a function of one cell or a dict of codes, but one is {conversion!r}."
        )
    confidence = 1.0 if pd.isna(given := row.get("confidence")) is True else given
    if not (isinstance(confidence, Real) and 0 <= float(confidence) <= 1):
        raise InputError(f"A confidence is a number from 0 to 1, but one is {given!r}.")
    converted = partial(cells.astype(object).map, conversion, na_action="ignore") if says_how else None
    return Match(row["column"], row["source"], row["source_column"], float(confidence), converted)


def _require(name: Any, known: list[str], what: str) -> None:
    if name not in known:
        raise InputError(f"matches_ names {name!r}, which is not {what}. {suggest(str(name), known)}")
