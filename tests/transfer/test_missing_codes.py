import numpy as np
import pytest

from tabchameleon.transfer.missing_codes import missing_codes

RNG = np.random.default_rng(0)
SCALE, AGES = RNG.integers(1, 6, 300), RNG.normal(50, 9, 300).round()
PRESSURES, INCOMES = RNG.normal(130, 15, 300).round(), RNG.lognormal(10, 1, 300).round()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (SCALE, [-9]),
        (SCALE, [-2, -1, 8, 9]),
        (SCALE, [97, 98, 99]),
        (AGES, [999]),
        (AGES, [-1]),
        (AGES / 10, [-9, 99.9]),
        (AGES - 50, [-999]),
        (PRESSURES, [0]),
        (INCOMES, [99999999]),
    ],
)
def test_codes_that_stand_apart_are_found(values, codes):
    assert missing_codes(values) == []
    assert missing_codes(np.r_[values, np.repeat(codes, 12), np.nan]) == codes


@pytest.mark.parametrize(
    "values",
    [
        RNG.integers(-3, 4, 300),
        RNG.integers(0, 10, 300),
        RNG.integers(0, 100, 900),
        RNG.normal(15, 7, 2000).round(),
        RNG.poisson(2, 2000),
        np.r_[np.zeros(100), INCOMES],
        np.array([0, 9] * 20),
        np.full(5, np.nan),
    ],
    ids=["balanced scale", "digits", "percent", "degrees", "count", "amount", "two values", "empty"],
)
def test_real_values_are_left_alone(values):
    assert missing_codes(values) == []
