"""A dataclass as the content of a file, and back. Its fields and their types are the file's schema."""

import dataclasses
import types
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from tabchameleon.errors import InputError

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    """A mapping becomes a list of pairs, so that users' text is never a key."""
    if dataclasses.is_dataclass(value):
        fields = {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return fields | ({"kind": value.kind} if hasattr(value, "kind") else {})
    if isinstance(value, Mapping):
        value = list(value.items())
    return [to_plain(item) for item in value] if isinstance(value, list | tuple) else value


def from_plain(declared: type[T], content: Any) -> T:
    """A field that the content lacks keeps its default."""
    built: T = _built(declared, content)
    return built


def unknown_kind(kind: object) -> InputError:
    return InputError(f"it has a part of the kind {kind!r}, which this version lacks. Upgrade tabchameleon.")


def _built(hint: Any, content: Any) -> Any:
    if not isinstance(content, dict | list):
        return content
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        # Of several dataclasses, each has a kind. Otherwise the union is of one type and None.
        kind = content.get("kind") if isinstance(content, dict) else None
        for member in arguments:
            if member is not types.NoneType and getattr(member, "kind", None) == kind:
                return _built(member, content)
        raise unknown_kind(kind)
    if isinstance(content, dict):
        return hint(**{name: _built(own, content[name]) for name, own in _fields(hint) if name in content})
    if origin in (dict, Mapping):
        return {key: _built(arguments[1], value) for key, value in content}
    return origin(_built(arguments[0], item) for item in content)


@cache
def _fields(declared: Any) -> list[tuple[str, Any]]:
    hints = get_type_hints(declared)
    return [(field.name, hints[field.name]) for field in dataclasses.fields(declared)]
