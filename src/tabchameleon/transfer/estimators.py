"""The scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from threadpoolctl import ThreadpoolController

from tabchameleon.errors import InputError
from tabchameleon.records import Array, Record
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer import formats
from tabchameleon.transfer.adaptation import Request, adapt
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.formats.v1 import FirstModel
from tabchameleon.transfer.harmonising import harmonise
from tabchameleon.transfer.importance import importance
from tabchameleon.transfer.intervals import expected_numbers, interval
from tabchameleon.transfer.prior import Prior
from tabchameleon.transfer.quality.performance import Performance, performance
from tabchameleon.transfer.quality.suggestion import suggest
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.targets import Task

ESTIMATORS = {"classification": "ChameleonClassifier", "regression": "ChameleonRegressor"}


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes milliseconds, and a study fits thousands of models."""
    return ThreadpoolController()


class ChameleonEstimator(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share.

    Parameters
    ----------
    prior : Prior, optional
        What other tables know. Without one this is the support-only model.
    random_state : int, default 0
        Seeds the sampling of column maps.
    settings : TransferSettings, optional
        For studies of the method, and to name a sentence encoder.

    Attributes
    ----------
    alignment_ : data frame with a row for each column: `column`, `match` (missing for no match),
        `confidence`, `runner_up`, `conversion`, `decided_by`, `evidence`, `sources`, `missing`,
        `ignore` and `inferred`. Correct it and pass it back as `column_map`.
    importance_ : series by column: how far a prediction moves, on average, when the column gets another row's
        value. In probability, or in standard deviations of a numeric target. NaN for a model of format 1.
    performance_ : `estimate`, `interval`, all `metrics`, and the `basis` that they rest on; print it.
    transfer_gain_ : `estimate`, `interval` and `used`; print it for a sentence.
    notes_ : sentences on columns that were left out, and on anything else worth a look.
    schema_ : how each column is read.
    """

    task: ClassVar[Task]

    def __init__(
        self, prior: Prior | None = None, random_state: Any = 0, *, settings: TransferSettings | None = None
    ) -> None:
        self.prior = prior
        self.random_state = random_state
        self.settings = settings

    def fit(
        self,
        X: Any,
        y: Any,
        X_unlabelled: Any = None,
        column_map: Any = None,
        *,
        label_map: Mapping[Any, Any] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        prevalence: Any = None,
    ) -> Self:
        """Adapts to a site. With a prior, `y` may be None.

        `X_unlabelled` has further rows of the same table, which improve the map and the model; so do rows
        whose label is missing. `column_map` fixes what it lists: a dict or a frame, such as a corrected
        `alignment_`. `label_map` pairs labels with the prior's classes, and `descriptions` says in words what
        columns hold. `prevalence` is each label's share or, of two classes, the share of `classes_[1]`.

        >>> source = pd.DataFrame({"kg": np.linspace(50, 110, 60)})
        >>> prior = Prior.learn([(source, np.where(source["kg"] > 80, "heavy", "light"))], summary_only=True)
        >>> rows = pd.DataFrame({"lb": np.linspace(110, 240, 30)})
        >>> known = {"lb": {"match": "kg", "conversion": "value * 0.4536"}}
        >>> model = ChameleonClassifier(prior).fit(rows, None, column_map=known)
        >>> model.alignment_[["column", "match", "decided_by"]]
          column match decided_by
        0     lb    kg       user
        >>> model.predict(pd.DataFrame({"lb": [120, 230]})).tolist()
        ['light', 'heavy']
        """
        prior = self.prior
        if prior is not None and not isinstance(prior, Prior):
            raise InputError(
                f"prior must come from Prior.learn or Prior.load, but it is a {type(prior).__name__}."
            )
        if prior is not None and prior.task != self.task:
            raise InputError(
                f"The prior was learned for {prior.task}. Use {ESTIMATORS[prior.task]}, or learn it with "
                f"task={self.task!r} (--task {self.task})."
            )
        if self.task == "regression" and (label_map or prevalence is not None):
            raise InputError("A numeric target has no label map and no prevalence. Leave them out.")
        request = Request(X, y, X_unlabelled, column_map, label_map or {}, descriptions or {}, prevalence)
        sources, settings = prior.sources if prior else None, self.settings or TransferSettings()
        # Its matrices are small, so threads mostly wait for each other: two take up to 2.6 times as long.
        with _libraries().limit(limits=1, user_api="blas"):
            fitted, doubts = adapt(request, self.task, sources, settings, self.random_state)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return self._adopt(fitted)

    @property
    def alignment_(self) -> pd.DataFrame:
        # Built on first use, as a study fits thousands of models and reads few of their maps.
        findings = self._state().findings
        if self._alignment is None:
            frame = pd.DataFrame([pairing.row() for pairing in findings.pairings], dtype=object)
            self._alignment: pd.DataFrame | None = frame.astype({"confidence": float})
        return self._alignment

    @property
    def importance_(self) -> pd.Series:
        fitted = self._state()
        if self._importance is None:
            names = pd.Index([c.name for c in fitted.findings.schema.columns], dtype=object, name="column")
            moves = importance(fitted) if isinstance(fitted, Fitted) else np.nan
            self._importance: pd.Series | None = pd.Series(moves, names, name="importance")
        return self._importance

    def harmonise(self, rows: Any) -> pd.DataFrame:
        """The matched columns of these rows, in the prior's names, units and codes.

        >>> source = pd.DataFrame({"cm": np.linspace(150, 200, 60)})
        >>> prior = Prior.learn([(source, source["cm"] > 175)], summary_only=True)
        >>> rows = pd.DataFrame({"m": np.linspace(1.5, 2, 30)})
        >>> known = {"m": {"match": "cm", "conversion": "value * 100"}}
        >>> model = ChameleonClassifier(prior).fit(rows, None, column_map=known)
        >>> model.harmonise(pd.DataFrame({"m": [1.82]})).to_dict("records")
        [{'cm': 182.0}]
        """
        shared = harmonise(self._state(), RawTable.of(rows), type(self).__name__)
        return shared.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else shared

    @property
    def performance_(self) -> Performance:
        fitted = self._state()
        if self._performance is None:
            self._performance: Performance | None = performance(fitted, self.settings or TransferSettings())
        return self._performance

    @property
    def fitted_(self) -> Fitted | FirstModel:
        """Internal, for the commands: it may change with any release."""
        return self._state()

    def suggest(self, rows: Any, n: int = 20) -> Array:
        """The positions of the `n` rows whose labels would teach the model most, the most useful first.

        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> model = ChameleonClassifier(Prior.learn([(X[::2], y[::2])], summary_only=True)).fit(X[1::2], None)
        >>> X[1::2].iloc[model.suggest(X[1::2], n=5)].shape
        (5, 13)
        """
        settings = self.settings or TransferSettings()
        return suggest(self._state(), RawTable.of(rows), n, settings.effects, type(self).__name__)

    def save(self, path: formats.FilePath) -> None:
        """Writes one file, which includes the prior and the labelled rows' values."""
        formats.write(path, formats.model_record(self._state()))

    @classmethod
    def load(cls, path: formats.FilePath) -> Self:
        model = load_model(path)
        if not isinstance(model, cls):
            raise InputError(
                f"Cannot load {path}: it holds a {type(model).__name__}. Use that class to load it."
            )
        return model

    @classmethod
    def from_fitted(cls, fitted: Fitted | FirstModel) -> Self:
        """Internal: for the readers of model files."""
        sources = fitted.findings.sources
        return cls(Prior(sources) if sources else None, fitted.findings.random_state)._adopt(fitted)  # noqa: SLF001

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, fitted: Fitted | FirstModel) -> Self:
        findings = fitted.findings
        self._fitted = fitted
        self._alignment = self._importance = self._performance = None
        self.transfer_gain_, self.notes_ = findings.gain, findings.notes
        self.schema_: Schema = findings.raw_schema
        if findings.task == "classification":
            self.classes_: Array = findings.classes
            self.label_map_ = dict(zip(findings.classes.tolist(), findings.source_classes, strict=True))
        names = [column.name for column in self.schema_.columns]
        self.n_features_in_ = len(names)
        if hasattr(self, "feature_names_in_"):
            delattr(self, "feature_names_in_")
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _state(self) -> Fitted | FirstModel:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit or load first.")
        return self._fitted

    def _scores(self, X: Any) -> Array:
        return self._state().scores(RawTable.of(X), type(self).__name__)


