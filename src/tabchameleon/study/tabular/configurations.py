"""Building each variant: its settings go to the split, to the profile's groups, or to the method."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import filterfalse
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from tabchameleon.episodes.split import SplitSettings
from tabchameleon.errors import InputError, suggest
from tabchameleon.extension.registry import load
from tabchameleon.methods import plugins
from tabchameleon.methods.aligner_module import AlignerModule
from tabchameleon.methods.classifier import Classifier
from tabchameleon.methods.method import Method
from tabchameleon.methods.own_aligner import OwnAligner, has_aligner
from tabchameleon.methods.registry import METHODS, JoinedSettings, StudySettings
from tabchameleon.study.entries import Dotted, dotted, text, validated
from tabchameleon.study.tabular.variants import SHOTS, MethodEntry, Point, variants

GROUPS = {"network": "layers", "pretrain": "pretrain", "meta": "meta", "joined": "joined"}
"""A profile's groups of settings, and their names in `StudySettings` and in a method."""
ALIGNER, ALIGNER_PARAMS = "aligner", "aligner_params"

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Configuration:
    """One row of the report."""

    name: str
    of: str  # the built-in name or the import path
    entry: str  # its entry's name, without the swept values
    method: Method  # with `candidates`, the first one's
    split: SplitSettings
    settings: Dotted  # its value of each setting that any variant of the same method sets
    candidates: tuple["Configuration", ...] = ()


class Builder:
    """Builds one entry's method under any settings."""

    def __init__(self, entry: MethodEntry, study: StudySettings, split: SplitSettings, gpu: str) -> None:
        self.entry, self.study, self.split, self.gpu = entry, study, split, gpu
        self.swappable: tuple[str, ...] = ()
        self.kind: type[Method]
        self.code = None
        if entry.classifier is None and entry.target in METHODS:
            default = METHODS[entry.target](study)
            self.kind = type(default)
            self.swappable = (ALIGNER, ALIGNER_PARAMS) if has_aligner(default) else ()
            filled = {name for name in GROUPS.values() if getattr(default, name, None)}
            filled |= {"joined"} if JoinedSettings.model_fields.keys() & self.kind.model_fields else set()
            reserved = {*GROUPS.values(), *JoinedSettings.model_fields, "alignment"}
        else:
            found, self.code = load(entry.target)
            self.kind = found if entry.classifier is None and plugins.is_method(found) else Classifier
            reserved = filled = set(plugins.study_fields(self.kind, study))
        self.groups = [group for group, name in GROUPS.items() if name in filled]
        self.own = [name for name in self.kind.model_fields if name not in {*reserved, "hardware"}]

    @property
    def params(self) -> Dotted:
        if self.kind is not Classifier:
            return dotted(self.entry.params)
        # A classifier's arguments stay whole: `class_weight` is a dictionary.
        split = {key: value for key, value in self.entry.params.items() if key == "split"}
        return {key: value for key, value in self.entry.params.items() if key not in split} | dotted(split)

    def takes(self, key: str) -> bool:
        if self.kind is Classifier:
            return key == SHOTS or key in self._classifier(self.params).build(0).get_params()
        group, _, name = key.partition(".")
        if group == "joined" and name in JoinedSettings.model_fields.keys() - self.kind.model_fields.keys():
            return False
        return key == SHOTS or group in (*self.groups, *self.own, *self.swappable)

    def build(self, swept: Dotted) -> tuple[Method, SplitSettings]:
        settings = self.params | swept
        if stray := [key for key in settings if key.startswith("split.") and key != SHOTS]:
            raise InputError(f"{stray[0]} is the same for all methods. Of `split`, only shots can vary.")
        split = _changed(self.split, settings, "split")
        if self.kind is Classifier:
            classifier = self._classifier(settings)
            classifier.build(seed=0)  # so that a wrong argument shows before any training
            return classifier, split
        for key in filterfalse(self.takes, settings):
            unknown = key if (group := key.partition(".")[0]) in self.groups else group
            known = suggest(unknown, [*self.own, *self.groups, *self.swappable, SHOTS])
            if unknown == ALIGNER:
                known = "Only chameleon, frozen and untrained take one."
            raise InputError(f"{self.entry.target} has no setting {unknown!r}. {known}")
        study = self._study(settings)
        own = {key: value for key, value in settings.items() if key.partition(".")[0] in self.own}
        if self.code is None:
            method = validated(self.kind, dict(METHODS[self.entry.target](study)), own)
            return self._with_aligner(method, settings), split
        method = validated(self.kind, plugins.study_fields(self.kind, study), own)
        if method.uses_gpu:
            hardware = method.hardware.model_copy(update={"device": self.gpu})
            method = method.model_copy(update={"hardware": hardware})
        return method.with_code(self.code), split

    def _with_aligner(self, method: Method, settings: Dotted) -> Method:
        path, params = settings.get(ALIGNER), _nested(settings, ALIGNER_PARAMS)
        if path is None and not params and not any(key.startswith(f"{ALIGNER}.") for key in settings):
            return method
        if not isinstance(path, str):
            raise InputError(
                f"`{ALIGNER}` must be the import path of a torch module, such as my_models.Attention. "
                f"Its arguments go under `{ALIGNER_PARAMS}`."
            )
        module = AlignerModule.of(load(path)[1], params)
        module.check(pretrained=method.pretrained_aligner is not None)
        return OwnAligner.replacing(method, module, self.gpu)

    def values(self, swept: Dotted, keys: Sequence[str]) -> Dotted:
        """What these settings are in a variant, whether it sets them or leaves them."""
        method, split = self.build(swept)
        study = self._study(self.params | swept)
        given = (
            method.build(0).get_params() | method.params if isinstance(method, Classifier) else dict(method)
        )
        found = {**given, "split": split, **{group: getattr(study, GROUPS[group]) for group in self.groups}}
        if isinstance(method, OwnAligner):
            found |= {ALIGNER: method.aligner.path, ALIGNER_PARAMS: method.aligner.params}
        tree = to_jsonable_python(found, fallback=repr, inf_nan_mode="strings")
        return {key: reduce(_member, key.split("."), tree) for key in keys}

    def _study(self, settings: Dotted) -> StudySettings:
        groups = {GROUPS[g]: _changed(getattr(self.study, GROUPS[g]), settings, g) for g in self.groups}
        return replace(self.study, **groups)

    def _classifier(self, settings: Dotted) -> Classifier:
        assert self.code is not None
        arguments = {key: value for key, value in settings.items() if key != SHOTS}
        return Classifier(path=self.entry.target, params=arguments).with_code(self.code)


