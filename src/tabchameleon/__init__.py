"""Few-shot learning across tables whose columns differ."""

from typing import TYPE_CHECKING, Any

from tabchameleon.errors import InputError

if TYPE_CHECKING:
    from tabchameleon.transfer import ChameleonClassifier, Prior

__all__ = ["ChameleonClassifier", "InputError", "Prior"]


def __getattr__(name: str) -> Any:
    # On first use, so that commands which train nothing start without scikit-learn and torch.
    if name in __all__:
        from tabchameleon import transfer

        return getattr(transfer, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
