"""The data set entries of a profile, and fetching them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt, field_validator, model_validator

from tabchameleon.episodes.dataset import Dataset, Encoding, encode
from tabchameleon.episodes.split import Mode
from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Record
from tabchameleon.settings import Settings
from tabchameleon.streams import stream
from tabchameleon.tables.reading.read import read_table
from tabchameleon.tables.sources.builtin import BUILTIN, load_builtin, load_grey_images
from tabchameleon.tables.sources.openml import load_openml
from tabchameleon.tables.table import Table

IMAGES = ("mnist", "fashion_mnist")
NOISE = "noise"


class Source(Settings):
    """Where one table comes from. A bare name stands for `{builtin: name}`."""

    builtin: str | None = None
    openml: PositiveInt | None = None
    sha256: str | None = None
    strict: bool = True
    """Whether a table with another `sha256` is refused. Otherwise it is used, with a warning."""
    file: Path | None = None
    target: str | int | None = None
    header: bool = True
    encoding: str | None = None
    """Of a text file. By default it is detected."""
    images: str | None = None
    width: PositiveInt = 32
    """Of the CNN that embeds `images`, which is trained for `epochs`."""
    epochs: PositiveInt = 2

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"builtin": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        own_keys = {
            "builtin": (),
            "openml": ("sha256", "strict"),
            "file": ("target", "header", "encoding"),
            "images": ("width", "epochs"),
        }
        origins = [key for key in own_keys if getattr(self, key) is not None]
        if len(origins) != 1:
            raise ValueError(f"A source needs exactly one of: {', '.join(own_keys)}.")
        if stray := self.model_fields_set - {*origins, *own_keys[origins[0]]}:
            raise ValueError(f"{min(stray)!r} does not go with {origins[0]!r}.")
        if self.file is not None and self.target is None:
            raise ValueError("A file needs a target: the name of its column of labels.")
        for name, known in ((self.builtin, (*BUILTIN, NOISE)), (self.images, IMAGES)):
            if name is not None and name not in known:
                raise ValueError(f"There is no data set called {name!r}. {suggest(name, known)}")
        return self

    def table(self) -> Table:
        if self.openml is not None:
            return load_openml(self.openml, self.sha256, strict=self.strict)
        if self.file is not None:
            return read_table(
                self.file, str(self.target), self.header, encoding=self.encoding, numeric_target=False
            )
        if self.builtin == NOISE:
            rng = stream(0, NOISE)
            return Table(pd.DataFrame(rng.normal(size=(1000, 13))), pd.Series(rng.integers(2, size=1000)))
        return load_builtin(str(self.builtin))

    def image_record(self) -> Record:
        images, labels, is_train = load_grey_images(str(self.images))
        return Record(arrays={"images": images, "labels": labels.astype(np.int32), "is_train": is_train})


class Entry(Settings):
    """A source table, or several stacked by column name, and optionally another for the test episodes."""

    name: str = Field(min_length=1)
    source: tuple[Source, ...] = Field(min_length=1)
    test: Source | None = None
    test_classes: tuple[str, ...] | None = None
    """The test table's classes in the order of the source's, which are sorted. By default, sorted too."""
    modes: tuple[Mode, ...] | None = None
    encoding: Encoding = "one_hot"
    min_max: bool = False
    column_share: float | None = Field(default=None, gt=0, le=1)
    distort: bool = False
    on_training_rows: bool = False
    """A control: mode cross, with the source itself as the test table. Reports keep it apart."""
    follow: bool = False
    """Follow the first seed's first test episode until the inner loop converges."""

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"name": value, "source": value} if isinstance(value, str) else value

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [value]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.on_training_rows and (self.test or self.modes):
            raise ValueError("on_training_rows scores the source itself, so it takes no test and no modes.")
        if self.modes is not None and any(
            (mode == "cross") != (self.test is not None) for mode in self.modes
        ):
            raise ValueError("An entry with a test table runs in mode cross, and no other entry does.")
        if len(self.source) > 1 and any(source.images for source in self.source):
            raise ValueError("Images cannot be stacked with other sources.")
        if self.test_classes and (self.test is None or self.test.images):
            raise ValueError("test_classes needs a test table.")
        return self

    @property
    def across(self) -> bool:
        """Whether all of the source is for training, and all of a table for test episodes."""
        return self.test is not None or self.on_training_rows

    @property
    def sides(self) -> dict[str, tuple[Source, ...]]:
        """Its sources, by the name that they are fetched under."""
        return {f"{self.name}/source": self.source} | (
            {f"{self.name}/test": (self.test,)} if self.test else {}
        )

    def dataset(self, sources: tuple[Source, ...]) -> Dataset:
        shares_codes = self.encoding == "codes" and sources != self.source and not self.source[0].images
        known = [source.table() for source in self.source] if shares_codes else []
        return encode([source.table() for source in sources], self.encoding, self.min_max, coded_like=known)

    def in_class_order(self, test: Dataset) -> Dataset:
        if self.test_classes is None:
            return test
        if sorted(self.test_classes) != list(test.classes):
            raise InputError(
                f"test_classes must list the test table's classes, which are {list(test.classes)}."
            )
        position = np.array([self.test_classes.index(name) for name in test.classes], np.int32)
        return replace(test, labels=position[test.labels], classes=self.test_classes)
