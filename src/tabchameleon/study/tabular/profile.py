"""The settings of a tabular study, and the work that follows from them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt, model_validator

from tabchameleon.episodes.bank import BankSettings
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Mode, SplitSettings, split_across, split_table, without_small_classes
from tabchameleon.errors import InputError
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods.classifier import Classifier
from tabchameleon.methods.method import Hardware, Method, Shape
from tabchameleon.methods.registry import JoinedSettings, StudySettings, build_method, check_name
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.records import Record
from tabchameleon.settings import Settings
from tabchameleon.study.profile import Cell, Plan, Profile, Result
from tabchameleon.study.tabular.cells import MetaTraining, Scoring
from tabchameleon.study.tabular.preparation import Banking, Embedding, Pretraining, Splitting
from tabchameleon.study.tabular.sources import Entry, Source
from tabchameleon.study.units import Data, Unit

CURVE_EPISODES = 160


class MethodEntry(Settings):
    """A method's name, or a scikit-learn classifier under a name of the user's."""

    name: str = Field(min_length=1)
    classifier: str | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.classifier is None:
            check_name(self.name)
            if self.params:
                raise ValueError("params need a classifier: its import path.")
        return self

    def build(self, study: StudySettings) -> Method:
        if self.classifier is None:
            return build_method(self.name, study)
        return Classifier(path=self.classifier, params=self.params)


class TabularProfile(Profile):
    """The defaults are the paper's settings."""

    study: Literal["tabular"] = "tabular"
    datasets: tuple[Entry, ...] = Field(min_length=1)
    methods: tuple[MethodEntry, ...] = Field(min_length=1)
    modes: tuple[Literal["no_split", "split"], ...] = Field(default=("no_split", "split"), min_length=1)
    seeds: tuple[NonNegativeInt, ...] = Field(default=(0, 1, 2, 3, 4), min_length=1)
    episodes: PositiveInt = 1600
    engine: Literal["auto", "fused", "torch"] = "auto"
    split: SplitSettings = SplitSettings()
    network: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()
    meta: MetaSettings = MetaSettings()
    joined: JoinedSettings = JoinedSettings()
    beside_published: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names: dict[str, list[Any]] = {
            "datasets": [e.name for e in self.datasets],
            "methods": [e.name for e in self.methods],
        }
        for key, values in {**names, "seeds": list(self.seeds), "modes": list(self.modes)}.items():
            value, count = Counter(values).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{key} lists {value!r} {count} times.")
        if "oracle" in names["methods"] and any(entry.test for entry in self.datasets):
            raise ValueError("The oracle cannot run across tables, where no column has a true position.")
        if self.engine == "fused" and self.device == "cuda":
            raise ValueError("The fused engine runs on the CPU. For cuda, use the engine torch or auto.")
        return self

    @property
    def wanted_device(self) -> str:
        return "cpu" if self.engine == "fused" else self.device

    def files(self) -> list[Path]:
        sides = [side for entry in self.datasets for side in entry.sides.values()]
        return [source.file for side in sides for source in side if source.file]

    def fetch(self) -> dict[str, Record]:
        for method in self._methods("cpu").values():
            if isinstance(method, Classifier):
                method.build(seed=0)
        fetched: dict[str, Record] = {}
        for entry in self.datasets:
            with _blaming(entry):
                tables = []
                for name, sources in entry.sides.items():
                    if sources[0].images:
                        fetched[name] = sources[0].image_record()
                        continue
                    table, dropped = without_small_classes(
                        entry.dataset(sources), self.split, entry.test is not None
                    )
                    tables.append(entry.in_class_order(table) if name.endswith("/test") else table)
                    record = tables[-1].to_record()
                    fetched[name] = Record(record.meta | {"dropped": dropped}, record.arrays)
                self._try_splits(entry, tables)
        return fetched

    def _try_splits(self, entry: Entry, tables: Sequence[Dataset]) -> None:
        if len(tables) == 2:
            split_across(*tables)
        elif tables and entry.test is None:
            for mode in self._modes(entry):
                split_table(tables[0], mode, 0, self.split)

    def _modes(self, entry: Entry) -> tuple[Mode, ...]:
        if entry.test:
            return ("cross",)
        return tuple(mode for mode in self.modes if entry.modes is None or mode in entry.modes)

    def _methods(self, device: str) -> dict[str, Method]:
        fused = self.engine == "fused" or (self.engine == "auto" and device == "cpu")
        hardware = Hardware(engine="fused") if fused else Hardware(engine="torch", device=device)
        study = StudySettings(self.network, self.pretrain, self.meta, self.joined, hardware)
        return {entry.name: entry.build(study) for entry in self.methods}

    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        methods = self._methods(device)
        cells, scorings = [], []
        for entry in self.datasets:
            tables = [_table(data[name], sources[0], device) for name, sources in entry.sides.items()]
            shape = self._shape(fetched[f"{entry.name}/source"], entry.source[0])
            for mode in self._modes(entry):
                for name, method in methods.items():
                    for seed in self.seeds:
                        split = Splitting(tables[0], tables[-1], mode, seed, self.split, shape)
                        scorings.append(self._scoring(entry, split, method))
                        labels: Any = {"dataset": entry.name, "mode": mode, "method": name, "seed": seed}
                        cells.append(Cell(labels, scorings[-1]))
        if not cells:
            raise InputError("No data set runs in any of the profile's modes.")
        return Plan(
            embed=[need for unit in scorings for need in unit.split.needs if isinstance(need, Embedding)],
            split=[unit.split for unit in scorings],
            task_bank=[unit.bank for unit in scorings],
            pretrain=[unit.aligner for unit in scorings if unit.aligner],
            cells=cells,
        )

    def _shape(self, record: Record, source: Source) -> Shape:
        labels = record.arrays["labels"]
        rows = int((~record.arrays["is_train"]).sum()) if source.images else len(labels)
        features = source.width if source.images else len(record.meta["features"])
        return Shape(rows=rows, features=features, classes=int(labels.max()) + 1, shots=self.split.shots)

    def _scoring(self, entry: Entry, split: Splitting, method: Method) -> Scoring:
        def bank(episodes: int) -> Banking:
            return Banking(split, BankSettings(episodes=episodes, column_share=entry.column_share))

        aligner = Pretraining(split, method.aligner) if method.aligner else None
        curve_bank = bank(CURVE_EPISODES) if method.has_curve else None
        trained = MetaTraining(split, method, aligner, curve_bank) if method.learns else None
        return Scoring(split, method, trained, aligner, bank(self.episodes), entry.distort)

    def notes(self, fetched: Mapping[str, Record]) -> list[str]:
        return [
            f"{name.removesuffix('/source')} loses classes too small for an episode: {', '.join(dropped)}."
            for name, record in fetched.items()
            if (dropped := record.meta.get("dropped"))
        ]

    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        from tabchameleon.study.tabular.reporting import write

        budget = (
            f"{self.pretrain.epochs:,} reordering epochs; {self.meta.steps:,} meta-steps of "
            f"{self.meta.batch} episodes at rate {self.meta.rate:g}; {self.split.shots} shots; "
            f"{self.episodes:,} {'validation' if self.split.validation else 'test'} episodes a cell"
        )
        write(folder, name, results, self._methods("cpu"), {"Budget": budget, **facts}, self.beside_published)


def _table(data: Data, source: Source, device: str) -> Unit:
    return Embedding(data, source.width, source.epochs, device) if source.images else data


@contextmanager
def _blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Data set {entry.name!r}: {error}") from error
