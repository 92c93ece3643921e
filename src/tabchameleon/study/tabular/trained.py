"""A finished cell of a study: its scores, its weights, and its method at work on a new episode."""

import os
from collections.abc import Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tabchameleon.episodes.bank import Episodes
from tabchameleon.errors import InputError, suggest
from tabchameleon.methods.method import Context, Method
from tabchameleon.methods.networks import NetworkMethod
from tabchameleon.methods.scoring import checked
from tabchameleon.records import Array, Record
from tabchameleon.study.profile import Cell, Labels
from tabchameleon.study.runner import compute_here
from tabchameleon.study.tabular.cells import Scoring
from tabchameleon.study.tabular.tuning import Tuning
from tabchameleon.study.workspace import Workspace


@dataclass(frozen=True)
class TrainedCell:
    method: Method
    context: Context
    features: tuple[str, ...]  # the K that it was trained on
    metrics: Mapping[str, float]
    episodes: Mapping[str, Array] = field(repr=False)  # each test episode's accuracy and loss
    trained: Record = field(repr=False)

    @property
    def weights(self) -> dict[str, Array]:
        return _under("weights/", self.trained)

    def predict(
        self,
        support: ArrayLike,
        labels: Iterable[object],
        query: ArrayLike,
        *,
        categorical: ArrayLike = False,
        columns: ArrayLike | None = None,
    ) -> Array:
        """Adapts to the support rows, and gives each query row's probabilities of `context.classes`.

        The support set has `context.shots` rows of each class, as in the study. Query rows are taken as many
        at a time, and a short last block is filled up with its own rows. `categorical` marks columns of
        codes, and `columns` gives the oracle their true positions.
        """
        support, query = _matrix("support", support), _matrix("query", query)
        positions, (rows, width) = self._positions(labels), support.shape
        if len(positions) != rows or query.shape[1] != width:
            raise InputError(
                f"The support rows need a label each, and the query rows the same columns, but there are "
                f"{len(positions)} labels, support {list(support.shape)} and query {list(query.shape)}."
            )
        if isinstance(self.method, NetworkMethod) and width > (
            most := self.method.architecture(self.context).features
        ):
            raise InputError(f"This network takes at most {most} columns, and the rows have {width}.")
        if self.method.sees_columns and np.asarray(columns).shape != (width,):
            raise InputError("The oracle needs `columns`: each column's position among the features.")
        places = np.asarray(columns)[None] if self.method.sees_columns else None
        flags = np.broadcast_to(np.asarray(categorical, bool), (1, width))
        self.method.check_code()
        predictor, answers = self.method.predictor(self.context, self.trained), []
        for block in np.split(query, range(rows, len(query), rows)):
            episode = Episodes(
                0, support[None], positions[None], np.resize(block, (1, rows, width)), flags, places
            )
            answers.append(checked(predictor(episode), episode)[0, : len(block)])
        return np.concatenate(answers)

    def _positions(self, labels: Iterable[object]) -> Array:
        classes, names = self.context.classes, [str(label) for label in labels]
        if unknown := [name for name in names if name not in classes]:
            raise InputError(f"The study has no class {unknown[0]!r}. {suggest(unknown[0], classes)}")
        for name in classes:
            if names.count(name) != self.context.shots:
                raise InputError(
                    f"It was trained for {self.context.shots} support rows of each class, "
                    f"but {name!r} has {names.count(name)}."
                )
        return np.array([classes.index(name) for name in names], np.int32)


def load_cell(
    dataset: str,
    method: str,
    *,
    mode: str | None = None,
    seed: int | None = None,
    profile: str | None = None,
    workspace: str | os.PathLike[str] = ".",
) -> TrainedCell:
    """A cell of a tabular study that has run. `method` is its name in the report.

    The defaults are the selected profile, and the first of its modes and seeds.
    """
    opened = Workspace.open(Path(workspace), profile)
    with chdir(opened.root):  # where a user's methods are looked for
        cells = opened.plan().cells
    wanted = {"dataset": dataset, "method": method, "mode": mode, "seed": seed}
    unit = _find(cells, {key: value for key, value in wanted.items() if value is not None}).unit
    if not isinstance(unit, Scoring | Tuning):
        raise InputError(
            f"load_cell reads tabular studies, and the profile {opened.name!r} is of another kind."
        )
    store = opened.store
    if (record := store.find(unit.key)) is None:
        raise InputError(
            f"The cell {dataset} {method} has not been computed with the present settings and code. "
            "Run `dvc repro`."
        )
    if isinstance(unit, Tuning):
        unit, trained = unit.winner(record)
    else:
        # DVC's outputs hold a cell's weights but not its optimiser, so in a clone this trains once more.
        compute_here(unit.needs, store)
        trained = store.read(unit.trained.key) if unit.trained else Record()
    problem = unit.problem(lambda need: store.read(need.key))
    features = tuple(problem.source.features[column] for column in problem.split.train_columns)
    scores = _under("episodes/", record)
    return TrainedCell(unit.method, problem.context, features, record.meta["metrics"], scores, trained)


def _find(cells: Iterable[Cell], wanted: Labels) -> Cell:
    left = list(cells)
    for key, value in wanted.items():
        known = dict.fromkeys(str(cell.labels.get(key)) for cell in left)
        if str(value) not in known:
            raise InputError(f"The study has no cell with the {key} {value!r}. {suggest(str(value), known)}")
        left = [cell for cell in left if str(cell.labels.get(key)) == str(value)]
    return left[0]


def _matrix(name: str, rows: ArrayLike) -> Array:
    try:
        values = np.array(rows, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} rows must be numbers, encoded as in the study: {error}") from error
    if values.ndim != 2 or not values.size:
        raise InputError(f"The {name} rows must be a table [rows, columns], but are {list(values.shape)}.")
    return values


def _under(prefix: str, record: Record) -> dict[str, Array]:
    return {
        name.removeprefix(prefix): array for name, array in record.arrays.items() if name.startswith(prefix)
    }
