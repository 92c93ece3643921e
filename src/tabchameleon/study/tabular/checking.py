"""`check_method`: whether a method's scores can be trusted, and stored."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from tabchameleon.episodes.bank import BankSettings, Episodes
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Split, SplitSettings
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods import plugins
from tabchameleon.methods.method import Hardware, Method, Shape
from tabchameleon.methods.registry import JoinedSettings, StudySettings
from tabchameleon.methods.scoring import checked
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream
from tabchameleon.study.runner import run_unit
from tabchameleon.study.tabular.cells import OWN_METRICS, scoring
from tabchameleon.study.tabular.configurations import configure
from tabchameleon.study.tabular.preparation import Splitting
from tabchameleon.study.tabular.variants import MethodEntry
from tabchameleon.study.units import Data, Load, Unit

SHAPE = Shape(rows=180, features=8, classes=3, shots=4)
EPISODES = 3  # in each of two batches
SPLIT = SplitSettings(shots=SHAPE.shots)
BUDGET = StudySettings(
    NetworkSettings(),
    PretrainSettings(epochs=3),
    MetaSettings(steps=4),
    JoinedSettings(),
    Hardware(engine="torch"),
)
SOLVER_TOLERANCE = 5e-3
"""A solver that takes a batch of episodes as one problem stops a little elsewhere when the others change."""


def check_method(method: Method | type[Method] | str, **params: Any) -> None:
    """Trains and scores a method on a small made-up table, and raises AssertionError if it is not fair.

    It must give the same result twice; learn nothing from test rows, their labels or held-back columns;
    let no episode's labels reach another; and read other query rows only if it is `transductive`. A method
    that returns the wrong thing raises `InputError`, as it would in a study.

    An instance is checked as it is. A class, an import path or a built-in name is built with `params`, and
    with a budget of a few steps for `meta` and `pretrain`.

    >>> check_method("logistic")
    """
    trial = _Trial(_built(method, params))
    clean = trial.train(trial.table)
    first, second = trial.batches
    expected = trial.predict(clean, first, second)

    def is_unchanged(trained: Record) -> bool:
        learned = (
            replace(record, meta=record.meta | {"curves": None, OWN_METRICS: None})
            for record in (clean, trained)
        )
        same = len({record.digest() for record in learned}) == 1
        return same and np.array_equal(trial.predict(trained, first, second), expected)

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise AssertionError(f"{type(trial.method).__name__} {fault}")

    require(
        is_unchanged(trial.train(trial.table)),
        "gave two results for the same input. Seed all randomness with `context.seed`, and keep no state "
        "outside the Record that `train` returns.",
    )
    require(
        is_unchanged(trial.train(trial.spoiled())),
        "learned from test rows, their labels or held-back columns. The predictors that it gives to `watch` "
        "see test episodes, and must keep nothing of them.",
    )
    relabelled = trial.predict(clean, _relabelled(first, EPISODES), _relabelled(second, EPISODES - 1))
    require(
        np.allclose(relabelled[-1], expected[-1], rtol=0, atol=SOLVER_TOLERANCE),
        "used the labels of one test episode in another. Each must be solved from its own support rows.",
    )
    if not trial.method.transductive:
        query = second.query.copy()
        query[:, 1:] = second.support[:, :1]
        alone = trial.predict(clean, first, replace(second, query=query))
        require(
            np.allclose(alone[:, 0], expected[:, 0], rtol=0, atol=SOLVER_TOLERANCE),
            "predicts a query row differently when the other query rows change. If that is meant, declare "
            "`transductive = True`, so that reports say so.",
        )


def _built(method: Method | type[Method] | str, params: Mapping[str, Any]) -> Method:
    if isinstance(method, str):
        return configure([MethodEntry(name=method, params=dict(params))], {}, BUDGET, SPLIT)[0].method
    if isinstance(method, type) and plugins.is_method(method):
        return method(**{**plugins.study_fields(method, BUDGET), **params})
    if not isinstance(method, Method) or params:
        raise TypeError("check_method takes a Method, or else its class or import path and then its params.")
    return method


class _Trial:
    """One cell of mode `split`, through the units that a study runs."""

    def __init__(self, method: Method) -> None:
        self.method, self.table = method, _table()
        source = Data("made up")
        split = Splitting(source, source, "split", 0, SPLIT, SHAPE)
        self.cell = scoring(split, method, BankSettings(episodes=2 * EPISODES), curve_episodes=EPISODES)
        load = _loader({source.key: self.table.to_record()})
        self.problem = self.cell.problem(load)
        ((episodes, _),) = self.cell.batches(self.problem, load(self.cell.bank))
        self.batches = [_part(episodes, first) for first in (0, EPISODES)]

    def spoiled(self) -> Dataset:
        """The table with everything changed that training must not see."""
        split: Split = self.problem.split
        values, labels = self.table.values.copy(), self.table.labels.copy()
        values[split.test_rows] = values[split.test_rows[::-1]] + 1
        values[:, split.held_back] = 55
        labels[split.test_rows] = (labels[split.test_rows] + 1) % SHAPE.classes
        return replace(self.table, values=values, labels=labels)

    def train(self, table: Dataset) -> Record:
        # The split is stratified, so other labels would move it.
        given = {
            self.cell.split.source.key: table.to_record(),
            self.cell.split.key: self.problem.split.to_record(),
        }
        return _loader(given)(self.cell.trained) if self.cell.trained else Record()

    def predict(self, trained: Record, *batches: Episodes) -> Array:
        """The probabilities for the last of the batches, from one predictor that is given them in turn."""
        predict = self.method.predictor(self.problem.context, Record.from_bytes(trained.to_bytes()))
        return [checked(predict(deepcopy(episodes)), episodes) for episodes in batches][-1]


def _loader(given: Mapping[str, Record]) -> Load:
    records = dict(given)

    def load(unit: Unit) -> Record:
        if unit.key not in records:
            found = run_unit(unit, load)
            records[unit.key] = replace(found, meta={k: v for k, v in found.meta.items() if k != "usage"})
        return records[unit.key]

    return load


def _part(episodes: Episodes, first: int) -> Episodes:
    arrays = {name: value for name, value in vars(episodes).items() if isinstance(value, np.ndarray)}
    return replace(
        episodes, first=first, **{name: array[first : first + EPISODES] for name, array in arrays.items()}
    )


def _relabelled(episodes: Episodes, count: int) -> Episodes:
    """With other labels in the first `count` episodes."""
    labels = episodes.labels.copy()
    labels[:count] = (labels[:count] + 1) % SHAPE.classes
    return replace(episodes, labels=labels)


def _table() -> Dataset:
    """As real tables, it has columns of different scales, categories and missing values."""
    rng, labels = stream(0, "check"), np.arange(SHAPE.rows, dtype=np.int32) % SHAPE.classes
    centres = rng.normal(size=(SHAPE.classes, SHAPE.features))
    values = centres[labels] + rng.normal(size=(SHAPE.rows, SHAPE.features))
    categorical = np.arange(SHAPE.features) < 2
    values = np.where(categorical, np.digitize(values, [-0.5, 0.5]), values + np.arange(SHAPE.features))
    values[rng.random(values.shape) < 0.02] = np.nan
    features, classes = tuple(f"x{i}" for i in range(SHAPE.features)), tuple("abc")
    return Dataset(values.astype(np.float32), labels, np.zeros_like(labels), categorical, features, classes)
