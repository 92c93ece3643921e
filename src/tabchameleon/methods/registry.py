"""Every method that a study can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from tabchameleon.errors import InputError, suggest
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods.chameleon_plus import ChameleonPlus
from tabchameleon.methods.classifier import Classifier
from tabchameleon.methods.extra_trees import ExtraTrees
from tabchameleon.methods.logistic import Logistic
from tabchameleon.methods.method import Hardware, Method
from tabchameleon.methods.networks import NetworkMethod, Scratch
from tabchameleon.models.architecture import Alignment, NetworkSettings
from tabchameleon.settings import Settings


class JoinedSettings(Settings):
    outer_rate: PositiveFloat = 0.003
    """Adam's, for MAML and ProtoNet."""
    maml_rate: PositiveFloat = 0.1
    target_weight: float = Field(default=0.8, ge=0, le=1)
    target_steps: PositiveInt = 1


@dataclass(frozen=True)
class Options:
    """The settings of a study, of which each method takes what it needs."""

    layers: NetworkSettings
    pretrain: PretrainSettings
    meta: MetaSettings
    joined: JoinedSettings
    hardware: Hardware

    def network(self, alignment: Alignment, pretrained: bool = False) -> Method:
        pretrain = self.pretrain if pretrained else None
        return NetworkMethod(
            alignment=alignment, layers=self.layers, meta=self.meta, pretrain=pretrain, hardware=self.hardware
        )

    def scratch(self) -> Method:
        inner = MetaSettings(steps=0, inner_steps=self.meta.inner_steps, inner_rate=self.meta.inner_rate)
        return Scratch(alignment="pad", layers=self.layers, meta=inner, hardware=self.hardware)

    def join(self, name: str, **overrides: Any) -> Method:
        from tabchameleon.methods import joined  # imports torch

        kind: type[joined.Joined] = getattr(joined, name)
        own = {key: value for key, value in self.joined if key in kind.model_fields} | overrides
        return kind(**dict(self.network("learned", pretrained=True)), **own)


METHODS: dict[str, Callable[[Options], Method]] = {
    "scratch": Options.scratch,
    "pad": lambda options: options.network("pad"),
    "untrained": lambda options: options.network("learned"),
    "frozen": lambda options: options.network("frozen", pretrained=True),
    "chameleon": lambda options: options.network("learned", pretrained=True),
    "oracle": lambda options: options.network("oracle"),
    "logistic": lambda _: Logistic(),
    "extra_trees": lambda _: ExtraTrees(),
    "chameleon_plus": lambda _: ChameleonPlus(),
    "chameleon_maml": lambda options: options.join("JoinedMaml"),
    "chameleon_protonet": lambda options: options.join("JoinedProtoNet"),
    "chameleon_st": lambda options: options.join("JoinedTarget"),
    "chameleon_st_hard": lambda options: options.join("JoinedTarget", target_weight=0.0),
}


def check_name(name: str) -> str:
    if name not in METHODS and "." not in name:
        raise InputError(f"There is no method called {name!r}. {suggest(name, METHODS)}")
    return name


def build_method(name: str, options: Options) -> Method:
    """`name` is in `METHODS`, or is the import path of a scikit-learn classifier."""
    return METHODS[name](options) if check_name(name) in METHODS else Classifier(path=name)
