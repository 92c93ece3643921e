"""What a tabular study gives to a user's method."""

from collections.abc import Mapping
from typing import Any, get_args

from tabchameleon.extension.registry import follows
from tabchameleon.methods.aligned import Aligned
from tabchameleon.methods.method import Method
from tabchameleon.methods.networks import NetworkMethod
from tabchameleon.methods.registry import StudySettings


def is_method(found: Any) -> bool:
    return follows(found, Method)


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
