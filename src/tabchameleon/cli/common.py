"""What the commands that read tables have in common."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tabchameleon.errors import InputError

Target = Annotated[
    str, typer.Option(metavar="COL", help="The column of labels. With --no-header: its position, from 1.")
]
NoHeader = Annotated[bool, typer.Option("--no-header", help="The tables have no row of column names.")]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The encoding of text files, such as cp1250. Detected by default."),
]
TableOut = Annotated[
    Path,
    typer.Option(
        metavar="FILE",
        help="The file to write: CSV, or Parquet if it ends in .parquet. - is standard output.",
    ),
]
OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".tsv", ".gz")
"""Suffixes that promise what is not written, except for Parquet as a `TableOut`."""


def tell(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def plain_warnings(topic: Callable[[str], str] = str) -> Iterator[None]:
    """Shows one warning on each topic, as a line of text without Python's file and line."""
    shown = set()

    def show(message: Warning | str, *details: object, **more: object) -> None:
        if (key := topic(str(message))) not in shown:
            shown.add(key)
            tell(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield


def overhear_warnings() -> list[str]:
    """A list that gains each warning shown from now on, until the enclosing `plain_warnings` ends."""
    heard, show = list[str](), warnings.showwarning

    def note(message: Warning | str, *details: Any, **more: Any) -> None:
        heard.append(str(message))
        show(message, *details, **more)

    warnings.showwarning = note
    return heard


@contextmanager
def blaming(*paths: Path | None) -> Iterator[None]:
    """Names the files in an error that was raised about their content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{', '.join(str(path) for path in paths if path)}: {error}") from error


def is_standard_output(out: Path) -> bool:
    return str(out) == "-"


def is_parquet(out: Path) -> bool:
    return out.suffix.lower() == ".parquet"


def check_inputs(inputs: Iterable[Path | None]) -> None:
    """Call it before importing pandas, so that a mistyped path is noticed at once."""
    for path in filter(None, inputs):
        try:
            path.stat()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def check_table_output(out: Path, inputs: Iterable[Path | None]) -> None:
    """`check_outputs` for a `TableOut`."""
    check_outputs([] if is_standard_output(out) else [out], inputs, parquet=True)


def check_writable(output: Path) -> None:
    """Folders that it lacks will be made, in the nearest one that exists."""
    folder = next(parent for parent in Path(os.path.realpath(output)).parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {output}: {folder} is a file. Choose another place.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {output}: you may not write in {folder}. Choose another place.")


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], parquet: bool = False
) -> None:
    """Before any work: each input must exist, and each output must be a writable file of its own."""
    taken = [(path, "an input") for path in inputs if path]
    check_inputs(path for path, _ in taken)
    for output in filter(None, outputs):
        if output.exists() and not output.is_file():
            raise InputError(f"{output} is a folder or a device. Give the name of a file to write.")
        for path, role in taken:
            same = (
                output.samefile(path)
                if output.exists() and path.exists()
                else output.resolve() == path.resolve()
            )
            if same:
                raise InputError(f"Writing {output} would overwrite {role}. Choose another name.")
        taken.append((output, "another output"))
        check_writable(output)
        if output.suffix.lower() in OTHER_FORMATS and not (parquet and is_parquet(output)):
            warnings.warn(
                f"{output} will not be a {output.suffix} file, which this command does not write. "
                "If it is a table, end the name in .csv, so that other programs can open it.",
                stacklevel=2,
            )
