"""The sentence encoder is a stand-in here, which knows a few synonyms. The `sites` study has the real one."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tabchameleon import ChameleonClassifier, InputError
from tabchameleon.transfer.settings import TransferSettings

SYNONYMS = {"years lived": "age", "body mass": "weight", "stature": "height"}


class Encoder:
    def __init__(self, name, device):
        if name.endswith("absent"):
            raise OSError("no such folder")

    def encode(self, sentences, **options):
        meanings = [SYNONYMS.get(sentence, sentence) for sentence in sentences]
        vectors = np.array(
            [np.random.default_rng(list(meaning.encode())).normal(size=256) for meaning in meanings]
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def with_encoder(prior, name):
    return ChameleonClassifier(prior, settings=TransferSettings(match={"encoder": name}))


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=Encoder))


def test_an_encoder_finds_synonyms_in_other_units(installed, prior, many):
    names = {theirs: ours.replace(" ", "_") for ours, theirs in SYNONYMS.items()}
    X = np.exp(many[0][list(names)] / 30).rename(columns=names)
    found = with_encoder(prior, "stand-in").fit(X, None).alignment_
    assert list(found.match) == list(names)
    plain = ChameleonClassifier(prior).fit(X, None).alignment_
    assert found.confidence.min() > 0.8 > plain.confidence[plain.match.notna()].max()


def test_an_encoder_that_cannot_be_loaded_is_named(installed, prior, few):
    with pytest.raises(InputError, match="'absent' cannot be loaded: no such folder"):
        with_encoder(prior, "absent").fit(*few)


def test_without_the_extra_the_error_has_the_install_line(monkeypatch, prior, few):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        with_encoder(prior, "not installed").fit(*few)
