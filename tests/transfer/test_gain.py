import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tabchameleon.transfer import ChameleonClassifier, Prior
from tabchameleon.transfer.gain import TransferGain


def test_a_related_prior_beats_the_labelled_rows_alone(prior, site, many):
    (rows, truth), gains = many, []
    for seed in range(10):
        X, y = site(20, 100 + seed)
        X["grade"] = X.grade.astype(int)
        helped, alone = (ChameleonClassifier(p).fit(X, y) for p in (prior, None))
        assert helped.transfer_gain_.used
        gains.append(helped.score(rows, truth) - alone.score(rows, truth))
    assert np.mean(gains) > 0.05


def test_a_prior_of_shuffled_labels_is_not_used(site, few):
    X, y = site(600, 0)
    useless = Prior.learn([(X, np.random.default_rng(0).permutation(y))])
    model = ChameleonClassifier(useless).fit(*few)
    assert not model.transfer_gain_.used
    assert "not used" in str(model.transfer_gain_)
    assert_array_equal(model.predict_proba(few[0]), ChameleonClassifier().fit(*few).predict_proba(few[0]))


def test_a_prior_about_another_question_is_not_used(prior, site):
    X, _ = site(460, 9)
    y = np.where(X.height + X.weight > 248, "well", "sick")
    model = ChameleonClassifier(prior).fit(X[:60], y[:60])
    assert not model.transfer_gain_.used
    assert model.score(X[60:], y[60:]) > 0.85


def test_a_new_column_that_decides_the_label_is_not_drowned_by_the_prior(prior, site):
    X, y = site(420, 12)
    X = X[["age"]].assign(scan=np.random.default_rng(0).normal(size=420) + 4 * (y == "sick"))
    assert ChameleonClassifier(prior).fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.93


def test_the_interval_covers_the_true_gain():
    rng, labels, covered = np.random.default_rng(0), np.arange(20) % 2, []
    for _ in range(500):
        right = rng.random((2, 20)) < [[0.85], [0.65]]
        gain = TransferGain.measure(*np.eye(2)[np.where(right, labels, 1 - labels)], labels)
        covered.append(gain.low <= 0.2 <= gain.high)
    assert 0.92 < np.mean(covered) < 0.995


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(0.1, 0.3, "Transfer helped"), (-0.3, -0.1, "hurt"), (-0.1, 0.1, "cannot tell")],
)
def test_the_sentence_claims_no_more_than_the_interval(low, high, words):
    assert words in str(TransferGain((low + high) / 2, low, high, True, 20))
