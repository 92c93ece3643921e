"""Seeded properties of the map's parser.

FUZZ_ROUNDS=20000 pytest tests/transfer/test_map_properties.py searches for longer; FUZZ_SEED draws others.
"""

import contextlib
import math
import operator
import os
import random
import warnings

import numpy as np
import pandas as pd
import pytest

from tabchameleon import Prior
from tabchameleon.errors import InputError
from tabchameleon.stored.operators.formulas import Formula, Operand
from tabchameleon.tables import codes
from tabchameleon.tables.schema import RawTable
from tabchameleon.transfer.user_map.binding import bind
from tabchameleon.transfer.user_map.files import read_map
from tabchameleon.transfer.user_map.rules import FIELDS, UserMap

ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", 200)), os.environ.get("FUZZ_SEED", "0")
NAMES = ["age", "weight", "smoker", "grade", "day", "flag", "void", "a b", "new", "(labels)", "?", "", "AGE"]
PIECES = [
    *"+-*/%^<>=()[]{},;:.\"'`\\#@!_ \t\n\x00\ud800\u2192\u00e9\u0663",
    *(
        "**",
        "//",
        "->",
        " -> ",
        "==",
        " and ",
        " or ",
        "not ",
        " if ",
        "lambda:",
        "log(",
        "min(",
        "value",
        "1e999",
    ),
    *("0", "1", "2", "007", "-9", "1.5", "9" * 400, "1j", "nan", "inf", "True", "None", "yes", "no", "..."),
    *("recoded:", "rescaled:", "ranks", "unknown", "f'{age}'", *NAMES),
]
CONVERSIONS = [
    *("reversed", "categories", "..2 -> a, 2.. -> b", "round(ln(value), 1)"),
    "",
    "value",
    "value * 2",
    "age / `a b`",
    "yes -> 1, no -> 0",
    "1 -> a, 2 ->",
    "smoker == 'no'",
]
CELLS = [None, np.nan, pd.NA, pd.NaT, 3, 2.5, True, b"\xff", [1, "a"], {1: 2}, {}, (), math.inf, 10**400]
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "<": operator.lt}


def soup(rng, most=5):
    return "".join(rng.choices(PIECES, k=rng.randint(1, most)))


def test_any_codes_are_read_as_they_were_written():
    rng = random.Random(SEED)
    for _ in range(ROUNDS):
        pairs = {soup(rng) or "a": rng.choice(["", soup(rng), soup(rng)]) for _ in range(rng.randint(1, 4))}
        assert dict(codes.read_pairs(codes.write_pairs(pairs.items()))) == pairs
        assert codes.read_list(codes.write_list(pairs)) == tuple(pairs)


def test_a_formula_computes_what_python_does():
    rng = random.Random(SEED)

    def expression(depth, value):
        if not depth:
            number = rng.randint(1, 90) / 8
            return rng.choice([("value", value), (str(number), number)])
        sign = rng.choice(list(OPERATORS))
        (left, a), (right, b) = (expression(rng.randrange(depth), value) for _ in range(2))
        return f"({left} {sign} {right})", float(OPERATORS[sign](a, b))

    for _ in range(ROUNDS):
        value = rng.uniform(-50, 50)
        try:
            text, expected = expression(4, value)
        except ZeroDivisionError:
            continue
        found = Formula(f"{text} + 0 * value").evaluate({Operand(None): np.array([value, np.nan])})
        np.testing.assert_allclose(found, [expected, np.nan], rtol=1e-10, atol=1e-20)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=2 * VALUE ^ 2", [0, 2, 32]),
        ("1 / value", [np.nan, 1, 0.25]),
        ("value = 1 or not value < 4", [0, 1, 1]),
        ("MAX(sqrt(value), 1) \u00d7 0.1 * 3", [0.3, 0.3, 0.6]),
        ("1 ** value", [1, 1, 1]),
        ("value + 123456789012345", [123456789012345, 123456789012346, 123456789012349]),
    ],
)
def test_formulas_as_people_type_them(text, expected):
    found = Formula(text).evaluate({Operand(None): np.array([0.0, 1, 4, np.nan])})
    np.testing.assert_array_equal(found, [*expected, np.nan])


def test_any_map_is_obeyed_or_refused(site):
    X, y = site(24, 0)
    sources = Prior.learn([site(100, 1)], summary_only=True).sources
    more = {"day": pd.date_range("2020", periods=24), "flag": y == "sick", "void": np.nan, "a b": X.index % 3}
    table, rng, obeyed = RawTable.of(X.assign(**more)), random.Random(SEED), 0

    def cell(usual):
        text = rng.choice(usual)
        at = rng.randint(0, len(text))
        return rng.choices(
            [text, text[:at] + soup(rng, 2) + text[at:], soup(rng, 9), rng.choice(CELLS)], [20, 2, 1, 1]
        )[0]

    for _ in range(ROUNDS):
        usual = (
            NAMES,
            [*NAMES[:4], "", "?"],
            CONVERSIONS,
            ["", "0; -9", "no", "1", "..1"],
            ["", "", "", "yes"],
        )
        usual += ["", "", "kg", "mg/dL"], ["", "", "raises"]
        rows = [list(map(cell, usual)) for _ in range(rng.randint(1, 2))]
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                user_map = UserMap.of(pd.DataFrame(rows, columns=FIELDS, dtype=object))
                mapped = bind(user_map, table, rng.choice([sources, None]))
                later = mapped.recipe_for(mapped.schema).apply(table) if mapped.recipe else table
                at_fit, again = (next(mapped.schema.encode_in_blocks(t)) for t in (mapped.table, later))
        except InputError:
            continue
        np.testing.assert_array_equal(again, at_fit, err_msg=str(rows))
        obeyed += 1
    assert obeyed > ROUNDS / 10


def test_a_damaged_file_is_read_or_refused(site, tmp_path):
    table, rng, path, read = RawTable.of(site(24, 0)[0]), random.Random(SEED), tmp_path / "map.csv", 0
    whole = ",".join(FIELDS) + '\nage,a,value / 2,0; -9,\nsmoker,,"yes -> 1",,\ngrade,,,,yes\n'
    for _ in range(ROUNDS // 4):
        start = rng.randint(0, len(whole))
        damaged = whole[:start] + soup(rng, 3) + whole[start + rng.choice([0, 1, 9, 99]) :]
        path.write_bytes(damaged.encode(errors="surrogatepass"))
        with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore", category=UserWarning):
            read += bool(bind(read_map(path), table).rules)
    assert read
