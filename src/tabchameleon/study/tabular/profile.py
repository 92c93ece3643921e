"""The settings of a tabular study, and the work that follows from them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from tabchameleon.analysis.modes import ON_TRAINING_ROWS
from tabchameleon.episodes.bank import BankSettings
from tabchameleon.episodes.dataset import Dataset
from tabchameleon.episodes.split import Mode, SplitSettings, split_across, split_table, without_small_classes
from tabchameleon.errors import InputError
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods.method import Hardware, Shape
from tabchameleon.methods.registry import METHODS, JoinedSettings, StudySettings
from tabchameleon.models.architecture import NetworkSettings
from tabchameleon.records import Record
from tabchameleon.study.entries import Sweep
from tabchameleon.study.profile import About, Cell, Labels, Plan, Profile, Result
from tabchameleon.study.runner import with_needs
from tabchameleon.study.tabular.cells import Scoring, scoring
from tabchameleon.study.tabular.configurations import Configuration, configure
from tabchameleon.study.tabular.descriptions import about
from tabchameleon.study.tabular.following import Following
from tabchameleon.study.tabular.preparation import Embedding, Pretraining, Splitting
from tabchameleon.study.tabular.sources import Entry, Source
from tabchameleon.study.tabular.tuning import Tuning
from tabchameleon.study.tabular.variants import MethodEntry
from tabchameleon.study.units import Data, Unit


class TabularProfile(Profile):
    """The defaults are the paper's settings."""

    study: Literal["tabular"] = "tabular"
    datasets: tuple[Entry, ...] = Field(min_length=1)
    """Names of built-in tables, or entries with the keys of a data set."""
    methods: tuple[MethodEntry, ...] = Field(min_length=1)
    """Built-in names, import paths, or entries with the keys of a method."""
    sweep: Sweep = Field(default_factory=dict)
    """Lists of values, such as `{split: {shots: [1, 5]}}`. Each method runs at every combination of the
    settings that it depends on and does not set itself."""
    modes: tuple[Literal["no_split", "split"], ...] = Field(default=("no_split", "split"), min_length=1)
    """A data set with a `test` table has the mode `cross` instead."""
    seeds: tuple[NonNegativeInt, ...] = Field(default=(0, 1, 2, 3, 4), min_length=1)
    """Each seed draws its own split, test episodes and weights."""
    episodes: PositiveInt = 1600
    """The number of test episodes, which all methods share."""
    engine: Literal["auto", "fused", "torch"] = "auto"
    """`fused` or `torch`. `auto` is `fused`, unless `device` is `cuda`. `fused` keeps all work on the CPU."""
    split: SplitSettings = SplitSettings()
    network: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()
    meta: MetaSettings = MetaSettings()
    joined: JoinedSettings = JoinedSettings()
    beside_published: bool = False
    """Puts the paper's figures beside ours in the report."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names: dict[str, list[Any]] = {
            "datasets": [e.name for e in self.datasets],
            "methods": [e.title for e in self.methods if not e.sweep or e.choose],
        }
        for key, values in {**names, "seeds": list(self.seeds), "modes": list(self.modes)}.items():
            for value, count in Counter(values).items():
                if count > 1:
                    raise ValueError(f"{key} lists {value!r} {count} times.")
        if any(e.target == "oracle" for e in self.methods) and any(entry.test for entry in self.datasets):
            raise ValueError("The oracle cannot run across tables, where no column has a true position.")
        if self.split.validation and any(entry.choose for entry in self.methods):
            raise ValueError(
                "`choose` would be scored on the rows that it chose on. Remove split.validation."
            )
        if self.engine == "fused" and self.device == "cuda":
            raise ValueError("The fused engine runs on the CPU. For cuda, use the engine torch or auto.")
        return self

    @property
    def wanted_device(self) -> str:
        if self.engine == "auto" and self.device == "auto" and not self._asks_for_a_gpu():
            return "cpu"
        return "cpu" if self.engine == "fused" else self.device

    def _asks_for_a_gpu(self) -> bool:
        sources = (source for entry in self.datasets for side in entry.sides.values() for source in side)
        methods = (one.method for c in self.configurations("cuda") for one in (c, *c.candidates))
        return any(s.images for s in sources) or any(method.runs_on.device != "cpu" for method in methods)

    @property
    def may_use_fused_engine(self) -> bool:
        return self.engine != "torch" and self.device != "cuda"

    def yaml_prefixes(self, method: str) -> dict[str, str | None]:
        found: dict[str, str | None] = {
            "bank.settings.": "",
            "split.settings.": "split.",
            "method.layers.": "network.",
            "method.params.": "",  # a classifier's
            "method.hardware.": None,
        }
        if method in METHODS:
            found |= {"method.aligner.path": "aligner", "method.aligner.params.": "aligner_params."}
            found |= {f"method.{name}": f"joined.{name}" for name in JoinedSettings.model_fields}
            found |= dict.fromkeys(("method.align", "method.fitted_constants"))
        return found | super().yaml_prefixes(method)

    def files(self) -> list[Path]:
        sides = [side for entry in self.datasets for side in entry.sides.values()]
        return [source.file for side in sides for source in side if source.file]

    def fetch_settings(self) -> object:
        splits = [(settings.model_dump(), validated) for settings, validated in self._splits()]
        return self.model_dump(mode="json", include={"datasets", "modes"}) | {"splits": splits}

    def fetch(self) -> dict[str, Record]:
        splits = self._splits()
        # All methods get the same classes, so those must suffice for the most shots.
        largest = max((settings for settings, _ in splits), key=lambda settings: settings.shots)
        fetched: dict[str, Record] = {}
        for entry in self.datasets:
            with _blaming(entry):
                tables = []
                for name, sources in entry.sides.items():
                    if sources[0].images:
                        fetched[name] = sources[0].image_record()
                        continue
                    table, dropped = without_small_classes(entry.dataset(sources), largest, entry.across)
                    tables.append(entry.in_class_order(table) if name.endswith("/test") else table)
                    record = tables[-1].to_record()
                    fetched[name] = Record(record.meta | {"dropped": dropped}, record.arrays)
                self._try_splits(entry, tables, splits)
        return fetched

    def _splits(self) -> list[tuple[SplitSettings, bool]]:
        """The splits in use, and whether a method is chosen on their validation rows."""
        used = {(c.split, bool(c.candidates)) for c in self.configurations("cpu")}
        return sorted(used, key=lambda use: (use[0].shots, use[1]))

    def _try_splits(
        self, entry: Entry, tables: Sequence[Dataset], splits: Sequence[tuple[SplitSettings, bool]]
    ) -> None:
        if len(tables) == 2:
            split_across(*tables)
        if entry.source[0].images:
            return
        for mode, (settings, validated) in product(self._modes(entry), splits):
            if validated:
                mode, settings = _validation(mode, settings)
            if mode != "cross":
                split_table(tables[0], mode, 0, settings)

    def _modes(self, entry: Entry) -> tuple[Mode, ...]:
        if entry.across:
            return ("cross",)
        return tuple(mode for mode in self.modes if entry.modes is None or mode in entry.modes)

    def configurations(self, device: str) -> list[Configuration]:
        # The paper's networks are so small that a GPU is not expected to beat the fused engine on all cores.
        fused = self.engine == "fused" or (self.engine == "auto" and self.device != "cuda")
        hardware = Hardware(engine="fused") if fused else Hardware(engine="torch", device=device)
        study = StudySettings(self.network, self.pretrain, self.meta, self.joined, hardware)
        return configure(self.methods, self.sweep, study, self.split, device)

    def methods_in_brief(self) -> dict[str, About]:
        return {configuration.name: about(configuration) for configuration in self.configurations("cpu")}

    def outline(self) -> Plan:
        data = {name: Data(name) for entry in self.datasets for name in entry.sides}
        stand_in = Shape(rows=1, features=1, classes=2, shots=1)
        return self._plan(data, {entry.name: stand_in for entry in self.datasets}, "cpu")

    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        shapes = {e.name: self._shape(fetched[f"{e.name}/source"], e.source[0]) for e in self.datasets}
        return self._plan(data, shapes, device)

    def _plan(self, data: Mapping[str, Data], shapes: Mapping[str, Shape], device: str) -> Plan:
        configurations = self.configurations(device)
        cells = []
        for entry in self.datasets:
            tables = [_table(data[name], sources[0], device) for name, sources in entry.sides.items()]
            for mode, configuration, seed in product(self._modes(entry), configurations, self.seeds):
                shape = shapes[entry.name].model_copy(update={"shots": configuration.split.shots})
                split = Splitting(tables[0], tables[-1], mode, seed, configuration.split, shape)
                labels: Labels = {
                    "dataset": entry.name,
                    # Under its own mode, no report or leaderboard averages or ranks it with honest cells.
                    "mode": ON_TRAINING_ROWS if entry.on_training_rows else mode,
                    "method": configuration.name,
                    "seed": seed,
                }
                unit = self._cell(entry, split, configuration)
                cells.append(Cell(labels, unit, configuration.of, configuration.settings))
        if not cells:
            raise InputError("No data set runs in any of the profile's modes.")
        units = with_needs(cell.unit for cell in cells)
        scored = [unit for unit in units if isinstance(unit, Scoring | Tuning)]
        return Plan(
            embed=[unit for unit in units if isinstance(unit, Embedding)],
            split=[unit.split for unit in scored],
            task_bank=[unit.bank for unit in scored],
            pretrain=[unit for unit in units if isinstance(unit, Pretraining)],
            cells=cells,
        )

    def _shape(self, record: Record, source: Source) -> Shape:
        labels = record.arrays["labels"]
        rows = int((~record.arrays["is_train"]).sum()) if source.images else len(labels)
        features = source.width if source.images else len(record.meta["features"])
        return Shape(rows=rows, features=features, classes=int(labels.max()) + 1, shots=self.split.shots)

    def _cell(self, entry: Entry, split: Splitting, configuration: Configuration) -> Unit:
        bank = BankSettings(episodes=self.episodes, column_share=entry.column_share)
        if not configuration.candidates:
            cell = scoring(split, configuration.method, bank, entry.distort)
            followed = entry.follow and split.seed == self.seeds[0] and configuration.method.has_curve
            return Following.of(cell) if followed else cell
        mode, settings = _validation(split.mode, split.settings)
        validation = replace(split, test=split.source, mode=mode, settings=settings)
        trials, finals = (
            tuple(scoring(rows, one.method, bank, entry.distort) for one in configuration.candidates)
            for rows in (validation, split)
        )
        return Tuning(split, finals[0].bank, trials, finals)

    def notes(self, fetched: Mapping[str, Record]) -> list[str]:
        return [
            f"{name.removesuffix('/source')} loses classes too small for an episode: {', '.join(dropped)}."
            for name, record in fetched.items()
            if (dropped := record.meta.get("dropped"))
        ]

    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        from tabchameleon.study.tabular.reporting import write

        configurations = self.configurations("cpu")
        budget = (
            f"{self.pretrain.epochs:,} reordering epochs; {self.meta.steps:,} meta-steps of "
            f"{self.meta.batch} episodes at rate {self.meta.rate:g}; {self.meta.inner_steps} inner steps; "
            f"{self.split.shots} shots; "
            f"{self.episodes:,} {'validation' if self.split.validation else 'test'} episodes a cell"
        )
        if any(configuration.settings for configuration in configurations):
            budget += "; except as a variant sets"
        write(
            folder,
            name,
            results,
            configurations,
            {"Budget": budget, **facts},
            self.beside_published,
            self.focus,
        )


def _validation(mode: Mode, settings: SplitSettings) -> tuple[Mode, SplitSettings]:
    """The split to choose on. Across tables it is one of the source, so that the test table stays unseen."""
    if mode == "cross":
        return "no_split", settings
    return mode, settings.model_copy(update={"validation": True})


def _table(data: Data, source: Source, device: str) -> Unit:
    return Embedding(data, source.width, source.epochs, device) if source.images else data


@contextmanager
def _blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Data set {entry.name!r}: {error}") from error
