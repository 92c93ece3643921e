"""Chameleon+ in a tabular study: the very estimator that users get, on tables without names."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import computed_field

from tabchameleon.methods.method import Context, Method, Predictor, Shape, Training, one_by_one
from tabchameleon.records import Array, Record
from tabchameleon.transfer import constants
from tabchameleon.transfer.settings import TransferSettings

if TYPE_CHECKING:
    from tabchameleon.transfer.prior import Prior


def _table(values: Array, categorical: Array) -> Any:
    if not categorical.any():
        return values
    return pd.DataFrame(
        {i: pd.Categorical(column) if categorical[i] else column for i, column in enumerate(values.T)}
    )


class SupportOnly(Method):
    """The estimator without a prior, which tells transfer apart from a better few-shot learner."""

    kind = "support_only"
    version = 5

    settings: TransferSettings = TransferSettings()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def fitted_constants(self) -> str:
        return constants.digest(self.settings)

    def episode_seconds(self, shape: Shape) -> float:
        return 0.01 + 1e-5 * shape.shots * shape.classes * shape.features

    def predictor(self, context: Context, trained: Record) -> Predictor:
        return self._predictor(context, None)

    def _predictor(self, context: Context, prior: "Prior | None") -> Predictor:
        from tabchameleon.transfer import ChameleonClassifier

        names = np.array(context.classes)

        def predict(support: Array, labels: Array, query: Array, categorical: Array) -> Any:
            model = ChameleonClassifier(prior, random_state=context.seed, settings=self.settings)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # 20 rows often miss a category
                model.fit(_table(support, categorical), names[labels])
                probabilities = model.predict_proba(_table(query, categorical))
            return probabilities[:, [list(model.classes_).index(name) for name in names]]

        return one_by_one(predict)


class ChameleonPlus(SupportOnly):
    kind = "chameleon_plus"
    version = 6

    @property
    def learns(self) -> bool:
        return True

    def training_seconds(self, shape: Shape) -> float:
        return 3.0

    def episode_seconds(self, shape: Shape) -> float:
        return 2.5 * super().episode_seconds(shape)

    def train(self, context: Context, training: Training) -> Record:
        from tabchameleon.transfer import Prior

        table = training.table
        labels = np.array(table.classes)[table.labels]
        sites = [table.sites == site for site in np.unique(table.sites)]
        sources = [(_table(table.values[rows], table.categorical), labels[rows]) for rows in sites]
        prior = Prior.learn(sources, context.seed, task="classification", settings=self.settings).to_record()
        return Record({"prior": prior.meta}, prior.arrays)

    def predictor(self, context: Context, trained: Record) -> Predictor:
        from tabchameleon.transfer import Prior

        return self._predictor(context, Prior.from_record(Record(trained.meta["prior"], trained.arrays)))
