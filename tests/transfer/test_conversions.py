"""A conversion comes from evidence. Where there is none, it says so."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.tables import units

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=300)
SICK = np.where(NORMAL + RNG.normal(size=300) > 0, "sick", "well")
GRADE = np.searchsorted([-1.2, -0.4, 0.4, 1.2], NORMAL)


def adapted(ours, theirs, y=None, descriptions=None):
    """Each side is a name and its values. Gives the map's line, the harmonised values and the warnings."""
    source, rows = (
        pd.DataFrame({name: np.resize(values, 300), "z": NORMAL}) for name, values in (theirs, ours)
    )
    with warnings.catch_warnings(action="ignore"):
        model = ChameleonClassifier(Prior.learn([(source, SICK)], summary_only=True))
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(rows, y, column_map={ours[0]: theirs[0], "z": "z"}, descriptions=descriptions)
        shared = model.harmonise(rows)[theirs[0]]
    return model.alignment_.iloc[0], shared, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("name", "other", "scale", "shift"),
    [
        ("weight_lb", "weight_kg", 0.45359, 0),
        ("WeightLbs", "Mass [kg]", 0.45359, 0),
        ("temp_f", "temp_c", 1 / 1.8, -32 / 1.8),
        ("Temperature (K)", "Temperature (°C)", 1, -273.15),
        ("height_in", "height_m", 0.0254, 0),
        ("CRP (mg/dL)", "CRP (mg/L)", 10, 0),
        ("chol_mmol_l", "Cholesterol, mg/dl", 38.665, 0),
        ("Creatinine (\u00b5mol/L)", "creat_mgdl", 1 / 88.4, 0),
        ("Calcium (mEq/L)", "Calcium (mg/dL)", 2.004, 0),
        ("HbA1c (mmol/mol)", "HbA1c (%)", 0.0915, 2.15),
        ("Platelets (10^9/L)", "Platelets (/uL)", 1000, 0),
        ("WBC (10\u00b3/\u00b5L)", "WBC (x10^9/L)", 1, 0),
        ("speed_mph", "Speed (km/h)", 1.609344, 0),
        ("wind_m_s", "wind_knots", 1.94384, 0),
        ("lot_acres", "LotSqFt", 43560, 0),
        ("Area (m\u00b2)", "area_sqft", 10.7639, 0),
        ("pO2 (kPa)", "pO2 (mm Hg)", 7.50062, 0),
        ("stay_hours", "stay_days", 1 / 24, 0),
        ("age_months", "Age in years", 1 / 12, 0),
        ("Price (1000 USD)", "price_usd", 1000, 0),
        ("TSH (mIU/L)", "TSH (uIU/mL)", 1, 0),
        ("glucose_mmol", "glucose_mgdl", 18.016, 0),
        ("FEV1 (L)", "fev1_ml", 1000, 0),
        ("Income ($1000s)", "Income ($)", 1000, 0),
        ("sleep_h", "sleep_min", 60, 0),
        ("weight_kg", "weight_kg", 1, 0),
    ],
)
def test_units_that_both_headers_name_are_converted_whatever_the_populations(name, other, scale, shift):
    values = 50 + 5 * NORMAL
    _, shared, told = adapted(
        (name, values), (other, (1.1 if name == "sleep_h" else 1.7) * (values * scale + shift))
    )
    assert_allclose(shared, values * scale + shift, rtol=2e-4)
    assert not told


def test_a_description_names_a_unit():
    described = {"w": "Body mass in stone"}
    row, _, _ = adapted(("w", 11 + NORMAL), ("mass_kg", 70 + 9 * NORMAL), descriptions=described)
    assert row.conversion == "rescaled: 6.35029 * value"


