"""The matcher's steps, one at a time."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import ks_2samp

from tabchameleon import ChameleonClassifier, InputError, Prior
from tabchameleon.transfer import words
from tabchameleon.transfer.matching.names import plain_names
from tabchameleon.transfer.matching.pairs import Pairs
from tabchameleon.transfer.matching.values import kolmogorov_distance


def lookalikes(names, rows, seed):
    labels = np.arange(rows) % 2
    values = np.random.default_rng(seed).normal(size=(rows, len(names))) + 0.5 * labels[:, None]
    return pd.DataFrame(values, columns=names), labels


def test_only_placeholders_lose_their_names():
    assert plain_names(["T3", "T4", "B12", "CD4+", "CD4-"]) == ["t3", "t4", "b12", "cd4+", "cd4-"]
    assert not any(plain_names(["x3", "col_7", "Unnamed: 2", "5", 5, "c1", "c2", "c3"]))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (["T3", "T4", "B12", "CD4+", "CD4-"],) * 2,
        (
            ["loan amount", "Größe", "blood pressure", "age"],
            ["loanAmnt", "GROßE", "BloodPressure2", "Age (years)"],
        ),
    ],
)
def test_ordinary_names_tell_lookalikes_apart(theirs, ours):
    prior = Prior.learn([lookalikes(theirs, 300, 0)])
    for seed in range(1, 6):
        alignment = ChameleonClassifier(prior).fit(*lookalikes(ours, 20, seed)).alignment_
        assert list(alignment.match) == theirs
        assert all(evidence.startswith("name +") for evidence in alignment.evidence)


def test_a_description_stands_in_for_a_name():
    theirs = ["serum sodium", "heart rate", "body mass"]
    prior, (X, y) = Prior.learn([lookalikes(theirs, 300, 0)]), lookalikes(["v1", "v2", "v3"], 20, 1)
    descriptions = {"V1": "Body mass in kg", "v2": "Sodium, serum", "v3": "Resting heart rate", "v9": "Other"}
    model = ChameleonClassifier(prior).fit(X, y, descriptions=descriptions)
    assert list(model.alignment_.match) == ["body mass", "serum sodium", "heart rate"]


def test_belief_propagation_is_near_the_exact_one_to_one_probabilities():
    log_odds, exact, total = np.random.default_rng(0).normal(size=(3, 4)), np.zeros((3, 4)), 0
    for picks in itertools.product(range(-1, 4), repeat=3):
        matched = [(j, k) for j, k in enumerate(picks) if k >= 0]
        if len({k for _, k in matched}) == len(matched):
            weight = np.exp(sum(log_odds[pair] for pair in matched))
            total += weight
            for pair in matched:
                exact[pair] += weight
    found = expit(log_odds.ravel() + Pairs.where(np.ones((3, 4))).competition(log_odds.ravel()))
    assert_allclose(found, exact.ravel() / total, atol=0.03)


def test_kolmogorov_distance_is_scipys_with_ties():
    ours, theirs = np.sort(np.random.default_rng(0).integers(6, size=(2, 30, 19)))
    expected = [ks_2samp(a, b, method="asymp").statistic for a, b in zip(ours, theirs, strict=True)]
    assert_allclose(kolmogorov_distance(ours, theirs), expected)


@pytest.mark.parametrize(
    "ordered",
    [
        ["<20", "20-29", "30-39", "40+"],
        ["I", "II", "III"],
        ["low", "Medium", "HIGH"],
        ["no relapse", "relapse"],
    ],
)
def test_categories_are_ordered_by_their_words(ordered):
    assert np.argsort(words.positions(ordered[::-1])).tolist() == list(range(len(ordered)))[::-1]
    assert words.positions(["red", "green", "blue"]) is None


def test_equal_names_with_compatible_values_keep_their_codes(prior, site):
    """Even where the shares of the codes are the other way round."""
    X, y = site(400, 4)
    rows = np.append(np.flatnonzero(X.grade == 3), np.flatnonzero(X.grade != 3)[:12])
    alignment = ChameleonClassifier(prior).fit(X.iloc[rows], y[rows]).alignment_.set_index("column")
    assert alignment.loc["grade", ["match", "conversion"]].tolist() == ["grade", ""]


@pytest.mark.parametrize("column_map", [None, {"flag": "flag"}])
@pytest.mark.parametrize("spelling", [(0, 1), ("no", "yes"), (False, True)])
def test_a_flag_that_the_labelled_rows_never_set_still_counts(site, column_map, spelling):
    X, y = site(800, 0)
    flag = (np.arange(800) % 10 == 1) & (np.arange(800) > 20)
    X = X[["age", "weight"]].assign(flag=np.array(spelling)[flag.astype(int)])
    model = ChameleonClassifier(Prior.learn([(X[20:], y[20:])])).fit(X[:20], y[:20], column_map=column_map)
    without, with_flag = model.predict_proba(X.iloc[[0, 0]].assign(flag=list(spelling)))[:, 0]
    assert model.alignment_.match[2] == "flag"
    assert with_flag > without + 0.3  # a flag that was left out would move nothing


def test_a_map_for_a_column_that_cannot_be_used_is_refused(prior, few):
    with pytest.raises(InputError, match=r"'age'.*cannot be used: it is empty"):
        ChameleonClassifier(prior).fit(few[0].assign(age=np.nan), few[1], column_map={"age": "age"})
