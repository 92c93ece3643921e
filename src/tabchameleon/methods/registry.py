"""Every method that a study can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveFloat, PositiveInt

from tabchameleon.extension.registry import Registry
from tabchameleon.learners.engine import MetaSettings, PretrainSettings
from tabchameleon.methods.chameleon_plus import ChameleonPlus, SupportOnly
from tabchameleon.methods.extra_trees import ExtraTrees
from tabchameleon.methods.logistic import Logistic
from tabchameleon.methods.method import Hardware, Method
from tabchameleon.methods.networks import NetworkMethod, Scratch
from tabchameleon.models.architecture import Alignment, NetworkSettings
from tabchameleon.settings import Settings

if TYPE_CHECKING:
    from tabchameleon.methods.joined import Joined


class JoinedSettings(Settings):
    outer_rate: PositiveFloat = 0.003
    """Adam's rate in the outer loop of MAML and ProtoNet."""
    maml_rate: PositiveFloat = 0.1
    """MAML's inner rate."""
    target_weight: float = Field(default=0.8, ge=0, le=1)
    """λ, the weight of the teacher in `chameleon_st`."""
    target_steps: PositiveInt = 1
    """The steps in each episode that are matched to the teacher."""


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

    def join(self, kind: "type[Joined]", **overrides: Any) -> Method:
        own = {key: value for key, value in self.joined if key in kind.model_fields} | overrides
        return kind(**dict(self.network("learned", pretrained=True)), **own)


# These import torch, which a study without them does not pay for.
def _maml(study: StudySettings) -> Method:
    from tabchameleon.methods.joined import JoinedMaml

    return study.join(JoinedMaml)


def _protonet(study: StudySettings) -> Method:
    from tabchameleon.methods.joined import JoinedProtoNet

    return study.join(JoinedProtoNet)


def _target(study: StudySettings, **overrides: Any) -> Method:
    from tabchameleon.methods.joined import JoinedTarget

    return study.join(JoinedTarget, **overrides)


METHODS: Registry[Callable[[StudySettings], Method]] = Registry(
    {
        "scratch": StudySettings.scratch,
        "pad": lambda study: study.network("pad"),
        "untrained": lambda study: study.network("learned"),
        "frozen": lambda study: study.network("frozen", pretrained=True),
        "chameleon": lambda study: study.network("learned", pretrained=True),
        "chameleon_maml": _maml,
        "chameleon_protonet": _protonet,
        "chameleon_st": _target,
        "chameleon_st_hard": lambda study: _target(study, target_weight=0.0),
        "oracle": lambda study: study.network("oracle"),
        "logistic": lambda _: Logistic(),
        "extra_trees": lambda _: ExtraTrees(),
        "chameleon_plus": lambda _: ChameleonPlus(),
        "support_only": lambda _: SupportOnly(),
    }
)
"""Reports list them in this order, and colour them by their place in it: add new ones at the end."""
check_name = METHODS.check_name
