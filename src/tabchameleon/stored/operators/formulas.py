"""Arithmetic on columns, such as `703 * weight / height ** 2`. simpleeval evaluates it on arrays."""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from tabchameleon.errors import InputError, quoted
from tabchameleon.records import Array
from tabchameleon.stored.operators.cells import LARGEST_NUMBER

MAX_CHARACTERS = 500
MAX_TERMS = 100
"""Numbers, names and operations. With floats alone, the work is then bounded by the table's size."""
DIGITS = 12

_LITERAL = re.compile(r"""(`[^`]*`|"[^"]*"|'[^']*')""")
_AS_IN_A_SPREADSHEET = {"^": "**", "<>": "!=", "\u00d7": "*", "\u00f7": "/", "\u2212": "-"}
_AS_IN_A_SPREADSHEET |= {"\u2265": ">=", "\u2264": "<="}


def _test(compare: Callable[..., Any]) -> Callable[..., Array]:
    """1 or 0, and missing where an operand is."""
    return lambda *operands: np.where(
        reduce(np.logical_or, map(np.isnan, operands)), np.nan, compare(*operands)
    )


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: lambda base, exponent: np.where(np.isnan(base + exponent), np.nan, np.power(base, exponent)),
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _test(np.less),
    ast.LtE: _test(np.less_equal),
    ast.Gt: _test(np.greater),
    ast.GtE: _test(np.greater_equal),
    ast.Eq: _test(np.equal),
    ast.NotEq: _test(np.not_equal),
    ast.Not: _test(np.logical_not),
    # Python's `and` and `or` cannot take arrays, so they are rewritten to these.
    ast.BitAnd: _test(np.logical_and),
    ast.BitOr: _test(np.logical_or),
}
OF_ONE: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "round": np.round,
    "floor": np.floor,
}
OF_TWO: dict[str, Callable[..., Any]] = {"min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Operand:
    column: str | None  # None for `value`, the row's own column
    word: str | None = None  # if set, the operand is whether the column holds this word


@dataclass(frozen=True)
class Formula:
    """
    >>> formula = Formula("2 < value ^ 2 <= 9")
    >>> formula.evaluate({Operand(None): np.array([1.0, 3.0, np.nan])})
    array([ 0.,  1., nan])
    """

    text: str

    def __post_init__(self) -> None:
        _ = self._parsed  # so that no bad formula exists, whether it comes from a map or from a model's file

    @property
    def operands(self) -> dict[str, Operand]:
        """By their names in the tree."""
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[ast.expr, dict[str, Operand]]:
        text = self.text
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"A formula may have {MAX_CHARACTERS} characters, and this has {len(text):,}.")
        source, backquoted = _as_python(text)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Python's advice on its own syntax
                tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(
                f"{quoted(text)} is neither a formula, such as value * 2.54, nor pairs of codes, such as "
                "M -> 1, F -> 0. In a formula, a name with spaces goes between backticks."
            ) from None
        if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_TERMS:
            raise InputError(f"A formula may have {MAX_TERMS} numbers, names and operations. Shorten it.")
        arithmetic = _Arithmetic(text, backquoted)
        tree = arithmetic.of(tree)
        if not arithmetic.names:
            raise InputError(f"The formula {quoted(text)} uses no column. For a factor, write value * 2.54.")
        return tree, {name: operand for operand, name in arithmetic.names.items()}

    def evaluate(self, vectors: Mapping[Operand, Array]) -> Array:
        """What has no finite result, such as a division by 0, is missing."""
        names = {name: vectors[operand] for name, operand in self.operands.items()}
        with np.errstate(all="ignore"):
            result = SimpleEval(OPERATORS, OF_ONE | OF_TWO, names).eval(self.text, self._parsed[0])
            return _rounded(np.where(np.abs(result) <= LARGEST_NUMBER, result, np.nan))


