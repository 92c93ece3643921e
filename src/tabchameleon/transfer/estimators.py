"""The scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from threadpoolctl import ThreadpoolController

from tabchameleon.errors import InputError, listed
from tabchameleon.files import write_atomically
from tabchameleon.records import Array, Record
from tabchameleon.stored import files, reasons
from tabchameleon.stored.exporting import exported
from tabchameleon.stored.loading import scorer_from
from tabchameleon.stored.operators.output import Classes, Numbers
from tabchameleon.stored.scorer import Scorer
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.adaptation import adapt
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.formats.model import read_model, write_model
from tabchameleon.transfer.harmonising import harmonise
from tabchameleon.transfer.importance import importance
from tabchameleon.transfer.map_table import map_table
from tabchameleon.transfer.preparation import Request
from tabchameleon.transfer.prior import Prior
from tabchameleon.transfer.quality.checks import checked
from tabchameleon.transfer.quality.later import Scored, subgroups_of, threshold_of
from tabchameleon.transfer.quality.odd_targets import refuse_a_quantity
from tabchameleon.transfer.quality.performance import performance
from tabchameleon.transfer.quality.suggestion import suggest
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.statement import Performance
from tabchameleon.transfer.targets import Task

ESTIMATORS = {"classification": "ChameleonClassifier", "regression": "ChameleonRegressor"}


class ExportedModelError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` says that such a model has no `alignment_`."""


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
        `ignore`, `unit` and `effect`, and for its reader `doubt`, `review`, `influence`, `examples`,
        `match_examples`, `inferred` and `confirmed`. Correct it and pass it back as `column_map`.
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
        groups: Any = None,
        positive: Any = None,
        same_target: bool = False,
    ) -> Self:
        """Adapts to a site. With a prior, `y` may be None.

        `X_unlabelled` has further rows of the same table, which improve the map and the model; so do rows
        whose label is missing. `column_map` fixes what it lists: a path, a dict, or a frame such as
        `alignment_`. `label_map` pairs labels with the prior's classes, and `descriptions` says in words what
        columns hold. `prevalence` is each label's share or, of two classes, that of the positive one.
        `groups` has a value for each row of `X`, such as a patient's number. Rows that share one stay in one
        fold of the cross-validation. `positive` is the class that sensitivity, thresholds, reasons and plots
        are about. By default it is the one that sorts last, such as `yes` or 1. `same_target` says that the
        target is measured as at the sources. A site without labels then gets their unit, and a level that
        follows from its rows.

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
        if prior is not None and prior.classes and y is not None:
            refuse_a_quantity(y, prior.classes)
        if positive is not None and isinstance(prevalence, Real):
            prevalence = {positive: prevalence}
        request = Request(
            X,
            y,
            X_unlabelled,
            column_map,
            label_map or {},
            descriptions or {},
            prevalence,
            groups,
            positive,
            same_target,
        )
        sources, settings = prior.sources if prior else None, self.settings or TransferSettings()
        # Its matrices are small, so threads mostly wait for each other: two take up to 2.6 times as long.
        with _libraries().limit(limits=1, user_api="blas"):
            fitted, doubts = adapt(request, self.task, sources, settings, self.random_state)
            fitted = checked(fitted, request, doubts)
        for doubt in fitted.checks.warnings:
            warnings.warn(doubt, stacklevel=2)
        return self._adopt(fitted.scorer, fitted)

    @property
    def alignment_(self) -> pd.DataFrame:
        # Built on first use, as a study fits thousands of models and reads few of their maps.
        fitted = self._state()
        if self._alignment is None:
            findings, importance = fitted.findings, self.importance_.to_dict()
            table = map_table(findings.pairings, importance, fitted.columns, findings.sources)
            self._alignment: pd.DataFrame | None = table
        return self._alignment

    @property
    def importance_(self) -> pd.Series:
        fitted = self._state()
        if self._importance is None:
            names = pd.Index([c.name for c in fitted.scorer.encoder.columns], dtype=object, name="column")
            self._importance: pd.Series | None = pd.Series(importance(fitted), names, name="importance")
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
            self._performance: Performance | None = performance(fitted)
            if self._performance.warning and not fitted.checks.causes:  # of those, `fit` has warned
                warnings.warn(self._performance.warning, stacklevel=2)
        return self._performance

    @property
    def fitted_(self) -> Fitted:
        """Internal, for the commands: it may change with any release."""
        return self._state()

    @property
    def scorer_(self) -> Scorer:
        """Internal: the operators that it predicts by."""
        if not hasattr(self, "_scorer"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit or load first.")
        return self._scorer

    def suggest(self, rows: Any, n: int = 20) -> Array:
        """The positions of the `n` rows whose labels would teach the model most, the most useful first.

        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> model = ChameleonClassifier(Prior.learn([(X[::2], y[::2])], summary_only=True)).fit(X[1::2], None)
        >>> X[1::2].iloc[model.suggest(X[1::2], n=5)].shape
        (5, 13)
        """
        return suggest(self._state(), RawTable.of(rows), n, type(self).__name__)

    def explain(self, rows: Any) -> pd.DataFrame:
        """The reasons for each prediction: `baseline`, and each column's part.

        A row sums to the predicted number, or to the log odds of the positive class (of more than two
        classes, the predicted one). The baseline is that figure for a typical row of the site, which has each
        column's median or commonest category. A row's reasons do not depend on the other rows.

        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> model = ChameleonRegressor().fit(X[:100], y[:100])
        >>> np.allclose(model.explain(X[100:105]).sum(axis=1), model.predict(X[100:105]))
        True
        """
        scorer = self.scorer_
        typical = reasons.typical_row(scorer, self._fitted.drift().bins if self._fitted else [])
        blocks = scorer.encoded(RawTable.of(rows), type(self).__name__)
        parts = np.vstack([reasons.reasons(scorer, typical, values) for values in blocks])
        return pd.DataFrame(
            parts, rows.index if isinstance(rows, pd.DataFrame) else None, reasons.headings(scorer)
        )

    def measure(self, X: Any, y: Any, *, by: Any = None, threshold: Any = None) -> Performance:
        """The performance on labelled rows that `fit` has not seen, with calibration and 95% intervals.

        `by` names a column of `X`, or has a value for each row: `subgroups` then has each value's figures.
        `threshold` is the probability from which the positive class is predicted.

        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = ChameleonClassifier().fit(X[:569:10], y[:569:10], positive=0)
        >>> list(model.measure(X[1::10], y[1::10], threshold=0.3).metrics)[:6]
        ['auc', 'sensitivity', 'specificity', 'ppv', 'npv', 'brier']
        """
        fitted = self._state()
        limit, subgroups = threshold_of(threshold, fitted), subgroups_of(by, X)
        return Scored.of(fitted, X, y, {}).performance(limit, subgroups)

    def report(
        self, path: files.FilePath, X: Any = None, y: Any = None, *, by: Any = None, threshold: Any = None
    ) -> None:
        """Writes the HTML page of `chameleon adapt --report`.

        With later rows `X` and their labels `y`, it writes the page of `chameleon score --report` instead.
        `by` and `threshold` are then those of `measure`.
        """
        from tabchameleon.transfer.report.page import report_page, validation_page

        fitted = self._state()
        if X is None and y is None and by is None and threshold is None:
            page = report_page(fitted, self.performance_, "Model report", {}, [])
        elif X is None or y is None:
            raise InputError("A report on later rows needs both X and y. For the model's own, give neither.")
        else:
            limit, subgroups = threshold_of(threshold, fitted), subgroups_of(by, X)
            scored = Scored.of(fitted, X, y, {})
            page = validation_page(
                scored, scored.performance(limit, subgroups), limit, "Validation report", {}, []
            )
        write_atomically(Path(path), page)

    def save(self, path: files.FilePath) -> None:
        """Writes one file, with the prior, the settings, the statement of quality and the labelled rows.

        A model that was loaded is saved again unchanged, in the format that it had.
        """
        output = self.scorer_.output
        if isinstance(output, Classes) and (output.values != self.classes_).any():
            warnings.warn(
                f"The loaded model's labels will be text: {listed(output.labels, 3)}.", stacklevel=2
            )
        if self._fitted is None:
            record = exported(self.scorer_)
        else:
            record = self._fitted.record or write_model(self._fitted, self.performance_)
        files.write(path, record)

    @classmethod
    def load(cls, path: files.FilePath) -> Self:
        model = load_model(path)
        if not isinstance(model, cls):
            raise InputError(
                f"Cannot load {path}: it holds a {type(model).__name__}. Use that class to load it."
            )
        return model

    @classmethod
    def from_stored(cls, scorer: Scorer, fitted: Fitted | None) -> Self:
        """Internal: for the readers of model files. An exported model has only its scorer."""
        model = cls()
        if fitted:
            sources = fitted.findings.sources
            settings = None if fitted.settings == TransferSettings() else fitted.settings
            model = cls(Prior(sources) if sources else None, fitted.findings.random_state, settings=settings)
        return model._adopt(scorer, fitted)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, scorer: Scorer, fitted: Fitted | None) -> Self:
        self._scorer, self._fitted = scorer, fitted
        self._alignment = self._importance = self._performance = None
        raw = scorer.recipe.finder if scorer.recipe else scorer.encoder
        self.schema_ = Schema(raw.columns, raw.used)
        if isinstance(scorer.output, Classes):
            self.classes_: Array = fitted.findings.classes if fitted else scorer.output.values
        if fitted:
            findings = fitted.findings
            self.transfer_gain_, self.notes_ = findings.gain, findings.notes
            if findings.task == "classification":
                self.label_map_ = dict(zip(findings.classes.tolist(), findings.source_classes, strict=True))
        names = [column.name for column in self.schema_.columns]
        self.n_features_in_ = len(names)
        if hasattr(self, "feature_names_in_"):
            delattr(self, "feature_names_in_")
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _state(self) -> Fitted:
        _ = self.scorer_  # which raises if it is not fitted
        if self._fitted is None:
            raise ExportedModelError(
                "This model was exported, so it can only predict. Use the model that it was exported from."
            )
        return self._fitted

    def _scores(self, X: Any) -> Array:
        scorer, drift = self.scorer_, self._fitted.drift() if self._fitted else None
        doubts: list[str] = []
        scores = scorer.scores(RawTable.of(X), type(self).__name__, drift, doubts)
        if doubts := doubts + (drift.warnings() if drift else []):
            # As one warning, since new categories are often the cause of a drift.
            warnings.warn(" ".join(doubts), stacklevel=3)
        return scores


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
        output = self.scorer_.output
        assert isinstance(output, Classes)
        return output.probabilities(self._scores(X))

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
        return self._output().expected(self._scores(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """[rows, 2]: limits between which about this share of the true values lie."""
        return self._output().interval(self._scores(X), level)

    def _output(self) -> Numbers:
        assert isinstance(self.scorer_.output, Numbers)
        return self.scorer_.output


def load_model(path: files.FilePath) -> ChameleonClassifier | ChameleonRegressor:
    """A model of either kind."""
    return files.read("model", path, model_from)


def model_from(record: Record) -> ChameleonClassifier | ChameleonRegressor:
    scorer = scorer_from(record)
    kind = ChameleonClassifier if isinstance(scorer.output, Classes) else ChameleonRegressor
    return kind.from_stored(
        scorer, read_model(record, scorer) if files.has_part(record, "findings") else None
    )
