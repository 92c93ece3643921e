"""The stored operators compute what they did. No flag rewrites what they are compared with."""

import ast
import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tabchameleon import stored
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.codes import recoded
from tabchameleon.stored.operators.formulas import Formula
from tabchameleon.stored.operators.names import find_names

THEN = json.loads((Path(__file__).with_name("86d27b8") / "cells.json").read_text())
CELLS, NUMBERS = np.array(THEN["cells"], object), np.array(THEN["numbers"])

SEALS = {
    "operators/additive.py": "aeb2a97d12428453",
    "operators/cells.py": "2efedfa5e651e1a2",
    "operators/codes.py": "1ed067133949f9e3",
    "operators/encoder.py": "d8e27369e9fc3047",
    "operators/first_release.py": "2f9aaf406a287e4c",
    "operators/formulas.py": "81395b9768f00172",
    "operators/kernel.py": "a842bf6cd015ffb6",
    "operators/names.py": "7128bcdfc6670609",
    "operators/networks.py": "2b15c3450d4f7211",
    "operators/numbers.py": "497d8ea5f6d2e34b",
    "operators/numerics.py": "b9db3e5ddd338adc",
    "operators/output.py": "524a627efbbb1d4a",
    "operators/readings.py": "11ba3d570a72f497",
    "operators/recipe.py": "ebd6c33a9fc26c20",
    "operators/total.py": "74d6052b474148dd",
    "v1.py": "d5cbc2181c2238aa",
    "v2.py": "83d9d874a75d7d39",
}
"""Of each frozen module's constants and fields. The stored files cannot reach every one of those.

Add a line for a new module, and never change one: users' models would predict something else.
"""


def seal(source):
    """A hash of the constants and of the fields' names, without docstrings and messages."""

    def parts(node):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        is_warning = isinstance(node, ast.Call) and ast.unparse(node.func) == "warnings.warn"
        is_message = isinstance(node, ast.FunctionDef) and node.name.endswith("_message")
        if is_docstring or is_warning or is_message or isinstance(node, ast.Raise):
            return
        if isinstance(node, ast.Constant):
            yield ascii(node.value)
        elif isinstance(node, ast.USub):
            yield "-"
        elif isinstance(node, ast.ClassDef):
            yield from (field.target.id for field in node.body if isinstance(field, ast.AnnAssign))
        for child in ast.iter_child_nodes(node):
            yield from parts(child)

    return hashlib.sha256(" ".join(parts(ast.parse(source))).encode()).hexdigest()[:16]


def frozen_modules():
    folder = Path(stored.__file__).parent
    paths = [*folder.glob("operators/[!_]*.py"), *folder.glob("v[0-9]*.py")]
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in sorted(paths)}


def test_no_constant_or_field_of_an_operator_has_changed():
    found = {name: seal(source) for name, source in frozen_modules().items()}
    assert found == SEALS, "An operator is never edited. Undo the change, and add a new kind of operator."


@pytest.mark.parametrize(
    ("module", "old", "new", "changes"),
    [
        ("kernel", "2 * np.arcsinh", "1.5 * np.arcsinh", True),
        ("kernel", "clip(-8, 8)", "clip(8, 8)", True),
        ("kernel", "    anchors: Array", "    rows: Array", True),
        ("numbers", '"n.a."', '"n. a."', True),
        ("output", "The level must lie", "A level lies", False),
        ("kernel", "tames outliers", "draws outliers in", False),
    ],
)
def test_the_seal_follows_what_is_computed_and_not_what_is_said(module, old, new, changes):
    source = frozen_modules()[f"operators/{module}.py"]
    assert old in source
    assert (seal(source.replace(old, new)) != seal(source)) == changes


@pytest.mark.parametrize("then", THEN["columns"], ids=lambda then: then["column"]["name"])
def test_odd_cells_give_the_numbers_that_they_gave(then):
    column = Column.from_json(then["column"])
    numbers, unknown = column.encode(CELLS)
    assert_array_equal(numbers, then["encoded"])
    assert unknown == then["unknown"]
    assert_array_equal([column.encode(CELLS[[n]])[0].item() for n in range(len(CELLS))], then["alone"])
    assert_array_equal(column.encode(NUMBERS)[0], then["from numbers"])
    for cells, key in ((CELLS, "recoded"), (NUMBERS, "recoded numbers")):
        for pairs, expected in zip(THEN["pairs"], then[key], strict=True):
            found = pd.Series(recoded(cells, pairs, column).tolist(), dtype=object)
            assert found.equals(pd.Series(expected, dtype=object)), pairs


@pytest.mark.parametrize("text", THEN["formulas"])
def test_a_formula_means_what_it_meant(text):
    formula, then = Formula(text), THEN["formulas"][text]
    operands = list(formula.operands.values())
    assert [[operand.column, operand.word] for operand in operands] == then["operands"]
    vectors = {operand: np.roll(NUMBERS, shift) for shift, operand in enumerate(operands)}
    assert_allclose(formula.evaluate(vectors), then["result"], rtol=1e-14)


def test_columns_are_found_under_the_names_that_they_were():
    for wanted, present, found in THEN["names"]:
        assert find_names(wanted, present) == dict(found)
