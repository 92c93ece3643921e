"""What the commands that read tables have in common."""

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
OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".tsv", ".gz")
"""Suffixes that promise what no command writes."""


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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before any work: each output must be a file of its own."""
    taken = [(path, "an input") for path in inputs if path]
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
        if output.suffix.lower() in OTHER_FORMATS:
            warnings.warn(
                f"{output} will not be a {output.suffix} file: tables are written as plain CSV. "
                "End the name in .csv, so that other programs can open it.",
                stacklevel=2,
            )
