"""The scikit-learn estimator."""

import warnings
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.records import Array, Record
from tabchameleon.transfer import report, storage
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.matching import match
from tabchameleon.transfer.model import Model, fit_model
from tabchameleon.transfer.prior import Prior, generator
from tabchameleon.transfer.schema import Cells, Sample, Schema, spell_classes


@dataclass(frozen=True)
class _Fitted:
    """All that `fit` finds, which is also the content of a model file."""

    prior: Prior | None
    random_state: int | None
    schema: Schema
    classes: list[Any]
    classes_dtype: str
    model: Model
    gain: TransferGain
    pairings: list[report.Pairing]
    source_classes: list[str | None]
    notes: list[str]


class ChameleonClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies the rows of a new table from a few labelled ones, helped by a `Prior` if that helps.

    Parameters
    ----------
    prior : Prior, optional
        What other tables know. Without one this is the support-only model.
    random_state : int, default 0
        Seeds the sampling of column maps.

    Attributes
    ----------
    classes_ : the labels, sorted.
    alignment_ : data frame with a row for each column: `column`, `match` (missing for no match),
        `confidence`, `runner_up` and `conversion`. Correct it and pass it back as `column_map`.
    transfer_gain_ : `estimate`, `interval` and `used`; print it for a sentence.
    label_map_ : dict from each label to the prior's label, or to None.
    notes_ : sentences on columns that were left out, and on anything else worth a look.
    """

    def __init__(self, prior: Prior | None = None, random_state: Any = 0) -> None:
        self.prior = prior
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_unlabelled: Any = None, column_map: Any = None) -> Self:
        """Adapts to the labelled rows.

        `X_unlabelled` has further rows of the same table, which sharpen the column map; so do rows whose
        label is missing. `column_map` fixes the matches of the columns that it lists: a dict, or a frame
        with `column` and `match`, where a missing match means none.
        """
        prior = self.prior
        if prior is not None and not isinstance(prior, Prior):
            raise InputError(
                f"prior must come from Prior.learn or Prior.load, but it is a {type(prior).__name__}."
            )
        if prior is None and column_map is not None:
            raise InputError("A column map needs a prior to map to. Pass prior=, or leave column_map out.")
        sample, rng = Sample.of(X, y, X_unlabelled), generator(self.random_state)
        schema, notes, found = sample.schema, sample.schema.notes(), None
        pairings = [report.Pairing(column.name) for column in schema.columns]
        source_classes: list[str | None] = [None] * len(sample.classes)
        if prior and schema.used:
            sources = prior._sources
            fixed = {} if column_map is None else report.read_column_map(column_map, schema, sources)
            found = match(sample, sources, fixed, rng)
            readings = {reading.column: reading for reading in found.consensus(len(sources.columns))}
            pairings = report.pairings(schema, sources, found, readings)
            source_classes = [[*sources.classes, None][index] for index in found.classes]
            for note in report.name_warnings(sample, sources, readings):
                notes.append(note)
                warnings.warn(note, stacklevel=2)
            notes += [
                f"Label {label!r} was read as the prior's {other!r}."
                if other
                else f"The prior has no class {label!r}."
                for label, other in zip(spell_classes(sample.classes), source_classes, strict=True)
                if label != other
            ]
        model, gain = fit_model(sample, prior, found, rng)
        seed = int(self.random_state) if isinstance(self.random_state, int | np.integer) else None
        labels = (sample.classes.tolist(), sample.classes.dtype.str)
        return self._adopt(
            _Fitted(prior, seed, schema, *labels, model, gain, pairings, source_classes, notes)
        )

    def predict_proba(self, X: Any) -> Array:
        """[rows, classes], in the order of `classes_`. A row's result does not depend on the other rows."""
        fitted = self._state()
        blocks = fitted.schema.encode_in_blocks(Cells.of(X))
        return np.vstack([fitted.model.predict(fitted.prior, values) for values in blocks])

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    @property
    def alignment_(self) -> pd.DataFrame:
        # Built on first use, as a study fits thousands of models and reads none of their maps.
        fitted = self._state()
        if self._alignment is None:
            names = [field.name for field in fields(report.Pairing)]
            frame = pd.DataFrame(map(astuple, fitted.pairings), columns=names, dtype=object)
            self._alignment: pd.DataFrame | None = frame.astype({"confidence": float})
        return self._alignment

    def save(self, path: storage.FilePath) -> None:
        """Writes one file, which includes the prior and the labelled rows' values."""
        write_atomically(Path(path), storage.pack("model", self._state()).to_bytes())

    @classmethod
    def load(cls, path: storage.FilePath) -> Self:
        def build(record: Record) -> Any:
            fitted = storage.unpack("model", record, _Fitted)
            return cls(fitted.prior, fitted.random_state)._adopt(fitted)

        model: Self = storage.read("model", path, build)
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, fitted: _Fitted) -> Self:
        self._fitted, self._alignment = fitted, None
        self.classes_: Array = np.array(fitted.classes, fitted.classes_dtype)
        self.transfer_gain_ = fitted.gain
        self.label_map_ = dict(zip(fitted.classes, fitted.source_classes, strict=True))
        self.notes_ = fitted.notes
        names = [column.name for column in fitted.schema.columns]
        self.n_features_in_ = len(names)
        if hasattr(self, "feature_names_in_"):
            delattr(self, "feature_names_in_")
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _state(self) -> _Fitted:
        if not hasattr(self, "_fitted"):
            raise NotFittedError("This ChameleonClassifier is not fitted yet. Call fit or load first.")
        return self._fitted
