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
class StudySettings:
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


METHODS: dict[str, Callable[[StudySettings], Method]] = {
    "scratch": StudySettings.scratch,
    "pad": lambda study: study.network("pad"),
    "untrained": lambda study: study.network("learned"),
    "frozen": lambda study: study.network("frozen", pretrained=True),
    "chameleon": lambda study: study.network("learned", pretrained=True),
    "chameleon_maml": lambda study: study.join("JoinedMaml"),
    "chameleon_protonet": lambda study: study.join("JoinedProtoNet"),
    "chameleon_st": lambda study: study.join("JoinedTarget"),
    "chameleon_st_hard": lambda study: study.join("JoinedTarget", target_weight=0.0),
    "oracle": lambda study: study.network("oracle"),
    "logistic": lambda _: Logistic(),
    "extra_trees": lambda _: ExtraTrees(),
    "chameleon_plus": lambda _: ChameleonPlus(),
}
"""Reports list them in this order, and colour them by their place in it: add new ones at the end."""


def check_name(name: str) -> str:
    if name not in METHODS and "." not in name:
        raise InputError(f"There is no method called {name!r}. {suggest(name, METHODS)}")
    return name


def build_method(name: str, study: StudySettings) -> Method:
    """`name` is in `METHODS`, or is the import path of a scikit-learn classifier."""
    return METHODS[name](study) if check_name(name) in METHODS else Classifier(path=name)
