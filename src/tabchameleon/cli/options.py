"""The options that describe a site, which `learn`, `adapt` and `validate` share."""

import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from tabchameleon.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

    from tabchameleon.tables.table import Table
    from tabchameleon.transfer.settings import TransferSettings

T = TypeVar("T")

TaskOption = Annotated[
    Literal["auto", "classification", "regression"],
    typer.Option("--task", help="auto takes fractions, or over 200 values, for a numeric target."),
]
Encoder = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="A sentence-transformers model that compares names (extra `text`)."),
]
Maps = Annotated[
    list[Path] | None,
    typer.Option(
        "--map", metavar="FILE", help="A source's column map, or - for none; or the folder of --map-out."
    ),
]
Review = Annotated[
    Path | None,
    typer.Option(metavar="PAGE.html", help="Write a page that asks about the columns and saves a map."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help='Shared names for a source\'s labels: "Cad -> 1, Normal -> 0".'),
]


def read_sources(
    paths: Sequence[Path],
    targets: Sequence[str | None],
    header: bool,
    encoding: str | None,
    task: str,
    has_map: bool,
) -> list["Table"]:
    from tabchameleon.tables.reading.read import MissingTargetError, read_table

    numeric, most = None if task == "auto" else task == "regression", usable_columns(has_map)
    try:
        return [
            read_table(path, target, header, encoding=encoding, numeric_target=numeric, usable_columns=most)
            for path, target in zip(paths, targets, strict=True)
        ]
    except MissingTargetError as error:
        if len(paths) < 2 or len(set(targets)) > 1:
            raise
        fix = f"If the sources' targets have different names, give --target {len(paths)} times, in order."
        raise InputError(f"{error} {fix}") from error


def settings_for(encoder: str | None) -> "TransferSettings":
    from tabchameleon.transfer.settings import MatchSettings, TransferSettings

    return TransferSettings(match=MatchSettings(encoder=encoder))


def one_each(values: Sequence[T] | None, option: str, sources: int) -> list[T | None]:
    """A repeated option goes one to a source. Given once, it holds for all."""
    if not values:
        return [None] * sources
    if len(values) not in (1, sources):
        raise InputError(f"Give {option} once, or once for each of the {sources} sources.")
    return [*values] * (sources // len(values))


def site_names(sources: Sequence[Path]) -> list[str]:
    stems = [path.stem for path in sources]
    return stems if len(set(stems)) == len(stems) else list(map(str, sources))


def map_path(folder: Path, name: str) -> Path:
    """Of a source's map. The source's name is a whole path if two files have one stem."""
    return folder / f"{re.sub(r'[/:]', '_', name.replace(os.sep, '/'))}.map.csv"


def map_files(given: Sequence[Path] | None, names: Sequence[str]) -> list[Path | None]:
    """For each source. In a folder, a source need not have one."""
    if given and len(given) == 1 and given[0].is_dir():
        files = [map_path(given[0], name) for name in names]
        if not any(file.exists() for file in files):
            raise InputError(f"The folder {given[0]} has no source's map, such as {files[0].name}.")
        return [file if file.exists() else None for file in files]
    return [None if str(path) == "-" else path for path in one_each(given, "--map", len(names))]


def label_maps(texts: Sequence[str] | None, targets: Sequence["pd.Series"]) -> list[dict[str, str]]:
    """For each source. Of pairs that are given once for all, a source takes those whose label it has."""
    from tabchameleon.tables.columns import spell

    maps = [label_pairs(text) for text in one_each(texts, "--labels", len(targets))]
    if len(targets) < 2 or len(texts or ()) != 1:
        return maps
    present = [{spell(label).casefold() for label in target.dropna().unique()} for target in targets]
    known = sorted(set[str]().union(*present))
    for label in maps[0]:
        if spell(label).casefold() not in known:
            raise InputError(f"--labels names {label!r}, which no source has. {suggest(label, known)}")
    return [{a: b for a, b in maps[0].items() if spell(a).casefold() in labels} for labels in present]


def label_pairs(text: str | None) -> dict[str, str]:
    """
    >>> label_pairs("Cad -> 1, Normal -> 0")
    {'Cad': '1', 'Normal': '0'}
    """
    if not text or not text.strip():
        return {}
    from tabchameleon.tables.codes import read_pairs

    with suppress(InputError):
        if all((pairs := dict(read_pairs(text))).values()):
            return pairs
    raise InputError(f'--labels pairs each label once, as in "Cad -> 1, Normal -> 0". It is {text[:80]!r}.')


def read_dictionary(path: Path | None, encoding: str | None, table: "Table | None" = None) -> dict[str, str]:
    """Each column's description. A dictionary's `unit` joins it in brackets."""
    if path is None:
        return {}
    from tabchameleon.tables.names import find_names
    from tabchameleon.tables.reading.dictionary import read_descriptions

    described = read_descriptions(path, encoding)
    if table and not find_names(list(table.features), described):
        warnings.warn(f"{path} describes none of a table's columns. Check its names.", stacklevel=2)
    return described


def usable_columns(has_map: object) -> int | None:
    """A map may ignore columns, so with one the file's own limit holds."""
    from tabchameleon.tables.schema import MAX_COLUMNS

    return None if has_map else MAX_COLUMNS
