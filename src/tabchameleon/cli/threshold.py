"""The option `--threshold` of `predict` and `score`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from tabchameleon.errors import InputError

if TYPE_CHECKING:
    from tabchameleon.transfer.estimators import ChameleonEstimator
    from tabchameleon.transfer.quality.performance import Threshold

ThresholdOption = Annotated[
    str | None,
    typer.Option(
        metavar="P",
        help='Of two classes, predict one from this probability on: "sick -> 0.2". '
        "0.2 alone is for the later in sorted order.",
    ),
]


def threshold_for(text: str | None, model: "ChameleonEstimator") -> "Threshold | None":
    if text is None:
        return None
    from tabchameleon.tables.names import quoted
    from tabchameleon.transfer.matching.labels import find_label
    from tabchameleon.transfer.quality.performance import Threshold
    from tabchameleon.transfer.targets import spell_classes

    classes = spell_classes(model.fitted_.findings.classes)
    if len(classes) != 2:
        has = f"has {len(classes)}" if classes else "predicts a number"
        raise InputError(f"--threshold is for a model of two classes, and this one {has}. Leave it out.")
    label, arrow, number = text.rpartition("->")
    try:
        probability = float(number.rstrip(" %").replace(",", ".")) / (100 if "%" in number else 1)
    except ValueError:
        probability = math.nan
    if not 0 <= probability <= 1:
        raise InputError(f'--threshold is a probability such as 0.2 or "sick -> 0.2". It is {quoted(text)}.')
    return Threshold(
        find_label(label.strip(), classes, "a class", "--threshold") if arrow else 1, probability
    )
