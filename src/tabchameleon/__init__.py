"""Few-shot learning across tables whose columns differ."""

import importlib
from typing import TYPE_CHECKING, Any

from tabchameleon.errors import InputError

if TYPE_CHECKING:
    from tabchameleon.methods.method import Method
    from tabchameleon.study.tabular.checking import check_method
    from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor, Prior

__version__ = "0.2.0"
__all__ = ["ChameleonClassifier", "ChameleonRegressor", "InputError", "Method", "Prior", "check_method"]

_HOMES = {"Method": "methods.method", "check_method": "study.tabular.checking"}


def __getattr__(name: str) -> Any:
    # On first use, so that commands which train nothing start without scikit-learn and torch.
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'transfer')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
