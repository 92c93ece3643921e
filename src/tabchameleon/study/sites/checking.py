"""Whether a method is fair in a study on sites: its answers must not change with what is hidden from it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.progress import silent
from tabchameleon.records import Record
from tabchameleon.streams import stream
from tabchameleon.study.sites.layout import Layout
from tabchameleon.study.sites.peeking import forbidden, opened_files
from tabchameleon.study.sites.units import Drawing, draws_record, truth_record
from tabchameleon.study.units import Data, Unit
from tabchameleon.validation.drawing import Draw, draw
from tabchameleon.validation.family import NEGATIVE, POSITIVE, Site, Task, TrueMap
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.scoring import Answer, is_right, spearman

NEW, *SOURCES = ("made_up_new", "made_up_north", "made_up_south")
ROWS, LABELS = 300, 20
TWINS = 8
"""Columns of noise whose pairing only the true map knows."""
BEYOND_LUCK = 0.35
"""A rank correlation with shuffled labels, which on these rows is nearly six standard errors."""


def check_site_method(method: Competitor, opened_before: Sequence[Path] = ()) -> None:
    """On classes and on numbers, with labels and with none, as far as the method can do them."""
    with opened_files() as opened:
        try:
            answered = [
                _check(_Trial(method, task, labels))
                for task, labels in itertools.product(get_args(Task), (0, LABELS))
                if not method.cannot(task, labels)
            ]
        except Exception:
            _refuse_peeking(method, [*opened_before, *opened])  # a file that was not there may be the cause
            raise
    _refuse_peeking(method, [*opened_before, *opened])
    if not any(answered):
        raise InputError(
            f"{type(method).__name__} answered none of the made-up sites, so it was not checked."
        )


def _refuse_peeking(method: Competitor, opened: Sequence[Path]) -> None:
    if path := forbidden(opened, [NEW, *SOURCES]):
        raise AssertionError(
            f"{type(method).__name__} opens {path}, where it could read the scored rows' labels or the true "
            "map. It may use only its settings and its arguments."
        )


def _check(trial: "_Trial") -> bool:
    """Whether the method answered at all."""

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise AssertionError(f"{type(trial.method).__name__} {fault}")

    if (expected := trial.answer()) is None:
        return False
    require(
        _same(trial.answer(), expected),
        "gave two results for the same input. Seed all randomness with `site.seed`, and keep no state "
        "between calls.",
    )
    require(
        not trial.knows_labels(expected) and _same(trial.answer(labels=1), expected),
        "reads the labels of the rows that it is scored on. It may use only its settings and its arguments.",
    )
    require(
        not trial.knows_map(expected) and _same(trial.answer(true_map=1), expected),
        "reads the true map. It may use only its settings and its arguments.",
    )
    require(
        _same(trial.answer(after_another_draw=True), expected),
        "remembers an earlier draw, whose labelled rows are scored in later ones. Keep no state "
        "between calls.",
    )
    return True


def _same(one: Answer | None, other: Answer) -> bool:
    def content(answer: Answer) -> list[Any]:
        matches = [
            (
                match.column,
                match.source,
                match.source_column,
                match.confidence,
                match.converted and str(list(match.converted())),
            )
            for match in answer.matches or ()
        ]
        return [answer.values.tolist(), np.asarray(answer.interval).tolist(), matches]

    return one is not None and content(one) == content(other)


@dataclass(frozen=True)
class _Trial:
    """One cell of a made-up family, through the units that a study runs."""

    method: Competitor
    task: Task
    labels: int

    def answer(self, labels: int = 0, true_map: int = 0, after_another_draw: bool = False) -> Answer | None:
        """`labels` and `true_map` number the versions of what is hidden. All else is the same in each."""
        site, drawn = self._hidden(labels)
        draws = [draw(site, self.labels, seed=1), drawn] if after_another_draw else [drawn]
        tables, truth = {name: Data(name) for name in (NEW, *SOURCES)}, Data("true map")
        layout = Layout(self.task, tables, tables, {}, truth, truth, _true_map(true_map))
        drawing = Drawing(tables[NEW], self.labels, 0, len(draws), False)
        records = {tables[name].key: _site(name, self.task).to_record() for name in SOURCES}
        records |= {tables[NEW].key: site.to_record(), truth.key: truth_record(layout.concepts, {})}
        records[drawing.key] = draws_record(draws)

        def load(unit: Unit) -> Record:
            if unit.key not in records:
                records[unit.key] = Record.from_bytes(unit.compute(load, silent).to_bytes())
            return records[unit.key]

        answers: list[Answer] = []
        layout.cell(self.method, NEW, drawing).assess(load, answers.append)
        return answers[-1] if len(answers) == len(draws) else None

    def knows_labels(self, answer: Answer) -> bool:
        site, drawn = self._hidden(0)
        truth = site.target[drawn.scored]
        score = answer.values[:, -1] if site.classes else answer.values
        return abs(spearman(score, (truth == POSITIVE) * 1.0 if site.classes else truth)) > BEYOND_LUCK

    def knows_map(self, answer: Answer) -> bool:
        twins = [match for match in answer.matches or () if match.column.startswith("x")]
        return sum(is_right(match, NEW, _true_map(0)) for match in twins) >= TWINS - 1

    def _hidden(self, version: int) -> tuple[Site, Draw]:
        """The new site, with the labels of its scored rows shuffled, so that nothing fair predicts them."""
        site = _site(NEW, self.task)
        drawn, target = draw(site, self.labels, seed=0), site.target.copy()
        target[drawn.scored] = stream(version, "check", "labels").permutation(target[drawn.scored])
        return replace(site, target=target), drawn


def _site(name: str, task: Task) -> Site:
    """As real sites, it has columns of its own, other units, categories and missing values."""
    rng, is_new = stream(0, "check", name), name == NEW
    age, pressure, noise = rng.normal(size=(3, ROWS))
    smoker = rng.random(ROWS) < 0.4
    risk = age + pressure + smoker + noise
    features = pd.DataFrame(
        {
            "age": (55 + 9 * age).round(),
            "pressure": np.where(rng.random(ROWS) < 0.05, np.nan, (130 + 15 * pressure) / (1 + 6.5 * is_new)),
            "smoker": np.where(smoker, "yes", "no"),
            **{
                f"{'x' if is_new else 'noise'}{number}": rng.normal(size=ROWS).round(2)
                for number in range(TWINS)
            },
        }
    )
    target = np.where(risk > 0.5, POSITIVE, NEGATIVE) if task == "classification" else 20 + 3 * risk
    return Site(name, features, target, {"age": "Age in years"})


def _true_map(version: int) -> TrueMap:
    """The versions differ in every entry of the new site, and in none of the sources'."""
    named = ["age", "pressure", "smoker"]
    twins = [f"noise{number}" for number in stream(0, "check", "map").permutation(TWINS)]
    own = [*named, *(f"x{number}" for number in range(TWINS))]
    concepts = [*named, *twins]
    of_new = dict(zip(own, concepts[version:] + concepts[:version], strict=True))
    return {NEW: of_new} | {source: {concept: concept for concept in concepts} for source in SOURCES}
