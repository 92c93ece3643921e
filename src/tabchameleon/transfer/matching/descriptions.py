"""Evidence from the words that two columns' names and descriptions share, rare words counting most."""

from collections import Counter

import numpy as np
from scipy.sparse import csr_array

from tabchameleon.transfer.matching.names import texts_of, tokens
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.summary import Summary

STEM = 5
"""Letters of a word that are compared, so that "smokes" meets "smoker" in any language."""
SHORTEST = 3
FEATURES = ("described", "shared_words", "many_shared_words", "shared_words_lead", "shared_words_lag")


def description_evidence(new: Summary, source: Summary, pairs: Pairs) -> Features:
    """The cosine of tf-idf vectors, where either column has a description."""
    has = [np.array([bool(column.description) for column in summary.columns]) for summary in (new, source)]
    described = has[0][pairs.ours] | has[1][pairs.theirs]
    if not described.any():
        return {f"name.{name}": np.zeros(len(pairs)) for name in FEATURES}
    stems = [
        sorted({word[:STEM] for text in texts for word in tokens(text) if len(word) >= SHORTEST})
        for texts in (*texts_of(new), *texts_of(source))
    ]
    counts = Counter(stem for own in stems for stem in own)
    position = {stem: place for place, stem in enumerate(counts)}
    rows = np.repeat(np.arange(len(stems)), [len(own) for own in stems])
    weights = np.log1p(len(stems) / np.array([counts[stem] for own in stems for stem in own]))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    places = np.array([position[stem] for own in stems for stem in own], int)
    vectors = csr_array((weights, (rows, places)), shape=(len(stems), len(counts) + 1))
    cosine = described * (vectors[pairs.ours] * vectors[len(new.columns) + pairs.theirs]).sum(axis=1)
    lead = described * pairs.lead(cosine)
    found = (described * 1.0, cosine**0.5, cosine, lead.clip(0, 0.4), lead.clip(-0.4, 0))
    return {f"name.{name}": feature for name, feature in zip(FEATURES, found, strict=True)}