@pytest.mark.parametrize(
    "name",
    [
        "temp_min",
        "Temp (min)",
        "v(g)",
        "CHF",
        "visits_last_12_months",
        "income_per_year",
        "vitamin_c",
        "year",
    ],
)
def test_a_name_may_only_look_as_if_it_had_a_unit(name):
    assert units.unit_in_name(name) == ""


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "conversion"),
    [
        ("weight", 175, 78, "rescaled: 0.453592 * value"),
        ("glucose", 6, 100, "rescaled: 18.016 * value"),
        ("age", 600, 50, "rescaled: 0.0833333 * value"),
        ("age", 20, 51, ""),  # younger people, not inches
        ("weight", 35, 77, "ranks"),  # children, or pounds against kilograms
        ("weight", 135, 85, "ranks"),
        ("score", 175, 79, "ranks"),
        ("score", 50_000, 50, "ranks"),
    ],
)
def test_values_give_a_factor_only_if_the_name_tells_the_quantity(name, ours, theirs, conversion):
    row, _, told = adapted((name, ours * (1 + NORMAL / 8)), (name, theirs * (1 + NORMAL / 8)))
    assert row.conversion == conversion
    assert ("compared by rank" in told) == (conversion == "ranks")


@pytest.mark.parametrize(
    ("name", "other", "conversion"),
    [
        ("price_eur", "price_usd", "ranks"),
        ("size_cm", "size_kg", "ranks"),
        ("Use (L/100 km)", "mpg", "reversed"),
    ],
)
def test_units_without_a_factor_go_by_rank(name, other, conversion):
    row, shared, told = adapted((name, 9 + NORMAL), (other, 9 + NORMAL))
    assert row.conversion == conversion
    assert name in told
    assert (np.corrcoef(shared, NORMAL)[0, 1] < 0) == (conversion == "reversed")


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("state", "1 - married|2 - single|3 - widowed", "married|single|widowed"),
        ("state", "(2) Female|(1) Male", "Female|Male"),
        ("state", "a) bus|b) car|c) rail", "Bus [3]|Car [1]|Rail [2]"),
        ("state", "1=Café|2=Bar|3=Pub", "2. cafe|1. bar|3. pub"),
        ("state", "Hombre|Mujer", "M|F"),
        ("sexo", "H|M", "M|F"),
        ("state", "Männlich|Weiblich", "male|female"),
        ("state", "Fmale|Male", "F|M"),
        ("state", "nein|ja", "0|1"),
        ("state", "ER+|ER-", "ER positive|ER negative"),
        ("state", "A1 - bus|A2 - car", "bus|car"),
        ("state", "not married|married", "non-married|married"),
        ("state", "R|U", "rural|urban"),
        ("state", "non-smoker|smoker", "no|yes"),
        ("state", "20 to 29|30 to 39|40+", "20-29|30-39|40+"),
        ("state", "Sat|Sun|Mon", "Saturday|Sunday|Monday"),
    ],
)
def test_the_same_word_pairs_without_a_doubt(name, ours, theirs):
    _, shared, told = adapted((name, ours.split("|")), ("state", theirs.split("|")))
    assert [str(word).removesuffix(".0") for word in shared[: ours.count("|") + 1]] == theirs.split("|")
    assert not told


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("hypotension|normal", "hypertension|normal"),
        ("hypothyroid|normal|other", "hyperthyroid|normal|other"),
        ("unemployed|retired|student", "employed|retired|student"),
        ("never married|widowed|divorced", "married|widowed|divorced"),
        ("Austria|France|Peru", "Australia|France|Peru"),
        ("ileum|colon|rectum", "ilium|colon|rectum"),
        ("load_H|mixed|other", "load_low|mixed|other"),
        ("stage II|benign|other", "stage III|benign|other"),
        ("Slovakia|France", "Slovenia|France"),
        ("A+|B+|AB+", "A-|B+|AB+"),
        ("left lung|liver|skin", "right lung|liver|skin"),
    ],
)
def test_opposites_and_lookalikes_stay_unpaired(ours, theirs):
    ours, theirs = ours.split("|"), theirs.split("|")
    row, shared, _ = adapted(("kind", ours), ("kind", theirs))
    assert f"{ours[0]} ->" not in row.conversion
    assert shared[0] != theirs[0]
    assert shared[1] == ours[1]


