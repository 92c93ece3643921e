import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.errors import InputError

FULL_MAP = """column,match,conversion,missing,ignore
Months,age,value / 12,-9; 0,
Pounds,weight,rescaled: value / 2.20462,,
Top,,,,yes
Leg length,,,,yes
Stature,height,Top + `Leg length`,,
LogEnz,enzyme,exp(value),,
Tobacco,smoker,"Daily -> yes, Never -> no",not asked,
Stage,grade,"recoded: C -> 1, A -> 2, B -> 3",,
PatientNo,,,,yes
(labels),,"Cad -> sick, Normal -> well",,
"""


def frame(text):
    return pd.read_csv(io.StringIO(text))


def twins(site, rows, seed):
    """A plain site with holes, and the same rows as another hospital would keep them."""
    X, y = site(rows, seed)
    X.loc[3::7, "age"], X.loc[5::9, "smoker"] = np.nan, None
    other = pd.DataFrame(
        {
            "Months": (12 * X.age).fillna(-9),
            "Pounds": X.weight * 2.20462,
            "Top": X.height - 80 - X.index % 5,
            "Leg length": 80 + X.index % 5,
            "LogEnz": np.log(X.enzyme),
            "Tobacco": X.smoker.map({"yes": "Daily", "no": "Never"}).fillna("not asked"),
            "Stage": X.grade.astype(int).map({1: "C", 2: "A", 3: "B"}),
            "PatientNo": (y == "sick") * 1000 + X.index % 3,  # it would give the labels away
        }
    )
    return X, y, other, np.where(y == "sick", "Cad", "Normal")


@pytest.fixture(scope="module")
def mapped(site, prior):
    _, _, other, labels = twins(site, 240, 3)
    return ChameleonClassifier(prior).fit(other[:30], labels[:30], other[30:], frame(FULL_MAP))


@pytest.fixture(scope="module")
def summary(site):
    """It has no network, so that adapting to it is quick."""
    return Prior.learn([site(1000, 0)], summary_only=True)


def test_a_site_with_its_full_map_predicts_like_its_plain_twin(site, prior, mapped):
    X, y, _, _ = twins(site, 240, 3)
    plain = ChameleonClassifier(prior).fit(X[:30], y[:30], X[30:], dict(zip(X, X, strict=True)))
    new, _, other, _ = twins(site, 300, 4)
    assert mapped.label_map_ == {"Cad": "sick", "Normal": "well"}
    assert np.abs(mapped.predict_proba(other) - plain.predict_proba(new)).max() < 0.02


def test_harmonise_gives_the_twins_table_back(site, mapped):
    X, _, other, _ = twins(site, 50, 4)
    shared = mapped.harmonise(other[::-1])
    assert set(shared) == set(X)
    numbers = ["age", "weight", "height", "enzyme", "grade"]
    pd.testing.assert_frame_equal(shared[numbers], X[::-1][numbers].astype(float))
    assert list(shared.smoker.fillna("")) == list(X[::-1].smoker.fillna(""))


def test_the_model_keeps_its_map_and_asks_for_raw_columns(site, mapped, tmp_path):
    other = twins(site, 20, 4)[2]
    mapped.save(tmp_path / "model")
    loaded = ChameleonClassifier.load(tmp_path / "model")
    assert list(loaded.feature_names_in_) == list(other)
    pd.testing.assert_frame_equal(loaded.alignment_, mapped.alignment_)
    expected = mapped.predict_proba(other)
    assert_array_equal(loaded.predict_proba(other.drop(columns="PatientNo").iloc[:, ::-1]), expected)
    assert_allclose(loaded.predict_proba(other.to_numpy()), expected)
    assert_allclose(loaded.predict_proba(other[3:4]), expected[3:4])
    with pytest.raises(InputError, match=r"lack columns.*'Top'"):
        loaded.predict(other.drop(columns="Top"))


def test_a_given_map_comes_back_whole(site, summary, mapped):
    _, _, other, labels = twins(site, 240, 3)
    again = ChameleonClassifier(summary).fit(other, labels, column_map=frame(mapped.alignment_.to_csv()))
    fields = ["column", "match", "conversion", "missing", "ignore"]
    pd.testing.assert_frame_equal(again.alignment_[fields], mapped.alignment_[fields])


