"""The torch module that a method's `aligner` names: which code it is, and building it."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import JsonValue, PrivateAttr

from tabchameleon.errors import InputError
from tabchameleon.extension.code import Code
from tabchameleon.settings import Settings

if TYPE_CHECKING:
    from tabchameleon.models.module_aligner import ModuleAligner

TRIAL_SHAPE = (2, 12, 3)  # E, N and F, which differ from each other and from K
TRIAL_FEATURES = 7


class AlignerModule(Settings):
    path: str
    params: dict[str, JsonValue]
    identity: str
    """Of its code, which so is part of the keys."""
    _code: Code = PrivateAttr()

    @classmethod
    def of(cls, code: Code, params: dict[str, JsonValue]) -> Self:
        module = cls(path=code.path, params=params, identity=code.identity)
        module._code = code
        return module

    @property
    def kind(self) -> Any:
        """The user's class, or a function that makes a module."""
        self._code.check_installed()
        return self._code.load()

    def build(self, rows: int, features: int, seed: int, device: str) -> "ModuleAligner":
        from tabchameleon.models.module_aligner import ModuleAligner, seeded

        kind = self.kind
        with seeded(seed, device):
            return ModuleAligner(kind(rows, features, **self.params), rows, device)

    def check(self, pretrained: bool) -> None:
        """Tries it on made-up rows, so that a slip shows before any training."""
        import torch

        from tabchameleon.models.module_aligner import seeded

        episodes, rows, columns = TRIAL_SHAPE
        call = f"{self.path}(rows, features{''.join(f', {name}=...' for name in self.params)})"
        try:
            with seeded(0), torch.no_grad():
                module = self.kind(rows, TRIAL_FEATURES, **self.params)
                if not isinstance(module, torch.nn.Module):
                    raise TypeError(f"it gives a {type(module).__name__}, and not a torch.nn.Module")
                scores = module(torch.randn(TRIAL_SHAPE))
        except Exception as error:  # the user's code may raise anything
            raise InputError(
                f"The aligner {call} failed on a trial input [episodes, rows, columns] of "
                f"{list(TRIAL_SHAPE)}: {type(error).__name__}: {error}"
            ) from error
        expected = [episodes, columns, TRIAL_FEATURES]
        found = list(scores.shape) if isinstance(scores, torch.Tensor) else f"a {type(scores).__name__}"
        if found != expected:
            raise InputError(
                f"The aligner {self.path} must turn [episodes, rows, columns] into [episodes, columns, "
                f"features], here {list(TRIAL_SHAPE)} into {expected}, but it returned {found}."
            )
        if scores.min() >= 0 and ((scores.sum(dim=2) - 1).abs() < 1e-5).all():
            raise InputError(
                f"The aligner {self.path} returns probabilities. Return the scores before the softmax, "
                "which the study applies."
            )
        if pretrained and not any(parameter.requires_grad for parameter in module.parameters()):
            raise InputError(
                f"The aligner {self.path} has no parameters for reordering training. Use `method: untrained`."
            )
