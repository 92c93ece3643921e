"""A line on each method of a study on sites, for its report."""

import inspect

from pydantic_core import to_jsonable_python

from tabchameleon.study.entries import Dotted, dotted, text
from tabchameleon.study.profile import About
from tabchameleon.study.sites.methods.estimator import Estimator
from tabchameleon.study.sites.variants import Variant

LINES = {
    "chameleon_plus": "Chameleon+, with a prior that is learned from the sources.",
    "support_only": "Chameleon+ without a prior, on the site's labelled rows alone.",
    "logistic": "Logistic or ridge regression on the site's labelled rows alone.",
    "extra_trees": "Extra trees on the site's labelled rows alone.",
    "pooled": "Logistic or ridge regression on the sources and the site, joined on columns of equal name.",
    "sum_of_ranks": "A control that learns nothing: it orders rows by the sum of their columns' ranks.",
    "pad": "The Chameleon paper's baseline: Reptile across the sources, with columns padded with zeros.",
    "frozen": "The Chameleon paper's aligner, taught the sources' true map and kept fixed under Reptile.",
    "chameleon": "The Chameleon paper's method: its aligner is taught the sources' true map, then Reptile.",
    "pooled_true_map": "A reference, told the true map and values: as pooled, on the columns that they pair.",
    "boosting_true_map": "A reference, told the true map and values: boosting on the pooled sources, "
    "continued on the site's labelled rows.",
    "all_labels": "The ceiling, told all of the site's labels: each row is predicted from four fifths.",
}
MOST_SHOWN = 8
"""Members of one group of settings. Of a larger group, a line has only what the profile changes."""


def about(variant: Variant) -> About:
    method, path = variant.method, variant.entry.target
    if isinstance(method, Estimator):
        line, shown = f"{path}, fitted on the site's labelled rows alone.", variant.settings
    else:
        # A docstring that is inherited would describe another class.
        summary = inspect.cleandoc(vars(type(method)).get("__doc__") or "").partition("\n")[0]
        line = LINES.get(path) or (f"{path}: {summary}" if summary else f"{path}.")
        shown = _own_settings(variant) | variant.settings
    if shown:
        line += f" Settings: {', '.join(f'{key} = {text(value)}' for key, value in shown.items())}."
    more = {"descriptions": variant.entry.descriptions, "developed_on": list(method.developed_on)}
    return About(line, method.model_dump(mode="json") | more, yardstick=bool(method.told))


def _own_settings(variant: Variant) -> Dotted:
    groups = (dotted({name: to_jsonable_python(value)}) for name, value in variant.method)
    return {key: value for group in groups if len(group) <= MOST_SHOWN for key, value in group.items()}