def in_other_units(site):
    X, y = site(200, 5)
    smoker = X.smoker.map({"yes": 1, "no": 0})
    grade = X.grade.astype(int).map({1: "red, dark", 2: "a -> b", 3: "green"})
    return X.assign(weight=X.weight * 1000, enzyme=np.log(X.enzyme) - 50, smoker=smoker, grade=grade), y


@pytest.fixture(scope="module")
def inferred(site, summary):
    X, y = in_other_units(site)
    with warnings.catch_warnings(action="ignore"):
        return ChameleonClassifier(summary).fit(X, y, column_map=dict(zip(X, X, strict=True)))


@pytest.mark.filterwarnings("ignore:Column 'grade'")
def test_an_inferred_map_passes_back_unchanged(site, summary, inferred):
    written = inferred.alignment_
    kinds = [text.partition(":")[0] for text in written.conversion]
    assert kinds == ["", "rescaled", "", "ranks", "recoded", "unknown"]
    again = ChameleonClassifier(summary).fit(*in_other_units(site), column_map=frame(written.to_csv()))
    fields = ["match", "conversion", "inferred"]
    pd.testing.assert_frame_equal(again.alignment_[fields], written[fields])


def test_harmonise_applies_inferred_conversions_and_says_what_it_guessed(site, inferred):
    with pytest.warns(UserWarning, match=r"estimated from their ranks|left empty") as caught:
        shared = inferred.harmonise(in_other_units(site)[0])
    X = site(200, 5)[0]
    assert len(caught) == 2
    assert_allclose(shared.weight, X.weight)
    assert list(shared.smoker) == list(X.smoker)
    assert np.median(np.abs(shared.enzyme / X.enzyme - 1)) < 0.15
    assert shared.grade.isna().all()


@pytest.mark.filterwarnings("ignore:Column '")
@pytest.mark.parametrize("fields", [slice(None), slice(5)], ids=["today's", "the first release's"])
def test_a_changed_match_does_not_inherit_the_old_conversion(site, summary, inferred, fields):
    X, y = in_other_units(site)
    corrected = inferred.alignment_.iloc[:, fields].copy()
    corrected.loc[1:2, "match"] = ["height", None]
    emptied = corrected.assign(conversion=corrected.conversion.mask(corrected.column == "weight", ""))
    with warnings.catch_warnings(action="ignore"):
        expected = ChameleonClassifier(summary).fit(X, y, column_map=emptied)
    with pytest.warns(UserWarning, match="column map") as caught:
        model = ChameleonClassifier(summary).fit(X, y, column_map=corrected)
    assert any("line 3 ('weight')" in str(w.message) and "inferred anew" in str(w.message) for w in caught)
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.filterwarnings("ignore:Column '")
def test_an_edited_conversion_is_obeyed_with_its_prefix(site, summary, inferred):
    X, y = in_other_units(site)
    corrected = inferred.alignment_.copy()
    corrected.loc[4, "conversion"] = "recoded: 0 -> yes, 1 -> no"
    shared = ChameleonClassifier(summary).fit(X, y, column_map=corrected).harmonise(X)
    assert list(shared.smoker) == list(X.smoker.map({0: "yes", 1: "no"}))


def test_a_dict_can_say_everything_and_leave_the_match_open(site, summary):
    X, y = site(100, 5)
    other = X.assign(smoker=np.where(X.smoker == "yes", 20, 0), age=X.age.mask(X.index < 5, 999))
    column_map = {
        "SMOKER": {"match": "smoker", "conversion": "value > 0"},
        "age": {"missing": [999]},
        "grade": {"match": "grade", "conversion": {3: 2}},
        "height": {"ignore": True},
    }
    model = ChameleonClassifier(summary).fit(other, y, column_map=column_map)
    shared = model.harmonise(other)
    assert list(shared.smoker) == list(X.smoker)
    assert_array_equal(shared.age, X.age.mask(X.index < 5))
    assert_array_equal(shared.grade, X.grade.astype(int).clip(upper=2))
    assert "height" not in shared
    assert model.alignment_.decided_by[0] == "matcher"


def test_a_conversion_that_misses_the_priors_values_is_obeyed_with_a_warning(summary, few):
    with pytest.warns(UserWarning, match=r"line 2.*may not suit 'age': a typical value"):
        model = ChameleonClassifier(summary).fit(
            *few, column_map=frame("column,match,conversion\nage,age,value*12")
        )
    assert_array_equal(model.harmonise(few[0]).age, few[0].age * 12)


