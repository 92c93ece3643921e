"""What names, descriptions and category words mean, by a sentence encoder (the extra `text`)."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.transfer.matching.categories import is_yes_or_no
from tabchameleon.transfer.matching.names import texts_of, tokens
from tabchameleon.transfer.matching.pairs import Features, Pairs
from tabchameleon.transfer.matching.values import COMPARED_LEVELS
from tabchameleon.transfer.summary import ColumnSummary, Summary


def meaning_evidence(ours: Summary, theirs: Summary, pairs: Pairs, encoder: str) -> Features:
    a, b = (_embedded(encoder, tuple(map(_sentence, texts_of(summary)))) for summary in (ours, theirs))
    cosine = (a @ b.T)[pairs.ours, pairs.theirs].clip(0).astype(np.float64)
    lead = pairs.lead(cosine)
    has = [np.array([bool(column.description) for column in summary.columns]) for summary in (ours, theirs)]
    # Short names embed badly, above all foreign ones, so descriptions get weights of their own.
    described = has[0][pairs.ours] & has[1][pairs.theirs]
    a, b = (_embedded(encoder, tuple(map(_categories, summary.columns))) for summary in (ours, theirs))
    categories = (a @ b.T)[pairs.ours, pairs.theirs].clip(0).astype(np.float64)
    return {
        "name.meaning": cosine,
        "name.close_meaning": (2 * cosine - 1).clip(0),
        "name.meaning_lead": lead.clip(0, 0.4),
        "name.meaning_lag": lead.clip(-0.4, 0),
        "name.described_meaning": described * cosine,
        "name.described_meaning_lead": described * lead.clip(-0.4, 0.4),
        "words.meaning": categories,
        "words.close_meaning": (2 * categories - 1).clip(0),
    }


def category_cosines(ours: ColumnSummary, theirs: ColumnSummary, encoder: str) -> Array:
    """[our categories, theirs]."""
    a, b = (_embedded(encoder, tuple(_sentence([text]) for text in own.texts)) for own in (ours, theirs))
    return np.asarray(a @ b.T)


def _categories(column: ColumnSummary) -> str:
    """Its most frequent categories as one sentence. Empty if they are no words, or only yes and no."""
    if not column.has_words or is_yes_or_no(column):
        return ""
    frequent = np.argsort(-column.shares, kind="stable")[:COMPARED_LEVELS]
    return ", ".join(sorted(" ".join(tokens(column.texts[i])) for i in frequent))


def _sentence(texts: list[str]) -> str:
    return ": ".join(" ".join(tokens(text)) for text in texts)


@lru_cache(maxsize=512)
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
