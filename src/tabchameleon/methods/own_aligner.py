"""`chameleon`, `frozen` or `untrained` with a user's aligner, and all else as it is."""

from dataclasses import replace
from typing import Self

from tabchameleon.episodes.bank import Episodes
from tabchameleon.learners.engine import Engine, MetaState
from tabchameleon.methods.aligner_module import AlignerModule
from tabchameleon.methods.method import AlignerRecipe, Context, Hardware, Method, Shape, Training
from tabchameleon.methods.networks import NetworkMethod
from tabchameleon.models.architecture import Architecture
from tabchameleon.records import Array, Record
from tabchameleon.streams import stream


def has_aligner(method: Method) -> bool:
    """Whether it is one of the paper's three methods whose aligner can be swapped."""
    return type(method) is NetworkMethod and method.alignment in ("learned", "frozen")


class OwnAligner(NetworkMethod):
    kind = "own_aligner"

    aligner: AlignerModule

    @classmethod
    def replacing(cls, method: Method, module: AlignerModule, gpu: str) -> Self:
        """`gpu` is the device of work that asks for one. The fused engine knows only the paper's aligner."""
        device = gpu if getattr(module.kind, "uses_gpu", False) else method.hardware.device
        hardware = Hardware(engine="torch", device=device)
        return cls.model_validate(dict(method) | {"hardware": hardware, "aligner": module})

    @property
    def revision(self) -> str:
        """It follows the version of the method that it varies."""
        return f"{super().revision} {NetworkMethod.kind}/{NetworkMethod.version}"

    @property
    def pretrained_aligner(self) -> AlignerRecipe | None:
        recipe = super().pretrained_aligner
        return recipe and recipe.model_copy(update={"module": self.aligner})

    def training_seconds(self, shape: Shape) -> float:
        return 3 * super().training_seconds(shape)

    def architecture(self, context: Context) -> Architecture:
        net = super().architecture(context)
        return replace(net, module=self.aligner.build(net.rows, net.features, context.seed, context.device))

    def train(self, context: Context, training: Training) -> Record:
        from tabchameleon.models.module_aligner import seeded

        with seeded(int(stream(context.seed, context.mode, "dropout").integers(2**31)), context.device):
            return super().train(context, training)

    def logits(
        self, engine: Engine, net: Architecture, state: MetaState, episodes: Episodes, steps: int
    ) -> Array:
        from tabchameleon.models.module_aligner import seeded

        with seeded(episodes.first, self.hardware.device):
            return super().logits(engine, net, state, episodes, steps)
