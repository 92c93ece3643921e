"""The option `--threshold` of `predict` and `score`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from tabchameleon.errors import InputError, quoted

if TYPE_CHECKING:
    from tabchameleon.stored.answers import Threshold
    from tabchameleon.stored.scorer import Scorer

ThresholdOption = Annotated[
    str | None,
    typer.Option(
        metavar="P",
        help='Predict a class once its probability reaches P, as in "sick -> 0.2". '
        "A number alone is for the positive class.",
    ),
]


def threshold_for(text: str | None, scorer: "Scorer") -> "Threshold | None":
    if text is None:
        return None
    from tabchameleon.stored.answers import Threshold
    from tabchameleon.stored.operators.output import Classes
    from tabchameleon.tables.columns import find_label, spell_label

    output = scorer.output
    classes = list(map(spell_label, output.values.tolist())) if isinstance(output, Classes) else []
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
        find_label(label.strip(), classes, "a class", "--threshold") if arrow else scorer.positive,
        probability,
    )
