"""Evidence from what names and descriptions mean, by a sentence encoder (the extra `text`)."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.matching.names import texts_of, tokens
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.summary import Summary


def meaning_evidence(ours: Summary, theirs: Summary, pairs: Pairs, encoder: str) -> Features:
    a, b = (_embedded(encoder, tuple(map(_sentence, texts_of(summary)))) for summary in (ours, theirs))
    cosine = (a @ b.T)[pairs.ours, pairs.theirs].clip(0).astype(np.float64)
    lead = pairs.lead(cosine)
    return {
        "name.meaning": cosine,
        "name.close_meaning": (2 * cosine - 1).clip(0),
        "name.meaning_lead": lead.clip(0, 0.4),
        "name.meaning_lag": lead.clip(-0.4, 0),
    }


def _sentence(texts: list[str]) -> str:
    return ": ".join(" ".join(tokens(text)) for text in texts)


@lru_cache(maxsize=64)
def _embedded(encoder: str, sentences: tuple[str, ...]) -> Array:
    """Unit vectors, or 0 for a column without a name."""
    vectors = _model(encoder).encode(list(sentences), normalize_embeddings=True, show_progress_bar=False)
    return np.asarray(vectors * np.array([bool(sentence) for sentence in sentences])[:, None])


@cache
def _model(encoder: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ModuleNotFoundError as error:
        raise InputError(
            "A sentence encoder needs the extra `text`: pip install sentence-transformers"
        ) from error
    try:
        return SentenceTransformer(encoder, device="cpu")
    except (OSError, ValueError) as error:
        raise InputError(f"The sentence encoder {encoder!r} cannot be loaded: {error}") from error
