"""Methods that know nothing of the sources."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from tabchameleon.records import Array, Record
from tabchameleon.validation.family import Task
from tabchameleon.validation.methods.encoding import Encoded, typed
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.scoring import Answer, CannotError, Predictor, Question, in_class_order

RIDGE_PENALTIES = np.logspace(-2, 4, 13)


def linear_model(task: Task, C: float = 1.0) -> Any:
    """Logistic regression, or ridge with its penalty chosen by leaving one row out."""
    from sklearn.linear_model import LogisticRegression, RidgeCV

    return LogisticRegression(C=C, max_iter=1000) if task == "classification" else RidgeCV(RIDGE_PENALTIES)


def answer_of(model: Any, rows: Array, question: Question) -> Answer:
    if question.classes:
        return Answer(in_class_order(model.predict_proba(rows), model.classes_, question.classes))
    return Answer(model.predict(rows))


def _on_labelled_rows(model: Any, question: Question) -> Answer:
    labelled, unlabelled = np.split(Encoded.of_question(question).values, [len(question.rows)])
    return answer_of(model.fit(labelled, question.target), unlabelled, question)


class Logistic(Competitor):
    """For a quantity, ridge takes its place."""

    kind = "logistic"
    C: PositiveFloat = 1.0

    def title(self, task: Task) -> str:
        return "logistic" if task == "classification" else "ridge"

    def predictor(self, learned: Record) -> Predictor:
        return lambda question: _on_labelled_rows(linear_model(question.task, self.C), question)


class ExtraTrees(Competitor):
    kind = "extra_trees"
    fit_seconds = 0.15
    trees: PositiveInt = 100

    def predictor(self, learned: Record) -> Predictor:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        def predict(question: Question) -> Answer:
            forest = ExtraTreesClassifier if question.classes else ExtraTreesRegressor
            return _on_labelled_rows(forest(self.trees, random_state=question.seed), question)

        return predict


class SumOfRanks(Competitor):
    """A control that learns nothing: the larger a row's numbers, the likelier the positive class.

    Where it does as well as transfer, as on code metrics that all grow with size, transfer has shown nothing.
    """

    kind = "sum_of_ranks"

    def cannot(self, task: Task, labels: int) -> str:
        return "it takes no labels" if labels else ""

    def predictor(self, learned: Record) -> Predictor:
        def predict(question: Question) -> Answer:
            if len(question.classes) > 2:
                raise CannotError("it orders the rows, which tells only two classes apart")
            columns, values = typed(question.unlabelled)
            numbers = values[:, [not column.levels for column in columns]]
            ranks = pd.DataFrame(numbers).rank()
            total = (ranks - ranks.mean()).sum(axis=1).to_numpy(float)  # a missing value ranks in the middle
            return Answer(np.column_stack([-total, total]) if question.classes else total, order_only=True)

        return predict
