"""Chameleon+, through the very classes that users get, with its prior and without."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from tabchameleon.records import Record
from tabchameleon.tables.names import Name
from tabchameleon.transfer import constants
from tabchameleon.transfer.settings import TransferSettings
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

if TYPE_CHECKING:  # every stage of every study imports this module, and few need scikit-learn
    from tabchameleon.transfer.prior import Prior


class SupportOnly(Competitor):
    """The estimator without a prior. What `chameleon_plus` gains over it is owed to transfer."""

    kind = "support_only"
    version = 6
    fit_seconds = 0.1
    settings: TransferSettings = TransferSettings()

    def _fitted_part(self) -> str:
        return f"+{constants.digest(self.settings)}"

    @property
    def developed_on(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(constants.families(self.settings))

    def without(self, family: str) -> Self:
        """A family that played no part in the constants is scored with the ones that users get."""
        if family not in self.developed_on:
            return self
        settings = self.settings.model_copy(update={"without": family})
        constants.of(settings)  # which refuses if no fold left that family out
        return self.model_copy(update={"settings": settings})

    @property
    def fitted_without(self) -> str | None:
        return self.settings.without

    def predictor(self, learned: Record) -> Predictor:
        return lambda question: self.answer(None, question)

    def answer(self, prior: "Prior | None", question: Question) -> Answer:
        from tabchameleon.transfer.estimators import ChameleonClassifier, ChameleonRegressor

        rows, labelled = question.unlabelled, len(question.rows) > 0
        estimator = ChameleonClassifier if question.classes else ChameleonRegressor
        model: Any = estimator(prior, question.seed, settings=self.settings)
        data = (question.rows, question.target, rows) if labelled else (rows, None)
        with _unattended():
            model.fit(*data, descriptions=question.descriptions)
            matches = _matches(model, prior, rows) if prior else None
            if not question.classes:
                interval = model.predict_interval(rows, level=INTERVAL_LEVEL) if labelled else None
                return Answer(model.predict(rows), not labelled, interval, matches)
            classes = model.classes_.astype(str)  # without labels, the prior's "0" and "1" come as numbers
            if len(set(classes) & set(question.classes)) < 2:
                raise CannotError(OTHER_LABELS)
            return Answer(
                in_class_order(model.predict_proba(rows), classes, question.classes), matches=matches
            )


class ChameleonPlus(SupportOnly):
    kind = "chameleon_plus"
    transfers = True
    fit_seconds = 0.5
    converts = True
    summary_only: bool = False

    def learn(self, source: Site) -> Record:
        from tabchameleon.transfer.prior import Prior

        with _unattended():
            prior = Prior.learn(
                [(source.features, source.target)],
                0,
                task=source.task,
                names=[source.name],
                descriptions=[source.descriptions],
                summary_only=self.summary_only,
                order=source.order or None,
                settings=self.settings,
            )
        return _packed(prior)

    def combine(self, learned: Sequence[Record]) -> Record:
        """The very prior that learning from all the sources at once would give."""
        from tabchameleon.transfer.prior import Prior

        with _unattended():
            return _packed(Prior.combine(map(unpacked, learned), settings=self.settings))

    def predictor(self, learned: Record) -> Predictor:
        prior = unpacked(learned)
        return lambda question: self.answer(prior, question)


def _packed(prior: "Prior") -> Record:
    """Under a key of its own, since the store adds to a record's `meta`."""
    record = prior.to_record()
    return Record({"prior": record.meta}, record.arrays)


def unpacked(record: Record) -> "Prior":
    from tabchameleon.transfer.prior import Prior

    return Prior.from_record(Record(record.meta["prior"], record.arrays))


def _matches(model: Any, prior: "Prior", rows: pd.DataFrame) -> list[Match]:
    """A shared column stands for the first of the columns that it was made from."""

    @cache
    def harmonised() -> pd.DataFrame:
        with _unattended():
            return model.harmonise(rows)

    def converted(match: Name) -> pd.Series:
        return harmonised()[match]

    origins, matches = prior.origins, []
    for row in (row for row in model.fitted_.findings.pairings if row.match is not None):
        source, column = origins[row.match][0]
        values, by_rank = partial(converted, row.match), row.conversion.kind in ("ranks", "reversed")
        matches.append(Match(str(row.column), source, str(column), row.confidence, values, by_rank))
    return matches


@contextmanager
def _unattended() -> Iterator[None]:
    """The warnings are advice for someone who could correct the map."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield
