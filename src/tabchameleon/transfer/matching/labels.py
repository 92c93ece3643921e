"""Pairing a site's labels with the prior's classes, by their spelling and by the columns' effects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import find_label, spell
from tabchameleon.tables.names import quoted
from tabchameleon.transfer import words
from tabchameleon.transfer.matching.votes import Vote
from tabchameleon.transfer.settings import LabelSettings
from tabchameleon.transfer.summary import Summary

CERTAIN = 1e6


@dataclass(frozen=True)
class LabelPairing:
    classes: Array  # [labels]: the position of each one's class, or -1 for none
    notes: list[str]
    doubts: list[str]  # which the user must be warned of
    optimism: float  # the log-likelihood that all rows together gain because their labels chose the pairing


def effect_affinity(ours: Summary, votes: list[Vote], classes: int, settings: LabelSettings) -> Array:
    """[our labels, a source's classes]: the log-likelihood of our effects around theirs, less a constant."""
    labels = ours.columns[0].effects.shape[1]
    products, weights = np.zeros((labels, classes)), np.zeros(len(ours.columns))
    for vote in votes:
        column = ours.columns[vote.column]
        products += vote.probability * (column.effects.T * column.shares) @ vote.effects
        weights[vote.column] += vote.probability
    if not weights.any() or not ours.labelled:
        return products
    # Columns that repeat one another would be counted more than once, and so would the last class.
    voted = np.flatnonzero(weights)
    redundancy = (
        weights[voted] @ ours.correlations[np.ix_(voted, voted)] ** 2 @ weights[voted] / weights.sum()
    )
    variance = settings.effect_variance + 0.8 * labels / ours.labelled
    return np.asarray(products / variance / max(redundancy, 1) * (labels - 1) / labels)


def rarity_affinity(ours: Array, theirs: Array, settings: LabelSettings) -> Array:
    """From the classes' shares. Prevalence does not carry over, but the rarer class is often the same."""
    if len(ours) != 2 or len(theirs) != 2:
        return np.zeros((len(ours), len(theirs)))
    return settings.same_rarity * np.outer(*(np.clip(5 * (shares - 0.5), -1, 1) for shares in (ours, theirs)))


def pair_labels(
    labels: list[str],
    classes: list[str],
    affinity: Array,
    declared: Mapping[str, str],
    settings: LabelSettings,
) -> LabelPairing:
    """`affinity` [labels, classes] is the evidence besides spelling, and `declared` the user's word."""
    spelled = _same_spelling(labels, classes)
    numbered = np.array([[_is_number(label)] for label in labels])
    scores = affinity + spelled * np.where(numbered, settings.same_number, settings.same_word)
    two = len(labels) == len(classes) == 2
    if two and not spelled.any():
        scores += _same_side(labels, classes, settings)
    if not two:  # among many classes, a few rows' effects are too noisy to overrule a spelling
        scores += CERTAIN * spelled
    fixed = _declared_pairs(labels, classes, declared)
    scores += 10 * CERTAIN * fixed

    # Where only some labels are shared, the others may well be classes that the sources lack.
    lacking = settings.same_word * (not two and spelled.any())
    spare = max(len(labels) - len(classes), len(labels) if lacking else 0)
    scores = np.hstack([scores, np.full((len(labels), spare), lacking)])
    chosen = linear_sum_assignment(scores, maximize=True)[1]
    paired = np.where(chosen < len(classes), chosen, -1)

    guessed = [c for c, k in enumerate(paired) if k >= 0 and not spelled[c, k] and not fixed[c, k]]
    notes = [
        f"Label {quoted(label)} was read as the prior's {quoted(classes[k])}."
        if k >= 0
        else f"The prior has no class {quoted(label)}."
        for label, k in zip(labels, paired, strict=True)
        if k < 0 or label != classes[k]
    ]
    doubts = []
    if guessed:
        pairs = ", ".join(f"{labels[c]} -> {classes[paired[c]]}" for c in guessed)
        advice = f'Confirm or correct it with --labels "{pairs}" (label_map in Python).'
        if spelled[guessed].any():
            doubts.append(f"The labels were paired against their spelling, as the columns demand. {advice}")
        elif _lead(scores, chosen, guessed) < settings.settled:
            doubts.append(
                f"Spelling does not settle which label is which, and the evidence is weak. {advice}"
            )
    return LabelPairing(paired, notes, doubts, math.lgamma(len(guessed) + 1))


def settled_by_spelling(labels: list[str], classes: list[str]) -> bool:
    """Whether no other evidence could change the pairing."""
    return not len(labels) == len(classes) == 2 and set(labels) <= set(classes)


def _is_number(label: str) -> bool:
    return spell(label).lstrip("-").replace(".", "", 1).isdigit()


def _same_spelling(labels: list[str], classes: list[str]) -> Array:
    """[labels, classes]. One number in common means nothing: 1 is the first of 1, 2 and the last of 0, 1."""
    ours, theirs = ([spell(text).casefold() for text in side] for side in (labels, classes))
    same = np.array(ours)[:, None] == np.array(theirs)
    exact = np.array(labels)[:, None] == np.array(classes)
    same &= exact | ~(exact.any(axis=1, keepdims=True) | exact.any(axis=0))
    nested = set(ours) <= set(theirs) or set(theirs) <= set(ours)
    return np.asarray(same & (nested | ~np.array([[_is_number(label)] for label in labels])))


def _same_side(labels: list[str], classes: list[str], settings: LabelSettings) -> Array:
    """For two labels and two classes: yes beside 1, or the higher number beside the higher."""
    ours, theirs = words.answers(labels), words.answers(classes)
    if ours and theirs:
        return settings.same_answer * np.equal.outer(ours, theirs)
    a, b = words.positions(labels), words.positions(classes)
    if a and b:
        return settings.same_order * np.equal.outer(np.argsort(a), np.argsort(b))
    return np.zeros((2, 2))


def _declared_pairs(labels: list[str], classes: list[str], declared: Mapping[str, str]) -> Array:
    fixed = np.zeros((len(labels), len(classes)), bool)
    for label, other in declared.items():
        k = find_label(other, classes, "a class of the prior")
        if fixed[:, k].any():
            raise InputError(f"Two labels are paired with {quoted(other)}. Merge them in the table first.")
        fixed[find_label(label, labels, "a label of these rows"), k] = True
    return fixed


def _lead(scores: Array, chosen: Array, guessed: list[int]) -> float:
    """How much worse the best pairing is that moves a guessed label: by a swap, or to a free class."""
    free = np.setdiff1d(np.arange(scores.shape[1]), chosen)
    moves = [scores[c, chosen[c]] - scores[c, k] for c in guessed for k in free]
    swaps = [
        scores[c, chosen[c]] + scores[d, chosen[d]] - scores[c, chosen[d]] - scores[d, chosen[c]]
        for c, d in combinations(range(len(chosen)), 2)
        if c in guessed or d in guessed
    ]
    return float(min(moves + swaps, default=math.inf))
