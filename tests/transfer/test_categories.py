import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tabchameleon import ChameleonClassifier, Prior


def graded(words, seed, name="shade", rows=1500):
    """The later a row's word, the likelier its label is 1."""
    rng = np.random.default_rng(seed)
    grade = rng.integers(len(words), size=rows)
    y = (rng.random(rows) < 0.1 + 0.8 * grade / (len(words) - 1)).astype(int)
    return pd.DataFrame({name: np.array(words)[grade], "size": rng.normal(size=rows).round(2)}), y


def adapted(ours, theirs, name="shade"):
    X, y = graded(ours, 1, name)
    model = ChameleonClassifier(Prior.learn([graded(theirs, 0)], summary_only=True)).fit(X, None)
    return model, model.alignment_.iloc[0], roc_auc_score(y, model.predict_proba(X)[:, 1])


def test_a_word_that_several_categories_share_does_not_decide_their_partner():
    with pytest.warns(UserWarning, match="'shade'.*paired by a guess"):
        _, row, _ = adapted(["light blue", "light red", "light pink"], ["blue or green", "red", "light"])
    assert "light blue -> blue or green" in row.conversion
    assert "light red -> red" in row.conversion


@pytest.mark.filterwarnings("ignore:Check column")
@pytest.mark.parametrize("flipped", [False, True])
def test_initials_stand_for_their_words(flipped):
    sides = [["NB tint", "red"], ["navy blue", "red"]]
    ours, theirs = ([*side, other] for side, other in zip(sides[:: 1 - 2 * flipped], "xy", strict=True))
    assert f"{ours[0]} -> {theirs[0]}" in adapted(ours, theirs)[1].conversion


def test_a_negation_is_not_paired_with_what_it_negates():
    _, row, _ = adapted(
        ["less than navy blue", "pale red", "deep pink"], ["navy blue", "pale red", "deep pink!"]
    )
    assert "less than" not in row.conversion
    assert "pale red -> pale red" in row.conversion


def test_grades_without_a_partner_continue_the_trend():
    ours = ["1. ash", "2. birch", "3. cedar", "4. damson", "5. elm"]
    model, _, auc = adapted(ours, ["yew", "birch", "cedar", "damson", "oak"])
    risks = model.predict_proba(pd.DataFrame({"shade": ours, "size": 0.0}))[:, 1]
    assert (np.diff(risks) > 0).all()
    assert auc > 0.75


def test_numerals_are_paired_by_their_value_even_if_one_is_absent():
    assert adapted([2, 3], ["I", "II", "III"])[1].conversion == "recoded: 2 -> II, 3 -> III"


@pytest.mark.parametrize("theirs", [["dull", "bright"], ["dull", "pale", "bright"]])
def test_a_flag_is_matched_to_the_category_that_it_is_named_after(theirs):
    _, row, auc = adapted([0, 1], theirs, name="bright")
    assert row.match == "shade"
    assert "1 -> bright" in row.conversion
    assert auc > 0.85


def test_categories_answer_a_source_s_flag():
    prior = Prior.learn([graded([0, 1], 0, "bright")], summary_only=True)
    X, _ = graded(["dull", "pale", "bright"], 1)
    shared = ChameleonClassifier(prior).fit(X, None).harmonise(X)
    assert list(shared["bright"].astype(int)) == list(X["shade"] == "bright")


def test_yes_and_no_in_another_spelling_raise_no_alarm(recwarn):
    assert adapted(["N", "Y"], ["No", "Yes"])[1].conversion == "recoded: N -> No, Y -> Yes"
    assert not recwarn.list
