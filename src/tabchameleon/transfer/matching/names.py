"""Evidence from what columns are called."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, LCSseq, Prefix
from rapidfuzz.process import cdist, cpdist

from tabchameleon.records import Array
from tabchameleon.tables.columns import Name
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.summary import Summary

MAX_TOKENS = 8
MAX_TEXTS = 4
"""Of a column: its name, other names and description."""
MAX_CHARACTERS = 200
PLACEHOLDERS = {"", "x", "v", "col", "column", "feat", "feature", "var", "attr", "att", "field", "unnamed"}
"""With a number after them, these say nothing about a column."""
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+|[+-]$")


@lru_cache(maxsize=16384)
def tokens(text: str) -> tuple[str, ...]:
    """The words and numbers of a name, without case or accents. The sign of "CD4+" is one of them."""
    letters = unicodedata.normalize("NFKD", text[:MAX_CHARACTERS].strip())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(token.casefold() for token in _TOKEN.findall(bare))


def plain_names(names: Sequence[Name]) -> list[str]:
    """Names without case or punctuation. One that only numbers its column, like x3, becomes empty.

    T3 and B12 are real names. A letter and a number is a placeholder only in a run such as c1, c2, c3.
    """
    plain = ["".join(tokens(name)) if isinstance(name, str) else "" for name in names]
    numbered = [re.fullmatch(r"([a-z]*)(\d+)", name) for name in plain]
    runs = defaultdict(set)
    for found in filter(None, numbered):
        runs[found[1]].add(int(found[2]))
    empty = PLACEHOLDERS | {stem for stem, run in runs.items() if len(stem) == 1 and run >= {1, 2, 3}}
    return ["" if found and found[1] in empty else name for name, found in zip(plain, numbered, strict=True)]


def texts_of(summary: Summary) -> list[list[str]]:
    """All that is written about each column and says something."""
    return [
        (
            [str(column.column.name)] * bool(name)
            + [text for text in (column.description, *column.aliases) if tokens(text)]
        )[:MAX_TEXTS]
        for column, name in zip(summary.columns, plain_names(summary.names), strict=True)
    ]


def rough_similarity(ours: Summary, theirs: Summary) -> Array:
    """[ours, theirs], cheap enough for every pair of two wide tables."""
    a, b = (["".join(tokens(texts[0])) if texts else "" for texts in texts_of(s)] for s in (ours, theirs))
    alike = cdist(a, b, scorer=Indel.normalized_similarity, dtype=np.float32)
    return np.asarray(alike * np.array([bool(name) for name in a])[:, None])


def name_evidence(ours: Summary, theirs: Summary, pairs: Pairs) -> Features:
    """Of all the texts of two columns, the two that are most alike count."""
    a, b = texts_of(ours), texts_of(theirs)
    best = {name: np.zeros(len(pairs)) for name in _FEATURES}
    for slot_a, slot_b in product(range(max(map(len, a))), range(max(map(len, b)))):
        texts_a, texts_b = (
            [t[slot] if slot < len(t) else "" for t in s] for s, slot in ((a, slot_a), (b, slot_b))
        )
        found = _compare(texts_a, texts_b, pairs)
        better = _overall(found) > _overall(best)
        best = {name: np.where(better, found[name], best[name]) for name in _FEATURES}
    named = np.array([bool(t) for t in a])[pairs.ours] & np.array([bool(t) for t in b])[pairs.theirs]
    # The more columns have kept their names, the more a different name says.
    kept = min(1.0, len(np.unique(pairs.ours[best["equal"] > 0])) / min(pairs.shape))
    overall = _overall(best)
    lead = pairs.lead(overall)
    features = best | {
        "named": named,
        "differs_where_most_are_kept": named * (1 - best["equal"]) * kept,
        "differs_where_some_are_kept": named * (1 - best["equal"]) * min(4 * kept, 1),
        "lead": lead.clip(0, 0.5),
        "lag": lead.clip(-0.5, 0),
        "best": (lead >= 0) * overall,
    }
    return {f"name.{name}": np.asarray(feature, np.float64) for name, feature in features.items()}


_FEATURES = (
    *("equal", "letters", "most_letters", "contains", "same_start", "abbreviates", "contracts", "initials"),
    *("tokens_of_one", "tokens_of_both", "all_tokens_of_one", "other_number", "two_letters"),
)


def _overall(found: Features) -> Array:
    return np.asarray(
        sum(found[name] for name in ("letters", "tokens_of_one", "tokens_of_both", "equal")) / 4
    )


def _compare(ours: list[str], theirs: list[str], pairs: Pairs) -> Features:
    split_a, split_b = [tokens(text) for text in ours], [tokens(text) for text in theirs]

    def paired(spell: Callable[[tuple[str, ...]], str]) -> tuple[Array, Array]:
        a, b = (np.array([spell(split) for split in side], object) for side in (split_a, split_b))
        return a[pairs.ours], b[pairs.theirs]

    a, b = paired("".join)
    last_a, last_b = paired(lambda split: "".join(split)[-1:])
    initials_a, initials_b = paired(lambda split: "".join(token[0] for token in split) if split[1:] else "?")
    digits_a, digits_b = paired(lambda split: " ".join(t for t in split if not t[0].isalpha()))
    length_a, length_b = (np.array([len("".join(split)) for split in side]) for side in (split_a, split_b))
    shorter = np.minimum(length_a[pairs.ours], length_b[pairs.theirs])
    longer = np.maximum(length_a[pairs.ours], length_b[pairs.theirs])
    common, start = cpdist(a, b, scorer=LCSseq.similarity), cpdist(a, b, scorer=Prefix.similarity)
    in_order = (common == shorter) & (shorter > 0)  # the letters of one stand in the other
    letters = 2 * common / (shorter + longer).clip(1)
    contains = in_order & (shorter >= 3)
    contains[contains] = cpdist(a[contains], b[contains], scorer=fuzz.partial_ratio) == 100
    of_ours, of_theirs = _token_coverage(split_a, split_b, pairs)
    return {
        "equal": in_order & (shorter == longer),
        # Letters in common are mostly chance, as in two words that end alike, unless more is shared.
        "letters": letters * np.where((start > 0) | (of_ours > 0) | contains, 1, 0.5),
        "most_letters": (2 * letters - 1).clip(0) * (start > 0),
        "contains": contains,
        "same_start": (start.clip(0, 5) / 5) * (start >= 2),
        "abbreviates": in_order & (start > 0) & (shorter >= 2),
        "contracts": in_order & (start > 0) & (last_a == last_b) & (shorter >= 2) & (longer <= 2.5 * shorter),
        # Two letters stand in many longer names by chance.
        "two_letters": in_order & (start > 0) & (shorter == 2) & (longer > 2),
        "initials": (a == initials_b) | (b == initials_a),
        "tokens_of_one": np.maximum(of_ours, of_theirs),
        "tokens_of_both": np.minimum(of_ours, of_theirs),
        "all_tokens_of_one": np.maximum(of_ours, of_theirs) > 0.69,
        "other_number": (digits_a != digits_b) * letters,
    }


def _token_coverage(
    ours: list[tuple[str, ...]], theirs: list[tuple[str, ...]], pairs: Pairs
) -> tuple[Array, Array]:
    """How much of each name the other has. A token that many of a table's names share counts for less."""
    (words_a, index_a, weights_a), (words_b, index_b, weights_b) = _vocabulary(ours), _vocabulary(theirs)
    alike = _token_similarity(words_a, words_b)[index_a[pairs.ours, :, None], index_b[pairs.theirs, None, :]]
    return (
        (alike.max(axis=2) * weights_a[pairs.ours]).sum(axis=1),
        (alike.max(axis=1) * weights_b[pairs.theirs]).sum(axis=1),
    )


