"""Any scikit-learn classifier, fitted on the support rows."""

import pkgutil
from typing import Any

from pydantic import JsonValue

from tabchameleon.errors import InputError
from tabchameleon.methods.design import design
from tabchameleon.methods.method import Context, Method, Predictor, one_by_one
from tabchameleon.records import Array, Record


class Classifier(Method):
    kind = "classifier"

    path: str
    params: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)

    def build(self, seed: int) -> Any:
        try:
            model = pkgutil.resolve_name(self.path)(**self.params)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"The classifier {self.path!r} cannot be built: {error}. "
                "Check its import path and params, and that its package is installed."
            ) from error
        if not all(hasattr(model, name) for name in ("fit", "predict_proba", "get_params")):
            raise InputError(f"{self.path!r} must be a scikit-learn classifier with predict_proba.")
        if "random_state" in model.get_params() and "random_state" not in self.params:
            model.set_params(random_state=seed)
        return model

    def predictor(self, context: Context, trained: Record) -> Predictor:
        def predict(support: Array, labels: Array, query: Array, categorical: Array) -> Any:
            support, query = design(support, query, categorical)
            return self.build(context.seed).fit(support, labels).predict_proba(query)

        return one_by_one(predict)