def configure(
    entries: Sequence[MethodEntry],
    sweep: Mapping[str, Any],
    study: StudySettings,
    split: SplitSettings,
    gpu: str = "cpu",
) -> list[Configuration]:
    """`sweep` is the profile's. It reaches the entries that depend on a setting and leave it open.

    `gpu` is the device of the methods that ask for one.
    """
    planned: list[tuple[Builder, Point]] = []
    shown: dict[str, dict[str, None]] = defaultdict(dict)
    unused = set(sweep)
    for entry in entries:
        try:
            builder = Builder(entry, study, split, gpu)
            common = _applicable(builder, sweep)
            for variant in variants(entry, common):
                for point in variant.candidates or (variant,):
                    builder.build(point.swept)
                planned.append((builder, variant))
        except ValueError as error:
            raise InputError(f"Method {entry.title!r}: {error}") from error
        unused -= common.keys()
        shown[entry.target] |= dict.fromkeys([*builder.params, *entry.sweep, *common])
    if unused:
        raise InputError(f"The profile's sweep has {min(unused)}, which changes none of its methods.")
    found = [
        _configuration(builder, variant, list(shown[builder.entry.target])) for builder, variant in planned
    ]
    name, count = Counter(configuration.name for configuration in found).most_common(1)[0]
    if count > 1:
        raise InputError(f"methods lists {name!r} {count} times. Give each a `name` of its own.")
    return found


def _applicable(builder: Builder, sweep: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the profile's sweep that an entry runs. Its own sweep must have an effect."""
    own: dict[str, Any] = builder.entry.sweep
    common = {k: v for k, v in sweep.items() if k not in {*builder.params, *own} and builder.takes(k)}
    first = {key: values[0] for key, values in (own | common).items()}

    def matters(key: str, values: Sequence[JsonValue]) -> bool:
        return len(values) == 1 or builder.build(first) != builder.build(first | {key: values[1]})

    if idle := [key for key, values in own.items() if not matters(key, values)]:
        raise InputError(f"{builder.entry.target} does not depend on {idle[0]}.")
    return {key: values for key, values in common.items() if matters(key, values)}


def _configuration(builder: Builder, variant: Point, keys: Sequence[str]) -> Configuration:
    candidates = tuple(_configuration(builder, candidate, keys) for candidate in variant.candidates)
    if candidates:
        settings = candidates[0].settings | {
            key: f"best of {text(v)}" for key, v in builder.entry.sweep.items()
        }
        return replace(candidates[0], name=variant.name, settings=settings, candidates=candidates)
    settings = builder.values(variant.swept, keys)
    return Configuration(
        variant.name, builder.entry.target, builder.entry.title, *builder.build(variant.swept), settings
    )


def _nested(settings: Dotted, group: str) -> dict[str, Any]:
    """The settings below `group`, as they were before their names were dotted."""
    if settings.get(group):
        raise InputError(f"{group} must give each argument by its name, as in {{width: 32}}.")
    found: dict[str, Any] = {}
    for key, value in settings.items():
        first, *names = key.split(".")
        if first == group and names:
            reduce(lambda place, name: place.setdefault(name, {}), names[:-1], found)[names[-1]] = value
    return found


def _member(tree: Any, key: str) -> Any:
    return tree.get(key) if isinstance(tree, dict) else None


def _changed(group: Model, settings: Dotted, name: str) -> Model:
    if name in settings:
        raise InputError(
            f"{name} is a group of settings. Choose from: {', '.join(type(group).model_fields)}."
        )
    own = {key.removeprefix(f"{name}."): v for key, v in settings.items() if key.startswith(f"{name}.")}
    return validated(type(group), dict(group), own, f"{name}.")
