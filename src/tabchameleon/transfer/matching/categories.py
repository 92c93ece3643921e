"""Pairing the categories of two columns by their words."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabchameleon.records import Array
from tabchameleon.transfer import words
from tabchameleon.transfer.summary import ColumnSummary

FILLERS = frozenset(("a", "and", "for", "in", "of", "or", "than", "the", "to", "with"))
LEAST_SHARED = 0.4
"""Of what sets a category apart from the others of its column, for its partner to count."""
PARTLY, PARTLY_MORE = 0.6, 0.15
"""The likeness of two categories that share a part, and what sharing all of ours adds: less than a prefix."""


@dataclass(frozen=True)
class PairedWords:
    codes: dict[str, str]  # our word and theirs
    guessed: bool = False  # whether a pair shares no more than a part


def pair_words(ours: ColumnSummary, theirs: ColumnSummary) -> PairedWords:
    """Each of our words with its most alike, if that covers half of the rows."""
    if _is_answer(ours) and _is_answer(theirs):
        return PairedWords(in_order(ours, theirs))
    alike = words.similarity(meant(ours), meant(theirs))
    if both_flags(ours, theirs) and alike.any():
        straight = alike.diagonal().max() + 0.1 * alike.trace()
        crossed = alike[::-1].diagonal().max() + 0.1 * alike[::-1].trace()
        return PairedWords(
            dict(zip(ours.words, theirs.words[:: 1 if straight >= crossed else -1], strict=True))
        )
    if is_yes_or_no(theirs) and alike.any():  # they ask whether a row has one of our categories
        no, yes = (theirs.words[i] for i in np.argsort(theirs.scores))
        named = alike.max(axis=1) == alike.max()
        return PairedWords(
            {word: yes if is_it else no for word, is_it in zip(ours.words, named, strict=True)}
        )

    shared = _shared_parts(ours.words, theirs.words)
    # "light" begins "light red" as "fem" begins "female", but it is only one of its words.
    first_word = (alike == words.BEGINS) & (shared > 0) & (shared < 1)
    partly = first_word | (alike == words.WITHIN) | ((alike == 0) & (shared >= LEAST_SHARED))
    alike = np.where(partly, PARTLY + PARTLY_MORE * shared, alike)
    best = (alike + 0.01 * theirs.shares).argmax(axis=1)  # of equals, the most frequent
    # "female" is not "male" if "male" is there too.
    paired = (alike.max(axis=1) == 1) | ((alike.max(axis=1) > 0) & (alike.max(axis=0)[best] < 1))
    covered = max(ours.shares @ paired, theirs.shares[np.unique(best[paired])].sum())
    if covered < 0.5 and not is_yes_or_no(ours):
        return PairedWords({})
    rows = np.flatnonzero(paired)
    return PairedWords(
        {ours.words[i]: theirs.words[best[i]] for i in rows}, bool(partly[rows, best[rows]].any())
    )


def pair_numerals(ours: ColumnSummary, theirs: ColumnSummary) -> dict[str, str]:
    """Grade 2 with grade II, if one side has all of the other's grades."""
    if ours.positions is None or theirs.positions is None:
        return {}
    word_at = dict(zip(theirs.positions.tolist(), theirs.words, strict=True))
    codes = {w: word_at[p] for w, p in zip(ours.words, ours.positions.tolist(), strict=True) if p in word_at}
    numerals = all(words.is_numeral(word) for word in (*ours.words, *theirs.words))
    return codes if numerals and len(codes) == min(len(ours.words), len(theirs.words)) else {}


def both_flags(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    return len(ours.values) == len(theirs.values) == 2


def in_order(ours: ColumnSummary, theirs: ColumnSummary) -> dict[str, str]:
    """For two columns with as many values, each with an order."""
    ordered = ([column.words[i] for i in np.argsort(column.scores)] for column in (ours, theirs))
    return dict(zip(*ordered, strict=True))


def is_yes_or_no(column: ColumnSummary) -> bool:
    return len(column.values) == 2 and {words.ANSWERS.get(words.plain(w)) for w in column.words} == {0, 1}


def meant(column: ColumnSummary) -> list[str]:
    """In a column of yes and no that is called "married", yes means "married"."""
    if not is_yes_or_no(column):
        return column.words
    return [str(column.column.name) if words.ANSWERS[words.plain(word)] else "?" for word in column.words]


def _is_answer(column: ColumnSummary) -> bool:
    return words.answers(column.words) is not None


def _shared_parts(ours: list[str], theirs: list[str]) -> Array:
    """[ours, theirs]: how much of our category's words the other has, written out or as initials.

    A word that several of our categories have says less: "light blue" goes with "blue or green" rather than
    with "light", if "light red" is a category too.
    """
    our_parts, their_parts = ([_parts(word) for word in side] for side in (ours, theirs))
    counts = Counter(part for parts in our_parts for part in set(parts))
    offered = [{*parts, *(a[0] + b[0] for a, b in pairwise(parts))} for parts in their_parts]
    shared = np.zeros((len(ours), len(theirs)))
    for i, parts in enumerate(our_parts):
        weights = np.array([1 / counts[part] for part in parts])
        initials = {part: a[0] + b[0] for a, b in pairwise(parts) for part in (a, b)}
        for k, others in enumerate(their_parts):
            if parts and words.is_negated(ours[i]) == words.is_negated(theirs[k]):
                found = [part in offered[k] or initials.get(part) in others for part in parts]
                shared[i, k] = weights @ found / weights.sum()
    return shared


def _parts(word: str) -> list[str]:
    """None if it has a number: numbers that look alike are not alike."""
    plain = words.plain(word)
    if any(map(str.isdigit, plain)):
        return []
    return [part for part in plain.split() if part.isalpha() and part not in FILLERS]
