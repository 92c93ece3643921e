"""Labels are never flipped or multiplied in silence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, InputError, Prior
from tabchameleon.transfer.matching.labels import pair_labels
from tabchameleon.transfer.settings import LabelSettings


def paired(labels, classes, affinity=0.0):
    found = pair_labels(
        labels, classes, np.zeros((len(labels), len(classes))) + affinity, {}, LabelSettings()
    )
    return [[*classes, None][k] for k in found.classes], found.doubts


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (["No", "Yes"], ["yes", "no"], ["no", "yes"]),
        (["N", "Y"], ["1", "0"], ["0", "1"]),
        (["Not Recurred", "Recurred"], ["True", "False"], ["False", "True"]),
        (["a", "b", "z"], ["c", "b", "a"], ["a", "b", None]),
    ],
)
def test_spelling_settles(labels, classes, expected):
    assert paired(labels, classes) == (expected, [])


@pytest.mark.parametrize("labels", [["1", "2"], ["bad", "good"], ["0", "late"]])
def test_two_classes_stay_two_and_a_guess_is_announced(labels):
    found, (doubt,) = paired(labels, ["0", "1"])
    assert sorted(found) == ["0", "1"]
    assert "--labels" in doubt


def test_strong_evidence_needs_no_warning_unless_it_overrules_a_spelling():
    crossed = np.array([[0, 10], [10, 0]])
    assert paired(["bad", "good"], ["0", "1"], crossed) == (["1", "0"], [])
    found, (doubt,) = paired(["0", "1"], ["0", "1"], crossed)
    assert found == ["1", "0"]
    assert "against their spelling" in doubt
    assert paired(["0", "1"], ["0", "1"], crossed / 5) == (["0", "1"], [])


def test_a_label_map_is_obeyed_and_checked(prior, few):
    X, y = few[0], few[1] == "sick"
    model = ChameleonClassifier(prior).fit(X, y, label_map={True: "well"})
    assert model.label_map_ == {True: "well", False: "sick"}
    for label_map, message in (({True: "ill"}, "not a class"), ({"maybe": "sick"}, "not a label")):
        with pytest.raises(InputError, match=message):
            ChameleonClassifier(prior).fit(X, y, label_map=label_map)


def test_unrelated_sources_keep_two_classes_and_take_the_users_word(site):
    X, y = site(200, 0)
    other = pd.DataFrame({"soil": ["clay", "sand", "loam", "peat"] * 25})
    tables = [(X, y), (other, np.where(other.soil < "m", "late", "timely"))]
    with pytest.warns(UserWarning, match="Table 2.*--labels"):
        assert Prior.learn(tables, summary_only=True).classes == ["sick", "well"]
    told = Prior.learn(tables, label_maps=[None, {"late": "well", "timely": "sick"}], summary_only=True)
    assert told.sources.links.class_positions[1].tolist() == [1, 0]


def test_empty_text_is_no_class(few):
    X, y = few
    assert list(ChameleonClassifier().fit(X, [*y[:-2], "", " "]).classes_) == ["sick", "well"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Normal", "Cad"], ["0", "1"]),
        (["healthy", "flu"], ["no", "yes"]),
        (["no heart disease", "heart disease"], ["well", "sick"]),
        (["disease-free", "relapsed"], ["benign", "malignant"]),
        (["normal", "abnormal"], ["alive", "dead"]),
        (["0", "1"], ["control", "case"]),
        (["1 - spring", "2 - fall"], ["Spring", "Autumn"]),
    ],
)
def test_words_outweigh_the_noise_of_a_few_rows(labels, classes):
    crossed = np.array([[0, 4], [4, 0]])
    assert paired(labels, classes, crossed) == (classes, [])
    assert paired(labels[::-1], classes, crossed[::-1]) == (classes[::-1], [])


def test_disease_is_never_read_as_health_but_the_contradiction_is_told():
    found, (doubt,) = paired(["ill", "healthy"], ["sick", "well"], np.array([[0, 99], [99, 0]]))
    assert found == ["sick", "well"]
    assert "opposite way" in doubt


def test_a_doubt_offers_both_pairings():
    (doubt,) = paired(["a", "b"], ["0", "1"])[1]
    assert '"a -> 0, b -> 1"' in doubt
    assert '"a -> 1, b -> 0"' in doubt


def test_a_number_keeps_its_class_and_a_label_goes_with_its_word():
    noise = np.random.default_rng(0).normal(0, 20, (4, 4))
    assert paired(["2", "3", "4", "41"], ["1", "2", "3", "4"], noise)[0] == ["2", "3", "4", None]
    coded = ["(1) car", "(2) bus", "(3) rail", "(4) air"]
    assert paired(coded, ["air", "bus", "car", "rail"], noise) == (["car", "bus", "rail", "air"], [])


@pytest.mark.parametrize(("labels", "message"), [("0 1 2", "renumber"), ("-1 1 2 3", "unlabelled rows")])
def test_scikit_learns_numbering_is_pointed_out(labels, message):
    assert message in paired(labels.split(), ["0", "1", "2", "3"])[1][0]


@pytest.mark.parametrize("words", [("0", "1"), ("well", "sick")])
def test_the_majority_of_sources_outvotes_the_largest(site, words):
    tables = [site(300 - 20 * seed, seed) for seed in range(5)]
    tables = [(X, np.array(words)[((y == "sick") ^ (n == 0)).astype(int)]) for n, (X, y) in enumerate(tables)]
    with pytest.warns(UserWarning, match="--labels") as caught:
        prior = Prior.learn(tables, summary_only=True)
    assert [str(warning.message)[:7] for warning in caught] == ["Table 1"]
    X, y = site(300, 9)
    model = ChameleonClassifier(prior).fit(X, None)
    risk = model.predict_proba(X)[:, model.classes_.astype(str).tolist().index(words[1])]
    assert roc_auc_score(y == "sick", risk) > 0.8
