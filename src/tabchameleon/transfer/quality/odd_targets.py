"""Targets that the model cannot do justice to."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import FEW_VALUES, spell, spell_label
from tabchameleon.tables.names import listed
from tabchameleon.transfer.site import FEW_CLASSES
from tabchameleon.transfer.targets import as_vector

FAR, FAR_FOR_A_CODE = 10, 3
"""A label is an outlier if it lies this many times as far from the median as the next label does."""
MOST_OUTLIERS = 3
MANY_ZEROS, BIASED = 0.3, 0.1


def refuse_a_quantity(y: Any, classes: list[str]) -> None:
    """Raises if the labels are amounts, such as prices, and the prior predicts these few `classes`."""
    counts = pd.Series(as_vector(y)[0]).value_counts()
    if len(counts) <= max(FEW_CLASSES, 2 * len(classes)):
        return
    numbers, mostly_single = pd.to_numeric(counts.index.to_series(), "coerce"), (counts == 1).mean() > 0.5
    if numbers.isna().any():  # such as $1,200
        is_quantity = mostly_single and all(re.fullmatch(r"\W*\d[\d\W]*", str(text)) for text in counts.index)
    else:  # classes are numbered from 0 or 1
        are_codes = numbers.min() in (0, 1) and numbers.max() <= 2 * len(counts)
        is_quantity = not are_codes and (mostly_single or len(counts) > FEW_VALUES)
    if is_quantity:
        raise InputError(
            f"The target looks continuous: it has {len(counts):,} different numbers, such as "
            f"{spell_label(counts.index[0])}. But the prior predicts the classes {listed(classes)}. Check "
            "that it is the right column. For a quantity, learn a prior with --task regression "
            "(ChameleonRegressor in Python)."
        )


def odd_numbers(truth: Array, predicted: Array) -> list[str]:
    """Warnings about a numeric target, from the labels and their held-out predictions."""
    found, zeros = [], float(np.mean(truth == 0))
    if outliers := _outliers(truth):
        found.append(
            f"The target has {listed([spell(number) for number in outliers])}, far from all other labels, "
            "which distorts every prediction. If that is a code for missing or a typing error, leave the "
            "label empty."
        )
    elif (
        zeros >= MANY_ZEROS and truth.min() == 0 and abs(bias := predicted.mean() / truth.mean() - 1) > BIASED
    ):
        found.append(
            f"{zeros:.0%} of the labels are 0, and the held-out predictions are {abs(bias):.0%} too "
            f"{'high' if bias > 0 else 'low'} on average. Do not add them up to a total. Consider one model "
            "for whether the target is 0, and another for its size."
        )
    if truth.max() <= 0 and predicted.max() + np.abs(truth - predicted).mean() > 0:
        found.append(
            "No label is positive, but the model may predict positive numbers. It never predicts below 0 "
            "for a target that is never negative, so turn the target's sign, here and at the sources."
        )
    return found


def _outliers(truth: Array) -> list[float]:
    distinct = np.unique(truth)
    if len(distinct) <= FEW_VALUES:
        return []
    found, middle = [], np.median(distinct)
    for side in (distinct[::-1], distinct):
        distances = np.abs(side[: MOST_OUTLIERS + 1] - middle)
        for count in range(MOST_OUTLIERS, 0, -1):
            is_code = re.fullmatch(r"-?9{2,}8?", spell(float(side[count - 1])))
            if distances[count - 1] > (FAR_FOR_A_CODE if is_code else FAR) * distances[count]:
                found += side[:count].tolist()
                break
    return found
