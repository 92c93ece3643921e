"""Labels are never flipped or multiplied in silence."""

import numpy as np
import pandas as pd
import pytest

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
    tables = [(X, y), (other, np.where(other.soil < "m", "late", "paid"))]
    with pytest.warns(UserWarning, match="Table 2.*--labels"):
        assert Prior.learn(tables, summary_only=True).classes == ["sick", "well"]
    told = Prior.learn(tables, label_maps=[None, {"late": "well", "paid": "sick"}], summary_only=True)
    assert told.sources.links.class_positions[1].tolist() == [1, 0]


def test_empty_text_is_no_class(few):
    X, y = few
    assert list(ChameleonClassifier().fit(X, [*y[:-2], "", " "]).classes_) == ["sick", "well"]
