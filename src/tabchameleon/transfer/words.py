"""What the words of categories and labels say: yes or no, an order, or the same as another word."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.process import cdist

from tabchameleon.records import Array

ANSWERS = dict.fromkeys(("0", "no", "n", "false", "f", "negative", "neg", "absent", "none"), 0) | (
    dict.fromkeys(("1", "yes", "y", "true", "t", "positive", "pos", "present"), 1)
)
NEGATIONS = ("no", "not", "non", "never", "without")
BELOW = ("<", "less", "below", "under")
GRADES = {"low": 1, "small": 1, "poor": 1, "mild": 1, "medium": 2, "mid": 2, "moderate": 2, "fair": 2} | {
    "high": 3,
    "large": 3,
    "good": 3,
    "severe": 3,
    "excellent": 4,
}
ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}
ALIKE = 0.7
"""Words that are less alike than this have nothing to do with each other."""
BEGINS, WITHIN = 0.85, 0.75
"""The likeness of a word to one that it begins, and to a phrase that has it."""
_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?|(?<=\d-)\d+(?:\.\d+)?")


@lru_cache(maxsize=4096)
def plain(word: str) -> str:
    """Without case, punctuation, or the number in front of "2. Married"."""
    stripped = re.sub(r"^\d+[.)]\s+(?=\D)", "", word.casefold())
    return " ".join(re.findall(r"[^\W_]+|[<>+]|-(?=\d|$)", stripped)) or word


def answers(words: Sequence[str]) -> list[int] | None:
    """0 for no and 1 for yes, if two words are such a pair, as "relapse" and "no relapse" are."""
    if len(words) != 2:
        return None
    first, second = map(plain, words)
    if {ANSWERS.get(first), ANSWERS.get(second)} == {0, 1}:
        return [ANSWERS[first], ANSWERS[second]]
    negated = [
        word.split()[0] in NEGATIONS or word in (f"non{other}", f"un{other}")
        for word, other in ((first, second), (second, first))
    ]
    return [int(not is_negated) for is_negated in negated] if negated[0] != negated[1] else None


def positions(words: Sequence[str]) -> list[float] | None:
    """A number for each category, if the words have an order: 20-29, III, "low", "no"."""
    found: Sequence[float | None] = answers(words) or list(map(_position, words))
    known = [position for position in found if position is not None]
    if len(set(known)) < max(2, 0.7 * len(words)):
        return None
    middle = float(np.median(known))  # for the odd "unknown"
    return [middle if position is None else float(position) for position in found]


def _position(word: str) -> float | None:
    if grade := GRADES.get(plain(word)) or ROMAN.get(plain(word)):
        return grade
    if rank := re.match(r"(\d+)[.)]\s", word):
        return float(rank[1])
    numbers = [float(number) for number in _NUMBER.findall(word)[:2]]
    if not numbers:
        return None
    # "<20" comes before "20", and "20+" after it.
    beyond = 0 if len(numbers) > 1 else (">" in word or "+" in word) - ("<" in word)
    return sum(numbers) / len(numbers) + 0.25 * beyond


def similarity(ours: Sequence[str], theirs: Sequence[str]) -> Array:
    """[ours, theirs]: 1 for the same word, less for a misspelling or an abbreviation, and otherwise 0."""
    a, b = [plain(word) for word in ours], [plain(word) for word in theirs]
    alike = cdist(a, b, scorer=Indel.normalized_similarity, score_cutoff=ALIKE, dtype=np.float32)
    shorter = np.minimum.outer([len(word) for word in a], [len(word) for word in b])
    begins = cdist(a, b, scorer=Prefix.similarity) == shorter
    # "college" in "college graduate", but neither in "no college".
    within = cdist(a, b, scorer=fuzz.token_set_ratio, score_cutoff=100) > 0
    alike = np.maximum(alike, np.maximum(np.float32(BEGINS) * begins, np.float32(WITHIN) * within))
    negated = np.not_equal.outer(*([is_negated(word) for word in side] for side in (a, b)))
    # Numbers that look alike are not alike.
    has_digit = np.logical_or.outer(*([any(map(str.isdigit, word)) for word in side] for side in (a, b)))
    return np.asarray(np.where((has_digit | negated) & (alike < 1), 0, alike))


def is_negated(word: str) -> bool:
    first, *rest = plain(word).split() or [""]
    return bool(rest) and first in (*NEGATIONS, *BELOW)


def is_numeral(word: str) -> bool:
    return plain(word).isdecimal() or plain(word) in ROMAN