def _vocabulary(names: list[tuple[str, ...]]) -> tuple[list[str], Array, Array]:
    """The distinct tokens, and each name's positions among them and weights. Token 0 is padding."""
    counts = Counter(token for name in names for token in dict.fromkeys(name[:MAX_TOKENS]))
    position = {token: index for index, token in enumerate(counts, 1)}
    shape = (len(names), min(MAX_TOKENS, max(1, *map(len, names))))
    index, weights = np.zeros(shape, np.int64), np.zeros(shape)
    for row, name in enumerate(names):
        for place, token in enumerate(name[:MAX_TOKENS]):
            index[row, place] = position[token]
            weights[row, place] = min(len(token), 4) / counts[token] ** 0.5
    return ["", *counts], index, weights / weights.sum(axis=1, keepdims=True).clip(1e-9)


def _token_similarity(ours: list[str], theirs: list[str]) -> Array:
    """1 if equal; less if one begins the other (temp), drops its letters (amnt) or is misspelled."""
    lengths = [np.array([len(token) for token in side], np.int32) for side in (ours, theirs)]
    shorter, total = np.minimum.outer(*lengths), np.add.outer(*lengths)
    common = cdist(ours, theirs, scorer=LCSseq.similarity, dtype=np.int32)
    start = cdist(ours, theirs, scorer=Prefix.similarity, dtype=np.int32)
    words = np.logical_and.outer(*([token.isalpha() for token in side] for side in (ours, theirs)))
    conditions = {
        1.0: (2 * common == total) & (shorter > 0),
        0.9: words & (start == shorter) & (shorter >= 3),
        0.8: words & (((2 * common >= 0.8 * total) & (start > 0)) | (start >= 4)),
        0.7: words & (common == shorter) & (start > 0) & (shorter >= 2),
    }
    return np.select(list(conditions.values()), np.array(list(conditions), np.float32), np.float32(0))
