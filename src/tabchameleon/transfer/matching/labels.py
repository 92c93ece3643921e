"""Pairing a site's labels with the prior's classes, by their spelling and by the columns' effects."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.codes import write_pairs
from tabchameleon.tables.columns import find_label, spell
from tabchameleon.tables.names import quoted
from tabchameleon.transfer import words
from tabchameleon.transfer.matching.categories import pair_words
from tabchameleon.transfer.matching.source_effects import SourceEffect
from tabchameleon.transfer.settings import LabelSettings
from tabchameleon.transfer.summary import Summary

CERTAIN = 1e6


@dataclass(frozen=True)
class LabelPairing:
    classes: Array  # [labels]: the position of each one's class, or -1 for none
    notes: list[str]
    doubts: list[str]  # which the user must be warned of
    optimism: float  # the log-likelihood that all rows together gain because their labels chose the pairing
    by_words: bool = False  # whether the words tell a pairing,
    against_words: bool = False  # and whether the evidence overruled it


def effect_affinity(
    ours: Summary, effects: list[SourceEffect], classes: int, settings: LabelSettings
) -> Array:
    """[our labels, a source's classes]: the log-likelihood of our effects around theirs, less a constant."""
    labels = ours.columns[0].effects.shape[1]
    products, weights = np.zeros((labels, classes)), np.zeros(len(ours.columns))
    for effect in effects:
        column = ours.columns[effect.column]
        products += effect.probability * (column.effects.T * column.shares) @ effect.effects
        weights[effect.column] += effect.probability
    if not weights.any() or not ours.labelled:
        return products
    # Columns that repeat one another would be counted more than once, and so would the last class.
    matched = np.flatnonzero(weights)
    redundancy = (
        weights[matched] @ ours.correlations[np.ix_(matched, matched)] ** 2 @ weights[matched] / weights.sum()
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
    *,
    firm: bool = True,
) -> LabelPairing:
    """`affinity` [labels, classes] is the evidence besides spelling, and `declared` the user's word.

    If `firm`, no evidence overrules words that tell disease from health on both sides.
    """
    two, spelled = len(labels) == len(classes) == 2, _same_spelling(labels, classes)
    numbered = np.array([[_is_number(label)] for label in labels])
    scores = affinity + spelled * np.where(numbered, settings.same_number, settings.same_word)
    told, is_plain = _by_outcome(labels, classes) if two else (spelled, False)
    if two and not spelled.any():
        scores += settings.same_word * told if told.any() else _same_side(labels, classes, settings)
    told = told if told.any() else spelled
    fixed = _declared_pairs(labels, classes, declared)
    overruled = two and firm and is_plain and not fixed.any() and scores[~told].sum() > scores[told].sum()
    if not two or (firm and is_plain):  # among many classes, a few rows' effects are too noisy to overrule
        scores += CERTAIN * told
    scores += 10 * CERTAIN * fixed

    # Where only some labels are shared, the others may well be classes that the sources lack. A number is.
    shares_some = not two and spelled.any()
    lacking = np.where(numbered & (spelled & numbered).any(), CERTAIN / 10, settings.same_word) * shares_some
    spare = max(len(labels) - len(classes), len(labels) * shares_some)
    scores = np.hstack([scores, lacking.repeat(spare, axis=1)])
    chosen = linear_sum_assignment(scores, maximize=True)[1]
    paired = np.where(chosen < len(classes), chosen, -1)

    guessed = [c for c, k in enumerate(paired) if k >= 0 and not told[c, k] and not fixed[c, k]]
    if two and fixed.any():  # which leaves the other label no choice
        guessed = []
    notes = [
        f"Label {quoted(label)} was read as the prior's {quoted(classes[k])}."
        if k >= 0
        else f"The prior has no class {quoted(label)}."
        for label, k in zip(labels, paired, strict=True)
        if k < 0 or label != classes[k]
    ]
    doubt = ""
    if overruled:
        doubt = "The labels were paired by their words, but the columns act on them in the opposite way."
    elif told[guessed].any():
        doubt = "The labels were paired against their spelling, as the columns demand."
    elif guessed and _lead(scores, chosen, guessed) < settings.settled:
        doubt = "Spelling does not settle which label is which, and the evidence is weak."
    doubts = [f"{doubt} {_advice(labels, classes, paired, guessed)}"] if doubt else []
    if firm and not declared:
        doubts += _renumbering(labels, classes)
    is_against = bool(two and told.any() and not told[0, paired[0]])
    return LabelPairing(paired, notes, doubts, math.lgamma(len(guessed) + 1), bool(told.any()), is_against)


@dataclass(frozen=True)
class SourceLabels:
    """What `pair_labels` was given for a source, against the sources before it, and what it found."""

    labels: list[str]
    affinity: Array
    declared: Mapping[str, str]
    pairing: LabelPairing  # not `firm`, so it shows which way the source's columns act


def by_majority(
    sources: list[SourceLabels], classes: list[str], settings: LabelSettings
) -> list[LabelPairing]:
    """Of two classes: the pairings of all sources, where the first is the one that named the classes.

    Each source was paired so that its columns act as those before it do. If that went against the words of
    most sources, it is the first that has its labels swapped.
    """
    worded = [source.pairing.against_words for source in sources[1:] if source.pairing.by_words]
    is_swapped = 2 * sum(worded) > len(worded) + 1 and not any(source.declared for source in sources)
    affinities = [CERTAIN / 100 * np.eye(2), *(source.affinity for source in sources[1:])]
    return [
        pair_labels(source.labels, classes, own[:, ::-1] if is_swapped else own, source.declared, settings)
        for source, own in zip(sources, affinities, strict=True)
    ]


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
    numbered = np.array([_is_number(label) for label in labels])
    nested = set(ours) <= set(theirs) or set(theirs) <= set(ours)
    if not nested and (same[numbered].sum() < 2 or _are_renumbered(labels, classes)):
        same[numbered] = False
    for c, k in pair_words(labels, classes, words.meanings(labels), words.meanings(classes)).known.items():
        if not (same[c].any() or same[:, k].any() or (numbered[c] and _is_number(classes[k]))):
            same[c, k] = True
    # "3 - severe" is the class 3, where the other side has only numbers.
    if not same.any() and len(labels) > 2 and numbered.all() != all(map(_is_number, classes)):
        codes = [
            [(re.findall(r"^\W?(\d+)\b", text) or [text])[0] for text in side] for side in (ours, theirs)
        ]
        if sorted(codes[0]) == sorted(set(codes[1])):
            same = np.array(codes[0])[:, None] == np.array(codes[1])
    return np.asarray(same)


def _are_renumbered(labels: list[str], classes: list[str]) -> bool:
    """As 1, 2, 3 are against 0, 1, 2."""
    if len(labels) != len(classes) or not all(map(_is_number, [*labels, *classes])):
        return False
    ours, theirs = (np.sort([float(spell(text)) for text in side]) for side in (labels, classes))
    return bool(np.ptp(ours - theirs) == 0)


def _renumbering(labels: list[str], classes: list[str]) -> list[str]:
    """Warnings of the numbers that scikit-learn gives to labels."""
    doubts = []
    counted = {str(number) for number in range(len(labels))}
    if len(classes) > 2 and set(labels) == counted < set(classes) and all(map(_is_number, classes)):
        doubts.append(
            f"The labels are 0 to {len(labels) - 1}, and were read as the prior's classes of those numbers. "
            "scikit-learn's ensembles and cross_val_predict renumber labels from 0. If these were "
            "renumbered, pair them with label_map (--labels)."
        )
    if "-1" in labels and "-1" not in classes and len(labels) > 2:
        doubts.append(
            "The label -1 counts as a class, which the prior lacks. If it marks unlabelled rows, leave their "
            "labels empty."
        )
    return doubts


def _by_outcome(labels: list[str], classes: list[str]) -> tuple[Array, bool]:
    """Of two classes: disease beside disease, or else beside yes. Also whether both sides name it."""
    ours, theirs = _worse(labels), _worse(classes)
    if ours and theirs:
        return np.equal.outer(ours, theirs), True
    ours, theirs = (_worse(side, ("free", "affected")) or words.answers(side) for side in (labels, classes))
    if ours and theirs and not (words.answers(labels) and words.answers(classes)):
        return np.equal.outer(ours, theirs), False
    return np.zeros((2, 2), bool), False


def _worse(
    labels: list[str], lists: tuple[str, ...] = ("free", "affected", "good", "bad")
) -> list[int] | None:
    """1 for the worse of two outcomes and 0 for the better, if a word of either label tells."""
    worse = {word: name in ("affected", "bad") for name in lists for word in words.LISTS["outcomes"][name]}
    votes = set()
    bare = words.meanings(labels)
    for place, (label, other) in enumerate((bare, bare[::-1])):
        negated = words.is_negated(label) or label.endswith(" free")
        if negated or words.negates(label, other):  # "no disease" is the opposite of what it names
            votes |= {place ^ worse[word] for word in label.split() if word in worse and negated}
        else:  # a word that both labels have, as in "disease present", does not tell them apart
            own = label.split() if words.negates(other, label) else set(label.split()) - set(other.split())
            votes |= {place ^ (not worse[word]) for word in own if word in worse}
    return [int(place in votes) for place in (0, 1)] if len(votes) == 1 else None


def _advice(labels: list[str], classes: list[str], paired: Array, guessed: list[int]) -> str:
    """Of two classes both pairings are offered, so that the wrong one is not the easier to paste."""
    if len(labels) == len(classes) == 2:
        used, other = (
            write_pairs(zip(labels, (classes[k] for k in own), strict=True)) for own in (paired, 1 - paired)
        )
        return f'Give --labels "{used}" to confirm it, or --labels "{other}" (label_map in Python).'
    pairs = write_pairs((labels[c], classes[paired[c]]) for c in guessed)
    return f'Confirm or correct it with --labels "{pairs}" (label_map in Python).'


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
