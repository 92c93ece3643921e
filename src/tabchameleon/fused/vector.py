"""A vector of float32 as a numba type. It is a generic LLVM vector, so it compiles for any processor."""

import math
import operator
import platform
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import float32, int32, void
from numba.core import cgutils, config, types
from numba.extending import models, register_model

from tabchameleon.fused.jit import instruction

WIDE = "+avx512f" in (
    binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
LANES = 16 if WIDE else 8

Builder: TypeAlias = Any
Value: TypeAlias = Any

FLOAT, INT32 = ir.FloatType(), ir.IntType(32)
FLOATS, INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT32, LANES)


class VectorType(types.Type):
    pass


vector = VectorType("float32_vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))

for _operator, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _name in (_operator, f"i{_operator}"):
        instruction(vector, vector, vector, name=getattr(operator, _name))(getattr(ir.IRBuilder, _opcode))


def _all(value: float) -> Value:
    return ir.Constant(FLOATS, [float(value)] * LANES)


def _llvm(builder: Builder, name: str, result: Any, *values: Value) -> Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


@instruction(vector, float32)
def splat(builder: Builder, scalar: Value) -> Value:
    """The scalar in every lane."""
    first = builder.insert_element(ir.Constant(FLOATS, ir.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(first, first, ir.Constant(INTS, None))


@instruction(vector)
def lane_numbers(builder: Builder) -> Value:
    return ir.Constant(FLOATS, [float(lane) for lane in range(LANES)])


@instruction(vector, vector, vector, vector)
def fma(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    """a * b + c"""
    return _llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, a, b, c)


@instruction(vector, vector)
def sqrt(builder: Builder, a: Value) -> Value:
    return _llvm(builder, f"sqrt.v{LANES}f32", FLOATS, a)


@instruction(vector, vector, vector)
def maximum(builder: Builder, a: Value, b: Value) -> Value:
    """A NaN in `b` is passed on, so that divergence shows."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@instruction(vector, vector, vector)
def if_positive(builder: Builder, test: Value, a: Value) -> Value:
    """`a` where test > 0, and 0 elsewhere."""
    return builder.select(builder.fcmp_ordered(">", test, _all(0)), a, _all(0))


@instruction(vector, vector, vector, vector)
def if_equal(builder: Builder, left: Value, right: Value, a: Value) -> Value:
    """`a` where left == right, and 0 elsewhere."""
    return builder.select(builder.fcmp_ordered("==", left, right), a, _all(0))


@instruction(vector, vector)
def exp(builder: Builder, x: Value) -> Value:
    """e**x for x <= 0, as 2**n * e**r with |r| <= ln(2) / 2. Below -87 it is 0, as float32 nearly has it."""
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
    magic = _all(1.5 * 2**23 + 127)
    rounded = fma(builder, x, _all(1 / math.log(2)), magic)
    power = builder.bitcast(
        builder.shl(builder.bitcast(rounded, INTS), ir.Constant(INTS, [23] * LANES)), FLOATS
    )
    rest = fma(builder, builder.fsub(rounded, magic), _all(-math.log(2)), x)
    series = _all(1 / math.factorial(6))
    for degree in reversed(range(6)):
        series = fma(builder, series, rest, _all(1 / math.factorial(degree)))
    return builder.select(builder.fcmp_ordered("<", x, _all(-87)), _all(0), builder.fmul(series, power))


def _fold(builder: Builder, a: Value, combine: Any) -> Value:
    for level in range(LANES.bit_length() - 1):
        partners = ir.Constant(INTS, [lane ^ (1 << level) for lane in range(LANES)])
        a = combine(builder, a, builder.shuffle_vector(a, a, partners))
    return a


@instruction(vector, vector)
def sum_of_lanes(builder: Builder, a: Value) -> Value:
    """In every lane."""
    return _fold(builder, a, ir.IRBuilder.fadd)


@instruction(vector, vector)
def max_of_lanes(builder: Builder, a: Value) -> Value:
    """In every lane."""
    return _fold(builder, a, maximum)


@instruction(float32, vector)
def first_lane(builder: Builder, a: Value) -> Value:
    return builder.extract_element(a, INT32(0))


_X86 = platform.machine().lower() in ("x86_64", "amd64")


def _control_register(builder: Builder, action: str, value: Value) -> Value:
    slot = cgutils.alloca_once_value(builder, value)
    _llvm(builder, f"x86.sse.{action}mxcsr", ir.VoidType(), builder.bitcast(slot, cgutils.voidptr_t))
    return builder.load(slot)


@instruction(int32)
def flush_denormals(builder: Builder) -> Value:
    """Returns the former mode. Adam's moments decay into denormals, which are very slow on x86."""
    if not _X86:
        return INT32(0)
    former = _control_register(builder, "st", INT32(0))
    _control_register(builder, "ld", builder.or_(former, INT32(0x8040)))
    return former


@instruction(void, int32)
def restore_denormals(builder: Builder, mode: Value) -> None:
    if _X86:
        _control_register(builder, "ld", mode)
