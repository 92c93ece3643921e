"""Any scikit-learn estimator, fitted on the site's labelled rows."""

import pkgutil
from typing import Any

import pandas as pd
from pydantic import Field, JsonValue

from tabchameleon.errors import InputError
from tabchameleon.records import Record
from tabchameleon.study.sites.methods.own import answer_of_estimator
from tabchameleon.validation.family import Task
from tabchameleon.validation.methods.encoding import Encoded, typed
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.scoring import Answer, CannotError, Predictor, Question


class Estimator(Competitor):
    """A classifier does the families of classes, and a regressor those of numbers."""

    kind = "estimator"
    fit_seconds = 0.5

    path: str
    params: dict[str, JsonValue] = Field(default_factory=dict)
    encode: bool = True
    """Whether it gets the baselines' matrix, or else a frame of floats and categories with their gaps."""

    def build(self, seed: int) -> Any:
        try:
            model = pkgutil.resolve_name(self.path)(**self.params)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"The estimator {self.path!r} cannot be built: {error}. "
                "Check its import path and params, and that its package is installed."
            ) from error
        if not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
            raise InputError(
                f"{self.path!r} must be a SiteMethod, or a scikit-learn classifier or regressor."
            )
        if "random_state" in model.get_params() and "random_state" not in self.params:
            model.set_params(random_state=seed)
        return model

    def own_task(self) -> Task:
        from sklearn.base import BaseEstimator, is_classifier

        model = self.build(0)
        if hasattr(model, "predict_proba"):
            return "classification"
        if isinstance(model, BaseEstimator) and is_classifier(model):
            raise InputError(f"The classifier {self.path!r} has no predict_proba, which the scores need.")
        return "regression"

    def title(self, task: Task) -> str:
        return self.path

    def cannot(self, task: Task, labels: int) -> str:
        if task != self.own_task():
            return "it is a regressor" if task == "classification" else "it is a classifier"
        return super().cannot(task, labels)

    def predictor(self, learned: Record) -> Predictor:
        def predict(question: Question) -> Answer:
            rows = Encoded.of_question(question).values if self.encode else _typed_frame(question)
            labelled = len(question.rows)
            model = self.build(question.seed)
            model.fit(rows[:labelled], question.target)
            return answer_of_estimator(model, rows[labelled:], question)

        return predict


def _typed_frame(question: Question) -> pd.DataFrame:
    """The labelled rows first."""
    columns, values = typed(pd.concat([question.rows, question.unlabelled], ignore_index=True))
    if not columns:
        raise CannotError("no column of the site can be learned from")
    frame = pd.DataFrame(values, columns=[str(column.name) for column in columns])
    for column in columns:
        if column.levels:
            words = dict(zip(column.codes, column.levels, strict=True))
            frame[str(column.name)] = frame[str(column.name)].map(words).astype("category")
    return frame
