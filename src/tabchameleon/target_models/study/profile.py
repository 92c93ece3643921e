"""The three studies of target models as one profile of the pipeline."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from tabchameleon.records import Record
from tabchameleon.study.profile import Cell, Plan, Profile, Ranking, Result
from tabchameleon.study.runner import with_needs
from tabchameleon.study.units import Data
from tabchameleon.target_models.study.authors_program import OneTeacher
from tabchameleon.target_models.study.class_units import Pretrained, TargetModels
from tabchameleon.target_models.study.gaussian import GaussianPoints, GaussianStudy
from tabchameleon.target_models.study.images import ImageStudy
from tabchameleon.target_models.study.sinusoid import SinusoidStudy


class TargetModelsProfile(Profile):
    study: Literal["target_models"]
    sinusoid: SinusoidStudy | None = None
    gaussian: GaussianStudy | None = None
    images: ImageStudy | None = None

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.sinusoid or self.gaussian or self.images):
            raise ValueError(
                "Add a section `sinusoid`, `gaussian` or `images`. `sinusoid: {}` takes the defaults."
            )
        return self

    @property
    def ranking(self) -> Ranking:
        return Ranking(
            over=(), within=("dataset", "shots"), scores=("accuracy", "mse"), lower_is_better=("mse",)
        )

    def yaml_prefixes(self, method: str) -> dict[str, str | None]:
        return {"pretrained.fitting.": "pretraining.", "pretrained.network.": "network.", "shape.": ""}

    def files(self) -> list[Path]:
        from tabchameleon.target_models.images.loading import NAMED

        if self.images is None or self.images.source in NAMED:
            return []
        return [Path(self.images.source).expanduser()]

    def fetch_settings(self) -> object:
        read = {"source", "resize", "array_channels", "ways", "shots", "queries"}
        return self.images and self.images.model_dump(mode="json", include=read)

    def outline(self) -> Plan:
        splits = ("train", "val", "test")
        stand_in = Record(arrays={"sizes": np.full(64, 600)})
        return self.plan({name: Data(name) for name in splits}, dict.fromkeys(splits, stand_in), "cpu")

    def fetch(self) -> dict[str, Record]:
        return self.images.fetch() if self.images else {}

    def plan(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Plan:
        studies = {
            "sinusoid": self.sinusoid.cells() if self.sinusoid else (),
            "gaussian": self.gaussian.cells() if self.gaussian else (),
            "images": self.images.cells(data, fetched, device) if self.images else (),
        }
        # A section's `scarce_tasks` or `authors_program` is a study of its own, and names itself.
        cells = [
            Cell({"dataset": name} | cell.labels, cell.unit) for name, of in studies.items() for cell in of
        ]
        units = with_needs(cell.unit for cell in cells)
        return Plan(
            split=[unit for unit in units if isinstance(unit, GaussianPoints)],
            task_bank=[],  # episodes are drawn from named streams, which is faster than reading them
            pretrain=[unit for unit in units if isinstance(unit, Pretrained | TargetModels | OneTeacher)],
            cells=cells,
        )

    def report(self, name: str, results: Sequence[Result], facts: Mapping[str, str], folder: Path) -> None:
        from tabchameleon.target_models.report.page import write_report
        from tabchameleon.target_models.report.scores import Run, Sizes

        runs = [Run(result.labels, result.record) for result in results]
        sections = {"sinusoid": self.sinusoid, "scarce_tasks": self.sinusoid, "images": self.images}
        sizes = {
            dataset: Sizes(section.training.validation_episodes, section.training.test_episodes)
            for dataset, section in sections.items()
            if section
        }
        if gaussian := self.gaussian:
            own = Sizes(
                gaussian.training.validation_episodes, gaussian.training.test_episodes, gaussian.points
            )
            sizes |= {"gaussian": own, "authors_program": own}
        write_report(name, runs, sizes, {**self._facts(), **facts}, folder)

    def _facts(self) -> dict[str, str]:
        facts = {
            title: f"seeds {', '.join(map(str, study.seeds))}; {study.training.episodes:,} training and "
            f"{study.training.test_episodes:,} test episodes"
            for title, study in (
                ("Sinusoids", self.sinusoid),
                ("Gaussians", self.gaussian),
                ("Images", self.images),
            )
            if study
        }
        if self.sinusoid and (scarce := self.sinusoid.scarce_tasks):
            facts["Scarce tasks"] = (
                f"{scarce.tasks:,} training tasks of {self.sinusoid.points.support} + {scarce.query} labels; "
                f"{scarce.episodes:,} steps, each with {scarce.fresh} fresh rows where an arm asks for them"
            )
        if self.gaussian and (program := self.gaussian.authors_program):
            facts["The authors' program"] = (
                f"one teacher for {program.teacher_classes(self.gaussian.ways)} training classes; "
                f"CE + {program.kl_weight:g} KL"
            )
        if images := self.images:
            facts["Images"] += (
                f"; {Path(images.source).name} at {images.network.crop} pixels; {images.ways}-way, "
                f"{images.queries} queries a class; ResNet-12 of widths {images.network.widths}, "
                f"pretrained for {images.pretraining.epochs} epochs"
            )
        return facts
