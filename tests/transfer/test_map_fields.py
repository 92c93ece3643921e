"""A map's units, effects, ranges and words, and a written map that is passed back."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tabchameleon import ChameleonClassifier, InputError, Prior
from tabchameleon.transfer.preparation import Request, prepare

HEADER = "column,match,conversion,missing,unit,effect\n"


def frame(lines, header=HEADER):
    return pd.read_csv(io.StringIO(header + lines))


@pytest.fixture(scope="module")
def summary(site):
    X, y = site(1000, 0)
    size = pd.cut(X.weight, [0, 70, 85, 200], labels=["small", "medium", "large"]).astype(str)
    return Prior.learn(
        [(X.assign(size=size, health=X.grade.astype(int) + (X.age > 55) * 2), y)], summary_only=True
    )


def fitted(prior, X, lines, y=None):
    return ChameleonClassifier(prior).fit(X, y, column_map=frame(lines))


def test_a_unit_gives_the_conversion(summary, many):
    X = many[0]
    rows = X.assign(weight=X.weight / 6.35029)
    assert_allclose(
        fitted(summary, rows, "weight,weight,,,stone").harmonise(rows).weight, X.weight, rtol=1e-5
    )


def test_a_sources_unit_is_kept(site):
    X, y = site(300, 0)
    prior = Prior.learn([(X, y)], column_maps=[{"enzyme": {"unit": "mg/dL"}}], summary_only=True)
    assert_allclose(fitted(prior, X, "enzyme,enzyme,,,mg/L").harmonise(X).enzyme, X.enzyme / 10)


@pytest.mark.parametrize("missing", ["-9..-1", "-1..-9", "-9 thru -1", "..-1", "<0", "-9; -8 to -1"])
def test_a_range_of_missing_codes_includes_both_ends(summary, many, missing, tmp_path):
    X = many[0]
    rows = X.assign(age=X.age.mask(X.index < 9, X.index - 9.0))
    fitted(summary, rows, f"age,age,,{missing}").save(tmp_path / "model")
    assert_array_equal(
        ChameleonClassifier.load(tmp_path / "model").harmonise(rows).age, X.age.mask(X.index < 9)
    )


def test_numbers_go_into_bands_that_include_their_upper_end(summary, many, tmp_path):
    bands = '"..70 -> small, 70..85 -> MEDIUM, 85.. -> large, 52.5 -> large"'
    fitted(summary, many[0], f"weight,size,{bands},999").save(tmp_path / "model")
    rows = many[0][:7].assign(weight=[70, 70.01, 85, 85.01, 52.5, 999, np.nan])
    shared = ChameleonClassifier.load(tmp_path / "model").harmonise(rows)["size"]
    assert list(shared.fillna("")) == ["small", "medium", "medium", "large", "large", "", ""]
    with pytest.raises(InputError, match="overlap"):
        fitted(summary, many[0], 'weight,size,"..80 -> small, 70.. -> large"')


@pytest.mark.filterwarnings("ignore:Column 'enzyme'")
def test_reversed_turns_a_scale_round_for_harmonise_and_for_the_model(summary, many):
    X = many[0].assign(health=many[0].grade.astype(int) + (many[0].age > 55) * 2)[["health", "enzyme"]]
    turned = X.assign(health=6 - X.health, enzyme=1 / X.enzyme)
    model = fitted(summary, turned, "health,health,reversed\nenzyme,enzyme,reversed")
    assert list(model.harmonise(turned).health) == list(X.health)
    assert list(model.alignment_.conversion) == ["reversed"] * 2
    assert not model.alignment_.doubt.any()
    plain = fitted(summary, X, "health,health\nenzyme,enzyme")
    assert np.corrcoef(model.predict_proba(turned)[:, 0], plain.predict_proba(X)[:, 0])[0, 1] > 0.98


def test_an_effect_is_about_the_column_as_the_table_has_it(summary, many):
    lines = "age,,,,,raises\nheight,,,,,Lowers\nweight,,0 - value,,,raises\nsmoker,smoker,,,,raises"
    prepared = prepare(Request(*many, column_map=frame(lines)), "classification", summary.sources)
    assert prepared.instructions.effects == {"age": 1, "height": -1, "weight": -1, "smoker": 1}


def test_numbers_can_be_declared_categories_or_no_identifier(summary, many):
    X = many[0].assign(ward=many[0].index % 20, year=many[0].index + 1600)
    columns = fitted(summary, X, "ward,,categories\nyear,,value", many[1]).scorer_.encoder.columns
    assert len(columns[-2].levels) == 20
    assert not columns[-1].left_out


def test_ln_and_round_are_a_spreadsheets(summary, many):
    model = fitted(summary, many[0], 'enzyme,enzyme,"=ROUND(EXP(LN(value)), 1)"')
    assert_allclose(model.harmonise(many[0]).enzyme, many[0].enzyme.round(1))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("age,age,,,furlongs per moon", "unit 'furlongs per moon' is not used"),
        ("age,age,value * 1,,months", "unit is not used"),
        ("age,,,,months", "unit is not used"),
        ("age,,,,,up", "effect 'up' is not used"),
        ("kind,,,,,raises", "no order"),
        ("age,,ranks", "'ranks' is not used"),
        ("age,age,,-9 -8", "missing code '-9 -8'"),
        ('age,,"50..60 -> a, 60.. -> b"', "No range holds"),
        ("age,,LOG(value)", "natural logarithm"),
        ("age,,value * 10% + 1", "remainder"),
        ("age,,-value^2", "Add brackets"),
    ],
)
def test_nothing_in_a_map_is_ignored_in_silence(summary, many, line, message):
    X = many[0].assign(kind=["a", "b", "c", "d"] * 100, age=many[0].age + 0.5)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted(summary, X, line)
    assert any("line 2" in str(own.message) and message in str(own.message) for own in caught)


def test_a_heading_that_is_not_read_is_named(summary, many):
    with pytest.warns(UserWarning, match="'factor' is not read"):
        ChameleonClassifier(summary).fit(
            *many, column_map=frame("age,age,2,why", "column,match,factor,notes\n")
        )


def other_site(site):
    X, y = site(200, 5)
    X = X.assign(weight=X.weight * 2.20462, smoker=X.smoker.map({"yes": 2, "no": 1}), enzyme=X.enzyme * 1000)
    return X.rename(columns={"weight": "weight_lb"}), y


@pytest.mark.parametrize("labels", [0, 30])
def test_a_map_that_is_passed_back_changes_no_prediction_and_settles_its_doubts(prior, site, labels):
    X, y = other_site(site)
    data = (X[:labels], y[:labels], X[labels:]) if labels else (X, None, None)
    with pytest.warns(UserWarning, match="Check column"):
        first = model = ChameleonClassifier(prior).fit(*data)
    sure = first.alignment_.confidence >= 0.9
    assert {"rescaled", "guessed", "ranks"} <= {
        text.partition(":")[0] for text in first.alignment_.conversion[sure]
    }
    for _ in range(2):
        written = pd.read_csv(io.StringIO(model.alignment_[sure].to_csv(index=False)))
        with warnings.catch_warnings(action="error", category=UserWarning):
            model = ChameleonClassifier(prior).fit(*data, written)
        assert_array_equal(model.predict_proba(X), first.predict_proba(X))
        assert set(model.alignment_.decided_by[sure]) == {"user"}
    with pytest.warns(UserWarning, match="ranks"):
        assert list(model.harmonise(X).smoker) == list(X.smoker.map({2: "yes", 1: "no"}))


@pytest.mark.filterwarnings("ignore:Check", "ignore:Column", "ignore:The column map")
def test_a_line_that_is_passed_back_holds_where_the_matcher_would_now_differ(prior, many):
    written = ChameleonClassifier(prior).fit(*many).alignment_
    swapped = many[0].assign(weight=many[0].smoker.eq("yes") * 1.0)
    again = ChameleonClassifier(prior).fit(swapped, many[1], column_map=written).alignment_
    assert list(again.match) == list(written.match)
