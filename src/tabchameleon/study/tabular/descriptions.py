"""A line on each method of a tabular study, for its report."""

import inspect

from tabchameleon.methods.classifier import Classifier
from tabchameleon.methods.own_aligner import OwnAligner
from tabchameleon.study.entries import text
from tabchameleon.study.profile import About
from tabchameleon.study.tabular.configurations import ALIGNER, Configuration

LINES = {
    "scratch": "No meta-learning: a fresh base network for each episode, on columns padded with zeros.",
    "pad": "Reptile on the base network, with no aligner: the columns come in any order, padded with zeros.",
    "untrained": "Reptile on the aligner and the base network, with no reordering training before.",
    "frozen": "Reordering training of the aligner, then Reptile on the base network alone.",
    "chameleon": "The paper's method: reordering training of the aligner, then Reptile on both networks.",
    "chameleon_maml": "The pretrained aligner and the base network, meta-trained by MAML.",
    "chameleon_protonet": "The pretrained aligner and the base network, meta-trained as a ProtoNet.",
    "chameleon_st": "As chameleon, with further steps in each episode that match a target model.",
    "chameleon_st_hard": "The control for chameleon_st: the same further steps, on the true labels alone.",
    "oracle": "A yardstick: Reptile on the base network, which is told each column's true position.",
    "logistic": "Logistic regression on the support rows alone.",
    "extra_trees": "Extra trees on the support rows alone.",
    "chameleon_plus": "Chameleon+, with a prior that is learned on the training rows.",
    "support_only": "Chameleon+ without a prior, on the support rows alone.",
}


def about(configuration: Configuration) -> About:
    method = configuration.method
    if configuration.of in LINES:
        line = LINES[configuration.of]
    elif isinstance(method, Classifier):
        line = f"{configuration.of}, fitted on the support rows alone."
    else:
        line = _summary(type(method), configuration.of)
    if isinstance(method, OwnAligner):
        line = f"As {configuration.of}, with the aligner {_summary(method.aligner.kind, method.aligner.path)}"
    shown = {
        key: value for key, value in configuration.settings.items() if key != ALIGNER and value is not None
    }
    if shown:
        line += f" Settings: {', '.join(f'{key} = {text(value)}' for key, value in shown.items())}."
    # Where it ran is among the report's facts.
    settings = method.model_dump(mode="json", exclude={"hardware"}) | {"shots": configuration.split.shots}
    if configuration.candidates:
        settings = {"candidates": [about(candidate).settings for candidate in configuration.candidates]}
    return About(line, settings, yardstick=method.sees_columns)


def _summary(kind: object, path: str) -> str:
    """The path, and the first line of the docstring. One that is inherited would describe another class."""
    own = inspect.cleandoc(getattr(kind, "__dict__", {}).get("__doc__") or "").partition("\n")[0]
    return f"{path}: {own}" if own else f"{path}."
