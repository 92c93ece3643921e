"""The form of the catalogue's files, and reading them."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import Field, model_validator

from tabchameleon.errors import InputError, suggest
from tabchameleon.settings import Settings
from tabchameleon.study.sites.catalogue.steps import AnyStep, Value
from tabchameleon.validation.family import Task

FOLDER = Path(__file__).parent
SHA256 = "^[0-9a-f]{64}$"


class Download(Settings):
    """One public file."""

    url: str
    sha256: str = Field(pattern=SHA256)
    size: int  # in bytes


class Source(Settings):
    """A file of a GitHub repository at one commit, or a file in one version of a package on PyPI."""

    path: str
    repository: str | None = None
    commit: str | None = Field(default=None, pattern="^[0-9a-f]{40}$")
    sha256: str | None = None
    size: int | None = None
    package: str | None = None
    """Its name and version. packages.toml has its wheel's address, checksum and size."""

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        of_repository = (self.repository, self.commit, self.sha256, self.size)
        if any(of_repository) if self.package else not all(of_repository):
            raise ValueError(
                "A source is a `package`, or else has `repository`, `commit`, `sha256` and `size`."
            )
        return self

    @property
    def download(self) -> Download:
        if self.package:
            return Download(**read_toml("packages.toml")[self.package])
        url = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{quote(self.path)}"
        return Download.model_validate({"url": url, "sha256": self.sha256, "size": self.size})


class Reading(Settings):
    """How a site's files are read. All but `format` are for delimited text."""

    format: Literal["text", "arff", "r", "rdatasets"]
    separator: str = ","
    missing: list[str] = Field(default_factory=lambda: ["", "NA"])
    skip: int = 0  # lines before the table
    names: list[str] | None = None  # of the columns, for a file with no header


class SiteEntry(Settings):
    credit: str
    licence: str
    caveat: str = ""
    sources: list[Source] = Field(min_length=1)
    """The rows of several files are put one below the other."""
    read: Reading
    steps: list[AnyStep] = Field(default_factory=list)
    target: str
    positive: Value | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    """The site's own label -> the family's class."""
    group: str | None = None
    rows: int
    checksum: str = Field(pattern=SHA256)
    """Of the prepared table's content: see `preparing.checksum`."""
    descriptions: dict[str, str] = Field(default_factory=dict)


class ColumnEntry(Settings):
    """A site's column for a concept, and what its values mean. docs/benchmark.md explains the fields."""

    column: str
    unit: str | None = None
    substance: str | None = None
    direction: Literal[1, -1] = 1
    order: list[Value] = Field(default_factory=list)
    codes: dict[str, str] | None = None
    missing: list[Value | float] = Field(default_factory=list)
    unsure: bool = False


class ConceptEntry(Settings):
    approximate: bool = False
    note: str = ""
    sites: dict[str, ColumnEntry]


class FamilyFile(Settings):
    question: str
    task: Task
    order: list[str] = Field(default_factory=list)
    """The classes from least to most, if they are grades."""
    notes: list[str] = Field(default_factory=list)
    sites: dict[str, SiteEntry]
    concepts: dict[str, ConceptEntry] = Field(default_factory=dict)


def family_names() -> list[str]:
    return sorted(path.stem for path in (FOLDER / "families").glob("*.toml"))


def check_family_name(name: str) -> str:
    if name not in family_names():
        raise InputError(f"The catalogue has no family called {name!r}. {suggest(name, family_names())}")
    return name


def family_file(name: str) -> FamilyFile:
    return FamilyFile.model_validate(read_toml(f"families/{check_family_name(name)}.toml"))


def read_toml(name: str) -> dict[str, Any]:
    # Read anew each time, so that `check_method` sees a method that looks into the catalogue.
    return tomllib.loads((FOLDER / name).read_text("utf-8"))
