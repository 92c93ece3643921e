"""The sentence encoder is a stand-in here, which knows a few synonyms. The `sites` study has the real one."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabchameleon import ChameleonClassifier, InputError, Prior
from tabchameleon.transfer.settings import TransferSettings

SYNONYMS = {"years lived": "age", "body mass": "weight", "stature": "height"}
JOBS = {"bauer": "farmer", "lehrer": "teacher", "koch": "cook"}
MISTAKEN = {"high": "low", "30 to 39": "40 to 49"}
"""An encoder puts these close together."""


class Encoder:
    def __init__(self, name, device):
        if name.endswith("absent"):
            raise OSError("no such folder")

    def encode(self, sentences, **options):
        meanings = [(SYNONYMS | JOBS | MISTAKEN).get(sentence, sentence) for sentence in sentences]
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
    assert found.confidence.min() > 0.8
    plain = ChameleonClassifier(prior).fit(X, None).alignment_
    assert plain[plain.match.notna() & (plain.confidence > 0.8)].empty


def of_jobs(source, site, encoder):
    """The first job is the risky one."""
    labels = np.tile([1, 0, 0, 1, 0, 0, 0, 0, 1], 40)
    prior = Prior.learn([(pd.DataFrame({"job": source * 120}), labels)], summary_only=True)
    rows = pd.DataFrame({"job": site * 30})
    model = with_encoder(prior, encoder).fit(rows, None, column_map={"job": "job"})
    return model.alignment_.conversion[0], model.predict_proba(rows[:3])[:, 1]


def test_an_encoder_guesses_the_pairs_of_foreign_categories(installed):
    conversion, risks = of_jobs(list(JOBS.values()), list(JOBS), "stand-in")
    assert conversion == "guessed: bauer -> farmer, koch -> cook, lehrer -> teacher"
    assert risks[0] > risks[2] > risks[1]
    assert of_jobs(list(JOBS.values()), list(JOBS), None)[0] == "unknown"


@pytest.mark.parametrize(("ours", "theirs"), MISTAKEN.items())
def test_an_encoder_pairs_no_opposites_and_no_numbers(installed, ours, theirs):
    conversion, _ = of_jobs(["farmer", "teacher", theirs], ["bauer", "lehrer", ours], "stand-in")
    assert conversion == "guessed: bauer -> farmer, lehrer -> teacher"


def test_an_encoder_that_cannot_be_loaded_is_named(installed, prior, few):
    with pytest.raises(InputError, match="'absent' cannot be loaded: no such folder"):
        with_encoder(prior, "absent").fit(*few)


def test_without_the_extra_the_error_has_the_install_line(monkeypatch, prior, few):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        with_encoder(prior, "not installed").fit(*few)
