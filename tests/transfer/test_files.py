import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tabchameleon import InputError
from tabchameleon.records import Record
from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.transfer.formats import model_record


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


def test_arrays_lie_in_memory_as_they_will_once_loaded(classifier, few):
    """Else BLAS may sum in another order, which changes the last digit on some processors alone."""
    arrays = model_record(classifier.fit(*few).fitted_).arrays.values()
    assert arrays
    assert [array.shape for array in arrays if not array.flags.c_contiguous] == []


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
        (lambda content: rewritten(content, format=3), "Upgrade"),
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


def test_a_regressor_and_a_model_without_labels_come_back(prior, priced, price_prior, many, tmp_path):
    X, price = priced(60, 1)
    ChameleonRegressor(price_prior).fit(X[:20], price[:20], X[20:]).save(tmp_path / "numbers")
    original = ChameleonRegressor(price_prior).fit(X[:20], price[:20], X[20:])
    assert_array_equal(
        ChameleonRegressor.load(tmp_path / "numbers").predict_interval(X), original.predict_interval(X)
    )
    with pytest.raises(InputError, match="holds a ChameleonRegressor"):
        ChameleonClassifier.load(tmp_path / "numbers")
    original = ChameleonClassifier(prior).fit(many[0], None)
    original.save(tmp_path / "unlabelled")
    loaded = ChameleonClassifier.load(tmp_path / "unlabelled")
    assert_array_equal(loaded.predict_proba(many[0]), original.predict_proba(many[0]))
    assert str(loaded.transfer_gain_) == str(original.transfer_gain_)
