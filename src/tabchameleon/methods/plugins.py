"""A user's method or classifier, from its import path."""

import inspect
from collections.abc import Mapping
from typing import Any, get_args

from tabchameleon.errors import InputError
from tabchameleon.methods.aligned import Aligned
from tabchameleon.methods.code import Code
from tabchameleon.methods.method import Method
from tabchameleon.methods.networks import NetworkMethod
from tabchameleon.methods.registry import StudySettings


def load(path: str) -> tuple[Any, Code]:
    try:
        code = Code.find(path)
        return code.load(), code
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(
            f"{path!r} cannot be built: {type(error).__name__}: {error}. Check its import path, and that its "
            "file is in this folder or its package is installed."
        ) from error


def is_method(found: Any) -> bool:
    if not (isinstance(found, type) and issubclass(found, Method)):
        return False
    if inspect.isabstract(found):
        raise InputError(f"{found.__name__} must define {', '.join(sorted(found.__abstractmethods__))}.")
    return True


def study_fields(kind: type[Method], study: StudySettings) -> Mapping[str, Any]:
    """The fields that a profile fills: those with the name and the type of one of its groups of settings."""
    offered = {"layers": study.layers, "pretrain": study.pretrain, "meta": study.meta}
    declared = {name: field.annotation for name, field in kind.model_fields.items()}
    taken: dict[str, Any] = {
        name: value
        for name, value in offered.items()
        if type(value) in (declared.get(name), *get_args(declared.get(name)))
    }
    return taken | ({"hardware": study.hardware} if issubclass(kind, Aligned | NetworkMethod) else {})
