"""(7) What the user expects a column to do, as evidence on its slope."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from tabchameleon.records import Array
from tabchameleon.transfer.gaussian_process.coefficients import CoefficientPrior
from tabchameleon.transfer.gaussian_process.features import Design


def expecting(
    prior: CoefficientPrior, variances: Array, design: Design, expected: Mapping[int, Array]
) -> CoefficientPrior:
    """`expected` has, by column, the direction [outputs] in which a larger value should move the target.

    Each slope's mean becomes that of its normal prior, cut off at 0. Its variance stays, so enough labels
    can overrule it.
    """
    mean = prior.mean.copy()
    for basis, span in zip(design.bases, design.spans, strict=True):
        if basis.column in expected and basis.summary.scores.any():
            direction, spread = expected[basis.column], np.sqrt(variances[span.start])
            z = mean[span.start] @ direction / (direction @ direction) / spread
            if z < 0:  # the sources' curves would keep their opposite shape
                mean[span.start + 1 : span.stop] = 0
            mills_ratio = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
            mean[span.start] += spread * mills_ratio * direction
    return replace(prior, mean=mean)
