"""What the words of categories and labels say: yes or no, an order, the same as another word or its opposite.

The word lists are in words.toml.
"""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.process import cdist

from tabchameleon.records import Array

LISTS = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
ANSWERS = dict.fromkeys(LISTS["answers"]["no"], 0) | dict.fromkeys(LISTS["answers"]["yes"], 1)
NEGATIONS, BELOW = LISTS["negations"], LISTS["below"]
SIGNS = {"+": "positive", "-": "negative"}
ALIKE = 0.7
"""Words that are less alike than this have nothing to do with each other."""
BEGINS, WITHIN = 0.85, 0.75
"""The likeness of a word to one that it begins, and to a phrase that has it."""
MISSPELLED = 0.85
"""The likeness of a misspelling to its word."""
ORDERED_SHARE = 0.7
"""Of a column's categories, that must have a place for the column to have an order."""
_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?|(?<=\d-)\d+(?:\.\d+)?")
_CODE_FIRST = re.compile(
    r"(?:[(\[](?P<a>-?\d+|\w)[)\]]\s*[-.:=]?|(?P<b>-?\d+)\s*[-\u2013.):=_|,\s]|(?:\w|[A-Za-z]{1,2}\d{1,3})(?:\s*[):=]|\.\s|\s+[-\u2013]\s))"
    r"\s*(?=[^\W\d_])"
)
_CODE_LAST = re.compile(r"(?<=\D)(?:\s*[(\[]-?\d+[)\]]|\s*=\s*-?\d+)$")


@dataclass(frozen=True)
class Scale:
    """A set of categories that has usual words. words.toml explains the fields."""

    categories: list[str]
    ordered: bool = False
    letters: Sequence[Sequence[str]] = ()
    names: Sequence[str] = ()

    @property
    def places(self) -> dict[str, int]:
        return _places(tuple(self.categories))

    def word(self, place: int) -> str:
        return self.categories[place].partition("|")[0]


SCALES = [Scale(**entry) for entry in LISTS["scales"]]
SEXES = SCALES[0]
ROMAN = next(scale for scale in SCALES if scale.categories[0] == "i")


@lru_cache(maxsize=64)
def _places(categories: tuple[str, ...]) -> dict[str, int]:
    return {word: place for place, spellings in enumerate(categories) for word in spellings.split("|")}


@lru_cache(maxsize=16384)
def plain(word: str) -> str:
    """Without case, accents and punctuation. A sign stays: A+ is not A-."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    bare = bare.replace("\u2264", "<=").replace("\u2265", ">=").replace("\u2013", "-")
    bare = re.sub(r"(?<=\d)\s*(?:-|to)\s*(?=\d)", "-", bare)
    return " ".join(re.findall(r"[^\W_]+|[<>]=?|\+|-(?=\d|$)", bare)) or word


def without_codes(words: Sequence[str]) -> list[str]:
    """A column's categories without the code that each has before or after its word.

    >>> without_codes(["1 - married", "(2) single", "widowed [3]"]), without_codes(["2-door", "4-door"])
    (['married', 'single', 'widowed'], ['2-door', '4-door'])
    """
    bare = [word[found.end() :] if (found := _CODE_FIRST.match(word)) else word for word in words]
    bare = [_CODE_LAST.sub("", word) for word in bare]
    coded = sum(a != b for a, b in zip(words, bare, strict=True))
    # If the rest does not tell the categories apart, the number was part of the word.
    distinct = len(set(map(plain, bare))) == len(set(map(plain, words)))
    return bare if distinct and 2 * coded > len(words) else list(words)


def meanings(words: Sequence[str], name: str = "") -> list[str]:
    """A column's categories in words that any column would use for them.

    >>> meanings(["(1) Hombre", "(2) Mujer"]), meanings(["H", "M"], "sexo"), meanings(["H", "M"], "risk")
    (['male', 'female'], ['male', 'female'], ['h', 'm'])
    """
    bare = [plain(word) for word in without_codes(words)]
    bare = [re.sub(r"(?<=[^\W\d] )[+-]$", lambda sign: SIGNS[sign[0]], word) for word in bare]  # ER+
    for scale in SCALES:
        if places := _on_scale(bare, scale, name):
            return [scale.word(places[word]) if word in places else word for word in bare]
    return bare


def _on_scale(bare: Sequence[str], scale: Scale, name: str = "") -> dict[str, int]:
    """The place of each word that is on the scale, if the column is."""
    known, present = scale.places, set(bare)
    for letters in scale.letters[: None if asks_for(scale, name) else 1]:
        if set(letters) <= present and (len(present) == 2 or asks_for(scale, name)):
            known = known | {letter: place for place, letter in enumerate(letters)}
            break
    places = {word: known[word] for word in present if word in known}
    if len(scale.categories) == len(present) == 2 and len(places) == 1:  # the other may be misspelled
        (other,), place = present - set(places), 1 - sum(places.values())
        if Indel.normalized_similarity(other, scale.word(place)) >= MISSPELLED:
            places[other] = place
    return places if len(set(places.values())) > 1 and 2 * len(places) >= len(present) else {}


def asks_for(scale: Scale, name: str) -> bool:
    """Whether a column's name says that it holds this scale, as `sex` does."""
    return bool(scale.names) and not set(name_words(name)).isdisjoint(scale.names)


