"""Pairing the categories of two columns by their words.

A pair is known if a person would accept it from the words alone: the same word, also after a code or in
another language, or a full set of abbreviations. A pair that shares only a part is a guess. Opposites are
never paired, and neither are words that merely look alike. What an encoder adds is a guess too.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Indel

from tabchameleon.records import Array
from tabchameleon.transfer import words
from tabchameleon.transfer.summary import ColumnSummary

LEAST_SHARED = 0.5
"""Of what sets a category apart from the others of its column. A guessed partner must have more."""
LEAST_COSINE = 0.5
"""Of two categories that an encoder may pair."""
LONGEST_ABBREVIATION = 4
LEAST_STEM = 4
"""Letters that a flag's name must share with a category, as `smoke` does with "smoker"."""


@dataclass(frozen=True)
class Paired:
    """Positions among our categories, each with its partner's among theirs."""

    known: dict[int, int] = field(default_factory=dict)
    guessed: dict[int, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.known or self.guessed)


def pair_categories(ours: ColumnSummary, theirs: ColumnSummary, cosines: Array | None = None) -> Paired:
    """Nothing unless the pairs cover half of the rows on one side, or one column is a flag.

    `cosines` [our categories, theirs] are an encoder's.
    """
    if flagged := _by_flag_names(ours, theirs) or _as_answers(ours, theirs):
        return flagged
    paired = pair_words(ours.texts, theirs.texts, ours.meanings, theirs.meanings, theirs.shares.tolist())
    if cosines is not None:
        paired = _with_nearest(paired, ours.meanings, theirs.meanings, cosines)
    pairs = paired.known | paired.guessed
    if max(ours.shares[list(pairs)].sum(), theirs.shares[list(set(pairs.values()))].sum()) < 0.5:
        return Paired(paired.known) if len(paired.known) > 1 or both_flags(ours, theirs) else Paired()
    return paired


def pair_words(
    ours: Sequence[str],
    theirs: Sequence[str],
    our_meanings: Sequence[str],
    their_meanings: Sequence[str],
    their_shares: Sequence[float] = (),
) -> Paired:
    """Two lists of categories or labels, as they are written and as `words.meanings` gives them.

    Of two partners that fit equally, the one with the larger share is guessed.
    """
    a, b = list(our_meanings), list(their_meanings)
    same = _equal([words.plain(word) for word in ours], [words.plain(word) for word in theirs])
    # M beside H is not the M beside F. A single letter or digit counts only if one side has all the other's.
    nested = len(same) == len(ours) or len(set(same.values())) == len(theirs)
    same = {i: k for i, k in same.items() if len(words.plain(ours[i])) > 1 or a[i] == b[k]}
    same = _equal(a, b) | same | {i: k for i, k in _equal(ours, theirs).items() if i in same}
    weak = {i: k for i, k in same.items() if not nested and len(a[i]) == 1 and a[i].isascii()}
    known = {i: k for i, k in same.items() if i not in weak} or _numerals(a, b)

    short = _abbreviations(a, b, known | weak)
    left = len(a) - len(known) - len(short), len(b) - len({*known.values(), *short.values()})
    if len(short) > 1 and left == (0, 0):
        return Paired(known | short)
    guessed = weak | short
    guessed |= _sharing_parts(a, b, known | guessed, their_shares)
    if len(a) == len(b) == 2 and len(pairs := known | guessed) == 1:  # the other two are left over
        ((i, k),) = pairs.items()
        # Words that look alike but differ, as Slovakia and Slovenia do, name different things.
        looks_alike = Indel.normalized_similarity(a[1 - i], b[1 - k]) >= words.ALIKE
        if not looks_alike and not words.are_opposites(a[1 - i], b[1 - k]):
            guessed[1 - i] = 1 - k
    return Paired(known, guessed)


