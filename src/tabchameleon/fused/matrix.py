"""Matrices of vectors, and their products."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import float32, int64, typeof, void
from numba.core import cgutils

from tabchameleon.fused.jit import instruction, kernel
from tabchameleon.fused.vector import FLOAT, FLOATS, LANES, WIDE, Builder, Value, fma, splat, vector
from tabchameleon.records import Array

VECTOR_BYTES = 4 * LANES


class Matrix(NamedTuple):
    """A view of memory that a NumPy array owns. Nothing checks its bounds: see `fused.checks`."""

    address: int
    rows: int
    columns: int
    down: int  # strides, in bytes
    across: int


def allocate(*shape: int) -> Array:
    """Zeros [*shape, LANES], with no vector lying across two cache lines."""
    memory = np.zeros((math.prod(shape) + 1) * LANES, np.float32)
    start = -memory.ctypes.data % VECTOR_BYTES // 4
    return memory[start : start - LANES].reshape(*shape, LANES)


def view(array: Array) -> Matrix:
    """Of an array [rows, columns, LANES], which must outlive it."""
    return Matrix(array.ctypes.data, *array.shape[:2], *array.strides[:2])


_ZEROS = allocate(1, 1)


def zeros() -> Matrix:
    """Zero at every index."""
    return Matrix(_ZEROS.ctypes.data, 0, 0, 0, 0)


@kernel
def transposed(m: Matrix) -> Matrix:
    return Matrix(m.address, m.columns, m.rows, m.across, m.down)


@kernel
def row_range(m: Matrix, start: int, stop: int) -> Matrix:
    return Matrix(m.address + start * m.down, stop - start, m.columns, m.down, m.across)


@kernel
def repeated(row: Matrix) -> Matrix:
    """One row, at every row index."""
    return Matrix(row.address, row.rows, row.columns, 0, row.across)


matrix = typeof(zeros())
INT64 = ir.IntType(64)


def _pointer(builder: Builder, m: Value, row: Value, column: Value, kind: ir.Type) -> Value:
    address, _, _, down, across = cgutils.unpack_tuple(builder, m)
    offset = builder.add(builder.mul(row, down), builder.mul(column, across))
    start = builder.inttoptr(address, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


@instruction(vector, matrix, int64, int64)
def get(builder: Builder, m: Value, row: Value, column: Value) -> Value:
    return builder.load(_pointer(builder, m, row, column, FLOATS), align=4)


@instruction(void, matrix, int64, int64, vector)
def put(builder: Builder, m: Value, row: Value, column: Value, value: Value) -> None:
    builder.store(value, _pointer(builder, m, row, column, FLOATS), align=4)


@instruction(float32, matrix, int64, int64)
def get_scalar(builder: Builder, m: Value, row: Value, column: Value) -> Value:
    return builder.load(_pointer(builder, m, row, column, FLOAT))


@instruction(void, matrix, int64, int64, float32)
def put_scalar(builder: Builder, m: Value, row: Value, column: Value, value: Value) -> None:
    builder.store(value, _pointer(builder, m, row, column, FLOAT))


@kernel
def lane(m: Matrix, number: int) -> Matrix:
    """One lane of a matrix, for `get_scalar` and `put_scalar`."""
    return Matrix(m.address + 4 * number, m.rows, m.columns, m.down, m.across)


def _blocks(builder: Builder, length: Value, sizes: tuple[int, ...]) -> Iterator[list[Value]]:
    """Emits loops that cover `length` with the largest blocks that fit, and yields in each its indices."""
    start = INT64(0)
    for size in sizes:
        stop = builder.sub(length, builder.srem(builder.sub(length, start), INT64(size)))
        with cgutils.for_range_slice(builder, start, stop, INT64(size)) as (first, _):
            yield [builder.add(first, INT64(offset)) for offset in range(size)]
        start = stop


def _product(builder: Builder, out: Value, a: Value, b: Value, base: Value, scalar: bool) -> None:
    """out = base + a @ b, in blocks whose sums stay in registers: 32 of them with AVX-512, else 16."""
    heights = (8, 4, 2, 1) if scalar and WIDE else (4, 2, 1)
    widths = (2, 1) if scalar else (4, 2, 1) if WIDE else (3, 2, 1)
    for rows in _blocks(builder, builder.extract_value(a, 1), heights):
        for columns in _blocks(builder, builder.extract_value(b, 2), widths):
            cells = list(itertools.product(rows, columns))
            sums = [cgutils.alloca_once_value(builder, get(builder, base, *cell)) for cell in cells]
            with cgutils.for_range(builder, builder.extract_value(a, 2)) as loop:
                right = [get(builder, b, loop.index, column) for column in columns]
                totals = iter(sums)
                for row in rows:
                    left = (get_scalar if scalar else get)(builder, a, row, loop.index)
                    left = splat(builder, left) if scalar else left
                    for factor, total in zip(right, totals, strict=False):
                        builder.store(fma(builder, left, factor, builder.load(total)), total)
            for cell, total in zip(cells, sums, strict=True):
                put(builder, out, *cell, builder.load(total))


@instruction(void, matrix, matrix, matrix, matrix)
def _vector_product(builder: Builder, out: Value, a: Value, b: Value, base: Value) -> None:
    _product(builder, out, a, b, base, scalar=False)


@instruction(void, matrix, matrix, matrix, matrix)
def _scalar_product(builder: Builder, out: Value, a: Value, b: Value, base: Value) -> None:
    _product(builder, out, a, b, base, scalar=True)


@kernel
def product(out: Matrix, a: Matrix, b: Matrix, base: Matrix) -> None:
    """out = base + a @ b, separately in each lane."""
    _vector_product(out, a, b, base)


@kernel
def scalar_product(out: Matrix, a: Matrix, b: Matrix, base: Matrix) -> None:
    """out = base + a @ b, where `a` holds scalars and the lanes of the others are further columns."""
    _scalar_product(out, a, b, base)
