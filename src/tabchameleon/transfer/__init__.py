"""Chameleon+: predictions for a new site from few labels or none, helped by sites with other columns.

`adaptation.adapt` runs the five steps of docs/method.md, and `estimators` is its scikit-learn face.

1 preparation    applies what the user says about columns (user_map/), and makes a `site` of the table
2 summary        a site without its rows. `part` is a source's, `links` joins the parts, `prior` holds both
3 alignment      matches columns and labels (matching/); `column_map` and `doubts` report the outcome
4 conditioning   gives the model (gaussian_process/) the sources' effects; networks/ is the one other expert
5 model          adds the labels and cross-validates (`folds`, `scales`, `gain`), or else sets the `level`

constants        the fitted numbers; `settings` has those that were set by judgement
quality/         the statement of quality and its warnings; report/ has the pages
formats/         what a file holds beside the operators of `stored`, in which every fit ends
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