class ChameleonClassifier(ClassifierMixin, ChameleonEstimator):  # type: ignore[misc]
    """Classifies the rows of a new site from few labels or none, helped by a `Prior` if that helps.

    It has the parameters and attributes of `ChameleonEstimator`, and also `classes_` (the labels, sorted)
    and `label_map_` (each label's class in the prior, or None).

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> prior = Prior.learn([(X[::2], y[::2])], summary_only=True)
    >>> model = ChameleonClassifier(prior).fit(X[1::2], None)
    >>> bool(model.score(X[1::2], y[1::2]) > 0.9)
    True
    """

    task = "classification"

    def predict_proba(self, X: Any) -> Array:
        """[rows, classes], in the order of `classes_`. A row's result does not depend on the other rows."""
        return np.asarray(softmax(self._scores(X), axis=1))

    def predict(self, X: Any) -> Array:
        best = self._scores(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels


class ChameleonRegressor(RegressorMixin, ChameleonEstimator):  # type: ignore[misc]
    """Predicts a number for the rows of a new site. It has the parameters of `ChameleonEstimator`.

    A skewed target, such as a price, is modelled as its square root or logarithm. Without labels the units
    are unknown, and a prediction is a score that only orders the rows.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = ChameleonRegressor(Prior.learn([(X[:300], y[:300])], task="regression"))
    >>> model.fit(X[300:320], y[300:320], X[320:]).predict_interval(X[320:]).shape
    (122, 2)
    """

    task = "regression"

    def predict(self, X: Any) -> Array:
        """The expected value. A row's result does not depend on the other rows."""
        scores, fitted = self._scores(X)[:, 0], self._state()
        assert isinstance(fitted, Fitted)
        return expected_numbers(scores, fitted.transform, fitted.validation)

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """[rows, 2]: limits between which about this share of the true values lie."""
        scores, fitted = self._scores(X)[:, 0], self._state()
        assert isinstance(fitted, Fitted)
        return interval(scores, fitted.transform, fitted.validation, level)


def load_model(path: formats.FilePath) -> ChameleonClassifier | ChameleonRegressor:
    """A model of either kind."""

    def build(record: Record) -> ChameleonClassifier | ChameleonRegressor:
        fitted = formats.model_from(record)
        kind = ChameleonClassifier if fitted.findings.task == "classification" else ChameleonRegressor
        return kind.from_fitted(fitted)

    return formats.read("model", path, build)