def name_words(name: str) -> list[str]:
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).split()


def answers(words: Sequence[str]) -> list[int] | None:
    """0 for no and 1 for yes, if two words are such a pair, as "relapse" and "no relapse" are."""
    if len(words) != 2:
        return None
    first, second = map(plain, without_codes(words))
    if {ANSWERS.get(first), ANSWERS.get(second)} == {0, 1}:
        return [ANSWERS[first], ANSWERS[second]]
    negated = [
        word.split()[0] in NEGATIONS or negates(word, other)
        for word, other in ((first, second), (second, first))
    ]
    return [int(not is_negated) for is_negated in negated] if negated[0] != negated[1] else None


def negates(word: str, other: str) -> bool:
    """Whether a plain word is the other with a negation before it, as "nonsmoker" and "not married" are."""
    joined, stem = word.replace(" ", ""), other.replace(" ", "")
    prefixes = (*NEGATIONS, *LISTS["negating_prefixes"])
    return len(stem) > 2 and joined.endswith(stem) and joined.removesuffix(stem) in prefixes


def are_opposites(word: str, other: str) -> bool:
    """Of two plain words.

    >>> are_opposites("hypotension", "hypertension"), are_opposites("high risk", "risk low")
    (True, True)
    """
    if negates(word, other) or negates(other, word) or is_negated(word) != is_negated(other):
        return True
    ours, theirs = set(word.split()), set(other.split())
    return any(
        negates(a, b) or any(a.startswith(x) and b.startswith(y) for x, y in LISTS["opposites"])
        for one in ours - theirs
        for another in theirs - ours
        for a, b in ((one, another), (another, one))
    )


def positions(words: Sequence[str]) -> list[float] | None:
    """A number for each category, if the words have an order: 20-29, III, "low", "no"."""
    found: Sequence[float | None] = answers(words) or _grades(words) or list(map(_position, words))
    known = [position for position in found if position is not None]
    if len(set(known)) < max(2, ORDERED_SHARE * len(words)):
        return None
    middle = float(np.median(known))  # for the odd "unknown"
    return [middle if position is None else float(position) for position in found]


def _grades(words: Sequence[str]) -> list[float | None]:
    """From 1, on the ordered scale that has most of the words. Codes beside the words are not read."""
    bare = [plain(word) for word in without_codes(words)]
    places = max((_on_scale(bare, scale) for scale in SCALES if scale.ordered), key=len)
    if len(places) < ORDERED_SHARE * len(words):
        return []
    return [places[word] + 1 if word in places else None for word in bare]


def _position(word: str) -> float | None:
    code = _CODE_FIRST.match(word)
    rank = (code["a"] or code["b"] or "") if code else ""
    is_range = word[len(rank) :].startswith(" ") and _NUMBER.search(word[len(rank) :])  # "20 to 29"
    if rank.lstrip("-").isdecimal() and not is_range:
        return float(rank)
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


def numeral(word: str) -> int | None:
    """The number that a plain word is, in Arabic or Roman numerals."""
    if word.isdecimal():
        return int(word[:15])
    return ROMAN.places[word] + 1 if word in ROMAN.places else None
