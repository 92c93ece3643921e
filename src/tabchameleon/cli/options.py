"""The options that describe a site, which `learn`, `adapt` and `validate` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from tabchameleon.errors import InputError

if TYPE_CHECKING:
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


def numeric_target(task: str) -> bool | None:
    """As the reader wants to know it."""
    return None if task == "auto" else task == "regression"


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


def label_pairs(text: str | None) -> dict[str, str]:
    """
    >>> label_pairs("Cad -> 1, Normal -> 0")
    {'Cad': '1', 'Normal': '0'}
    """
    if not text or not text.strip():
        return {}
    # A label may hold a comma, so each pair ends at the first one after its arrow.
    first, *middles = text.split("->")
    labels, classes = [first], []
    for middle in middles[:-1]:
        shared, _, label = middle.partition(",")
        classes.append(shared)
        labels.append(label)
    pairs = [
        (label.strip(), shared.strip()) for label, shared in zip(labels, classes + middles[-1:], strict=False)
    ]
    if not pairs or not all(label and shared for label, shared in pairs) or len(dict(pairs)) < len(pairs):
        raise InputError(
            f'--labels pairs each label once, as in "Cad -> 1, Normal -> 0". It is {text[:80]!r}.'
        )
    return dict(pairs)


def read_dictionary(path: Path | None, encoding: str | None) -> dict[str, str]:
    """A table of `column` and `description`."""
    if path is None:
        return {}
    from tabchameleon.tables.names import Spellings
    from tabchameleon.tables.reading.read import read_frame

    frame = read_frame(path, verbatim=True, encoding=encoding)
    headings = [Spellings(frame.columns).find(heading) for heading in ("column", "description")]
    if None in headings:
        raise InputError(f"{path} must have the columns 'column' and 'description' to serve as a dictionary.")
    return {str(name): str(text) for name, text in frame[headings].dropna().to_numpy() if name and text}
