"""Chameleon+: predictions for a new site from few labels or none, helped by sites with other columns.

site, summary     a table as matrices, and without its rows
part, links       what one source knows, and the names that sources share; `prior` holds both
user_map/         what the user says about columns; `column_map` is the map as read, `harmonising` applies it
matching/         candidates, evidence, label pairing and the one-to-one posterior; `alignment` runs them
experts/, model   the experts, their blend, and `gain`: whether the prior helped
adaptation        all of that in order; `estimators` is its scikit-learn face
formats/          what a file holds beside the operators of `stored`, in which every fit ends
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabchameleon.transfer.estimators import ChameleonClassifier, ChameleonRegressor
    from tabchameleon.transfer.prior import Prior

__all__ = ["ChameleonClassifier", "ChameleonRegressor", "Prior"]


def __getattr__(name: str) -> Any:
    # On first use, so that a study can read the settings without waiting for scikit-learn.
    if name in __all__:
        return getattr(import_module(f"{__name__}.{'prior' if name == 'Prior' else 'estimators'}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
