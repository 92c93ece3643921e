from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tabchameleon import InputError
from tabchameleon.records import Record
from tabchameleon.transfer import ChameleonClassifier, Prior

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("labels", [["b", "a"], [True, False], [7, 2]])
def test_a_model_moved_elsewhere_is_the_same_model(classifier, few, many, tmp_path, labels):
    classifier.fit(few[0].assign(empty=None), labels * 10).save(tmp_path / "a" / "model")
    (tmp_path / "a").rename(tmp_path / "b")
    loaded = ChameleonClassifier.load(str(tmp_path / "b" / "model"))
    assert_array_equal(loaded.predict_proba(many[0]), classifier.predict_proba(many[0]))
    assert_array_equal(loaded.classes_, classifier.classes_, strict=True)
    pd.testing.assert_frame_equal(loaded.alignment_, classifier.alignment_)
    for name in ("transfer_gain_", "label_map_", "notes_"):
        assert getattr(loaded, name) == getattr(classifier, name)


def test_a_saved_prior_adapts_as_the_original_does(prior, few, tmp_path):
    prior.save(tmp_path / "prior")
    first, second = (ChameleonClassifier(p).fit(*few) for p in (prior, Prior.load(tmp_path / "prior")))
    assert_array_equal(first.predict_proba(few[0]), second.predict_proba(few[0]))


def rewritten(content, /, **changes):
    record = Record.from_bytes(content)
    return Record(record.meta | changes, record.arrays).to_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-9], "damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: b"", "damaged"),
        (lambda content: b"age,weight\n1,2\n", "not written by tabchameleon"),
        (lambda content: rewritten(content, format=2), "Upgrade"),
        (lambda content: rewritten(content, kind="model"), "holds a model, not a prior"),
        (lambda content: rewritten(content, content={}), "a part is missing"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(prior, tmp_path, spoil, message):
    (tmp_path / "spoilt").write_bytes(spoil(prior.to_record().to_bytes()))
    with pytest.raises(InputError, match=f"spoilt.*{message}"):
        Prior.load(tmp_path / "spoilt")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"):
        ChameleonClassifier.load(tmp_path / "absent")


def test_files_of_format_1_keep_loading():
    """The fixtures were written once, from made-up rows. Never write them again: add newer ones."""
    rows = pd.read_csv(FIXTURES / "format1.csv")
    model = ChameleonClassifier.load(FIXTURES / "format1.model")
    assert model.transfer_gain_.used
    assert_allclose(model.predict_proba(rows)[:, 0], rows.p_sick, atol=1e-9)
    adapted = ChameleonClassifier(Prior.load(FIXTURES / "format1.prior")).fit(rows.iloc[:, :-2], rows.label)
    assert list(adapted.alignment_.match) == list(model.alignment_.match)
    assert np.mean(adapted.predict(rows) == model.predict(rows)) > 0.8
