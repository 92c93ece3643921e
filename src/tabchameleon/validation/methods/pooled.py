"""Transfer as a practitioner would do it: stack the sites on their columns of equal name."""

from collections.abc import Sequence

import numpy as np

from tabchameleon.records import Array, Record
from tabchameleon.validation.family import Site
from tabchameleon.validation.methods.baselines import answer_of, linear_model
from tabchameleon.validation.methods.encoding import Encoded
from tabchameleon.validation.methods.method import OTHER_LABELS, Competitor
from tabchameleon.validation.scoring import Answer, CannotError, Predictor, Question


class Pooled(Competitor):
    """One logistic or ridge regression on the sources' rows and the site's labelled rows.

    Columns and quantities are standardised within each site, and each site has its own intercept. A source
    lends only the columns whose names the site has too; its other columns count as average.
    """

    kind = "pooled"
    transfers = True
    fit_seconds = 0.15

    def learn(self, source: Site) -> Record:
        encoded = Encoded.of(source.features)
        target = (
            np.searchsorted(source.classes, source.target) if source.classes else _standard(source.target)
        )
        return Record(
            {"names": encoded.names, "classes": source.classes},
            {"values": encoded.values.astype(np.float32), "target": target},
        )

    def combine(self, learned: Sequence[Record]) -> Record:
        return Record(
            {"sources": [{key: source.meta[key] for key in ("names", "classes")} for source in learned]},
            {
                f"{name}/{number}": array
                for number, source in enumerate(learned)
                for name, array in source.arrays.items()
            },
        )

    def predictor(self, learned: Record) -> Predictor:
        return lambda question: predict_pooled(learned, question, Encoded.of_question(question))


def predict_pooled(learned: Record, question: Question, site: Encoded) -> Answer:
    """`site` has the question's labelled rows, and then its unlabelled ones."""
    labelled, unlabelled = np.split(site.values, [len(question.rows)])
    parts = _lent(learned, site.names, question.classes)
    if len(labelled):
        parts.append((labelled, question.target if question.classes else _standard(question.target)))
    if not parts:
        return _without_information(learned, question)
    intercepts = np.eye(len(parts)).repeat([len(target) for _, target in parts], axis=0)
    values, target = map(np.concatenate, zip(*parts, strict=True))
    model = linear_model(question.task).fit(np.hstack([values, intercepts]), target)
    # With no labels the site has no intercept of its own, and takes the mean of the sources'.
    intercept = intercepts[-1] if len(labelled) else np.full(len(parts), 1 / len(parts))
    answer = answer_of(model, np.hstack([unlabelled, np.tile(intercept, (len(unlabelled), 1))]), question)
    if question.classes:
        return answer
    if not len(labelled):
        return Answer(answer.values, order_only=True)
    return Answer(question.target.mean() + question.target.std() * answer.values)


def _without_information(learned: Record, question: Question) -> Answer:
    """With no labels and no column of equal name, all rows get one answer. That is a result: chance."""
    rows, classes = len(question.unlabelled), question.classes
    if not classes:
        return Answer(np.zeros(rows), order_only=True)
    if all(len(set(classes) & set(source["classes"])) < 2 for source in learned.meta["sources"]):
        raise CannotError(OTHER_LABELS)
    return Answer(np.full((rows, len(classes)), 1 / len(classes)))


def _lent(learned: Record, names: list[str], classes: list[str]) -> list[tuple[Array, Array]]:
    """Of each source that has something to lend, its rows in the site's columns, and their targets."""
    parts = []
    for number, source in enumerate(learned.meta["sources"]):
        values, target = learned.arrays[f"values/{number}"], learned.arrays[f"target/{number}"]
        if classes:
            target = np.array(source["classes"])[target]
            known = np.isin(target, classes)
            values, target = values[known], target[known]
        shared = [name for name in names if name in source["names"]]
        if shared and len(np.unique(target)) > 1:
            placed = np.zeros((len(target), len(names)))
            placed[:, list(map(names.index, shared))] = values[:, list(map(source["names"].index, shared))]
            parts.append((placed, target))
    return parts


def _standard(target: Array) -> Array:
    standard: Array = (target - target.mean()) / (target.std() or 1.0)
    return standard
