"""The fourth step of `fit`: the process that knows the sources' effects, and what the user expects."""

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer.gaussian_process.inputs import Inputs
from tabchameleon.transfer.gaussian_process.process import Process
from tabchameleon.transfer.matching.labels import LabelPairing
from tabchameleon.transfer.parameters import Parameters
from tabchameleon.transfer.preparation import Prepared
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.targets import positive_class

NO_CLASS_TO_RAISE = (
    "The map's effects are not used: among more than two classes, none is the one to raise. If the classes "
    "are grades, learn the prior with their order."
)


def condition(
    inputs: Inputs,
    prepared: Prepared,
    sources: Sources,
    labels: LabelPairing,
    p: Parameters,
    positive: object,
) -> tuple[Process | None, list[str]]:
    """The process, unless nothing is known beyond the site's own rows, and warnings."""
    site, effects, grades = prepared.site, prepared.instructions.effects, _grades(sources, labels.classes)
    raised = _raised(site.classes, grades, positive)
    warnings = [NO_CLASS_TO_RAISE] if effects and raised is None else []
    names = [] if raised is None else prepared.summary.names
    expected = {j: effects[name] * np.asarray(raised) for j, name in enumerate(names) if name in effects}
    if not (inputs.has_sources or expected):
        return None, warnings
    process = Process(
        inputs, p, None if len(site.target) else usual_shares(prepared, sources), grades, expected
    )
    return process, warnings + labels.doubts


def usual_shares(prepared: Prepared, sources: Sources) -> Array | None:
    """The sources' frequencies of the classes of a site without labels. None for a numeric target."""
    shared = [sources.links.classes.index(prepared.instructions.labels[c]) for c in prepared.site.classes]
    return sources.class_shares[shared] if shared else None


def _grades(sources: Sources, shared: Array) -> Array | None:
    """The site's classes from least to most, if each is one of the prior's grades. `shared` says which."""
    grades = sources.grades
    if len(shared) <= 2 or not set(shared.tolist()) <= set(grades):
        return None
    return np.argsort([grades.index(k) for k in shared.tolist()])


def _raised(classes: list[str], grades: Array | None, positive: object) -> Array | None:
    """[outputs]: the direction in which a column that `raises` moves the target. None if there is none."""
    if not classes:
        return np.ones(1)
    if grades is not None:
        return np.linspace(-1, 1, len(classes))[np.argsort(grades)]
    if len(classes) > 2:
        return None
    raised = 1 if positive is None else positive_class(positive, classes)
    return np.where(np.arange(2) == raised, 1.0, -1.0)
