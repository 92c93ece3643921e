"""Few-shot learning across tables whose columns differ."""

import importlib
from typing import TYPE_CHECKING, Any

from tabchameleon.errors import InputError
from tabchameleon.installs import needing_the_laboratory
from tabchameleon.version import __version__ as __version__

if TYPE_CHECKING:
    from tabchameleon.methods.method import Method
    from tabchameleon.study.checking import check_method
    from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor, Prior

__all__ = ["ChameleonClassifier", "ChameleonRegressor", "InputError", "Method", "Prior", "check_method"]

_HOMES = {"Method": "methods.method", "check_method": "study.checking"}


def __getattr__(name: str) -> Any:
    # On first use, so that commands which train nothing start without scikit-learn and torch.
    if name in _HOMES:
        with needing_the_laboratory(name):
            return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.transfer"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
