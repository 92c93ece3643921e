import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tabchameleon import InputError
from tabchameleon.records import Record
from tabchameleon.stored import files
from tabchameleon.stored.declared import to_plain
from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor, Prior, metrics
from tabchameleon.transfer.quality import unlabelled
from tabchameleon.transfer.settings import TransferSettings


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


def arrays_in(content):
    if isinstance(content, dict | list):
        for item in content.values() if isinstance(content, dict) else content:
            yield from arrays_in(item)
    elif isinstance(content, np.ndarray):
        yield content


def test_arrays_lie_in_memory_as_they_will_once_loaded(classifier, few):
    """Else BLAS may sum in another order, which changes the last digit on some processors alone."""
    arrays = list(arrays_in(to_plain(classifier.fit(*few).scorer_)))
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
        (lambda content: rewritten(content, format=files.FORMAT + 1), "Upgrade"),
        (lambda content: rewritten(content, kind="model"), "holds a model, not a prior"),
        (lambda content: files.pack("prior", {"prior": {}}).to_bytes(), "a part is missing"),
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


def test_a_model_keeps_its_settings(prior, few, many, tmp_path):
    settings = TransferSettings(match={"reported": 0.5}, joint={"rows": 50})
    original = ChameleonClassifier(prior, 7, settings=settings).fit(*few)
    original.save(tmp_path / "model")
    loaded = ChameleonClassifier.load(tmp_path / "model")
    assert (loaded.settings, loaded.random_state) == (settings, 7)
    assert_array_equal(loaded.suggest(many[0]), original.suggest(many[0]))
    assert_array_equal(loaded.fit(*few).predict_proba(many[0]), original.predict_proba(many[0]))


@pytest.mark.parametrize("labelled", [True, False])
def test_a_model_keeps_its_statement_of_quality_when_the_method_changes(
    site, tmp_path, monkeypatch, labelled
):
    prior, (X, y) = Prior.learn([site(200, 0), site(150, 1)], summary_only=True), site(60, 2)
    original = ChameleonClassifier(prior).fit(X, y if labelled else None)
    original.save(tmp_path / "model")
    monkeypatch.setattr(metrics, "HELD_OUT_WORTH", 0.1)
    monkeypatch.setattr(unlabelled, "left_out_figures", lambda *_: {"a": 0.5, "b": 0.6})
    assert ChameleonClassifier(prior).fit(X, y if labelled else None).performance_ != original.performance_
    assert ChameleonClassifier.load(tmp_path / "model").performance_ == original.performance_


def test_the_header_does_not_grow_with_the_table(tmp_path):
    """safetensors refuses one of over 100 MB, which many columns or many categories would reach."""
    rng, sizes = np.random.default_rng(0), []
    for columns in (2, 40):
        X = pd.DataFrame(rng.integers(100, size=(600, columns))).map("\u043a\u043e\u0434 {}".format)
        y = X[0].str.len() > 5
        ChameleonClassifier(Prior.learn([(X, y)], summary_only=True)).fit(X[:200], y[:200]).save(
            tmp_path / "m"
        )
        content = (tmp_path / "m").read_bytes()
        sizes.append((int.from_bytes(content[:8], "little"), len(content)))
    assert sizes[1][1] > 10 * sizes[0][1]
    assert sizes[1][0] < sizes[0][0] + 100


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(pd.to_datetime(["2020-01-01", "2021-06-01"])),
        pd.Series(pd.to_timedelta([1, 2], unit="D")),
        np.array([1, 2], np.uint8),
        np.array([1, 2], np.float32),
        ["\ud800", "array"],
        [10**30, 1],
    ],
    ids=range(6),
)
def test_labels_of_any_plain_type_come_back(few, tmp_path, labels):
    y = labels.iloc[[0, 1] * 10] if isinstance(labels, pd.Series) else np.array(labels)[[0, 1] * 10]
    original = ChameleonClassifier().fit(few[0], y)
    original.save(tmp_path / "model")
    assert_array_equal(ChameleonClassifier.load(tmp_path / "model").classes_, original.classes_, strict=True)


@pytest.mark.parametrize(
    "labels",
    [
        [pd.Interval(0, 1), pd.Interval(1, 2)],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        [Decimal(1), Decimal(2)],
    ],
)
def test_other_labels_come_back_as_text_with_a_warning(few, tmp_path, labels):
    original = ChameleonClassifier().fit(few[0], pd.Series(labels * 10))
    assert list(original.classes_) == labels
    with pytest.warns(UserWarning, match="labels will be text"):
        original.save(tmp_path / "model")
    loaded = ChameleonClassifier.load(tmp_path / "model")
    assert list(loaded.predict(few[0])) == list(map(str, original.predict(few[0])))


def test_an_operator_from_a_later_release_is_named(few, tmp_path):
    content = to_plain(ChameleonClassifier().fit(*few).scorer_)
    content["model"]["experts"][0][1]["kind"] = "forest"
    files.write(tmp_path / "model", files.pack("model", {"operators": content}))
    with pytest.raises(InputError, match=r"the kind 'forest'.*Upgrade"):
        ChameleonClassifier.load(tmp_path / "model")
