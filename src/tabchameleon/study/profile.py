"""What the pipeline needs to know of a study, whatever its kind."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Record
from tabchameleon.settings import Settings
from tabchameleon.study.units import Data, Unit

Labels = dict[str, str | int | float]
OWN, OWN_MAPS = "own/", "own_maps/"
"""Before the names of the curves and diagnostics, and of the arrays, that a user's method has logged."""


@dataclass(frozen=True)
class Cell:
    """One reported result, and one MLflow run.

    Its unit's record has, in `meta`: `metrics` (name -> number), and optionally `curves` (name -> list of
    [step, value]), `diagnostics` (name -> a number that ranks nothing), `engine` and `device`. Arrays
    named `weights/...` are logged as the run's weights.
    """

    labels: Labels  # with at least `method` and `seed`; not part of the unit's key
    unit: Unit
    method: str = ""  # what `labels["method"]` is a variant of, if the study has variants
    settings: Mapping[str, object] = field(default_factory=dict)  # what tells the variants apart, as JSON


@dataclass(frozen=True)
class Result:
    labels: Labels
    record: Record


@dataclass(frozen=True)
class Plan:
    """The work of each stage. What a unit needs is computed with it, whether it is listed or not."""

    split: Sequence[Unit]
    task_bank: Sequence[Unit]
    pretrain: Sequence[Unit]
    cells: Sequence[Cell]
    embed: Sequence[Unit] = ()


Stage = Literal["embed", "split", "task_bank", "pretrain", "meta_train"]
COMPUTING: tuple[Stage, ...] = get_args(Stage)
"""The stages that compute units, in their order."""


def stage_units(plan: Plan, stage: Stage) -> list[Unit]:
    units = [cell.unit for cell in plan.cells] if stage == "meta_train" else getattr(plan, stage)
    return list({unit.key: unit for unit in units}.values())


@dataclass(frozen=True)
class Ranking:
    """How cells make a leaderboard. A row of it has the cells that differ only in `over` and in `seed`."""

    over: tuple[str, ...] = ("dataset",)
    """The labels that name a data set, on each of which rows are ranked. Scores are averaged over the last
    label first, and then over the others."""
    within: tuple[str, ...] = ("mode",)
    """Rows compete only if these labels are equal. A cell need not have them all."""
    scores: tuple[str, ...] = ("accuracy",)
    """The metrics that are averaged. A cell is ranked by the first that it has, and may have none."""
    lower_is_better: tuple[str, ...] = ()

    def contest(self, labels: Labels) -> Labels:
        return {key: value for key, value in labels.items() if key in self.within}

    def row(self, labels: Labels) -> Labels:
        return {key: value for key, value in labels.items() if key not in (*self.over, "seed")}

    def data_set(self, labels: Labels) -> str:
        """Its name. It is empty where each row has one data set alone."""
        return " ".join(str(labels[key]) for key in self.over if key in labels)

    def group(self, labels: Labels) -> str:
        """Of data sets, such as a family of sites. Each group counts alike in a mean."""
        return " ".join(str(labels.get(key)) for key in self.over[:-1])


@dataclass(frozen=True)
class About:
    """What a report says of one of its methods."""

    line: str
    settings: Mapping[str, object] = field(default_factory=dict)  # all of them, as JSON, for the manifest
    yardstick: bool = False  # it is told what no real method knows, so no conclusion is built on it


class Profile(Settings):
    """One entry under `profiles` in params.yaml. Each kind of study is a subclass."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`cpu`, `cuda`, or `auto`, which gives a GPU to the work that asks for one."""
    focus: str | None = None
    """The method that the report is about. If it is not given, the scores choose it."""
    against: str | None = None
    """The control, with which every other method is paired. If it is not given, the scores choose it."""

    @property
    def wanted_device(self) -> str:
        return self.device

    @property
    def may_use_fused_engine(self) -> bool:
        """Whether its kernels are worth compiling while the first stages run."""
        return False

    def yaml_prefixes(self, method: str) -> dict[str, str | None]:
        """How the names in `provenance.parameters` begin, and what params.yaml has there, if anything.

        The first that fits counts. `method` is the built-in name or the import path.
        """
        return {"method.revision": None, "method.": ""}

    def files(self) -> list[Path]:
        """The user's files and folders that `fetch` reads. When one changes, the study is stale."""
        return []

    @property
    def ranking(self) -> Ranking:
        return Ranking()

    def methods_in_brief(self) -> dict[str, About]:
        """By the names that their cells have as `method`."""
        return {}

    def check_focus(self, cells: Sequence[Cell]) -> None:
        """That `focus` and `against` each name one method, so that a slip shows before any training."""
        rows = {tuple(self.ranking.row(cell.labels).items()) for cell in cells}
        names = dict.fromkeys(str(cell.labels["method"]) for cell in cells)
        contests = {(dict(row)["method"], *self.ranking.contest(dict(row)).items()) for row in rows}
        for key, name in (("focus", self.focus), ("against", self.against)):
            if name is not None and len(contests) < len(rows):
                raise InputError(
                    f"This kind of study takes no `{key}`: a method's name stands for many arms."
                )
            if name is not None and name not in names:
                variants = [other for other in names if other.startswith(f"{name}[")]
                hint = f"Name one variant, such as {variants[0]!r}." if variants else suggest(name, names)
                raise InputError(f"`{key}` is {name!r}, but the profile has no method of that name. {hint}")
        if self.focus is not None and self.focus == self.against:
            raise InputError(f"`focus` and `against` are both {self.focus!r}. Name two methods.")

    def install(self, published: Path, root: Path) -> None:
        """Once its report is published in the workspace `root`: puts what it has fitted where it is used."""

    def fetch_settings(self) -> object:
        """The settings that `fetch` reads, as JSON values. Only a change to these fetches again."""
        return self.model_dump(mode="json")

    def outline(self) -> Plan | None:
        """The plan on stand-in data, which tells without fetching which stages a setting reaches.

        It is never computed. Without one, every stage depends on the whole profile and library.
        """
        return None

    @abstractmethod
    def fetch(self) -> dict[str, Record]:
        """Reads or downloads the data, by name, and refuses what could not be trained on."""

    def notes(self, fetched: Mapping[str, Record]) -> list[str]:
        """What the user should know about the data, such as classes that were left out."""
        return []

    @abstractmethod
    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        """`data` stands for the `fetched` records in units. Units that can use a GPU run on `device`."""

    @abstractmethod
    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        """Writes index.html, metrics.json, curves.csv (series,step,value) and the tables of results.

        `facts` are about the run, such as its processor and CPU time, and are shown on the page. The
        study itself adds the manifest, the methods' lines, and a conclusion if the page has none.
        """