def both_flags(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    return len(ours.values) == len(theirs.values) == 2


def in_order(ours: ColumnSummary, theirs: ColumnSummary) -> dict[int, int]:
    """For two columns with as many values, each with an order."""
    return dict(zip(np.argsort(ours.scores).tolist(), np.argsort(theirs.scores).tolist(), strict=True))


def is_yes_or_no(column: ColumnSummary) -> bool:
    return len(column.values) == 2 and {words.ANSWERS.get(word) for word in column.meanings} == {0, 1}


def asked(column: ColumnSummary) -> str:
    """What yes means in a column of yes and no: "married" in `is_married`."""
    parts = words.name_words(str(column.column.name))
    while len(parts) > 1 and parts[0] in words.LISTS["flag_prefixes"]:
        parts = parts[1:]
    place = words.SEXES.places.get(name := " ".join(parts))
    return name if place is None else words.SEXES.word(place)


def _with_nearest(paired: Paired, ours: Sequence[str], theirs: Sequence[str], cosines: Array) -> Paired:
    """Free categories that are each other's nearest in meaning. An encoder also takes opposites for close."""
    taken, nearest = paired.known | paired.guessed, {}
    for i, k in enumerate(cosines.argmax(axis=1).tolist()):
        is_free = i not in taken and k not in taken.values()
        is_nearest = cosines[:, k].argmax() == i and cosines[i, k] >= LEAST_COSINE
        are_words = _parts(ours[i]) and _parts(theirs[k])
        if is_free and is_nearest and are_words and not words.are_opposites(ours[i], theirs[k]):
            nearest[i] = k
    return Paired(paired.known, paired.guessed | nearest)


def _yes(column: ColumnSummary) -> int:
    return [words.ANSWERS[word] for word in column.meanings].index(1)


def _by_flag_names(ours: ColumnSummary, theirs: ColumnSummary) -> Paired:
    """Where a column of yes and no is named after a category of the other."""
    if is_yes_or_no(ours) == is_yes_or_no(theirs):
        return Paired()
    flag, other = (ours, theirs) if is_yes_or_no(ours) else (theirs, ours)
    name, yes = asked(flag).replace(" ", ""), _yes(flag)
    named = [i for i, word in enumerate(other.meanings) if word.replace(" ", "") == name]
    known = bool(named)
    if not named:  # "Married, spouse absent" for `married`
        named = [
            i for i, word in enumerate(other.meanings) if len(name) >= LEAST_STEM and word.startswith(name)
        ]
    if not named or len(named) == len(other.values):
        return Paired()
    pairs = {i: yes if i in named else 1 - yes for i in range(len(other.values))}
    if flag is ours:  # our no may be any of their other categories
        pairs = {k: i for i, k in pairs.items() if k == yes or len(other.values) == 2}
        known &= len(named) == 1
    return Paired(pairs) if known or _is_negation(other) else Paired({}, pairs)


def _as_answers(ours: ColumnSummary, theirs: ColumnSummary) -> Paired:
    """Yes with yes, unless the two ask opposite questions, as `male` and `female` do."""
    a, b = words.answers(ours.texts), words.answers(theirs.texts)
    if not a or not b:
        return Paired()
    questions = [
        asked(column) if is_yes_or_no(column) else column.meanings[answers.index(1)]
        for column, answers in ((ours, a), (theirs, b))
    ]
    is_other = words.negates(*questions) or words.negates(*questions[::-1])
    crossed = is_other or set(questions) == set(map(words.SEXES.word, (0, 1)))
    if not (is_yes_or_no(ours) or is_yes_or_no(theirs)):  # each has words of its own, which can be compared
        return (
            Paired()
            if set(ours.meanings) & set(theirs.meanings)
            else Paired({}, {i: b.index(answer) for i, answer in enumerate(a)})
        )
    pairs = {i: b.index(answer ^ crossed) for i, answer in enumerate(a)}
    # The 1 of a column called `sex` answers no question.
    if any(words.asks_for(words.SEXES, question) for question in questions):
        is_plain = questions[0] == questions[1]
    else:
        is_plain = crossed or not words.are_opposites(*questions)
    # "Never smoker" is not the opposite of "former smoker", as "non-smoker" is of "smoker".
    is_plain &= all(is_yes_or_no(column) or _is_negation(column) for column in (ours, theirs))
    return Paired(pairs) if is_plain else Paired({}, pairs)


def _is_negation(column: ColumnSummary) -> bool:
    """Whether it has two categories, of which one is the other with a negation."""
    both = column.meanings
    return len(both) == 2 and (words.negates(*both) or words.negates(*both[::-1]))


def _equal(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """Spacing does not matter, except between digits, and neither does "not" for "non"."""

    def joined(word: str) -> str:
        word = re.sub(r"^(not|no|non) ?(?=\w{4})", "non", word) if words.is_negated(word) else word
        return word if any(map(str.isdigit, word)) else word.replace(" ", "")

    place = {joined(word): k for k, word in reversed(list(enumerate(theirs)))}
    return {i: place[joined(word)] for i, word in enumerate(ours) if joined(word) in place}


def _numerals(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """Grade 2 with grade II, if one side has all of the other's grades."""
    a, b = (list(map(words.numeral, side)) for side in (ours, theirs))
    if None in a or None in b:
        return {}
    pairs = {i: b.index(number) for i, number in enumerate(a) if number in b}
    return pairs if len(pairs) == min(len(a), len(b)) else {}


def _abbreviations(ours: Sequence[str], theirs: Sequence[str], taken: dict[int, int]) -> dict[int, int]:
    """Among the categories that are still free: those that abbreviate exactly one of the other side's."""
    free = [k for k in range(len(theirs)) if k not in taken.values()]
    fits = [
        (i, k)
        for i, word in enumerate(ours)
        if i not in taken
        for k in free
        if word[:1] == theirs[k][:1] and (_abbreviates(word, theirs[k]) or _abbreviates(theirs[k], word))
    ]
    rows, columns = Counter(i for i, _ in fits), Counter(k for _, k in fits)
    return {i: k for i, k in fits if rows[i] == columns[k] == 1}


def _abbreviates(short: str, long: str) -> bool:
    """As R does "rural", and "load h" does "load high". Numerals abbreviate nothing, and A is not AB."""
    parts, others = short.split(), long.split()
    return len(parts) == len(others) and all(
        part == other
        or (
            other.startswith(part)
            and len(part) <= LONGEST_ABBREVIATION
            and len(other) > 2
            and words.numeral(other) is None
        )
        for part, other in zip(parts, others, strict=True)
    )


def _sharing_parts(
    ours: Sequence[str], theirs: Sequence[str], taken: dict[int, int], shares: Sequence[float]
) -> dict[int, int]:
    """Each free category of ours with the one that has most of its words, written out or as initials.

    A word that several of our categories have says less: "light blue" goes with "blue or green" rather than
    with "light", if "light red" is a category too.
    """
    our_parts, their_parts = ([_parts(word) for word in side] for side in (ours, theirs))
    counts = Counter(part for parts in our_parts for part in set(parts))
    offered = [{*parts, *(a[0] + b[0] for a, b in pairwise(parts))} for parts in their_parts]
    pairs, commonest_first = {}, sorted(range(len(theirs)), key=lambda k: -shares[k] if shares else 0)
    for i, parts in enumerate(our_parts):
        if i in taken or not parts:
            continue
        initials = {part: a[0] + b[0] for a, b in pairwise(parts) for part in (a, b)}
        total, best = sum(1 / counts[part] for part in parts), 0.0
        for k in commonest_first:
            others = their_parts[k]
            found = [part for part in parts if part in offered[k] or initials.get(part) in others]
            shared = sum(1 / counts[part] for part in found) / total
            is_kind = bool(others) and set(others) <= set(parts)  # "married, spouse absent" is "married"
            is_initials = any(part not in others for part in found)
            is_better = shared > best and (shared > LEAST_SHARED or is_kind or is_initials)
            if is_better and not words.are_opposites(ours[i], theirs[k]):
                pairs[i], best = k, shared
    return pairs


def _parts(word: str) -> list[str]:
    """None if it has a number: numbers that look alike are not alike."""
    if any(map(str.isdigit, word)):
        return []
    empty = (*words.LISTS["fillers"], *words.SIGNS.values())
    return [part for part in word.split() if part.isalpha() and part not in empty]
