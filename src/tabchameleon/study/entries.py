"""An entry under `methods`, in any kind of study, and the settings that its `params` and `sweep` give."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import AfterValidator, BaseModel, Field, JsonValue, ValidationError, model_validator

from tabchameleon.errors import InputError
from tabchameleon.extension.registry import Registry
from tabchameleon.settings import Settings
from tabchameleon.study.params import explain

MAX_VARIANTS = 200
"""Of one entry. Beyond it a slip is likelier than a plan, and no report could be read."""

Model = TypeVar("Model", bound=BaseModel)
Dotted = dict[str, JsonValue]


def dotted(settings: Mapping[str, JsonValue]) -> Dotted:
    """`{meta: {steps: 5}}` and `{meta.steps: 5}` alike become the latter."""
    found: Dotted = {}
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            found |= {f"{key}.{name}": member for name, member in dotted(value).items()}
        else:
            found[key] = value
    return found


def text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def named(name: str, settings: Mapping[str, JsonValue]) -> str:
    return f"{name}[{','.join(f'{k}={text(v)}' for k, v in settings.items())}]" if settings else name


def _axes(sweep: Dotted) -> Dotted:
    axes = dotted(sweep)
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"{key} must be a list of the values to try, but is {values!r}.")
        if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
            raise ValueError(f"{key} lists {repeated[0]!r} twice.")
    return axes


Sweep = Annotated[Dotted, AfterValidator(_axes)]
"""A list of values for each dotted name. Every combination is tried."""


def grid(sweep: Mapping[str, Any]) -> Iterator[Dotted]:
    return (dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values()))


def grid_size(sweep: Mapping[str, Any]) -> int:
    return math.prod(map(len, sweep.values()))


def check_size(combinations: int) -> None:
    if combinations > MAX_VARIANTS:
        raise ValueError(f"its sweep has {combinations:,} combinations, and the limit is {MAX_VARIANTS}.")


class Entry(Settings):
    """A built-in method, or a user's method or scikit-learn estimator by its import path."""

    registry: ClassVar[Registry[Any]]

    name: str | None = Field(default=None, min_length=1)
    """Its name in the report and in MLflow. By default, `method` with its `params`."""
    method: str | None = None
    """A built-in name, or the import path of your class or a scikit-learn estimator. By default, `name`."""
    classifier: str | None = None
    """As `method`, for a classifier alone."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """The method's own fields or arguments. In a tabular study also `split.shots`, and any of `meta`,
    `pretrain`, `network` and `joined` that the method reads. `meta.rate: 1` means `meta: {rate: 1}`."""
    sweep: Sweep = Field(default_factory=dict)
    """As `params`, with a list for each setting. Every combination runs, up to 200."""

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method and self.classifier:
            raise ValueError("Give `method` or `classifier`, not both.")
        if not self.target:
            raise ValueError("An entry needs `method`: a built-in method's name, or an import path.")
        if self.classifier is None:
            self.registry.check_name(self.target)
        if both := self.sweep.keys() & dotted(self.params).keys():
            raise ValueError(f"{min(both)} is in both `params` and `sweep`.")
        return self

    @property
    def target(self) -> str:
        return self.classifier or self.method or self.name or ""

    @property
    def title(self) -> str:
        """Its name, before any swept values."""
        return self.name or named(self.target, dotted(self.params))


def validated(kind: type[Model], given: Mapping[str, Any], changes: Dotted, prefix: str = "") -> Model:
    """A nested setting changes that one alone, and leaves the rest of its group as it is."""
    fields = dict(given)
    for key, value in changes.items():
        *groups, last = key.split(".")
        if groups and (field := kind.model_fields.get(groups[0])) and not field.is_required():
            fields.setdefault(groups[0], field.get_default(call_default_factory=True))
        place = fields
        for group in groups:
            members = place.get(group)
            place[group] = dict(members) if isinstance(members, BaseModel | dict) else {}
            place = place[group]
        place[last] = value
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(explain(error, kind, prefix)) from None