def test_a_numeric_target_takes_a_map(priced, price_prior):
    X, y = priced(100, 1)
    column_map = {"area": {"match": "area", "conversion": "value / 10.7639"}}
    model = ChameleonRegressor(price_prior).fit(X.assign(area=X.area * 10.7639), y, column_map=column_map)
    assert_allclose(model.harmonise(X.assign(area=X.area * 10.7639)).area, X.area)


def test_a_source_with_its_map_is_learned_like_its_twin(site):
    X, y, other, labels = twins(site, 300, 3)
    plain = Prior.learn([(X, y)], summary_only=True)
    given = Prior.learn(
        [(other, labels)], column_maps=[frame(FULL_MAP.replace("Stage,grade", "Stage,"))], summary_only=True
    )
    assert set(given.columns) == set(plain.columns) - {"grade"} | {"Stage"}
    assert given.classes == plain.classes
    for name in ("age", "weight", "height", "enzyme", "smoker"):
        ours, theirs = (
            p.sources.summary_of(p.sources.origins[p.sources.positions[name]][0]) for p in (given, plain)
        )
        assert_allclose(ours.values, theirs.values)
        assert_allclose(ours.effects, theirs.effects, atol=1e-9)


def test_labels_of_a_source_that_share_a_name_become_one_class(site):
    X, y = site(100, 1)
    stages = np.where(y == "well", 0, 1 + X.index % 3)
    pairs = {0: "well", 1: "sick", 2: "sick", 3: "sick"}
    prior = Prior.learn([(X, stages)], label_maps=[pairs], summary_only=True)
    assert prior.classes == ["sick", "well"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wieght,weight", "not a column of the table. Did you mean 'weight'"),
        ("wieght,weight,value * 2", "not a column of the table"),
        ("weight,mass", "not a column of the prior"),
        ("weight,AGE", "two columns to 'age'"),
        ("age,height", "two matches"),
        (",weight", "names no column"),
        ("bmi,,weight / hieght", "Did you mean 'height'"),
        ("weight,weight,value *", "neither a formula"),
        ('weight,weight,"value * 2,2"', "Write decimals with a point"),
        ("weight,weight,2.2", "uses no column"),
        ("weight,weight,value # 2", "neither a formula"),
        ("weight,weight," + "value + " * 100 + "1", "500 characters"),
        ("weight,weight," + "-" * 400 + "value", "100 numbers"),
        ("weight,weight,value * 9 ** 9 ** 9 ** 9", "cannot be used: it is empty"),
        ("weight,weight,__import__('os').getcwd()", "more than arithmetic"),
        ("weight,weight,value.__class__", "more than arithmetic"),
        ("weight,weight,[value for value in value]", "more than arithmetic"),
        ("weight,weight,'a' * 99999999999 * value", "more than arithmetic"),
        ("weight,weight,value << 9", "more than arithmetic"),
        ("kind,,value + 1", "needs numbers, but 'kind' holds 'a'"),
        ("kind,,value == 'c'", "has the code 'c'"),
        ('smoker,smoker,"yess -> yes, no -> no"', "has the code 'yess'. Did you mean 'yes'"),
        ('smoker,smoker,"yes -> 1, yes -> 0"', "paired twice"),
        ('weight,weight,,"0,99"', "a list or a decimal"),
        ("weight,,,,perhaps", "yes, no or empty"),
        ("(labels),,value + 1", "can only be paired"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_line_is_named(summary, few, line, message):
    column_map = frame(f"column,match,conversion,missing,ignore\nage,age\n{line}")
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        ChameleonClassifier(summary).fit(few[0].assign(kind=["a", "b"] * 10), few[1], column_map=column_map)


def test_a_misspelt_heading_is_pointed_out(summary, few):
    with pytest.warns(UserWarning, match="'convertion' is not read. Did you mean 'conversion'"):
        ChameleonClassifier(summary).fit(*few, column_map=frame("column,match,convertion\nage,age,value"))


def test_without_a_prior_there_is_nothing_to_harmonise_to(few):
    with pytest.raises(InputError, match="without a prior"):
        ChameleonClassifier().fit(*few).harmonise(few[0])


def test_harmonise_keeps_a_category_that_the_prior_lacks(summary, few):
    model = ChameleonClassifier(summary).fit(*few, column_map={"smoker": "smoker"})
    with pytest.warns(UserWarning, match="categories that the prior lacks.*'pipe'"):
        shared = model.harmonise(few[0][:3].assign(smoker=["YES", "pipe", False]))
    assert list(shared.smoker) == ["yes", "pipe", "no"]