@pytest.mark.parametrize(
    ("ours", "theirs"), [([1, 2], [0, 1]), (["M", "N"], ["M", "F"]), ([0, 1, 2, 3, 4], [1, 2, 3, 4, 5])]
)
def test_a_guessed_pair_is_marked_and_never_written(ours, theirs):
    row, shared, told = adapted(("kind", ours), ("kind", theirs))
    assert row.conversion.startswith("guessed: ")
    assert "guess" in row.doubt
    assert "'kind'" in told
    assert not shared.isin(theirs).any()


def test_a_negation_beside_another_word_is_no_answer():
    row, _, _ = adapted(
        ("kind", ["former smoker", "never smoker"]), ("kind", ["current smoker", "never smoker"])
    )
    assert not row.conversion.startswith("recoded")


def test_the_other_columns_show_that_one_is_reversed():
    rows = pd.DataFrame(
        NORMAL[:, None] + RNG.normal(size=(300, 4)), columns=["pain", "sleep", "mood", "walk"]
    )
    model = ChameleonClassifier(Prior.learn([(rows, SICK)], summary_only=True))
    with pytest.warns(UserWarning, match="column 'pain'.*opposite way"):
        model.fit(rows.assign(pain=-rows.pain), None, column_map=dict(zip(rows, rows, strict=True)))
    assert list(model.alignment_.doubt.astype(bool)) == [True, False, False, False]


def test_flags_that_ask_opposite_questions_are_crossed():
    assert adapted(("is_male", [0, 1]), ("female", [0, 1]))[0].conversion == "recoded: 0 -> 1, 1 -> 0"


def test_a_declared_order_is_used():
    order = ["ash", "yew", "birch", "oak", "elm"]
    rows = pd.DataFrame({"grade": pd.Categorical.from_codes(GRADE, order, ordered=True)})
    prior = Prior.learn([(pd.DataFrame({"grade": GRADE}), SICK)], summary_only=True)
    with pytest.warns(UserWarning, match="rank"):
        assert list(ChameleonClassifier(prior).fit(rows, None).harmonise(rows).grade) == list(GRADE)


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "y", "doubt"),
    [
        ("health", 5 - GRADE, 1 + GRADE, SICK, "opposite direction"),
        ("weight", (75 + 10 * NORMAL) * np.resize([1, 1, 2.2], 300), 75 + 10 * NORMAL, None, "another unit"),
        ("size_mm", 5 + NORMAL / 2, 50 + 5 * NORMAL, None, "do not overlap"),
        ("pain", [1] * 7 + [2, 2, 3], [3] * 7 + [2, 2, 1], None, "mirror image"),
        (
            "temp",
            np.where(np.arange(300) % 5 == 0, 99 + NORMAL, 37 + NORMAL / 2),
            37 + NORMAL / 2,
            None,
            "far from the rest",
        ),
        (
            "chol",
            (200 + 30 * NORMAL) / np.resize([1] * 9 + [38.67], 300),
            200 + 30 * NORMAL,
            None,
            "far from",
        ),
        (
            "debt",
            np.where(GRADE == 4, 99999999, 50 + 9 * NORMAL),
            50 + 9 * NORMAL,
            None,
            "99999999 \\(\\d+ rows",
        ),
    ],
)
def test_values_that_plainly_differ_from_their_matchs_are_pointed_out(name, ours, theirs, y, doubt):
    row, _, told = adapted((name, ours), (name, theirs), y)
    assert re.search(doubt, row.doubt)
    assert re.search(f"'{name}'.*{doubt}", told)
    assert not adapted((name, theirs), (name, theirs), y)[0].doubt
