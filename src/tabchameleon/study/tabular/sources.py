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
    """Offline: `breast_cancer`, `digits`, `diabetes_progression`, `anes96`, `randhie`, `modechoice` or
    `noise`. From UCI: `heart_cleveland`, `heart_hungarian`, `heart_va_long_beach` or `heart_switzerland`. A
    bare name stands for this key."""
    openml: PositiveInt | None = None
    """The id of an OpenML data set. The download has a deadline, and is checked against OpenML's MD5."""
    sha256: str | None = None
    """Pins the content of an OpenML table. If it differs, the error gives the value that was found."""
    strict: bool = True
    """Whether a table with another `sha256` is refused. Otherwise it is used, with a warning."""
    file: Path | None = None
    """A table in any form that the commands read. If the file changes, the study is stale."""
    target: str | int | None = None
    """The file's column to predict."""
    header: bool = True
    """Whether the file's first row holds the columns' names."""
    encoding: str | None = None
    """The encoding of a text file."""
    images: str | None = None
    """`mnist` or `fashion_mnist`. A CNN with two stride-2 convolutions and two dense layers trains on the
    60,000 training images, and turns the other 10,000 into a table. So it has seen no label of an episode."""
    width: PositiveInt = 32
    """The number of columns that the CNN makes."""
    epochs: PositiveInt = 2
    """How long the CNN trains."""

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
    """Its name in the report."""
    source: tuple[Source, ...] = Field(min_length=1)
    """One source, or a list of sources, which are stacked by column name."""
    test: Source | None = None
    """Another table with as many classes, from which the test episodes come."""
    test_classes: tuple[str, ...] | None = None
    """The test table's classes in the order of the source's, which are sorted. By default, sorted too."""
    modes: tuple[Mode, ...] | None = None
    """Limits this data set to some of the profile's modes. `split` needs 3 features."""
    encoding: Encoding = "one_hot"
    """`one_hot`, or `codes`, which keeps a categorical column as one column."""
    min_max: bool = False
    """Sets missing values to 0, and then scales each column to 0..1."""
    column_share: float | None = Field(default=None, gt=0, le=1)
    """The share of the columns in a test episode. By default it varies from 40% to 60%."""
    distort: bool = False
    """In each test episode, puts half of the numeric columns in other units and recodes all categories."""
    on_training_rows: bool = False
    """A control, in place of `test`: the test episodes come from the rows that were trained on. Its cells
    have the mode `training_rows`, and are averaged and ranked with no others."""
    follow: bool = False
    """Follows the first seed's first test episode for 3,000 inner steps, from three checkpoints. This repeats
    that seed's meta-training."""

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
