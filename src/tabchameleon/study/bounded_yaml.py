"""Reading YAML whose size, depth and aliases are within limits. docs/guide/files.md states them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError

from tabchameleon.errors import InputError

MAX_BYTES = 300_000
MAX_DEPTH = 30
MAX_VALUES = 200_000  # with each alias counted as all that it stands for
MAX_CHARACTERS = 5_000_000  # likewise
LONGEST_VALUE = 4000


@dataclass
class _Size:
    values: int = 1
    characters: int = 0
    depth: int = 0


def load_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES // 1000} kB. Remove unused profiles.")
    try:
        _check_size(content, path)
        return YAML(typ="safe").load(content)
    except (InputError, MemoryError):
        raise
    # The library's errors are of any type: ValueError for the date 2024-13-01, IndexError for an empty !!int.
    except Exception as error:
        if isinstance(error, MarkedYAMLError):
            error.problem, error.note = (error.problem or "")[:300], None  # it may quote whole values
        raise InputError(f"{path} is not valid YAML: {str(error)[:1000]}") from error


def _check_size(content: bytes, path: Path) -> None:
    """From the parser's events, which need no recursion and expand no alias."""
    anchored: dict[str, _Size | None] = {}  # None while its value is still open
    unfinished: list[tuple[str | None, _Size]] = [(None, _Size())]
    for event in YAML(typ="safe", pure=True).parse(content):

        def refuse(fault: str, line: int = event.start_mark.line + 1) -> InputError:
            return InputError(f"{path}, line {line}: {fault}. Simplify it.")

        if isinstance(event, events.CollectionStartEvent):
            anchored[event.anchor] = None
            unfinished.append((event.anchor, _Size()))
            size = _Size(values=0)
        elif isinstance(event, events.CollectionEndEvent):
            anchor, size = unfinished.pop()
            anchored[anchor or ""] = size
        elif isinstance(event, events.ScalarEvent):
            if len(event.value) > LONGEST_VALUE:
                raise refuse(f"a value is past the limit of {LONGEST_VALUE:,} characters")
            size = anchored[event.anchor] = _Size(characters=len(event.value))
        elif isinstance(event, events.AliasEvent):
            if (named := anchored.get(event.anchor, _Size())) is None:
                raise refuse("an alias stands inside the value that it names")
            size = named
        else:
            continue
        whole = unfinished[-1][1]
        whole.values += size.values
        whole.characters += size.characters
        whole.depth = max(whole.depth, size.depth + 1)
        if len(unfinished) - 1 + size.depth > MAX_DEPTH:
            raise refuse(f"values are nested past the limit of {MAX_DEPTH} levels")
        if whole.values > MAX_VALUES or whole.characters > MAX_CHARACTERS:
            raise refuse(
                f"with its aliases written out, it is past the limit of {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS:,} characters"
            )