def _rounded(numbers: Array) -> Array:
    """To DIGITS, so that 0.1 * 3 is the 0.3 that a source has. Whole numbers keep all of theirs."""
    scale = 10.0 ** (DIGITS - 1 - np.floor(np.log10(np.abs(numbers)))).clip(
        0, 22
    )  # a float holds 1e22 exactly
    return np.asarray(np.round(numbers * scale) / scale)


def _as_python(text: str) -> tuple[str, dict[str, str]]:
    """And the columns that stood between backticks, by the names that replace them."""
    pieces, backquoted = _LITERAL.split(text.strip().removeprefix("=")), {}
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            for sign, operator in _AS_IN_A_SPREADSHEET.items():
                piece = piece.replace(sign, operator)
            # A stray # would start a comment, and silently cut the formula short.
            pieces[index] = re.sub(r"(?<![<>=!])=(?!=)", "==", re.sub(r"\s", " ", piece)).replace("#", "?")
        elif piece.startswith("`"):
            backquoted[f"_backquoted_{index}"] = piece[1:-1]
            pieces[index] = f" _backquoted_{index} "
    return "".join(pieces).strip(), backquoted


class _Arithmetic:
    """Builds a new tree from the few kinds of node that a formula may have. Any other is refused."""

    def __init__(self, text: str, backquoted: Mapping[str, str]) -> None:
        self.text, self.backquoted = text, backquoted
        self.names: dict[Operand, str] = {}

    def of(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant(int() | float() as number) if abs(number) <= LARGEST_NUMBER:
                return ast.Constant(float(number))
            case ast.Name(name):
                return self._operand(name)
            case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
                return ast.UnaryOp(operator, self.of(operand))
            case ast.BinOp(left, operator, right) if _is_arithmetic(operator):
                return ast.BinOp(self.of(left), operator, self.of(right))
            case ast.BoolOp(kind, values):
                return _joined(
                    list(map(self.of, values)), ast.BitAnd() if isinstance(kind, ast.And) else ast.BitOr()
                )
            case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq() as test], [ast.Constant(str(word))]):
                holds = self._operand(name, word)
                return holds if isinstance(test, ast.Eq) else ast.UnaryOp(ast.Not(), holds)
            case ast.Compare(first, tests, others) if all(type(test) in OPERATORS for test in tests):
                return self._comparison([first, *others], tests)
            case ast.Call(ast.Name(name), arguments, []) if name.lower() in {1: OF_ONE, 2: OF_TWO}.get(
                len(arguments), ()
            ):
                return ast.Call(ast.Name(name.lower()), list(map(self.of, arguments)), [])
            case ast.Tuple():
                raise InputError(f"The formula {quoted(self.text)} has a comma. Write decimals with a point.")
        raise InputError(
            f"The formula {quoted(self.text)} is more than arithmetic. It may have columns, numbers, "
            f"+ - * / ** // %, comparisons, and, or, not, {', '.join(OF_ONE)}, min(a, b) and max(a, b)."
        )

    def _comparison(self, sides: list[ast.expr], tests: list[ast.cmpop]) -> ast.expr:
        # The middle of a < b < c is evaluated twice, so nesting such chains would double the work each time.
        if any(isinstance(node, ast.Compare) for side in sides[1:-1] for node in ast.walk(side)):
            raise InputError(f"The formula {quoted(self.text)} nests comparisons. Join them with `and`.")
        built = list(map(self.of, sides))
        pairs = zip(built, tests, built[1:], strict=False)
        return _joined([ast.Compare(left, [test], [right]) for left, test, right in pairs], ast.BitAnd())

    def _operand(self, name: str, word: str | None = None) -> ast.expr:
        operand = Operand(None if name.lower() == "value" else self.backquoted.get(name, name), word)
        return ast.Name(self.names.setdefault(operand, f"operand_{len(self.names)}"))


def _is_arithmetic(operator: ast.operator) -> bool:
    """& and | are not offered: they bind more tightly than the comparisons that they would join."""
    return type(operator) in OPERATORS and not isinstance(operator, ast.BitAnd | ast.BitOr)


def _joined(terms: list[ast.expr], operator: ast.operator) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, operator, right), terms)
