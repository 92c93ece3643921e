"""The fitted model: a weighted sum of experts' scores, and the cross-validation that chose the weights."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from tabchameleon.records import Array
from tabchameleon.stored.operators.total import WeightedSum
from tabchameleon.transfer.constants import Constants
from tabchameleon.transfer.experts.blend import Blend, Situation, belief_in_prior
from tabchameleon.transfer.experts.panel import Panel, Transferred
from tabchameleon.transfer.experts.protocol import Learner
from tabchameleon.transfer.folds import Folds
from tabchameleon.transfer.gain import TransferGain
from tabchameleon.transfer.targets import ClassTarget, Target

ALIGNED_BY_LABELS = ("effects", "network")
"""The experts whose held-out scores are flattered, because all labels helped to align the site."""
CENTRED_ROWS = 5000


def _fitted(learners: Mapping[str, Learner], weights: dict[str, float], offsets: Array) -> WeightedSum:
    weights = {name: weight for name, weight in weights.items() if weight > 0}
    return WeightedSum({name: learners[name].fit() for name in weights}, weights, offsets)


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


def blend_name(target: Target, experts: Collection[str]) -> str:
    """The key among the constants of a blend of these experts. Without a network, the others weigh more."""
    uses = {"labels": len(target) > 0, "effects": "effects" in experts, "network": "network" in experts}
    task = "classes" if isinstance(target, ClassTarget) else "numbers"
    return "+".join([task, *(name for name, used in uses.items() if used)])


def fit_with_labels(
    panel: Panel, transferred: Transferred, constants: Constants, shares: Array | None, folds: Folds
) -> Outcome:
    """`shares` are the classes' frequencies, if the user knows them."""
    target, settings = panel.site.target, panel.settings.blend
    offsets = np.zeros(1)
    if isinstance(target, ClassTarget):
        offsets = np.log(target.counts + settings.imagined_rows if shares is None else shares)
    learners = panel.alone()
    nothing = TransferGain(0.0, 0.0, 0.0, False, len(folds.target))
    if not learners:  # no column is of any use
        return Outcome(
            WeightedSum({}, {}, offsets),
            nothing,
            Validation(folds.target, np.tile(offsets, (len(folds.target), 1)), folds.groups),
        )
    held_out = {name: folds.held_out(learner.validate) for name, learner in learners.items()}

    def blend(sameness: float) -> Blend:
        expected = Situation.of(target, sameness).expected(
            constants.blends[blend_name(target, held_out)], held_out
        )
        return Blend.most_probable(held_out, folds.target, expected, settings)

    def outcome(chosen: Blend, gain: TransferGain) -> Outcome:
        validation = Validation(folds.target, chosen.scores(held_out) + offsets, folds.groups)
        return Outcome(_fitted(learners, chosen.weights, offsets), gain, validation)

    alone = blend(0.0)
    if not transferred.learners:
        return outcome(alone, nothing)
    learners |= transferred.learners
    for name, learner in transferred.learners.items():
        held_out[name] = folds.held_out(learner.validate)
        if name in ALIGNED_BY_LABELS and isinstance(folds.target, ClassTarget):
            held_out[name] -= transferred.optimism * folds.target.indicators
    together = blend(transferred.sameness)
    belief = belief_in_prior(together, alone, settings)
    used = belief > settings.least_belief
    # A prior that is turned down keeps its weights, so that the gain tells what it would have done.
    together = together.mixed(alone, belief) if used else together
    gain = TransferGain.measure(together.scores(held_out) + offsets, alone.scores(held_out) + offsets, folds)
    return outcome(together, replace(gain, used=True)) if used and gain.high >= 0 else outcome(alone, gain)


def fit_without_labels(
    panel: Panel, transferred: Transferred, constants: Constants, shares: Array | None
) -> Outcome:
    """`shares` are the classes' frequencies, which the predictions for the site's rows then have."""
    target = panel.site.target
    learners, situation = transferred.learners, Situation.of(target, transferred.sameness)
    weights = situation.expected(constants.blends[blend_name(target, learners)], learners) if learners else {}
    model = _fitted(learners, weights, np.zeros(target.outputs))
    if shares is not None:
        model = replace(model, offsets=_offsets_for(model.scores(panel.site.pool[:CENTRED_ROWS]), shares))
    return Outcome(model, TransferGain.unknown(used=bool(model.experts)), None)


def _offsets_for(logits: Array, shares: Array) -> Array:
    """Under which the mean probabilities are `shares`, by iterative scaling."""
    offsets = np.log(shares)
    for _ in range(200):
        step = np.log(shares / softmax(logits + offsets, axis=1).mean(axis=0))
        offsets += step
        if np.abs(step).max() < 1e-6:
            break
    return np.asarray(offsets)
