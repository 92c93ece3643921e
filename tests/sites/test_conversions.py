import numpy as np
import pandas as pd
import pytest

from tabchameleon.validation.assessing import assess
from tabchameleon.validation.conversions import conversion_counts, conversion_scores
from tabchameleon.validation.drawing import draws
from tabchameleon.validation.meaning import Meaning
from tabchameleon.validation.methods.chameleon import ChameleonPlus
from tabchameleon.validation.scoring import Match
from tests.support.sites import clinic, family_of

KG, LB = Meaning(unit="kg"), Meaning(unit="kg", scale=0.45359237)
CELSIUS, FAHRENHEIT = Meaning(unit="degC"), Meaning(unit="degC", scale=5 / 9, shift=-160 / 9)
SEX, CODED_SEX = Meaning(order=["F", "M"]), Meaning(order=["2", "1"], missing=["9"])
RACE = Meaning(codes={"1": "white", "2": "other", "3": "other", "4": "nowhere else"})
WORDED_RACE = Meaning(codes={"White": "white", "Asian": "other"})


def verdicts(cells, own, converted, source, order_only=False, source_column="theirs"):
    given = None if converted is None else lambda: pd.Series(converted, index=range(50, 50 + len(cells)))
    match = Match("ours", "old", source_column, 1.0, given, order_only)
    true_map = {"new": {"ours": "concept"}, "old": {"theirs": "concept"}}
    values = {"new": {"concept": own}, "old": {"concept": source}}
    rows = pd.DataFrame({"ours": cells}, index=range(len(cells), 0, -1))
    return dict(conversion_counts([match], rows, "new", true_map, values))


@pytest.mark.parametrize(
    ("own", "source", "converted", "expected"),
    [
        (KG, LB, [22, 44, np.nan], "other_unit/right"),
        (KG, LB, [10, 20, np.nan], "other_unit/wrong"),
        (KG, LB, [25.4, 50.8, np.nan], "other_unit/wrong"),
        (KG, KG, ["10", "20", None], "same_unit/right"),
        (KG, KG, [32.8, 65.6, np.nan], "same_unit/wrong"),
        (CELSIUS, FAHRENHEIT, [50, 68, np.nan], "other_unit/right"),
        (CELSIUS, FAHRENHEIT, [18, 36, np.nan], "other_unit/wrong"),
    ],
)
def test_a_unit_is_judged_by_the_converted_values(own, source, converted, expected):
    assert verdicts([10, 20, np.nan], own, converted, source) == {expected: 1, "same_direction/right": 1}


def test_ranks_give_a_direction_and_no_unit():
    assert verdicts([10, 20], KG, [22, 44], LB, True) == {"other_unit/open": 1, "same_direction/right": 1}
    assert verdicts([10, 20], KG, None, LB) == {"other_unit/open": 1, "same_direction/open": 1}


def test_a_missing_code_is_not_held_against_a_conversion():
    own = Meaning(unit="kg", missing=["-8"])
    assert "other_unit/right" in verdicts([10, 20, -8], own, [22, 44, -8], LB)


def test_a_year_of_birth_must_be_turned_round():
    born, age = Meaning(unit="day", direction=-1), Meaning(unit="day")
    assert verdicts([1950, 1980], born, [70, 40], age) == {"reversed/right": 1}
    assert verdicts([1950, 1980], born, [1950, 1980], age) == {"reversed/wrong": 1}


def test_a_flag_has_a_direction_and_two_code_pairs():
    assert verdicts([1.0, 2.0, 9.0], CODED_SEX, ["M", "F", "F"], SEX) == {
        "same_direction/right": 1,
        "codes/right": 2,
    }
    plain = Meaning(order=["1", "2"])
    assert verdicts([1, 2], CODED_SEX, [1, 2], plain) == {"reversed/wrong": 1, "codes/wrong": 2}


def test_each_code_that_has_a_counterpart_counts_once():
    found = verdicts(
        [1, 1, 1, 2, 3, 4], RACE, ["White", "White", "White", "White", None, "Asian"], WORDED_RACE
    )
    assert found == {"codes/right": 1, "codes/wrong": 1, "codes/open": 1}
    assert conversion_scores(found) == {"codes_right": pytest.approx(1 / 3)}


def test_wrong_matches_and_guessed_truths_are_not_scored():
    assert verdicts([10, 20], KG, [10, 20], KG, source_column="other") == {}
    assert verdicts([10, 20], KG, [10, 20], Meaning(unit="kg", certain=False)) == {}


def test_chameleon_plus_is_scored_on_what_it_harmonises():
    north, south = clinic(0, 300), clinic(0, 400)
    south["pressure"] *= 10
    headers = {"north": "pressure (kPa)", "south": "pressure (hPa)"}  # a factor needs evidence
    north, south = (
        table.rename(columns={"pressure": headers[site]})
        for site, table in zip(headers, (north, south), strict=True)
    )
    true_map = {site: {header: "pressure", "smoker": "smoker"} for site, header in headers.items()}
    family, method = family_of(north, south, true_map=true_map), ChameleonPlus(summary_only=True)
    site, source = family.sites
    predict = method.predictor(method.combine([method.learn(source)]))

    def scored(scale):
        values = {
            name: {"pressure": Meaning(unit="Pa", scale=factor), "smoker": Meaning(order=["no", "yes"])}
            for name, factor in (("north", 1), ("south", scale))
        }
        return assess(predict, site, draws(site, 20, 0, 1), 0, true_map, ["south"], values)

    assert scored(0.1)["conversions"] == {"other_unit/right": 1, "same_direction/right": 2, "codes/right": 2}
    assert scored(0.2)["metrics"]["units_right"] == 0
