import numpy as np
import pandas as pd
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
    assert "labelled rows alone" in str(model.transfer_gain_)
    assert_array_equal(model.predict_proba(few[0]), ChameleonClassifier().fit(*few).predict_proba(few[0]))


def test_a_prior_about_another_question_does_no_harm(prior, site):
    """On average: at 60 labels the prior is not turned down every time."""
    changes = []
    for seed in range(9, 15):
        X, _ = site(460, seed)
        y = np.where(X.height + X.weight > 248, "well", "sick")
        helped, alone = (
            ChameleonClassifier(p).fit(X[:60], y[:60]).score(X[60:], y[60:]) for p in (prior, None)
        )
        changes.append(helped - alone)
    assert np.mean(changes) > -0.02


def test_a_new_column_that_decides_the_label_is_not_drowned_by_the_prior(prior, site):
    X, y = site(420, 12)
    X = X[["age"]].assign(scan=np.random.default_rng(0).normal(size=420) + 4 * (y == "sick"))
    assert ChameleonClassifier(prior).fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.93


def wide(rows, seed, columns):
    """Five columns tell the label, and the rest are noise."""
    labels = np.arange(rows) % 2
    values = np.random.default_rng(seed).normal(size=(rows, columns)) + np.outer(
        labels, np.arange(columns) < 5
    )
    return pd.DataFrame(values).add_prefix("gene_"), labels


def test_the_gain_is_honest_on_a_wide_table():
    """Choosing the kernels' features on all labels would hide most of this gain."""
    prior, test = Prior.learn([wide(600, 0, 60)]), wide(1000, 1, 60)
    reported, true, covered = [], [], []
    for seed in range(2, 42):
        helped, alone = (ChameleonClassifier(p).fit(*wide(20, seed, 60)) for p in (prior, None))
        reported.append(helped.transfer_gain_.estimate)
        true.append(helped.score(*test) - alone.score(*test))
        covered.append(helped.transfer_gain_.low <= true[-1] <= helped.transfer_gain_.high)
    assert np.mean(true) > 0.08
    # At 20 labels the estimate runs about 0.08 high here, which its interval covers.
    assert -0.03 < np.mean(reported) - np.mean(true) < 0.1
    assert np.mean(covered) >= 0.88


def test_the_gain_is_measured_on_what_predict_would_say(prior, site):
    """At a prevalence of one in a million, both models call every row well."""
    model = ChameleonClassifier(prior).fit(*site(40, 5), prevalence={"sick": 1e-6})
    assert model.transfer_gain_.estimate == 0


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(0.1, 0.3, "Transfer helped"), (-0.3, -0.1, "hurt"), (-0.1, 0.1, "cannot tell")],
)
def test_the_sentence_claims_no_more_than_the_interval(low, high, words):
    assert words in str(TransferGain((low + high) / 2, low, high, True, 20))
