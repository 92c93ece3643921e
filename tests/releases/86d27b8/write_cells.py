"""How cells.json was written, with tabchameleon at 86d27b8 installed: `python write_cells.py`.

Never run it with a later version. It records what that release made of odd cells, codes and formulas, which
the rows of the models beside it are too few to show.
"""

import json
from pathlib import Path

import numpy as np
from tabchameleon.transfer.user_map.formulas import Formula, Operand
from tabchameleon.transfer.user_map.recipe import recoded

from tabchameleon.tables.columns import Column
from tabchameleon.tables.names import find_names

CELLS = [
    *(None, True, False, 0, 1, 7, -9, 1.0, 2.5, 1e100, 2e100, float("inf"), 10**15, 10**16 + 1),
    *("", " ", "?", "NA", "N/A", "n/a", "N/a", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "None", "none", "na", "Null"),
    *("missing", "-", "--", "\u2013", "\u2014", ".", "inf", "-Infinity", "unknown"),
    *("true", "TRUE", "false", "False", "yes", "Yes", "no", "NO", "t", "f", "y", "N", "1", "0", "1.0", "0.0"),
    *("7", "07", "007", "7.0", "7,0", "12", "012", "1e3", "1E3", "1_000", "1234567890123456", "-9", "-9.0"),
    *("2.5", "2,5", "1.234", "1,234", "-1,234", "1.234,5", "1,234.5", "1 234,5", "1\u00a0234,5", "0,123"),
    *("1\u202f234", "1'234.5", "1\u2019234", "1.234.567", "1,234,567", "1,23,4", ".5", "5.", "+3", "1,5e2"),
    *(
        "(3)",
        "3-",
        "(-3)",
        "\u22124",
        "5%",
        "5 %",
        "$5",
        "-$5",
        "5 \u20ac",
        "\u00a35",
        "\u00a55",
        "\uff15",
        "<5",
    ),
    *("0." + "1" * 397 + "%", "0." + "1" * 398 + "%"),
    *(
        "east",
        "East",
        " EAST ",
        "\uff45ast",
        "we\u200bst",
        "\ufeffwest",
        "west\x1a",
        "west\x00",
        "WEST",
        "West",
    ),
    *("north  end", "north\u00a0end", "Caf\u00e9", "Cafe\u0301", "A3", "a3"),
]
COLUMNS = [
    Column("number"),
    Column("point", decimal="."),
    Column("comma", decimal=","),
    Column("flag", flag=True),
    Column("answer", ("no", "yes"), worded=True, flag=True),
    Column("truth", ("False", "True"), worded=True, flag=True),
    Column("codes", ("-9", "007", "012", "2.5", "1000")),
    Column("comma codes", ("1.234", "2.5", "7"), decimal=","),
    Column("twins", ("007", "7", "A3", "1E3", "1_000", "1234567890123456"), worded=True),
    Column("words", ("Caf\u00e9", "NA", "West", "east", "north end", "west"), worded=True),
]
PAIRS = [
    (("7", "1"), ("-9", ""), ("2.5", "0.5")),
    (("007", "a"), ("east", "007"), ("west", "W"), ("West", "V")),
    (("yes", "2"), ("no", "3")),
    (("1", "one"), ("1.0", "again"), ("inf", "0")),
]
NUMBERS = [-9.0, -2.5, 0.0, 1e-30, 0.1, 0.5, 1.0, 2.0, 2.5, 7.0, 123456789012345.0, 1e100, float("nan")]
FORMULAS = [
    *(
        "value + 1",
        "value - 1",
        "value * 3",
        "value / 3",
        "value // 2",
        "value % 2",
        "value ** 0",
        "-value^2",
    ),
    *("+value", "1 / value", "value * 2", "value * 1e100 / 1e100", "=VALUE \u00d7 2 \u00f7 7 \u2212 1"),
    *("value < 1", "value <= 1", "value > 1", "value >= 1", "value == 1", "value = 1", "value != 1"),
    *("value <> 1", "value \u2265 1", "value \u2264 1", "0 < value < 2.5", "not value", "value\n+\t1"),
    *("value > 0 and value < 2", "value < 0 or value > 2", "min(value, 1)", "MAX(value, 1)", "abs(value)"),
    *("sqrt(value)", "exp(value)", "LOG(value)", "log10(value)", "round(value)", "floor(value)"),
    *("value*10%+1", "`a = b^2` * 2 + `c`", "ward == 'a = b^2'", 'ward != "x"'),
]
NAMES = [
    (["Age", "body  weight", 3], ["3", "BODY WEIGHT", "age"]),
    (["age", "Age"], ["AGE"]),
    (["age"], ["AGE", "Age"]),
    (["age", "Age"], ["age", "AGE"]),
    (["\uff21ge", "1"], ["age", 1]),
]


def formula(text):
    parsed = Formula.parse(text)
    operands = list(parsed.operands.values())
    vectors = {operand: np.roll(NUMBERS, shift) for shift, operand in enumerate(operands)}
    assert all(isinstance(operand, Operand) for operand in operands)
    return {"operands": [[o.column, o.word] for o in operands], "result": parsed.evaluate(vectors).tolist()}


def column(spec):
    numbers, unknown = spec.encode(np.array(CELLS, object))
    # One by one too: in a batch, 1, 1.0 and True count as one value, and are read as the first of them.
    alone = [spec.encode(np.array([cell], object))[0].item() for cell in CELLS]
    return {
        "column": spec.to_json(),
        "encoded": numbers.tolist(),
        "unknown": unknown,
        "alone": alone,
        "from numbers": spec.encode(np.array(NUMBERS))[0].tolist(),
        "recoded": [recoded(np.array(CELLS, object), pairs, spec).tolist() for pairs in PAIRS],
        "recoded numbers": [recoded(np.array(NUMBERS), pairs, spec).tolist() for pairs in PAIRS],
    }


if __name__ == "__main__":
    content = {
        "cells": CELLS,
        "numbers": NUMBERS,
        "pairs": PAIRS,
        "columns": [column(spec) for spec in COLUMNS],
        "formulas": {text: formula(text) for text in FORMULAS},
        "names": [[wanted, present, list(find_names(wanted, present).items())] for wanted, present in NAMES],
    }
    Path("cells.json").write_text(json.dumps(content) + "\n")
