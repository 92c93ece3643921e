"""Conditioning the model on a site, and cross-validating it with the sources and without."""

from dataclasses import dataclass, replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.stored.operators.total import WeightedSum
from tabchameleon.transfer.folds import Folds
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.gaussian_process.process import Process
from tabchameleon.transfer.scales import calibrate, offsets_for
from tabchameleon.transfer.targets import ClassTarget, Target

CENTRED_ROWS = 5000


@dataclass(frozen=True)
class Validation:
    """Labelled rows, and the model's scores for each when it was held out. Offsets are included."""

    target: Target
    scores: Array
    groups: Array | None = None  # as `Folds` has them; None in format 2


@dataclass(frozen=True)
class Outcome:
    model: WeightedSum
    gain: TransferGain
    validation: Validation | None


def fit_with_labels(
    alone: Process | None, helped: Process | None, folds: Folds, shares: Array | None, optimism: float
) -> Outcome:
    """From the process without the sources, unless no column is of use, and with them, unless none matches.

    `shares` are the classes' frequencies, if the user knows them. `optimism` is the log-likelihood that the
    rows gain together because their own labels helped to pair the site's labels with the sources'.
    """
    nothing = TransferGain(0.0, 0.0, 0.0, False, len(folds.target))
    without = _cross_validated(alone, folds, shares)
    if helped is None:
        return Outcome(without[0], nothing, without[1])
    model, validation = _cross_validated(helped, folds, shares, optimism)
    gain = TransferGain.measure(validation.scores, without[1].scores, folds)
    shown, is_unlike = gain.change or gain, helped.posterior.like_sources < 0.5
    # The interval that the user is shown decides if it can. Otherwise the regimes do.
    if shown.high < 0 or (is_unlike and shown.low <= 0):  # the prior is turned down
        return Outcome(without[0], gain, without[1])
    return Outcome(model, replace(gain, used=True), validation)


def fit_without_labels(process: Process | None, pool: Array, shares: Array | None) -> Outcome:
    """`shares` are the classes' frequencies, which the predictions for the site's rows then have."""
    offsets = np.zeros(1 if shares is None else len(shares))
    model = _model(process, process.expected_scales() if process else np.zeros(2), offsets)
    if shares is not None:
        model = replace(model, offsets=offsets_for(model.scores(pool[:CENTRED_ROWS]), shares))
    return Outcome(model, TransferGain.unknown(used=process is not None), None)


def _cross_validated(
    process: Process | None, folds: Folds, shares: Array | None, optimism: float = 0.0
) -> tuple[WeightedSum, Validation]:
    target = folds.target
    held_out = process.held_out(folds) if process else np.zeros((len(target), target.outputs, 2))
    if optimism and isinstance(target, ClassTarget):
        held_out[:, :, 0] -= optimism / len(target) * target.indicators
    scales, offsets = calibrate(held_out, target, process.expected_scales() if process else np.zeros(2))
    if shares is not None and isinstance(target, ClassTarget):  # the labelled rows were chosen by class
        offsets = offsets + np.log(shares * len(target) / target.counts.clip(1))
    return _model(process, scales, offsets), Validation(target, held_out @ scales + offsets, folds.groups)


def _model(process: Process | None, scales: Array, offsets: Array) -> WeightedSum:
    operators = process.operators() if process else {}
    weights = dict.fromkeys(operators, float(scales[0]))
    if process and process.inputs.network and scales[1] > 0:
        operators["network"], weights["network"] = process.inputs.network.operator, float(scales[1])
    return WeightedSum(operators, weights, offsets)
